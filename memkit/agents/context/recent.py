"""Where the work on this branch stands, what was decided in it, and the project's other recent sessions."""

import os
from typing import NamedTuple

from indexer.db.catalog import Entry, entries, fields_of, passages, unique_ref
from indexer.db.facts import facts_of, successor_of
from indexer.db.outcomes import keys_of
from indexer.syntax.compacted import DECIDED, split_kind
from indexer.syntax.header import list_of, text_of
from indexer.syntax.names import join_ref
from indexer.syntax.outcome import ASKED, COMMIT, LAST_REPLY, OPEN, PLAN, RESULT, UNFINISHED, Quote
from indexer.syntax.passages import Passage
from indexer.syntax.turns import PAGE
from indexer.text.phrasing import counted
from memkit.agents.context.blocks import Item, quote_prose
from memkit.format.quoting import one_line, quoted
from memkit.git.files import find_checkout
from memkit.knowledge.accounts import Account, Accounts
from memkit.knowledge.pieces import pieces_around
from memkit.reading.viewer import Viewer

_CONSIDERED = 40
_OF_THE_WORK = 4
_OTHERS, _OTHERS_WITH_OUTCOME = 5, 2
_DECISIONS = 8
_FILES = 4
_FULL, _SHORT = 420, 200


class Recent(NamedTuple):
    work: list[Item]  # the nearest session, and those before it in the same piece of work
    decisions: list[Item]
    others: list[Item]


def recent_work(viewer: Viewer) -> Recent:
    reasons = dict(_nearest_first(viewer))
    accounts = Accounts(viewer.index)
    nearest = next((page for page in reasons if viewer.injectable_page(page)), None)
    if nearest is None:
        return Recent([], [], [])
    keys = [key for _, key in keys_of(viewer.index, [nearest])]
    piece = [s for found in pieces_around(accounts, nearest.project, keys) for s in reversed(found.sessions)]
    earlier = [s for s in piece[:_CONSIDERED] if s.page != nearest and s.page.session != viewer.session]
    work = [*accounts.of([nearest.ref]), *(s for s in earlier if viewer.injectable_page(s.page))]
    rest = [page for page in reasons if page.ref not in {session.page.ref for session in work}]
    rest = sorted(rest, key=lambda page: page.ended, reverse=True)[:_OTHERS]
    others = accounts.of(page.ref for page in rest if viewer.injectable_page(page))
    told = [
        _describe(viewer, s, reasons[nearest], (RESULT, LAST_REPLY, OPEN, UNFINISHED), _FULL)
        for s in work[:1]
    ]
    told += [_describe(viewer, s, "part of the same work", (RESULT,), _SHORT) for s in work[1:_OF_THE_WORK]]
    listed = [
        _describe(viewer, session, "a recent session", (RESULT,) * (place < _OTHERS_WITH_OUTCOME), _SHORT)
        for place, session in enumerate(others)
    ]
    decisions = [item for session in work for item in _decisions(viewer, session)][:_DECISIONS]
    return Recent(list(filter(None, told)), decisions, list(filter(None, listed)))


def _nearest_first(viewer: Viewer) -> list[tuple[Entry, str]]:
    """Return the recent sessions with why each is offered: this branch and worktree first."""
    checkout = find_checkout(viewer.cwd)
    branch = checkout.branch if checkout else ""
    scope = viewer.scope._replace(types=["session"])
    pages = entries(viewer.index, scope, _CONSIDERED)
    pages += entries(viewer.index, scope._replace(branch=branch), _CONSIDERED) if branch else []
    pages = [page for page in dict.fromkeys(pages) if page.project]
    headers = fields_of(viewer.index, pages)

    def nearness(page: Entry) -> tuple[bool, bool]:
        folder = text_of(headers[page.path], "folder")
        around = find_checkout(folder) if checkout else None
        in_worktree = bool(checkout and around and around.top == checkout.top and os.path.isdir(folder))
        return bool(branch) and page.branch == branch, in_worktree

    near = {page: nearness(page) for page in pages}
    ordered = sorted(pages, key=near.__getitem__, reverse=True)
    places = ("on this branch", "in this worktree")
    return [
        (
            page,
            " ".join(
                ["a recent session", *(p for p, is_so in zip(places, near[page], strict=True) if is_so)]
            ),
        )
        for page in ordered
    ]


