"""The turns at the start of a Codex log that are another session's.

A fork or a sub-agent opens with its parent's records, and Codex imports sessions of Claude Code.
"""

import os
import re
from datetime import datetime
from pathlib import PureWindowsPath

from memkit.sources import codex_files
from memkit.sources.model import Session
from memkit.sources.shapes import Record, mapping, string
from memkit.sources.times import parse_time

_UUID_7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7[0-9a-f]{3}-)")  # the part that is its time
_IMPORTED_TURN = "external-import-turn-"
_PAUSE_SECONDS = 1  # copied records are written all at once


class Copies:
    """Follows a log's records, and tells whether the current one is a copy."""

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
            if original := codex_files.imported_from(self._path, session.id):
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
            self.original_is_here = os.path.isfile(path) or codex_files.has_log(self._path, original)
