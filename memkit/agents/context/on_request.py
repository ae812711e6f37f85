"""Gives injected text on request: to print, to keep in a file, and as a past session received it."""

import re
from pathlib import Path
from typing import NamedTuple

from indexer.db.catalog import entries, passages, resolve, with_id
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.syntax.files import Decoded, decode
from memkit.agents.context.blocks import Block
from memkit.agents.context.opening import opening
from memkit.agents.context.prompts import for_request
from memkit.format.injected import CLOSE, OPEN
from memkit.format.quoting import one_line
from memkit.machine.atomic import write_atomically
from memkit.reading.viewer import Viewer
from memkit.workspace.workspace import Workspace

_OPENS, _CLOSES = (rf"(?m)^{re.escape(marker)}[ \t]*(?=\r?$)" for marker in (OPEN, CLOSE))


def context_for(viewer: Viewer, query: str | None = None, tokens: int | None = None) -> Block:
    """Return what a hook gives on the prompt `query`, or without one at the start. Refresh first."""
    return _compose(viewer.index, viewer, query, tokens)


@rebuild_on_damage
def _compose(index: Index, viewer: Viewer, query: str | None, tokens: int | None) -> Block:
    default = viewer.workspace.settings["context.start_tokens" if query is None else "context.prompt_tokens"]
    tokens = default if tokens is None else tokens
    with index.snapshot():
        return opening(viewer, tokens) if query is None else for_request(viewer, query, tokens)[0]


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
    """Return what a given ref stands for now: the start of its turn, or its page's title."""
    try:
        page, turn = resolve(index, ref)
    except MemkitError:
        return Reminder()
    if not turn:
        return Reminder(page.path, page.title)
    sources = (page, *with_id(index, page.id, archived=True))
    said = (p.text for source in sources for p in passages(index, source.number) if p.turn == turn)
    return next((Reminder(page.path, one_line(text, 200)) for text in said), Reminder())
