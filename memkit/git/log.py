"""The one reader of `git log`, for a wiki's repository and for a project's own."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.git import READING_OPTIONS, ask_git
from indexer.text.phrasing import shortened
from memkit.git.files import Checkout

_FORMAT = (
    *("--format=%H %at %ct %S%x00%an <%ae>%x00%B", "-z", "--encoding=UTF-8", "--no-show-signature"),
    *("--raw", "--no-abbrev", "--no-renames", "--no-color"),
)
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


class Commit(NamedTuple):
    hash: str  # empty for changes that are not committed
    authored: datetime  # a rebase keeps it
    committed: datetime
    message: str
    files: dict[str, str]  # each changed file's new blob, by its path from the top; empty if it was deleted
    before: dict[str, str]  # the blob that each had before; empty if it was added
    author: str = ""  # Name <address>
    branch: str = ""  # through which git reached it, with `--source`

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


class GitLog:
    """Asks git about one repository's past, through GitPython.

    With a limit of `seconds` for each question git is started directly, since importing GitPython would use
    up a hook's time. A question that git cannot answer, or not in time, gets an empty answer.
    """

    def __init__(self, checkout: Checkout, seconds: float | None = None) -> None:
        self._checkout = checkout
        self._seconds = seconds

    def _run(self, *arguments: str, stdin: str = "") -> str | None:
        top, git_dir, _ = self._checkout
        if self._seconds:
            return ask_git(top, *arguments, git_dir=git_dir, stdin=stdin, seconds=self._seconds)
        from memkit.git.runner import Runner

        try:
            runner = Runner(self._checkout, is_own=False)
            return os.fsdecode(runner.run_bytes(*READING_OPTIONS, *arguments, stdin=os.fsencode(stdin)))
        except MemkitError:
            return None

    def _ask(self, *arguments: str) -> str:
        return self._run(*arguments) or ""

    def read(self, *arguments: str, paths: Sequence[str] = ()) -> list[Commit] | None:
        """Return what `git log` lists for these arguments and paths; None if git cannot tell."""
        listing = self._run("log", *_FORMAT, "--stdin", *arguments, stdin="\n".join(["--", *paths, ""]))
        return None if listing is None else _commits_in(listing)

    def commits(self, *arguments: str, paths: Sequence[str] = ()) -> list[Commit]:
        return self.read(*arguments, paths=paths) or []

    def added_lines(self, commits: Sequence[str], path: str) -> list[str] | None:
        """Return the lines that these commits added to the files under `path`; None if git cannot tell."""
        plain = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature")
        stdin = "\n".join([*commits, "--", path, ""])
        patch = self._run("log", "--no-walk", "--stdin", "-U0", "--format=", *plain, stdin=stdin)
        return None if patch is None else re.findall(r"(?m)^\+(?!\+\+ )(.*)", patch)

    def user(self) -> str:
        """Return the author that git would put on a commit here; empty if it knows none."""
        return self._ask("var", "GIT_AUTHOR_IDENT").rpartition(" ")[0].rpartition(" ")[0]

    def is_by_another(self, commit: Commit) -> bool:
        """Return whether the author is known not to be this user, who has made other commits here."""
        name, _, address = self.user().partition(" <")
        theirs = commit.author.casefold()
        if not name or theirs.startswith(f"{name} <".casefold()) or theirs.endswith(f"<{address}".casefold()):
            return False
        return bool(self.commits("-1", "--no-patch", "--fixed-strings", f"--author=<{address}"))

    def blame(self, path: str, line: int) -> Blame:
        """Return the commit that last changed a line, looking through moves and changes of white space."""
        told = self._ask("blame", "--porcelain", "--no-textconv", "-w", "-M", f"-L{line},{line}", "--", path)
        commit = told.partition(" ")[0]
        named = re.search(r'(?m)^filename ([^"].*)', told)
        return Blame(commit if commit.strip("0") else "", named[1] if named else path)

    def changes_to(self, path: str, count: int, start: str = "HEAD") -> list[tuple[Commit, str]]:
        """Return a file's last commits, newest first, each whole and with the name that the file had."""
        own = self.commits("--follow", "--find-renames", f"-{count}", start, paths=[path])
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
        return self.commits(*limits, *revisions, paths=paths)


def _commits_in(listing: str) -> list[Commit]:
    """Parse the fields of `_FORMAT`, each commit's followed by a row and a path for each changed file."""
    fields = iter(listing.split("\0"))
    commits: list[Commit] = []
    for field in fields:
        row = field.lstrip("\n").split(" ")
        if row[0].startswith(":"):
            parents = row[0].count(":")
            path = next(fields)
            if parents == 1 and row[-1][0] in "RC":  # the name that it came from stands first
                path = next(fields)
            old, new = (blob if blob.strip("0") else "" for blob in (row[parents + 1], row[-2]))
            commits[-1].before[path], commits[-1].files[path] = old, new
        elif row[0]:
            authored, committed = (datetime.fromtimestamp(int(time or 0), UTC) for time in row[1:3])
            author, message = next(fields), next(fields)
            commits.append(Commit(row[0], authored, committed, message, {}, {}, author, row[3]))
    return commits
