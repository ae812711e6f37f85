"""Finds the branch that holds a session's work, also after a rebase or a squash."""

import os
import re
from datetime import timedelta

from indexer.db.catalog import Entry, fields_of
from indexer.db.index import Index
from indexer.git import ask_git
from indexer.graph.edits import SessionWork
from indexer.syntax.header import text_of
from indexer.text.dates import parse_date
from memkit.git.files import Checkout
from memkit.git.log import Commit, GitLog
from memkit.reading.attribution import SLACK, committing_call, held_edits

_SECONDS = 1.0  # for each question to git; in a slower repository it cannot be told
_MOST_FILES = 12
_COMMITTED_WITHIN = timedelta(hours=12)
_BRANCH_PREFIX = re.compile(r"^refs/(?:heads|remotes)/")


def branches_holding(index: Index, checkout: Checkout, pages: list[Entry]) -> tuple[str, dict[Entry, str]]:
    """Return the default branch, and for each session the branch that holds its work, if that can be told."""
    history = GitLog(checkout, _SECONDS)
    default, refs = history.default_branch()
    since = min(filter(None, (parse_date(page.time) for page in pages)), default=None)
    if not refs or not since:
        return "", {}
    works, headers = [SessionWork(index, page) for page in pages], fields_of(index, pages)
    folders = {work: text_of(headers[work.page.path], "folder") for work in works}
    paths = sorted({path for work in works for path in _spellings(work, folders[work], checkout.top)})
    merged = history.touching(paths, since - SLACK, *refs)
    elsewhere = history.touching(paths, since - SLACK, "--branches", "--remotes", "--not", *refs)
    return default, {work.page: _branch_holding(work, merged, elsewhere, default) for work in works}


def unmerged_branches(checkout: Checkout) -> set[str]:
    """Return the branches, here or on a remote, that have commits of their own, and the one checked out."""
    history = GitLog(checkout, _SECONDS)
    default, refs = history.default_branch()
    asked = ("for-each-ref", "--format=%(refname)", *(f"--no-merged={ref}" for ref in refs))
    listed = ask_git(
        checkout.top, *asked, "refs/heads", "refs/remotes", git_dir=checkout.git_dir, seconds=_SECONDS
    )
    names = {re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", ref) for ref in (listed or "").split()}
    return (names | {checkout.branch}) - {default} if refs else set()


def _spellings(work: SessionWork, folder: str, top: str) -> set[str]:
    """Return the paths in the repository that the session's files may have. It may have run elsewhere."""
    inside = folder.removeprefix(os.path.join(top, "")).replace(os.sep, "/")
    files = [file.split("/") for file in work.files[-_MOST_FILES:]]
    paths = {"/".join(parts[start:]) for parts in files for start in range(len(parts))}
    paths |= {"/".join([inside, *parts]) for parts in files if inside != folder}
    return {path for path in paths if path and path[0] != "/" and ".." not in path and ":" not in path}


def _branch_holding(work: SessionWork, merged: list[Commit], elsewhere: list[Commit], default: str) -> str:
    """Go by the commit that holds the session's last work."""
    commits = [*merged, *elsewhere]
    made = [(step.time, commit) for commit in commits if (step := committing_call(work, commit))]
    held = [(step.time, commit) for commit in commits for step in held_edits(work, commit, _COMMITTED_WITHIN)]
    if not made and not held:
        return ""
    last = max(time for time, _ in made + held)
    own = [commit for time, commit in made if time == last]
    # Of the commits that follow an edit, the first has it, and one on the session's own branch is likelier.
    following = sorted((commit for time, commit in held if time == last), key=lambda commit: commit.authored)
    on_branch = [commit for commit in following if _branch_of(commit).endswith(work.page.branch or "\0")]
    commit = (own or on_branch or following)[0]
    later = [c for c in elsewhere if c.branch == commit.branch and c.authored >= commit.authored]
    if commit in merged or any(_is_copy(one, other) for one in later for other in merged):
        return default
    return _branch_of(commit)


def _branch_of(commit: Commit) -> str:
    return _BRANCH_PREFIX.sub("", commit.branch)


def _is_copy(commit: Commit, other: Commit) -> bool:
    """Whether `other` is `commit` after a rebase or a cherry-pick, or a squash that holds it."""
    if other.authored == commit.authored:
        return other.subject == commit.subject
    contents = {change for change in commit.files.items() if change[1]}
    is_listed = f"* {commit.subject}" in map(str.strip, other.message.split("\n"))
    return other.authored > commit.authored and (is_listed or bool(contents & other.files.items()))
