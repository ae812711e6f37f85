"""Tells which sessions are this user's own, by git's history. Only their words can become rules."""

from collections.abc import Collection
from contextlib import suppress

from indexer.db.catalog import Entry, with_id
from indexer.syntax.files import lines_of
from memkit.format.folders import IMPORTED_FOLDER
from memkit.format.ids import derived_id, session_page_id
from memkit.git.files import find_checkout
from memkit.machine.places import private_folder
from memkit.reading.authorship import commits_by_others, git_log
from memkit.workspace.workspace import Workspace

_ANSWERS = "own-sessions.txt"  # so that a hook seldom has to start git


def own_pages(workspace: Workspace, pages: Collection[Entry]) -> set[Entry]:
    """Return the sessions that nobody else imported or put words into; none if git cannot tell now."""
    known = set(lines_of(workspace.state / _ANSWERS))
    answers = set(known)
    ownership = _ownership(workspace, pages, answers)
    answers |= {f"{is_own} {page.id}" for page, is_own in ownership.items() if page.id}
    if answers != known:
        with suppress(OSError):
            private_folder(workspace.state)
            with (workspace.state / _ANSWERS).open("a", encoding="utf-8") as file:
                file.write("".join(f"{line}\n" for line in answers - known))
    return {page for page, is_own in ownership.items() if is_own}


def once_own_pages(workspace: Workspace, pages: Collection[Entry]) -> set[Entry]:
    """Return the sessions that were ever found to be this user's. git is asked only about new ones."""
    answers = set(lines_of(workspace.state / _ANSWERS))
    own = {page for page in pages if f"True {page.id}" in answers}
    new = [page for page in pages if page not in own and f"False {page.id}" not in answers]
    return own | (own_pages(workspace, new) if new else set())


def _ownership(workspace: Workspace, pages: Collection[Entry], answers: set[str]) -> dict[Entry, bool]:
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
    ownership = {}
    for page in pages:
        edits = [others[path] for path in sorted(files[page]) if others[path]]
        harmless = f"Harmless {derived_id(16, repr(edits))}"
        if (
            edits
            and ids[page] not in imported
            and harmless not in answers
            and not _add_words(workspace, page, edits)
        ):
            answers.add(harmless)
        ownership[page] = ids[page] not in imported and (not edits or harmless in answers)
    return ownership


def _add_words(workspace: Workspace, page: Entry, edits: list[dict[str, tuple[str, str]]]) -> bool:
    """Tell whether one of these commits added or changed a turn. Tidying and compacting do neither."""
    from indexer.syntax.page import parse_page
    from memkit.git.repository import Repository

    repository = Repository.find(workspace.root)
    blobs = {blob for commits in edits for pair in commits.values() for blob in pair if blob}
    found = (
        {blob: parse_page("", data) for blob, data in repository.read_objects([*blobs], skip_missing=True)}
        if repository
        else {}
    )
    if found.keys() != blobs or any(version.id != page.id for version in found.values()):
        return True  # also what a filter has made unreadable
    said = {
        blob: {(t.id, t.speaker, t.text) for t in version.turns if t.id} for blob, version in found.items()
    }
    for commit in set[str]().union(*edits):
        before, after = (
            set().union(*(said.get(e[commit][side], ()) for e in edits if commit in e)) for side in (0, 1)
        )
        if after - before:
            return True
    return False


def _imported_in(workspace: Workspace, commits: Collection[str]) -> set[str] | None:
    """Return the ids of the sessions that these commits imported."""
    checkout = find_checkout(workspace.root) if commits else None
    if not checkout:
        return set()
    added = git_log(workspace, checkout).added_lines([*commits], str(workspace.root / IMPORTED_FOLDER))
    return None if added is None else {line.partition(" ")[0] for line in added}
