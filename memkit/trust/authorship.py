"""Finds who else has changed a note or a session, by git's history. Anyone can type a header's `author`."""

import os
from collections.abc import Collection
from contextlib import suppress

from indexer.db.catalog import Entry, with_id
from indexer.syntax.files import lines_of
from memkit.format.folders import IMPORTED_FOLDER
from memkit.format.ids import derived_id, session_page_id
from memkit.git.files import Checkout, find_checkout
from memkit.git.log import GitLog
from memkit.machine.places import private_folder
from memkit.trust.approvals import Clone

_NOBODY = "memkit <memkit@localhost>"  # commits for a user whom git does not know
_PATIENT_SECONDS, _HURRIED_SECONDS = 60.0, 0.7
_ANSWERS = "own-sessions.txt"  # so that a hook seldom has to start git


def git_log(clone: Clone, checkout: Checkout) -> GitLog:
    """Return a reader of the wiki's history that gives up quickly when a hook is asking."""
    return GitLog(checkout, _PATIENT_SECONDS if clone.index.patient else _HURRIED_SECONDS)


def _own_names(log: GitLog, checkout: Checkout) -> set[str] | None:
    """Return the names on this user's commits; None if there is no name, and nothing came from elsewhere."""
    me = log.user()
    if not me:
        return {_NOBODY} if checkout.remote else None
    return {me.casefold()} | (set() if checkout.remote else {_NOBODY})


def commits_by_others(
    clone: Clone, paths: Collection[str], *, fetched: bool = True
) -> dict[str, dict[str, tuple[str, str]]] | None:
    """Return others' commits by path, each with the file's blobs before and after it.

    None if git cannot tell now. `fetched` counts unmerged ones too.
    """
    found: dict[str, dict[str, tuple[str, str]]] = {path: {} for path in paths}
    checkout = find_checkout(clone.root)
    if checkout is None or not paths:
        return found
    named = {os.path.relpath(clone.root / path, checkout.top).replace(os.sep, "/"): path for path in paths}
    log = git_log(clone, checkout)
    commits = log.read("--ignore-missing", "HEAD", *(["--remotes"] if fetched else []), "-c", paths=[*named])
    if commits is None:
        return None
    mine = _own_names(log, checkout)
    for commit in commits:
        if mine is not None and commit.author.casefold() not in mine:
            for path in named.keys() & commit.files:
                found[named[path]][commit.hash[:16]] = commit.before[path], commit.files[path]
    return found


def own_pages(clone: Clone, pages: Collection[Entry]) -> set[Entry]:
    """Return the sessions that nobody else imported or put words into; none if git cannot tell now."""
    known = set(lines_of(clone.state / _ANSWERS))
    answers = set(known)
    ownership = _ownership(clone, pages, answers)
    answers |= {f"{is_own} {page.id}" for page, is_own in ownership.items() if page.id}
    if answers != known:
        with suppress(OSError):
            private_folder(clone.state)
            with (clone.state / _ANSWERS).open("a", encoding="utf-8") as file:
                file.write("".join(f"{line}\n" for line in answers - known))
    return {page for page, is_own in ownership.items() if is_own}


def once_own_pages(clone: Clone, pages: Collection[Entry]) -> set[Entry]:
    """Return the sessions that were ever found to be this user's. git is asked only about new ones."""
    answers = set(lines_of(clone.state / _ANSWERS))
    own = {page for page in pages if f"True {page.id}" in answers}
    new = [page for page in pages if page not in own and f"False {page.id}" not in answers]
    return own | (own_pages(clone, new) if new else set())


def _ownership(clone: Clone, pages: Collection[Entry], answers: set[str]) -> dict[Entry, bool]:
    """The record of imports counts too: it stays as it is when this user renames or compacts a page."""
    index = clone.index
    ids = {page: session_page_id(page.agent, page.session) for page in pages}
    records = {page: f"{IMPORTED_FOLDER}/{ids[page][:2]}.txt" for page in pages}
    files = {
        page: {page.path, *(e.path for old in (False, True) for e in with_id(index, page.id, archived=old))}
        for page in pages
    }
    others = commits_by_others(clone, set(records.values()).union(*files.values()))
    if not others:
        return {}
    imported = _imported_in(clone, {commit for path in records.values() for commit in others[path]})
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
            and not _add_words(clone, page, edits)
        ):
            answers.add(harmless)
        ownership[page] = ids[page] not in imported and (not edits or harmless in answers)
    return ownership


def _add_words(clone: Clone, page: Entry, edits: list[dict[str, tuple[str, str]]]) -> bool:
    """Tell whether one of these commits added or changed a turn. Tidying and compacting do neither."""
    from indexer.syntax.page import parse_page
    from memkit.git.repository import Repository

    repository = Repository.find(clone.root)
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


def _imported_in(clone: Clone, commits: Collection[str]) -> set[str] | None:
    """Return the ids of the sessions that these commits imported."""
    checkout = find_checkout(clone.root) if commits else None
    if not checkout:
        return set()
    added = git_log(clone, checkout).added_lines([*commits], str(clone.root / IMPORTED_FOLDER))
    return None if added is None else {line.partition(" ")[0] for line in added}
