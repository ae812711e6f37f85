"""Records which turns were imported, so that one which a person deleted stays deleted.

Lines are only ever added and their order means nothing, so two machines' files merge as a union.
"""

import os
import re
import sys
import zlib
from collections import defaultdict
from pathlib import Path

from indexer.syntax.files import lines_of
from memkit.format.folders import IMPORTED_FOLDER
from memkit.store.change import Change


def text_check(text: str) -> str:
    """Return a checksum that shows an edit to a turn, and is too short to reveal its text."""
    return f"{zlib.crc32(text.encode()) & 0xFFFF:04x}"


class Imported:
    """Lines of `page-id turn-id:check turn-id:check …`, in a file per first two letters of the id."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, dict[str, str]] = {}
        self._latest: dict[str, dict[str, str]] = {}
        self._added: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def turns(self, page_id: str) -> dict[str, str]:
        """Return the checksum of each imported turn of a session, given its first page's id."""
        if page_id not in self._latest:  # a very long log asks again for each of its batches
            words = re.finditer(r"([^\s:]+):?(\S*)", self._file(page_id).get(page_id, ""))
            self._latest = {page_id: {word[1]: sys.intern(word[2]) for word in words}}
        return self._latest[page_id]

    def has(self, page_id: str) -> bool:
        return page_id in self._file(page_id)

    def add(self, page_id: str, checks: dict[str, str]) -> None:
        if checks:
            words = " ".join([f"{turn}:{check}" for turn, check in checks.items()])
            file = self._file(page_id)
            file[page_id] = f"{file[page_id]} {words}" if page_id in file else words
            self._added[page_id[:2]].append((page_id, words))
            if page_id in self._latest:
                self._latest[page_id].update(zip(checks, map(sys.intern, checks.values()), strict=True))

    def save(self, change: Change) -> None:
        change.flush()  # a record must never outlive the page that it tells of
        for name, rows in self._added.items():
            change.append_lines(f"{IMPORTED_FOLDER}/{name}.txt", [" ".join(row) for row in rows])
        self._added.clear()
        self._latest = {}

    def size(self) -> int:
        """Return the records' size, which shrinks only when the wiki is put back to an earlier state."""
        folder = self._root / IMPORTED_FOLDER
        return sum(entry.stat().st_size for entry in os.scandir(folder)) if folder.is_dir() else 0

    def _file(self, page_id: str) -> dict[str, str]:
        name = page_id[:2]
        if name not in self._files:
            pages = self._files[name] = {}
            for line in lines_of(self._root / IMPORTED_FOLDER / f"{name}.txt"):
                page, _, words = line.partition(" ")
                pages[page] = f"{pages.get(page, '')} {words}"
        return self._files[name]
