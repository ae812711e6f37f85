"""Finds who else has changed a note, by git's history. A header's `author` alone can be typed by anyone."""

import os
from collections.abc import Collection
from contextlib import suppress

from indexer.syntax.files import lines_of
from memkit.git.files import Checkout, find_checkout
from memkit.git.log import GitLog
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

_NOBODY = "memkit <memkit@localhost>"  # commits for a user whom git does not know
_HURRIED_SECONDS = 0.7


def git_log(workspace: Workspace, checkout: Checkout) -> GitLog:
    """Return a reader of the wiki's history that gives up quickly when a hook is asking."""
    return GitLog(checkout, None if workspace.index.patient else _HURRIED_SECONDS)


def is_only_author(workspace: Workspace) -> bool:
    """Whether every commit is this user's. git is asked again only after a commit or a fetch."""
    checkout = find_checkout(workspace.root)
    tip = checkout.tip if checkout else ""
    if not (checkout and tip):
        return False
    file, fetched = workspace.state / local_files.ONLY_AUTHOR, os.path.join(checkout.git_dir, "FETCH_HEAD")
    state = f"{tip} {os.path.getmtime(fetched) if os.path.exists(fetched) else 0}"
    if (known := lines_of(file))[:1] == [state]:
        return known[1:] == ["True"]
    log = git_log(workspace, checkout)
    commits = log.read("HEAD", "--remotes", "--no-patch")
    if commits is None:
        return False
    mine = _own_names(log, checkout)
    answer = mine is None or {commit.author.casefold() for commit in commits} <= mine
    with suppress(OSError):
        private_folder(file.parent)
        write_atomically(file, f"{state}\n{answer}".encode(), durable=False)
    return answer


def _own_names(log: GitLog, checkout: Checkout) -> set[str] | None:
    """Return the names on this user's commits; None if there is no name, and nothing came from elsewhere."""
    me = log.user()
    if not me:
        return {_NOBODY} if checkout.remote else None
    return {me.casefold()} | (set() if checkout.remote else {_NOBODY})


def commits_by_others(
    workspace: Workspace, paths: Collection[str], *, fetched: bool = True
) -> dict[str, set[str]] | None:
    """Return others' commits by path; None if git cannot tell now. `fetched` counts unmerged ones too."""
    found: dict[str, set[str]] = {path: set() for path in paths}
    checkout = find_checkout(workspace.root)
    if checkout is None or not paths:
        return found
    named = {
        os.path.relpath(workspace.root / path, checkout.top).replace(os.sep, "/"): path for path in paths
    }
    log = git_log(workspace, checkout)
    commits = log.read("--ignore-missing", "HEAD", *(["--remotes"] if fetched else []), "-c", paths=[*named])
    if commits is None:
        return None
    mine = _own_names(log, checkout)
    for commit in commits:
        if mine is not None and commit.author.casefold() not in mine:
            for path in named.keys() & commit.files:
                found[named[path]].add(commit.hash[:16])
    return found
