"""Gives injected text on request: to print, to keep in a file, and as a past session received it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from indexer.db.catalog import RULE_TYPES, entries, passages, resolve, with_id
from indexer.db.facts import facts_with_ids
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.syntax.files import Decoded, decode
from indexer.text.dates import iso
from memkit.agents.context.blocks import Block
from memkit.agents.context.given import TOPICS, Injection
from memkit.agents.context.opening import opening
from memkit.agents.context.prompts import analyse, for_request
from memkit.format.injected import CLOSE, OPEN
from memkit.format.quoting import one_line
from memkit.machine.atomic import write_atomically
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace

_OPENS, _CLOSES = (rf"(?m)^{re.escape(marker)}[ \t]*(?=\r?$)" for marker in (OPEN, CLOSE))
_WAITS = "it waits for your approval in `memkit review`"
_BY_STATE = {"held": _WAITS, "unapproved": _WAITS, "expired": "it has expired"}


def context_for(viewer: Viewer, query: str | None = None, tokens: int | None = None) -> Block:
    """Return what a hook gives on the prompt `query`, or without one at the start. Refresh first."""
    return _compose(viewer.index, viewer, query, tokens)


@rebuild_on_damage
def _compose(index: Index, viewer: Viewer, query: str | None, tokens: int | None) -> Block:
    default = viewer.workspace.settings["context.start_tokens" if query is None else "context.prompt_tokens"]
    tokens = default if tokens is None else tokens
    with index.snapshot():
        return opening(viewer, tokens) if query is None else for_request(viewer, analyse(query), tokens)


def personal_pages(workspace: Workspace, file: Path) -> list[str]:
    """Return the general, personal and private pages if git would take `file`, which they stay out of."""
    from memkit.git.repository import Repository

    file = file.expanduser().resolve()
    around, own = Repository.find(file.parent), Repository.find(workspace.root)
    if around is None or around.attributes.ignored([file.name]):
        return []
    pages = entries(workspace.index)
    private = own.private([page.path for page in pages]) if own else set()
    return [p.path for p in pages if not p.project or p.type == "user" or p.path in private]


def keep_in_file(file: Path, text: str) -> bool:
    """Put `text` in place of the file's marked block, or at its end. False if nothing had to change."""
    file = file.expanduser().resolve()  # through a link, as CLAUDE.md often is one
    decoded = decode(file.read_bytes()) if file.exists() else Decoded("")
    old, newline = decoded.text, decoded.newline
    block = (text or f"{OPEN}\n{CLOSE}").replace("\n", newline)
    opens, closes = list(re.finditer(_OPENS, old)), list(re.finditer(_CLOSES, old))
    if not opens and not closes:
        gap = "" if not old else newline if old.endswith(("\n", "\r")) else 2 * newline
        new = f"{old}{gap}{block}{newline}"
    elif len(opens) == len(closes) == 1 and opens[0].start() < closes[0].start():
        new = old[: opens[0].start()] + block + old[closes[0].end() :]
    else:
        raise MemkitError(f"{file} should have one {OPEN} line, then one {CLOSE} line. Correct it there.")
    if new != old:
        write_atomically(file, decoded.encode(new))
    return new != old


class Reminder(NamedTuple):
    path: str = ""
    text: str = "(no longer in the wiki)"


@rebuild_on_damage
def remind_of(index: Index, ref: str) -> Reminder:
    """Return what a given ref stands for now: its fact, the start of its turn, or its page's title."""
    if ref == TOPICS:
        return Reminder("", "`memkit context` prints them.")
    try:
        page, turn = resolve(index, ref)
    except MemkitError:
        return Reminder()
    if not turn:
        return Reminder(page.path, page.title)
    if facts := facts_with_ids(index, [turn]):
        return Reminder(page.path, one_line(facts[0].text, 400))
    sources = (page, *with_id(index, page.id, archived=True))
    said = (p.text for source in sources for p in passages(index, source.number) if p.turn == turn)
    return next((Reminder(page.path, one_line(text, 200)) for text in said), Reminder())


def rules_left_out(workspace: Workspace, injections: Sequence[Injection]) -> dict[str, str]:
    """Return the reason by ref, for the rules of the session's project as they are now."""
    from memkit.reading.waiting import PROPOSED, read_proposals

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
