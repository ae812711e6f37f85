"""Backups of agents' settings, and the record of which files `connect` changed."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from memkit.machine import local_files, places
from memkit.machine.atomic import write_atomically


class Record(NamedTuple):
    agent: str
    role: int  # which of the client's targets this is
    path: str
    backup: str | None  # the file as it was before; None if there was none
    made_folders: list[str]

    def original(self) -> bytes | None:
        return read_if_present(Path(self.backup)) if self.backup else None


def folder() -> Path:
    return places.state_folder() / local_files.CONNECT


def backups() -> Path:
    return folder() / "backups"


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


@contextmanager
def locked() -> Iterator[None]:
    from filelock import FileLock

    with FileLock(places.private_folder(folder()) / "lock"):
        yield


def records(agent: str) -> dict[Path, Record]:
    """Return the changed files. A damaged ledger reads as empty: entries are also known by their command."""
    try:
        rows = json.loads((folder() / f"{agent}.json").read_bytes())
        return {Path(row["path"]): Record(**row) for row in rows}
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return {}


def agents_in_use() -> list[str]:
    """Return the agents that `connect` has set up, or whose hooks have run, as a plugin's do."""
    folders = (folder(), places.state_folder() / local_files.CAPTURES)
    return sorted({file.stem for each in folders for file in each.glob("*.json")})


def saved_at(agent: str) -> float:
    """Return when `connect` last ran for the agent, or 0."""
    try:
        return (folder() / f"{agent}.json").stat().st_mtime
    except OSError:
        return 0.0


def save(agent: str, kept: dict[Path, Record]) -> None:
    path = folder() / f"{agent}.json"
    if kept:
        write_atomically(path, json.dumps([record._asdict() for record in kept.values()], indent=2).encode())
    else:
        path.unlink(missing_ok=True)


def back_up(agent: str, path: Path, content: bytes) -> Path:
    """Save a copy that only its owner can read, since settings can hold keys."""
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}-{path.name}"
    backup = backups() / agent / name
    write_atomically(backup, content, new_mode=0o600)
    return backup
