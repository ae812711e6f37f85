"""Keeps a copy of bytes that a write would destroy and that git does not hold."""

import re
import tempfile
import time
from functools import cached_property
from pathlib import Path

from indexer.syntax.files import decode
from memkit.format.folders import BACKUPS_FOLDER
from memkit.machine.atomic import write_atomically
from memkit.workspace.workspace import Workspace

# Header fields that memkit changes all the time, and that hold nobody's words.
_BOOKKEEPING = re.compile(r"(?:ended|updated|compacted|claimed|expires|review|status|owner): \S+")


def drops_text(old: bytes, new: bytes | None) -> bool:
    """Return whether `new` lacks a line of `old`."""
    if new is None:
        return True
    if new.startswith(old):
        return False
    before, after = (set(decode(data).text.splitlines()) for data in (old, new))
    return any(line.strip() and not _BOOKKEEPING.fullmatch(line) for line in before - after)


class Backups:
    """One command's backups, in a folder of their own that never leaves this machine."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def _folder(self) -> Path:
        parent = self._workspace.root / BACKUPS_FOLDER
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-%H%M%S-"), dir=parent))
        self._workspace.notify(
            f"This changes text that git does not hold. The files as they were are kept in {folder}."
        )
        return folder

    def save(self, path: str, data: bytes) -> None:
        write_atomically(self._folder / path, data)


def backups_of(root: Path, path: str) -> list[str]:
    """List the paths of a file's backups, relative to the wiki."""
    copies = (folder / path for folder in (root / BACKUPS_FOLDER).glob("*"))
    return sorted(copy.relative_to(root).as_posix() for copy in copies if copy.is_file())
