"""Records, on this machine only, who wrote each version of a note and which this user approved."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, Protocol

from indexer.db.catalog import Entry
from indexer.db.refresh import PageIndex
from memkit.format.ids import page_key
from memkit.machine import local_files
from memkit.machine.places import private_folder

Verdict = Literal["own", "foreign", "approved", "dismissed"]
_DECIDED = ("approved", "dismissed")


class Clone(Protocol):
    """What this package needs of a `Workspace`, whose index asks it which retractions count."""

    root: Path
    index: PageIndex

    @property
    def state(self) -> Path: ...
    @property
    def user(self) -> str: ...
    @property
    def holds_agent_notes(self) -> bool: ...


class Approvals:
    """Lines of `verdict digest page commit…`, only ever added. The commits are other people's."""

    def __init__(self, clone: Clone) -> None:
        self._file = clone.state / local_files.APPROVALS
        self._verdicts: dict[str, str] = {}
        self._trusted: set[str] = set()
        self._commits: dict[tuple[str, str], set[str]] = defaultdict(set)
        with suppress(OSError):
            for line in self._file.read_text(encoding="utf-8", errors="replace").splitlines():
                self._add_line(line)

    def verdict(self, digest: str) -> str:
        """Return the verdict on a version; empty if it was never checked."""
        return self._verdicts.get(digest, "")

    def was_ever_trusted(self, page: Entry) -> bool:
        """Tell whether some version of the page was this user's, or approved."""
        return page_key(page.id, page.path) in self._trusted

    def unapproved(self, page: Entry, commits: Collection[str]) -> set[str]:
        """Return the unapproved commits among these and those seen before the page was moved."""
        key = page_key(page.id, page.path)
        return (self._commits["foreign", key] | set(commits)) - self._commits["approved", key]

    def record(self, verdict: Verdict, digest: str, page: Entry, commits: Iterable[str] = ()) -> None:
        line = " ".join([verdict, digest, page_key(page.id, page.path), *sorted(commits)])
        self._add_line(line)
        private_folder(self._file.parent)
        with open(self._file, "ab", buffering=0) as file:
            file.write(os.fsencode(f"\n{line}"))

    def _add_line(self, line: str) -> None:
        words = line.split()
        if len(words) < 3:
            return
        verdict, digest, key, *commits = words
        if verdict in _DECIDED or self._verdicts.get(digest) not in _DECIDED:
            self._verdicts[digest] = verdict
        if verdict in ("own", "approved"):
            self._trusted.add(key)
        self._commits[verdict, key].update(commits)
