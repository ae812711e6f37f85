"""The tools that only read: search, read, related and code."""

import os
from functools import partial
from itertools import groupby

from indexer.db.catalog import NOTE_TYPES, Scope, fields_of
from indexer.errors import MemkitError, NotFoundError
from indexer.graph import related as graph
from indexer.graph.mentions import correction_of, mentions
from indexer.search.answer_passage import Budget
from indexer.search.hits import Found
from indexer.syntax.header import list_of
from indexer.syntax.names import split_ref
from indexer.syntax.turns import PAGE, TOOL, Turn
from indexer.text.dates import iso, local_day
from indexer.text.periods import parse_moment
from indexer.text.phrasing import shortened
from indexer.text.tokens import BYTES_PER_TOKEN
from memkit.agents.mcp.caller import Caller
from memkit.format.quoting import one_line
from memkit.overviews.opening import overview_named
from memkit.reading import code_search, retrieval
from memkit.reading.outline import is_long_session, outline
from memkit.reading.reader import Reader
from memkit.reading.showing import Opened, labelled
from memkit.reading.staleness import WorkState, changed_files, work_states
from memkit.reading.vectors import embed_if_behind
from memkit.reading.why import Reason, reasons_for, split_place

READ_TOKENS = 2000
_READ_BYTES = READ_TOKENS * BYTES_PER_TOKEN - 100
_MOST_HITS = 20
_BUDGET = Budget(look_up=210)
_WEAK_COVERAGE = 0.35
_NEIGHBOUR_CHARACTERS = 1200
_CALLS_IN_A_ROW = 6
_FILES_SHOWN = 30
_RELATED = 8
_REASONS = 3


def search(caller: Caller, query: str, limit: int = 5, type: str = "", since: str = "") -> str:
    workspace, limit = caller.workspace, min(max(limit, 1), _MOST_HITS)
    workspace.refresh()
    types = NOTE_TYPES if type.lower() in ("note", "notes") else [type.lower()] if type else []
    scope = Scope(types=types, since=since and iso(parse_moment(since)))
    request = retrieval.SearchRequest(query, scope, limit, budget=_BUDGET)
    hits, ranking = caller.search(request)
    embed_if_behind(workspace)
    if not hits and not ranking.query.listing:
        where = f"project {caller.project}" if caller.project else "the general notes (no project is open)"
        advice = "without type and since" if type or since else "fewer or other words, or a file name"
        return f"Nothing found in {where}. Try {advice}."
    is_weak = max((found.match.coverage for found in hits), default=1) < _WEAK_COVERAGE
    works = work_states(workspace, [found.entry for found in hits], caller.cwd)
    rows = map(partial(_hit, caller), hits, changed_files(workspace, hits, caller.cwd), works)
    notices = [one_line(ranking.query.notice, 400), "Few of the words match:" if is_weak else ""]
    return "\n".join([*filter(None, notices), *rows])


def _hit(caller: Caller, found: Found, changed: list[str], work: WorkState) -> str:
    page, lead = found.entry, found.lead
    day = local_day(lead.time)
    lines = [f"[{found.ref}] {day} {caller.source_of(page)}: {one_line(page.title, 56)}"]
    for quote in found.by_turn:
        about = [f"[{quote.ref}]"] * (quote.ref != lead.ref) + list({local_day(quote.time)} - {day})
        about += [f"{quote.source}:"] * (quote.speaker != PAGE)
        sources = [f"From [{ref}]" for ref in quote.rests_on[:1]]
        lines.append(" ".join([*about, one_line(quote.text, _BUDGET.total), *sources]))
        lines += [f"CHANGED LATER: see [{quote.changed_later}]"] if quote.changed_later else []
    lines += [f"RETRACTED: {one_line(lead.correction, 200)}"] if lead.correction else []
    lines += [f"SUPERSEDED by [{found.superseded_by}]"] if found.superseded_by else []
    lines += [f"changed since: {one_line(', '.join(changed), 120)}"] if changed else []
    lines += [one_line(work.sentence, 120)] if work.state in ("merged", "branch") else []
    return "\n ".join(lines)


