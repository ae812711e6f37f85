"""Counts uses. None of these takes the wiki's lock, or fails because the wiki cannot be written."""

from collections.abc import Iterable, Sequence

from indexer.db.catalog import Entry
from memkit.format.ids import page_key
from memkit.retention.obsidian import RecentFiles
from memkit.retention.queries import keep_query
from memkit.retention.uses import Kind, Use, utc_day, write_uses
from memkit.workspace.workspace import Workspace


def record_use(workspace: Workspace, kind: Kind, pages: Iterable[Entry] = ()) -> None:
    """Count a use of each page, and what was opened in Obsidian, whose list holds only a few files."""
    if not workspace.initialised:
        return
    recent = RecentFiles(workspace)
    uses = [Use(page_key(page.id, page.path), kind, utc_day()) for page in pages] + recent.unrecorded()
    if uses and write_uses(workspace, uses):
        recent.mark_recorded()


def record_search(workspace: Workspace, query: str, pages: Sequence[Entry]) -> None:
    if pages and workspace.initialised:
        record_use(workspace, "hit", pages)
        keep_query(workspace, query, pages)


def record_edits(workspace: Workspace) -> None:
    """Count hand edits, through git. Call it before they are committed and look like memkit's own."""
    from memkit.retention.edits import unrecorded_edits

    if uses := unrecorded_edits(workspace):
        write_uses(workspace, uses)


def record_outside_uses(workspace: Workspace) -> None:
    """Count what was done in an editor, so that it reaches the wiki's other copies."""
    record_edits(workspace)
    record_use(workspace, "obsidian")
