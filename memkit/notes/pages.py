"""Creates the page of a note or of a correction."""

from datetime import timedelta

from indexer.db.catalog import Entry
from indexer.syntax.names import is_block_id, page_name, wikilink
from indexer.text.dates import iso, now
from memkit.format.headers import Value, render_header
from memkit.store.change import Change

FOLDER = "notes"
REVIEW_AFTER = timedelta(days=30)


def link_to_turn(page: Entry, turn: str) -> str:
    """Return a wikilink for Obsidian. memkit goes by refs, which survive a rename made anywhere."""
    return wikilink(page.path, page_name(page.path), f"^{turn}" if is_block_id(turn) else "")


def create_note(change: Change, fields: dict[str, Value | None], body: str, folder: str = FOLDER) -> str:
    """Create the page and return its path. `fields` has at least type, id and title."""
    moment, project = iso(now()), str(fields.get("project") or "")
    header: dict[str, Value | None] = {key: fields[key] for key in ("type", "id", "title")}
    header |= {"date": moment[:10], "updated": moment, "author": change.workspace.user}
    header |= fields
    header["up"] = change.link_to_project(project) if project else "[[Home]]"
    path = change.names.free_path(folder, str(fields["title"]).removesuffix("…"), str(fields["id"]))
    change.create(path, f"{render_header(header)}\n{body}\n")
    return path