def read(caller: Caller, ref: str, around: int = 1, part: int = 0) -> str:
    workspace, ref = caller.workspace, bare_ref(ref)
    workspace.refresh()
    if overview := overview_named(caller, ref):
        return _part_of(split_text(workspace.redactor.redact(overview.text), _READ_BYTES), part)
    page = caller.page(ref)
    try:
        opened = Reader(caller.viewer).open(ref, min(max(around, 0), 20))
    except NotFoundError:
        raise NotFoundError(
            f"That page has no such turn. Call read with `{page.ref}` for all of it."
        ) from None
    head = _heading(caller, opened)
    # Before it is cut, or half of a secret could pass unnoticed.
    text = workspace.redactor.redact(_body(opened))
    size = _READ_BYTES - min(len(head.encode()), 3000)
    parts = split_text(text, size)
    if part <= 1:
        caller.record_use("open", page)
    if not part and is_long_session(opened):
        redacted = opened._replace(
            turns=[t._replace(text=workspace.redactor.redact(t.text)) for t in opened.turns]
        )
        advice = f"Call read with a ref for one exchange, or with part=1 to {len(parts)} for the text."
        return f"{head}\n\n{outline(redacted, size - 100)}\n\n(An outline. {advice})"
    with_focus = (n for n, piece in enumerate(parts, 1) if opened.focus and f" #{opened.focus}]" in piece)
    return f"{head}\n\n{_part_of(parts, part or next(with_focus, 1))}"


def _part_of(parts: list[str], part: int) -> str:
    if not 1 <= (part := part or 1) <= len(parts):
        raise MemkitError(f"There is no part {part}. Call read with a part from 1 to {len(parts)}.")
    onward = f"; call read with part={part + 1} for more" if part < len(parts) else ""
    return parts[part - 1] + f"\n\n(Part {part} of {len(parts)}{onward}.)" * (len(parts) > 1)


def bare_ref(ref: str) -> str:
    """Models often copy the brackets that a ref is shown in."""
    ref = ref.strip()
    return ref[1:-1] if ref.startswith("[") and ref.endswith("]") and not ref.startswith("[[") else ref


def _heading(caller: Caller, opened: Opened) -> str:
    page = opened.entry
    facts = [page.time[:10], caller.source_of(page), page.branch and f"branch {page.branch}"]
    facts += ["from the original of a compacted page"] if opened.archived else []
    lines = [f"[{split_ref(opened.ref)[0]}] {one_line(page.title, 200)} ({', '.join(filter(None, facts))})"]
    if files := list_of(fields_of(caller.workspace.index, [page]).get(page.path, {}), "files"):
        shown = _FILES_SHOWN // 5 if opened.focus else _FILES_SHOWN
        more = f" and {len(files) - shown} more" if len(files) > shown else ""
        lines.append(f"Files changed: {one_line(_by_folder(files[:shown]), 1500)}{more}")
    lines += [f"RETRACTED: {opened.corrections['']}"] if "" in opened.corrections else []
    lines += [f"SUPERSEDED by [{opened.superseded_by}]"] if opened.superseded_by else []
    return "\n".join(lines)


def _by_folder(files: list[str]) -> str:
    """A long folder that they all share is said once."""
    shared = os.path.commonprefix(files).rpartition("/")[0]  # noqa: RUF071
    if len(files) < 2 or len(shared) < 20:
        return ", ".join(files)
    return f"in {shared}/: " + ", ".join(file[len(shared) + 1 :] for file in files)


def _body(opened: Opened) -> str:
    """Around one turn, the neighbours are cut short so that they leave it room."""
    blocks = []
    for is_call, run in groupby(opened.turns, lambda turn: turn.speaker == TOOL):
        turns = list(run)
        if is_call and opened.focus and opened.focus not in {turn.id for turn in turns}:
            skipped = turns[_CALLS_IN_A_ROW:]
            turns[_CALLS_IN_A_ROW:] = [Turn("", PAGE, f"({len(skipped)} more calls)")] if skipped else []
        blocks.append(("\n" if is_call else "\n\n").join(_turn(opened, turn) for turn in turns))
    shown = {"", *(turn.id for turn in opened.turns)}
    facts = [
        f"RETRACTED (^{block}): {why}" for block, why in opened.corrections.items() if block not in shown
    ]
    return "\n\n".join([*facts, *blocks])


