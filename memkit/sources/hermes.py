"""Hermes: `state.db`, an SQLite store with a row for each message in the OpenAI shape."""

import os
import re
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from memkit.format.injected import without_injected
from memkit.machine.paths import absolute
from memkit.sources.calls import Calls
from memkit.sources.model import Log, Occurrences, Said, Session, Source, Speaker, fingerprint, sides
from memkit.sources.shapes import Record, decoded, mappings, parse_json, parse_time, string, text_of
from memkit.sources.sqlite_store import first_row, has_table, is_store_with, read_only, rows, store_logs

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

_SESSIONS = """
    SELECT session_id AS id, count(*), max(rowid), max(timestamp) AS time,
           total(octet_length(content)) AS size
    FROM messages WHERE session_id IS NOT NULL GROUP BY session_id"""
_TITLES = "SELECT id, title, 0 AS size FROM sessions WHERE id IN (SELECT session_id FROM messages)"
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
        # Row ids do not last: /retry and /undo delete a session's rows and insert them again.
        self._occurrences = Occurrences()
        self._seen: dict[str, set[datetime | None]] = {}

    def take(self, row: Record) -> Iterator[Said]:
        role, time = row.get("role"), parse_time(row.get("timestamp"))
        if role == "tool":
            answered = string(row.get("tool_call_id")) or next(iter(self._calls.waiting), "")
            output, *steering = _STEERING.split(_content(row))  # typed in mid-turn, and put after a result
            yield from self._calls.finish(answered, _error(output), output, time=time)
            if steering and (key := self._new_key(f"steering\n{steering[0]}", time)):
                yield Said(self._speakers[0], steering[0], key, time)
        elif role == "user":
            yield from self._calls.abandon()
            yield from self._message(self._speakers[0], _typed(_without_summary(_content(row))), time)
        elif role == "assistant":
            yield from self._message(self._speakers[1], _without_summary(_content(row)), time)
            for call in mappings(parse_json(string(row.get("tool_calls")))):
                yield from self._call(call, time)
        elif role not in ("system", "session_meta"):
            self._session.skip_unknown()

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
        name, arguments = string(function.get("name")), function.get("arguments")
        if key := self._new_key(f"{call.get('id')} {name}", time):
            yield from self._calls.start(key, name, arguments, time, string(call.get("id")))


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


def _logs(source: str, path: str) -> list[Log]:
    with read_only(path) as store:
        titles = rows(store, _TITLES) if has_table(store, "sessions", "id", "title") else ()
        return store_logs(source, path, [*rows(store, _SESSIONS), *titles])


def _homes() -> list[Path]:
    roots = [Path.home() / ".hermes"]
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        roots.append(Path(local) / "hermes")
    if moved := os.environ.get("HERMES_HOME"):
        roots = [absolute(moved)]
    return [store for root in roots for store in (root / "state.db", *root.glob("profiles/*/state.db"))]


def _recognises(path: str, head: bytes) -> bool:
    return is_store_with(path, head, "messages", "session_id", "role", "content", "tool_calls", "timestamp")


SOURCE = Source("hermes", "Hermes", _homes, _recognises, _read, _logs)
