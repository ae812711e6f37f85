"""Tells which sessions are this user's own, by git's history. Only their words can become rules."""

from collections.abc import Collection
from contextlib import suppress

from indexer.db.catalog import Entry, with_id
from indexer.syntax.files import lines_of
from memkit.format.folders import IMPORTED_FOLDER
from memkit.format.ids import session_page_id
from memkit.git.files import find_checkout
from memkit.machine.places import private_folder
from memkit.reading.authorship import commits_by_others, git_log
from memkit.workspace.workspace import Workspace

_ANSWERS = "own-sessions.txt"  # so that a hook seldom has to start git


def own_pages(workspace: Workspace, pages: Collection[Entry]) -> set[Entry]:
    """Return the sessions that nobody else imported or changed; none if git cannot tell now."""
    ownership = _ownership(workspace, pages)
    file = workspace.state / _ANSWERS
    answers = {f"{is_own} {page.id}" for page, is_own in ownership.items() if page.id}
    if new := answers.difference(lines_of(file)):
        with suppress(OSError):
            private_folder(file.parent)
            with file.open("a", encoding="utf-8") as kept:
                kept.write("".join(f"{line}\n" for line in new))
    return {page for page, is_own in ownership.items() if is_own}


def once_own_pages(workspace: Workspace, pages: Collection[Entry]) -> set[Entry]:
    """Return the sessions that were ever found to be this user's. git is asked only about new ones."""
    answers = set(lines_of(workspace.state / _ANSWERS))
    own = {page for page in pages if f"True {page.id}" in answers}
    new = [page for page in pages if page not in own and f"False {page.id}" not in answers]
    return own | (own_pages(workspace, new) if new else set())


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
