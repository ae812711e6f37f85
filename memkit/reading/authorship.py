"""Finds who else has changed a note, by git's history. A header's `author` alone can be typed by anyone.

git is started directly: a hook may have to ask, and cannot afford to import GitPython.
"""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from indexer.git import ask_git
from indexer.syntax.files import lines_of
from memkit.git.files import Checkout, find_checkout
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

_NOBODY = "memkit <memkit@localhost>"  # commits for a user whom git does not know
_PATIENT_SECONDS, _HURRIED_SECONDS = 60.0, 0.7


def git_seconds(workspace: Workspace) -> float:
    return _PATIENT_SECONDS if workspace.index.patient else _HURRIED_SECONDS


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
    ask = partial(ask_git, checkout.top, git_dir=checkout.git_dir, seconds=git_seconds(workspace))
    authors = ask("log", "HEAD", "--remotes", "--no-show-signature", "--format=%an <%ae>")
    if authors is None:
        return False
    mine = _own_names(ask, checkout)
    answer = mine is None or set(authors.casefold().splitlines()) <= mine
    with suppress(OSError):
        private_folder(file.parent)
        write_atomically(file, f"{state}\n{answer}".encode(), durable=False)
    return answer


def _own_names(ask: Callable[..., str | None], checkout: Checkout) -> set[str] | None:
    """Return the names on this user's commits; None if there is no name, and nothing came from elsewhere."""
    me = (ask("var", "GIT_AUTHOR_IDENT") or "").rpartition(">")[0]
    if not me:
        return {_NOBODY} if checkout.remote else None
    return {f"{me}>".casefold()} | (set() if checkout.remote else {_NOBODY})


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
    mine = _own_names(ask, checkout)
    if mine is None:
        return found
    for entry in listing.split("\0\x01")[1:]:
        heading, *changed = (word.strip("\n") for word in entry.split("\0"))
        commit, _, author = heading.partition(" ")
        if author.casefold() not in mine:
            for path in named.keys() & changed:
                found[named[path]].add(commit[:16])
    return found
