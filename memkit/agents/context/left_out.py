"""Tells which rules a session was not given, and why."""

from collections.abc import Sequence
from datetime import UTC, datetime

from indexer.db.catalog import RULE_TYPES
from indexer.text.dates import iso
from memkit.agents.context.given import Injection
from memkit.reading.viewer import Level, Viewer
from memkit.reading.waiting import PROPOSED, read_proposals
from memkit.workspace.workspace import Workspace

_WAITS = "it waits for your approval in `memkit review`"
_BY_STATE = {"held": _WAITS, "unapproved": _WAITS, "expired": "it has expired"}


def rules_left_out(workspace: Workspace, injections: Sequence[Injection]) -> dict[str, str]:
    """Return the reason by ref, for the rules of the session's project as they are now."""
    if not injections:
        return {}
    given = {ref for done in injections for ref in done.reasons}
    crowded_out = {ref for done in injections for ref in done.left_out}
    began, project = iso(datetime.fromtimestamp(injections[0].time, UTC)), injections[0].project
    reasons = {}
    for note in Viewer(workspace, Level.UNASKED, project).notes.values():
        page = note.entry
        if page.type not in RULE_TYPES or note.state not in ("", *_BY_STATE) or given & {page.ref, page.path}:
            continue
        if note.state:
            reasons[page.ref] = _BY_STATE[note.state]
        elif page.ref in crowded_out:
            reasons[page.ref] = "something touched it, but closer rules filled `context.prompt_tokens`"
        elif page.ended > began:
            reasons[page.ref] = "it was saved after the start, and nothing has touched it since"
        else:
            reasons[page.ref] = "others filled `context.start_tokens`, and nothing has touched it"
    waiting = (note for note, _ in read_proposals(workspace, project) if note.state == PROPOSED)
    return reasons | {note.entry.ref: "it is only proposed; see `memkit review`" for note in waiting}
