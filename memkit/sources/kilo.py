"""Kilo Code: from version 7 a database with OpenCode's tables, and before that the tasks of its extension."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memkit.machine.paths import folder_in
from memkit.sources import extension_tasks, opencode
from memkit.sources.jsonl import file_log
from memkit.sources.model import Log, Said, Session, Source

_NAME = "kilo"


def _homes() -> list[Path]:
    folder = folder_in("XDG_DATA_HOME", "~/.local/share") / "kilo"
    moved = os.environ.get("KILO_DB")
    stores = [folder / os.path.expanduser(moved)] if moved else sorted(folder.glob("kilo*.db"))
    return [*stores, *extension_tasks.homes(_NAME)]


def _recognises(path: str, head: bytes) -> bool:
    return opencode.owner(path, head) == _NAME or extension_tasks.owner(path, head) == _NAME


def _logs(path: str) -> list[Log]:
    if path.endswith(".json"):
        return [file_log(_NAME, path)]
    return [replace(log, source=_NAME) for log in opencode.SOURCE.logs(path)]


def _read(log: Log, session: Session) -> Iterator[Said]:
    return opencode.SOURCE.read(log, session) if log.key else extension_tasks.read(log, session)


SOURCE = Source(_NAME, "Kilo Code", _homes, _recognises, _logs, _read)
