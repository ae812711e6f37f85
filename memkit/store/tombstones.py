"""Makes and reads the lines of `records/forgotten.txt`. None holds forgotten text."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from indexer.syntax.files import lines_of
from memkit.format.ids import derived_id

FORGOTTEN = "records/forgotten.txt"


def page_line(page_id: str) -> str:
    return f"page {page_id}"


def turn_line(turn_id: str) -> str:
    return f"turn {turn_id}"


def project_line(name: str) -> str:
    """Return the tombstone of a project: a hash, since the name itself may be what has to go."""
    return f"project {derived_id(16, 'project', name)}"


def version_line(path: str, data: bytes) -> str:
    """Return the tombstone of a page without an id. A path alone would also hit later pages of that name."""
    return f"version {derived_id(16, path, hashlib.sha256(data).hexdigest())}"


class Tombstones:
    """A set of such lines, with the ids of the `pages` and `turns` that they name."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        rows = [words[:2] for words in map(str.split, lines) if len(words) > 1]
        self.lines = set(map(" ".join, rows))
        self.pages = {name for kind, name in rows if kind == "page"}
        self.turns = {name for kind, name in rows if kind == "turn"}

    @classmethod
    def in_wiki(cls, root: Path) -> "Tombstones":
        return cls(lines_of(root / FORGOTTEN))

    def has_project(self, name: str) -> bool:
        return bool(self.lines) and project_line(name) in self.lines

    def has_version(self, path: str, data: bytes) -> bool:
        return bool(self.lines) and version_line(path, data) in self.lines

    def binding_on(self, side: "Tombstones") -> "Tombstones":
        """Drop the project and version lines that `side` has: it reused those names on purpose."""
        used_anew = {line for line in side.lines if line.startswith(("project ", "version "))}
        return Tombstones(self.lines - used_anew)