def _turn(opened: Opened, turn: Turn) -> str:
    if opened.focus not in ("", turn.id) and turn.id:
        text = shortened(turn.text, _NEIGHBOUR_CHARACTERS, " … (cut; read this turn for the rest)")
        turn = turn._replace(text=text)
    correction = opened.corrections.get(turn.id) if turn.id else ""
    return labelled(turn) + (f"\nRETRACTED: {correction}" if correction else "")


def split_text(text: str, size: int) -> list[str]:
    """Pieces of at most `size` bytes, cut between turns or lines where possible. Together they are `text`."""
    data, pieces, start = text.encode(errors="replace"), [], 0
    while len(data) - start > size:
        limit = start + size
        breaks = (data.rfind(mark, start + size // 2, limit) for mark in (b"\n[", b"\n", b" "))
        end = next((place + 1 for place in breaks if place >= 0), limit)
        while data[end] & 0xC0 == 0x80:  # inside a character
            end -= 1
        pieces.append(data[start:end].decode())
        start = end
    return [*pieces, data[start:].decode()]


def related(caller: Caller, ref: str) -> str:
    index, ref = caller.workspace.refresh(), bare_ref(ref)
    try:
        page = caller.page(ref)
    except NotFoundError:
        return _about_name(caller, ref)
    caller.record_use("link", page)
    lines = [
        f"[{row.ref}] {row.entry.time[:10]} {caller.source_of(row.entry)}: {one_line(row.entry.title, 70)}"
        f"\n {one_line('; '.join(row.reasons), 160)}"
        for row in graph.related(index, page, caller.viewer.scope, _RELATED)
    ]
    return "\n".join(lines) or "No page is related to that one. Call search with words from it."


def _about_name(caller: Caller, place: str) -> str:
    """List why a file or a line was changed, then the other pages that name it."""
    try:
        reasons, miss = reasons_for(caller, place, caller.cwd, _REASONS)
    except NotFoundError:  # it is a symbol, or no repository is open
        reasons, miss = [], ""
    name, line = split_place(place, caller.cwd)
    lines = [_reason(reason) for reason in reasons] or [one_line(miss, 300)] * bool(line and miss)
    index, shown = caller.workspace.index, {reason.page for reason in reasons}
    for row in [] if line and reasons else mentions(index, name, caller.viewer.scope, _RELATED):
        if row.entry not in shown:
            head = f"[{row.ref}] {row.time[:10]} {caller.source_of(row.entry)}, {row.action}"
            why = correction_of(index, row)
            lines.append(f"{head}: {one_line(row.excerpt, 170)}" + (f"\n RETRACTED: {why}" if why else ""))
    if not lines:
        raise NotFoundError(f"No page of this project is called `{place[:200]}` or names it. Call search.")
    return "\n".join(lines)


def _reason(reason: Reason) -> str:
    head = f"[{reason.ref}] {reason.page.time[:10]} {reason.page.agent or 'session'}, changed"
    lines = [f"{head}: {one_line(reason.commit.label, 110)} ({reason.attribution.evidence})"]
    for quote in reason.quotes:
        lines.append(f"[{quote.ref}] {quote.speaker}: {one_line(quote.text, 420)}")
        lines += [f"RETRACTED: {one_line(quote.correction, 200)}"] if quote.correction else []
    return "\n ".join(lines)


def code(caller: Caller, query: str, limit: int = 5) -> str:
    limit = min(max(limit, 1), _MOST_HITS)
    results = code_search.search_code(
        caller.workspace, query, cwd=caller.cwd, limit=limit, scope=caller.viewer.scope
    )
    return code_search.render(results)
