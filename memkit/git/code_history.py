"""Reads the commits of a project's own repository: blame, a file's log, and what each branch holds."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from indexer.git import ask_git
from indexer.text.phrasing import shortened
from memkit.git.files import Checkout

_FORMAT = (
    "--format=%x1e%H%x1f%at %ct%x1f%S%x1f%B%x1f",
    *("--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--encoding=UTF-8", "-z"),
)
_CHANGE = re.compile(r":\d+ \d+ \w+ (\w+) \w+\0([^\0]+)")
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


class Commit(NamedTuple):
    hash: str  # empty for changes that are not committed
    authored: datetime  # a rebase keeps it
    committed: datetime
    message: str
    files: dict[str, str]  # the id of each changed file's new content, by path
    branch: str = ""  # through which git reached it

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0].strip()

    @property
    def label(self) -> str:
        if not self.hash:
            return "not committed yet"
        return f"{self.hash[:8]} {self.authored:%Y-%m-%d} {shortened(self.subject, 72)}"


class Blame(NamedTuple):
    hash: str  # empty for a line that is not committed
    path: str  # as the file was called in that commit


class CodeHistory:
    """A question that git cannot answer, or not within `seconds`, gets an empty answer."""

    def __init__(self, checkout: Checkout, seconds: float | None = None) -> None:
        self._checkout = checkout
        self._seconds = seconds

    def _ask(self, *arguments: str) -> str:
        top, git_dir, _ = self._checkout
        return ask_git(top, *arguments, git_dir=git_dir, seconds=self._seconds) or ""

    def commits(self, *arguments: str) -> list[Commit]:
        """Return what `git log` lists for these arguments."""
        commits = []
        for record in self._ask("log", *_FORMAT, *arguments).split("\x1e")[1:]:
            if found := re.fullmatch(r"(\w+)\x1f(\d+ \d+)\x1f([^\x1f]*)\x1f(.*)\x1f(.*)", record, re.DOTALL):
                files = {path: content for content, path in _CHANGE.findall(found[5])}
                authored, committed = (datetime.fromtimestamp(int(time), UTC) for time in found[2].split())
                commits.append(Commit(found[1], authored, committed, found[4], files, found[3]))
        return commits

    def blame(self, path: str, line: int) -> Blame:
        """Return the commit that last changed a line, looking through moves and changes of white space."""
        told = self._ask("blame", "--porcelain", "--no-textconv", "-w", "-M", f"-L{line},{line}", "--", path)
        commit = told.partition(" ")[0]
        named = re.search(r'(?m)^filename ([^"].*)', told)
        return Blame(commit if commit.strip("0") else "", named[1] if named else path)

    def changes_to(self, path: str, count: int, start: str = "HEAD") -> list[tuple[Commit, str]]:
        """Return a file's last commits, newest first, each whole and with the name that the file had."""
        own = self.commits("--follow", "--find-renames", f"-{count}", start, "--", path)
        whole = {c.hash: c for c in self.commits("--no-walk", *(c.hash for c in own))} if own else {}
        return [(whole.get(commit.hash, commit), next(iter(commit.files), path)) for commit in own]

    def is_modified(self, path: str) -> bool:
        return bool(self._ask("status", "--porcelain", "--untracked-files=all", "--", path))

    def default_branch(self) -> tuple[str, list[str]]:
        """Return the default branch's name, and its refs here and on the remote."""
        listed = self._ask(
            "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin"
        )
        refs = dict(line.split(" ", 1) for line in listed.splitlines())
        named = refs.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
        for name in (named, *_USUAL_DEFAULTS):
            if own := [ref for ref in (f"refs/heads/{name}", f"refs/remotes/origin/{name}") if ref in refs]:
                return name, own
        return "", []

    def touching(self, paths: Sequence[str], since: datetime, *revisions: str) -> list[Commit]:
        """Return the commits of `revisions` that changed one of `paths`, each whole. Merges are left out."""
        limits = ("--source", "--no-merges", "--full-diff", "--full-history", f"--since={since.isoformat()}")
        return self.commits(*limits, *revisions, "--", *paths)
