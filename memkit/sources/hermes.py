"""Hermes: `state.db`, an SQLite store with a row for each message in the OpenAI shape."""

import os
import re
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from memkit.format.injected import without_injected
from memkit.machine.paths import absolute
from memkit.sources.model import Log, Said, Session, Source, Speaker, sides
from memkit.sources.occurrences import Occurrences
from memkit.sources.shapes import (
    UNKNOWN_RECORD,
    Record,
    decoded,
    fingerprint,
    mappings,
    parse_json,
    string,
    text_of,
)
from memkit.sources.sqlite_store import SQLITE_HEADER, first_row, has_table, read_only, rows
from memkit.sources.times import parse_time
from memkit.sources.tools import Calls

_NAME = "hermes"
_STRUCTURED = "\x00json:"
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]", "[PRIOR CONTEXT")
_SUMMARY_END = "not the summary above ---"
_NUDGES = ("[System:", "[SYSTEM:", "[IMPORTANT: Background process", "[IMPORTANT: MCP", "[Your active task")
_LEADING_NOTE = re.compile(r"\[System note:.*?\](?:\n\n|\Z)", re.DOTALL)
_SKILL = re.compile(r'\[IMPORTANT: The user has invoked the "([^"\n]*)"')
_SKILL_REQUEST = re.compile(r"(?:alongside the skill invocation|\nUser instruction): ")
_AFTER_REQUEST = re.compile(r"\n\n\[(?:Runtime note:|Loaded as part of the )")
_STEERING = re.compile(
    r"\n\n\[OUT-OF-BAND USER MESSAGE[^\]\n]*\]\n(.*)\n\[/OUT-OF-BAND USER MESSAGE\]\Z", re.DOTALL
)
_ONE_WRITE_SECONDS = 0.01  # rows that are inserted together are stamped a microsecond apart

_LISTING = """
    SELECT session_id, count(*) AS messages, max(rowid) AS newest, max(timestamp) AS time,
           total(octet_length(content)) AS size
    FROM messages WHERE session_id IS NOT NULL GROUP BY session_id
"""
_COMPACTIONS = "SELECT timestamp FROM messages WHERE session_id = ? AND instr(content, '[CONTEXT ')"


def _content(row: Record) -> str:
    content = string(row.get("content"))
    return text_of(parse_json(content[len(_STRUCTURED) :])) if content.startswith(_STRUCTURED) else content


def _without_summary(text: str) -> str:
    return text.partition(_SUMMARY_END)[2].lstrip() if text.startswith(_SUMMARIES) else text


def _typed(text: str) -> str:
    """Return what the user wrote of a message in the user's role."""
    while note := _LEADING_NOTE.match(text):
        text = text[note.end() :]
    if skill := _SKILL.match(text):
        request = _SKILL_REQUEST.split(text)[1:]
        text = f"/{skill[1]} {_AFTER_REQUEST.split(request[-1])[0]}" if request else f"/{skill[1]}"
    return "" if text.startswith(_NUDGES) else without_injected(text)


def _error(content: str) -> str | None:
    result = decoded(content)
    if result.get("exit_code") or result.get("error") or result.get("success") is False:
        return "\n".join(filter(None, (string(result.get(part)) for part in ("output", "error", "message"))))
    return content if content.startswith("Error") else None


class _Messages:
    def __init__(self, session: Session, is_subagent: bool, compactions: list[datetime]) -> None:
        self._session = session
        self._speakers = sides(is_subagent)
        self._compactions = compactions
        self._calls = Calls(session)
        self._call_keys: dict[str, str] = {}
        # Row ids do not last: /retry and /undo delete a session's rows and insert them again.
        self._occurrences = Occurrences()
        self._seen: dict[str, set[datetime | None]] = {}

    def take(self, row: Record) -> Iterator[Said]:
        role, time = row.get("role"), parse_time(row.get("timestamp"))
        if role == "tool":
            answered = string(row.get("tool_call_id")) or next(iter(self._call_keys), "")
            output, *steering = _STEERING.split(_content(row))  # typed in mid-turn, and put after a result
            yield from self._calls.finish(self._call_keys.pop(answered, ""), _error(output))
            if steering and (key := self._new_key(f"steering\n{steering[0]}", time)):
                yield Said(self._speakers[0], steering[0], key, time)
        elif role == "user":
            yield from self._calls.abandon()
            self._call_keys.clear()
            yield from self._message(self._speakers[0], _typed(_without_summary(_content(row))), time)
        elif role == "assistant":
            yield from self._message(self._speakers[1], _without_summary(_content(row)), time)
            for call in mappings(parse_json(string(row.get("tool_calls")))):
                yield from self._call(call, time)
        elif role not in ("system", "session_meta"):
            self._session.skipped[UNKNOWN_RECORD] += 1

    def _new_key(self, content: str, time: datetime | None) -> str:
        """Return the turn's key, or "" for a copy: compaction inserts the messages that it keeps again."""
        times = self._seen.setdefault(fingerprint(content), set())
        if times and time and (time in times or self._is_in_compaction(time)):
            return ""
        times.add(time)
        return self._occurrences.key(content)

    def _is_in_compaction(self, time: datetime) -> bool:
        return any(abs(time - other).total_seconds() < _ONE_WRITE_SECONDS for other in self._compactions)

    def _message(self, speaker: Speaker, text: str, time: datetime | None) -> Iterator[Said]:
        if text and (key := self._new_key(f"{speaker}\n{text.strip()}", time)):
            yield Said(speaker, text, key, time)

    def _call(self, call: Record, time: datetime | None) -> Iterator[Said]:
        function = decoded(call.get("function")) or call
        name, arguments = string(function.get("name")), decoded(function.get("arguments"))
        if key := self._new_key(f"{call.get('id')} {name}", time):
            self._call_keys[string(call.get("id")) or key] = key
            yield from self._calls.start(key, name, arguments, time)


def _read(log: Log, session: Session) -> Iterator[Said]:
    with read_only(log.path) as store:
        query = "SELECT * FROM sessions WHERE id = ?"
        about = first_row(store, query, log.key) if has_table(store, "sessions") else {}
        session.id = log.key
        session.title, session.model = string(about.get("title")), string(about.get("model"))
        session.cwd, session.branch = string(about.get("cwd")), string(about.get("git_branch"))
        session.parent = string(about.get("parent_session_id"))
        if session.parent and not session.cwd:  # a sub-agent works in its parent's folder
            session.cwd = string(first_row(store, query, session.parent).get("cwd"))
        session.started = parse_time(about.get("started_at"))
        session.unattended = about.get("source") in ("cron", "batch") or None
        delegated = "_delegate_from" in string(about.get("model_config"))
        is_subagent = delegated or about.get("source") == "subagent"
        compactions = (parse_time(row["timestamp"]) for row in rows(store, _COMPACTIONS, log.key))
        messages = _Messages(session, is_subagent, list(filter(None, compactions)))
        for row in rows(store, "SELECT * FROM messages WHERE session_id = ? ORDER BY rowid", log.key):
            session.started = session.started or parse_time(row.get("timestamp"))
            yield from messages.take(row)


def _logs(path: str) -> list[Log]:
    with read_only(path) as store:
        titled = has_table(store, "sessions", "id", "title")
        sessions = rows(store, "SELECT id, title FROM sessions") if titled else ()
        titles = {row.get("id"): fingerprint(string(row.get("title"))) for row in sessions}
        return [_log(path, row, titles.get(row["session_id"], "")) for row in rows(store, _LISTING)]


def _log(path: str, row: Record, title: str) -> Log:
    time, size = parse_time(row["time"]), int(row["size"])
    modified = time.timestamp() if time else os.path.getmtime(path)
    stamp = f"{row['messages']}:{row['newest']}:{size}:{title}"
    return Log(_NAME, path, stamp, modified, size, str(row["session_id"]))


def _homes() -> list[Path]:
    roots = [Path.home() / ".hermes"]
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        roots.append(Path(local) / "hermes")
    if moved := os.environ.get("HERMES_HOME"):
        roots = [absolute(moved)]
    return [store for root in roots for store in (root / "state.db", *root.glob("profiles/*/state.db"))]


def _recognises(path: str, head: bytes) -> bool:
    if not head.startswith(SQLITE_HEADER):
        return False
    with read_only(path) as store:
        return has_table(store, "messages", "session_id", "role", "content", "tool_calls", "timestamp")


SOURCE = Source(_NAME, "Hermes", _homes, _recognises, _logs, _read)
