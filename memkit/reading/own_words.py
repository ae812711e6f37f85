"""Tells which sessions are this user's own, by git's history. Only their words can become rules."""

from collections.abc import Collection

from indexer.db.catalog import Entry, with_id
from memkit.format.folders import IMPORTED_FOLDER
from memkit.format.ids import session_page_id
from memkit.git.files import find_checkout
from memkit.reading.authorship import commits_by_others, git_log
from memkit.workspace.workspace import Workspace


def own_pages(workspace: Workspace, pages: Collection[Entry]) -> set[Entry]:
    """Return the sessions that nobody else imported or changed; none if git cannot tell now."""
    return {page for page, is_own in _ownership(workspace, pages).items() if is_own}


def _ownership(workspace: Workspace, pages: Collection[Entry]) -> dict[Entry, bool]:
    """The record of imports counts too: it stays as it is when this user renames or compacts a page."""
    index = workspace.index
    ids = {page: session_page_id(page.agent, page.session) for page in pages}
    records = {page: f"{IMPORTED_FOLDER}/{ids[page][:2]}.txt" for page in pages}
    files = {
        page: {page.path, *(e.path for old in (False, True) for e in with_id(index, page.id, archived=old))}
        for page in pages
    }
    others = commits_by_others(workspace, set(records.values()).union(*files.values()))
    if not others:
        return {}
    imported = _imported_in(workspace, {commit for path in records.values() for commit in others[path]})
    if imported is None:
        return {}
    return {page: ids[page] not in imported and not any(map(others.get, files[page])) for page in pages}


def _imported_in(workspace: Workspace, commits: Collection[str]) -> set[str] | None:
    """Return the ids of the sessions that these commits imported."""
    checkout = find_checkout(workspace.root) if commits else None
    if not checkout:
        return set()
    added = git_log(workspace, checkout).added_lines([*commits], str(workspace.root / IMPORTED_FOLDER))
    return None if added is None else {line.partition(" ")[0] for line in added}
