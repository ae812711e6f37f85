"""Makes and reads the lines of `records/forgotten.txt`. None holds forgotten text."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from indexer.syntax.files import decode, lines_of
from memkit.format.ids import derived_id
from memkit.store.records import FORGOTTEN, project_tombstone


def page_line(page_id: str) -> str:
    return f"page {page_id}"


def turn_line(turn_id: str) -> str:
    return f"turn {turn_id}"


def project_line(name: str) -> str:
    return f"project {project_tombstone(name)}"


def version_line(path: str, data: bytes) -> str:
    """Return the tombstone of a page without an id. A path alone would also hit later pages of that name."""
    return f"version {derived_id(16, path, hashlib.sha256(data).hexdigest())}"


@dataclass(frozen=True)
class Tombstones:
    lines: frozenset[str] = frozenset()

    @classmethod
    def read(cls, *records: bytes | None) -> "Tombstones":
        rows = (line.split() for record in records for line in decode(record or b"").text.splitlines())
        return cls(frozenset(" ".join(row[:2]) for row in rows if len(row) > 1))

    @classmethod
    def in_wiki(cls, root: Path) -> "Tombstones":
        return cls.read("\n".join(lines_of(root / FORGOTTEN)).encode())

    def __contains__(self, line: str) -> bool:
        return line in self.lines

    def binding_on(self, side: "Tombstones") -> "Tombstones":
        """Drop the project and version lines that `side` has: it reused those names on purpose."""
        used_anew = {line for line in side.lines if line.startswith(("project ", "version "))}
        return Tombstones(self.lines - used_anew)
