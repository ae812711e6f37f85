"""Finds the files that a note names, and tells which have changed since it was written."""

import os
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from indexer.errors import MemkitError
from indexer.git import ask_git
from indexer.syntax.entities import entities_in
from indexer.syntax.header import list_of
from indexer.text.dates import parse_date
from memkit.git.files import find_checkout
from memkit.git.journal import is_inside
from memkit.git.log import GitLog
from memkit.git.repository import Repository
from memkit.notes.pages import WIKILINK
from memkit.trust.standing import Note
from memkit.workspace.projects import Projects
from memkit.workspace.workspace import Workspace, working_folder

_MOST_FILES = 30
_CHECKED_BYTES = 8 << 20


class ProjectFolder:
    """Where a project is on this machine. Only names and checksums are taken from it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._repository: Repository | None = None
        with suppress(MemkitError):
            self._repository = Repository.find(root)

    @classmethod
    def find(cls, workspace: Workspace, project: str, cwd: str = "") -> "ProjectFolder | None":
        if not project:
            return None
        here = cwd or working_folder()
        recorded = Projects(workspace.root).keys_by_project("folder").get(project, [])
        for folder in (*([here] if find_checkout(here) else []), *recorded):
            if os.path.isdir(folder) and workspace.project_at(folder) == project:
                checkout = find_checkout(folder) if folder not in recorded else None
                return cls(Path(checkout.top if checkout else folder).resolve())
        return None

    def checksums(self, text: str) -> list[str]:
        """Return `path@checksum` for each existing file that `text` names, as a note's `seen` holds."""
        paths = dict.fromkeys(self._full_path(name) for name in _file_names(text))
        return [f"{path}@{check}" for path in paths if (check := self._checksum(path))]

    def changes(self, note: Note) -> list[str]:
        """Return a phrase for each named file that has changed or gone."""
        seen = dict(item.rpartition("@")[::2] for item in list_of(note.fields, "seen"))
        named = [self._full_path(name) for name in _file_names(note.text)]
        stale = [path for path, check in seen.items() if is_inside(path) and self._checksum(path) != check]
        unseen = [path for path in named if not any(f"/{known}".endswith(f"/{path}") for known in seen)]
        stale += self._committed_since(note, unseen)
        return [f"{path} {'changed' if self._checksum(path) else 'is gone'}" for path in dict.fromkeys(stale)]

    def _committed_since(self, note: Note, paths: list[str]) -> list[str]:
        """Return the paths committed since the note's date. This serves a note that has no checksums."""
        written = parse_date(note.entry.ended)
        if not paths or not written or not self._repository:
            return []
        # A bare date covers its whole day.
        after = int(written.timestamp()) + (86400 if note.entry.ended.endswith("T00:00:00Z") else 1)
        named = {self._repository.prefix + path: path for path in paths}
        commits = GitLog(self._repository.checkout).commits(f"--since=@{after}", paths=[*named])
        return [named[file] for commit in commits for file in commit.files if file in named]

    def _full_path(self, name: str) -> str:
        """Expand `pool.py` to `src/db/pool.py`, if only one file is called that."""
        if os.path.lexists(self._root / name):
            return name
        alike = [path for path in self._tracked if path.endswith(f"/{name}")]
        return alike[0] if len(alike) == 1 else name

    @cached_property
    def _tracked(self) -> list[str]:
        return (ask_git(str(self._root), "ls-files", "-z") or "").split("\0")

    def _checksum(self, path: str) -> str:
        """Return the file's checksum, whatever its line ends; empty if the file is not there."""
        file = self._root / path
        with suppress(OSError, ValueError):
            if file.is_file() and file.resolve().is_relative_to(self._root):
                with file.open("rb") as stream:
                    content = stream.read(_CHECKED_BYTES).replace(b"\r\n", b"\n")
                return f"{zlib.crc32(content) & 0xFFFFFF:06x}"
        return ""


def _file_names(text: str) -> list[str]:
    names = dict.fromkeys(name for kind, name in entities_in(WIKILINK.sub("", text)) if kind == "file")
    return [name for name in names if is_inside(name)][:_MOST_FILES]
