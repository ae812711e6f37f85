"""Writes the pages of handoffs and tasks."""

from collections.abc import Mapping

from indexer.errors import MemkitError
from indexer.syntax.escaping import escape, escape_prose
from indexer.syntax.files import Decoded
from indexer.syntax.header import text_of
from indexer.syntax.names import page_name, wikilink
from indexer.text.dates import iso, now
from memkit.format.filenames import safe_name
from memkit.format.headers import Value, render_header, set_fields
from memkit.format.ids import random_id
from memkit.format.work_fields import Kind
from memkit.store.change import Change
from memkit.store.inputs import clean
from memkit.work.items import WorkItem
from memkit.workspace.workspace import Workspace

_ID_LENGTH = 8
_NAME_CHARACTERS = 76
_NAME_BYTES = 170
_UNLINKABLE = frozenset("[]|#^")

Changes = Mapping[str, Value | None]


def new_id() -> str:
    return random_id(_ID_LENGTH)


def section(heading: str, markdown: str) -> str:
    return f"## {heading}\n\n{markdown}" if markdown else ""


def list_item(text: str) -> str:
    return f"- {escape_prose(' '.join(text.split()))}"


def inert(workspace: Workspace, text: str) -> str:
    """Return someone's text as Markdown that holds no secret and does nothing in Obsidian."""
    return escape(clean(workspace, text))


def page_body(title: str, *blocks: str) -> str:
    return "\n" + "\n\n".join(filter(None, (f"# {escape_prose(title)}", *blocks))) + "\n"


def free_path(change: Change, kind: Kind, title: str, page_id: str) -> str:
    """Return a new page's path. The id is in the name, so two machines never take one name for two pages."""
    name, ending = safe_name(title), f" ({page_id})"
    short = name[: _NAME_CHARACTERS - len(ending)].encode()[: _NAME_BYTES - len(ending.encode())]
    return change.names.free_path(kind.folder, short.decode(errors="ignore").rstrip() + ending, page_id)


def link_to(path: str, page_id: str) -> str:
    """Link by name, for Obsidian, and by id, so that memkit follows a rename that Obsidian missed."""
    name = page_name(path)
    if page_id and name.endswith(f"({page_id})") and not _UNLINKABLE & set(name):
        return f"[[{name}]]"
    if _UNLINKABLE & set(path):
        if not page_id:
            raise MemkitError(f"{path} cannot be linked to. Take [ ] | # ^ out of its name.")
        return page_id
    return wikilink(path, f"{name} ({page_id})" if page_id else None)


def link_to_item(item: WorkItem) -> str:
    return link_to(item.path, "" if item.id == item.path else text_of(item.fields, "id"))


def new_header(kind: Kind, page_id: str, title: str, project: str, more: Changes) -> str:
    moment = iso(now())
    fields = {"type": kind.name, "id": page_id, "title": title, "project": project, "status": "open"}
    return render_header({**fields, **more, "created": moment, "updated": moment})


def with_fields(path: str, text: str, changes: Changes) -> str:
    try:
        return set_fields(text, changes)
    except MemkitError as error:
        raise MemkitError(f"{path}: {error}") from None


def with_note(text: str, markdown: str) -> str:
    """Return the page with a paragraph added at its end, in its own line ends."""
    if not markdown:
        return text
    gap = "\n" if text.endswith(("\n", "\r")) else "\n\n"
    return text + f"{gap}{markdown}\n".replace("\n", Decoded(text).newline)


def note_by(workspace: Workspace, label: str, text: str) -> str:
    """Return a dated paragraph, or nothing if there is no text."""
    markdown = inert(workspace, text)
    return f"**{label}, {iso(now())[:10]}**\n\n{markdown}" if markdown else ""
