"""What Codex keeps beside a session's log, and which of the log's turns are copies of another session's."""

import glob
import os
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain
from pathlib import Path, PureWindowsPath

from memkit.sources.json_files import companion
from memkit.sources.jsonl import records
from memkit.sources.model import Log, Session, file_log
from memkit.sources.shapes import Record, mapping, mappings, parse_time, string

_UUID_7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7[0-9a-f]{3}-)")  # the part that is its time
_IMPORTED_TURN = "external-import-turn-"
_PAUSE_SECONDS = 1  # copied records are written all at once


class Copies:
    """Follows a log's records, and tells whether the current one is a copy.

    A fork or a sub-agent opens with its parent's records, and Codex imports sessions of Claude Code.
    """

    def __init__(self, path: str, session: Session) -> None:
        self.active = False
        self.original_is_here = False  # so that the copies are not needed
        self._path, self._session = path, session
        self._written: datetime | None = None  # the last copy's time, until a turn's id tells more

    def follow(self, record: Record) -> None:
        kind, payload, session = record.get("type"), mapping(record.get("payload")), self._session
        if kind == "session_meta" and session.id and string(payload.get("id")) not in ("", session.id):
            self._begin("codex", session.parent or payload["id"])
            self._written = parse_time(record.get("timestamp"))
        elif (kind == "turn_context" or payload.get("type") == "task_started") and self._follow_turn(payload):
            self._written = None
        elif self._written and (now := parse_time(record.get("timestamp"))):
            self.active = (now - self._written).total_seconds() < _PAUSE_SECONDS
            self._written = now if self.active else None

    def _follow_turn(self, payload: Record) -> bool:
        """Judge a turn by its id. Return whether the id could tell."""
        turn, session = string(payload.get("turn_id")), self._session
        if turn.startswith(_IMPORTED_TURN) and not self.active:
            if original := _imported_from(self._path, session.id):
                self._begin("claude-code", PureWindowsPath(original).stem, original)
        elif (begun := _UUID_7.match(turn)) and (created := _UUID_7.match(session.id)):
            self.active = False
            if session.parent and begun[0] < created[0]:
                self._begin("codex", session.parent)
        elif turn and not self._written and not turn.startswith(_IMPORTED_TURN):
            self.active = False
        else:
            return turn.startswith(_IMPORTED_TURN)
        return True

    def _begin(self, agent: str, original: str, path: str = "") -> None:
        self.active = True
        if self._session.copied_from != (agent, original):
            self._session.copied_from = agent, original
            self.original_is_here = os.path.isfile(path) or _has_log(self._path, original)


def title_of(path: str, session: str) -> str:
    index = _in_home(path, "session_index.jsonl")
    return _titles(index).get(session, "") if index else ""


def _imported_from(path: str, session: str) -> str:
    """Return the path of the other agent's log of which Codex made this session."""
    imports = _in_home(path, "external_agent_session_imports.json")
    return _sources(imports).get(session, "") if imports else ""


def _has_log(path: str, session: str) -> bool:
    """Whether that session's log is in the same folder or the same home as this one."""
    name = f"rollout-*-{glob.escape(os.path.basename(session))}.jsonl*"
    folders = Path(path).parents
    home = next((folder.parent for folder in folders[:4] if folder.name.endswith("sessions")), None)
    elsewhere = (home.glob(f"sessions/*/*/*/{name}"), home.glob(f"archived_sessions/{name}")) if home else ()
    return any(chain(folders[0].glob(name), *elsewhere))


def _in_home(path: str, name: str) -> Log | None:
    for folder in Path(path).parents[:5]:
        with suppress(OSError):
            return file_log("codex", str(folder / name))
    return None


@lru_cache(maxsize=1)
def _titles(index: Log) -> dict[str, str]:
    with suppress(OSError):
        rows = records(index.path, Counter())
        return {string(row.get("id")): string(row.get("thread_name")) for row in rows}
    return {}


@lru_cache(maxsize=1)
def _sources(imports: Log) -> dict[str, str]:
    imported = mappings(mapping(companion(Path(imports.path))).get("records"))
    return {string(row.get("imported_thread_id")): string(row.get("source_path")) for row in imported}
