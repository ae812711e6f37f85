"""Whose words each version of a note is, and which versions this user approved. Kept on this machine only."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Literal

from indexer.db.catalog import Entry
from memkit.machine import local_files
from memkit.machine.places import private_folder
from memkit.retention.uses import page_key
from memkit.workspace.workspace import Workspace

Verdict = Literal["own", "foreign", "approved"]


class Approvals:
    """Lines of `verdict digest page commit…`, only ever added. The commits are other people's."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.state / local_files.APPROVALS
        self._verdicts: dict[str, str] = {}
        self._vouched_for: set[str] = set()
        self._commits: dict[tuple[str, str], set[str]] = defaultdict(set)
        with suppress(OSError):
            for line in self._file.read_text(encoding="utf-8", errors="replace").splitlines():
                self._take(line)

    def verdict(self, digest: str) -> str:
        """Empty for a version that was never judged."""
        return self._verdicts.get(digest, "")

    def is_vouched_for(self, page: Entry) -> bool:
        """Some version of it was this user's, or approved."""
        return page_key(page.id, page.path) in self._vouched_for

    def unapproved(self, page: Entry, commits: Collection[str]) -> set[str]:
        """Of these commits, and of those seen before the page was moved, the ones not yet approved."""
        key = page_key(page.id, page.path)
        return (self._commits["foreign", key] | set(commits)) - self._commits["approved", key]

    def record(self, verdict: Verdict, digest: str, page: Entry, commits: Iterable[str] = ()) -> None:
        line = " ".join([verdict, digest, page_key(page.id, page.path), *sorted(commits)])
        self._take(line)
        private_folder(self._file.parent)
        with open(self._file, "ab", buffering=0) as file:
            file.write(os.fsencode(f"\n{line}"))

    def _take(self, line: str) -> None:
        words = line.split()
        if len(words) < 3:
            return
        verdict, digest, key, *commits = words
        if self._verdicts.get(digest) != "approved":
            self._verdicts[digest] = verdict
        if verdict in ("own", "approved"):
            self._vouched_for.add(key)
        self._commits[verdict, key].update(commits)
