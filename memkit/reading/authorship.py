"""Finds who else has changed a note, by git's history. A header's `author` alone can be typed by anyone.

git is started directly: a hook may have to ask, and cannot afford to import GitPython.
"""

import os
from collections.abc import Collection
from functools import partial

from indexer.git import ask_git
from memkit.git.files import find_checkout
from memkit.workspace.workspace import Workspace

_NOBODY = "memkit <memkit@localhost>"  # commits for a user whom git does not know
_PATIENT_SECONDS, _HURRIED_SECONDS = 60.0, 0.7


def git_seconds(workspace: Workspace) -> float:
    return _PATIENT_SECONDS if workspace.index.patient else _HURRIED_SECONDS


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
    log = ["log", "--ignore-missing", "HEAD", *(["--remotes"] if fetched else []), "--stdin", "-z", "-c"]
    log += ["--name-only", "--no-renames", "--no-show-signature", "--format=%x00%x01%H %an <%ae>"]
    ask = partial(ask_git, checkout.top, git_dir=checkout.git_dir, seconds=git_seconds(workspace))
    listing = ask(*log, stdin="\n".join(["--", *named, ""]))
    if listing is None:
        return None
    me = (ask("var", "GIT_AUTHOR_IDENT") or "").rpartition(">")[0]
    if not me and not checkout.remote:
        return found  # nothing has come from elsewhere, and there is no name to compare
    mine = {f"{me}>".casefold()} if me else set()
    mine |= set() if me and checkout.remote else {_NOBODY}
    for entry in listing.split("\0\x01")[1:]:
        heading, *changed = (word.strip("\n") for word in entry.split("\0"))
        commit, _, author = heading.partition(" ")
        if author.casefold() not in mine:
            for path in named.keys() & changed:
                found[named[path]].add(commit[:16])
    return found
