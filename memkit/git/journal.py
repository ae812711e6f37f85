"""The files that memkit has written and not yet committed.

A line is added before each write. After a kill, or when a hook puts its commit off, the next writer
knows from it which changes are memkit's own.
"""

import json
import os
import time
import zlib
from pathlib import Path

from memkit.format.folders import LOCAL_FOLDER

DELETED = -1
_UNCHECKED = -2  # matches no content, so the next writer looks for secrets before it commits


def checksum(data: bytes | None) -> int:
    return DELETED if data is None else zlib.crc32(data)


def is_inside(path: str) -> bool:
    """Return whether a path stays inside the wiki and out of .git. A wiki may be anyone's."""
    parts = path.replace("\\", "/").lower().split("/")
    return not os.path.splitdrive(path)[0] and {"", "..", ".git"}.isdisjoint(parts)


class Journal:
    def __init__(self, root: Path) -> None:
        self._file = root / LOCAL_FOLDER / "uncommitted"
        self.checksums: dict[str, int] = {}
        self.since = time.time()
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            try:
                path, written, when = json.loads(line)
                if is_inside(path):
                    self.checksums[path], self.since = written, min(self.since, when)
            except (ValueError, TypeError, AttributeError, RecursionError):  # torn by a kill or a full disk
                continue

    def add(self, path: str, data: bytes | None, *, checked: bool = True) -> None:
        """Note a write. `checked` is off for a file that also holds a person's uncommitted text."""
        self.checksums[path] = checksum(data) if checked else _UNCHECKED
        with open(self._file, "ab") as file:
            file.write(f"\n[{json.dumps(path)}, {self.checksums[path]}, {int(time.time())}]".encode())

    def clear(self) -> None:
        self.checksums.clear()
        self.since = time.time()
        self._file.unlink(missing_ok=True)
