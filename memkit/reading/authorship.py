"""Finds who else has changed a note, by git's history. A header's `author` alone can be typed by anyone."""

import os
from collections.abc import Collection

from memkit.git.files import Checkout, find_checkout
from memkit.git.log import GitLog
from memkit.workspace.workspace import Workspace

_NOBODY = "memkit <memkit@localhost>"  # commits for a user whom git does not know
_PATIENT_SECONDS, _HURRIED_SECONDS = 60.0, 0.7


def git_log(workspace: Workspace, checkout: Checkout) -> GitLog:
    """Return a reader of the wiki's history that gives up quickly when a hook is asking."""
    return GitLog(checkout, _PATIENT_SECONDS if workspace.index.patient else _HURRIED_SECONDS)


def _own_names(log: GitLog, checkout: Checkout) -> set[str] | None:
    """Return the names on this user's commits; None if there is no name, and nothing came from elsewhere."""
    me = log.user()
    if not me:
        return {_NOBODY} if checkout.remote else None
    return {me.casefold()} | (set() if checkout.remote else {_NOBODY})


def commits_by_others(
    workspace: Workspace, paths: Collection[str], *, fetched: bool = True
) -> dict[str, dict[str, tuple[str, str]]] | None:
    """Return others' commits by path, each with the file's blobs before and after it.

    None if git cannot tell now. `fetched` counts unmerged ones too.
    """
    found: dict[str, dict[str, tuple[str, str]]] = {path: {} for path in paths}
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
                found[named[path]][commit.hash[:16]] = commit.before[path], commit.files[path]
    return found
