"""The `related` tool: the pages around a ref, a name, a file or one of its lines."""

from indexer.errors import NotFoundError
from indexer.graph import related as graph
from indexer.graph.mentions import correction_of, mentions
from memkit.agents.mcp.caller import Caller
from memkit.agents.mcp.reading import bare_ref
from memkit.format.quoting import one_line
from memkit.reading.why import Reason, reasons_for, split_place

_RELATED = 8
_REASONS = 3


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
