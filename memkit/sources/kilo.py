"""Kilo Code: from version 7 a database with OpenCode's tables, and before that the tasks of its extension."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from memkit.sources import extension_tasks, opencode
from memkit.sources.model import Log, Said, Session, Source, file_log

_NAME = "kilo"
_MIGRATED = "ses_migrated_"


def _homes() -> list[Path]:
    return [*opencode.stores(_NAME), *extension_tasks.homes(_NAME)]


def _recognises(path: str, head: bytes) -> bool:
    return opencode.owner(path, head) == _NAME or extension_tasks.owner(path, head) == _NAME


def _logs(source: str, path: str) -> list[Log]:
    return [file_log(source, path)] if path.endswith(".json") else opencode.logs(source, path)


def _migrated_id(task: str) -> str:
    """Return the id that version 7 gives its copy of a task. The task takes it too, so both are one page."""
    digest = hashlib.sha1(task.encode(errors="replace"), usedforsecurity=False).hexdigest()
    return f"{_MIGRATED}{digest[:26]}" if task else ""


def _read(log: Log, session: Session) -> Iterator[Said]:
    if not log.key:
        turns = extension_tasks.read(log, session)
        session.id, session.parent = _migrated_id(session.id), _migrated_id(session.parent)
        return turns
    if not log.key.startswith(_MIGRATED):
        return opencode.read(log, session)
    # The copy is made from the model's history, so the task is the better record while it exists.
    has_task = any(_migrated_id(chat.parent.name) == log.key for chat in extension_tasks.homes(_NAME))
    session.secondhand = not has_task
    return opencode.read(log, session, ("msg_migrated_",) if has_task else ())


SOURCE = Source(_NAME, "Kilo Code", _homes, _recognises, _read, _logs)