def _describe(viewer: Viewer, session: Account, why: str, kinds: tuple[str, ...], size: int) -> Item | None:
    """Return a session's title and its quotes of these kinds; at full size also what it changed."""
    page = session.page
    ref = unique_ref(viewer.index, page)
    first = passages(viewer.index, page.number, 0, 1)
    # The title is made of the first prompt, so it goes when that does.
    has_title = all(p.speaker == "tool" for p in first) or viewer.injectable_passages(page, first)
    source = one_line(f"{page.agent} on {page.branch}" if page.branch else page.agent, 80)
    head = f"{page.ended[:10]} {source} [{one_line(ref, 400)}] {quoted(page.title, 110) if has_title else ''}"
    if size == _FULL:
        kinds += (ASKED,)
    quotes = [quote for quote in _injectable(viewer, session, kinds) if quote.text != page.title]
    if not has_title and not quotes:
        return None
    lines = [head.rstrip(), *(f"{quote.kind}: {quoted(quote.text, size)}" for quote in quotes)]
    lines += _changes(viewer, session) if size == _FULL else []
    # A turn that was cut has not been given: the rest of it may still come as a card.
    whole = [q for q in quotes if session.outcome.is_short and "…" not in quoted(q.text, size)]
    return Item(ref, "\n  ".join(lines), why, tuple(join_ref(ref, quote.turn) for quote in whole))


def _injectable(viewer: Viewer, session: Account, kinds: tuple[str, ...]) -> list[Quote]:
    quotes = {Passage(q.turn, "", q.time, q.text): q for q in session.outcome.all(*kinds)}
    return [quotes[passage] for passage in viewer.injectable_passages(session.page, list(quotes))]


def _changes(viewer: Viewer, session: Account) -> list[str]:
    """A commit's subject may come from a tool's output, so only their number is given."""
    files = list_of(fields_of(viewer.index, [session.page])[session.page.path], "files")
    names = dict.fromkeys("/".join(file.split("/")[-3:]) for file in files[-_FILES:])
    more = f" and {len(files) - _FILES} more" if len(files) > _FILES else ""
    commits = len(session.outcome.all(COMMIT))
    lines = [f"changed: {one_line(', '.join(names), 200)}{more}"] if files else []
    return lines + ([f"made {counted(commits, 'commit')}"] if commits else [])


def _decisions(viewer: Viewer, session: Account) -> list[Item]:
    """Return the plan that it was handed, and its facts that decide."""
    page = session.page
    rows = [(quote.turn, quote.time, "plan", quote.text) for quote in _injectable(viewer, session, (PLAN,))]
    rows += [
        (fact.id, fact.time, f"fact ({one_line(fact.origin, 40)})", split_kind(fact.text)[1])
        for fact in facts_of(viewer.index, [page])
        if split_kind(fact.text)[0] == DECIDED
        and not (fact.from_tool or successor_of(viewer.index, fact))
        and viewer.injectable_passages(page, [Passage(fact.id, PAGE, fact.time, fact.text)])
    ]
    refs = {turn: join_ref(unique_ref(viewer.index, page), turn) for turn, *_ in rows}
    return [
        Item(
            refs[turn],
            f"{time[:10]} {label} [{one_line(refs[turn], 400)}] {quote_prose(viewer, text, _FULL)}",
            "decided in this work",
        )
        for turn, time, label, text in sorted(rows, key=lambda row: row[1], reverse=True)
    ]
