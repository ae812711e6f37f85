"""OpenCode 1 and 2: one SQLite database of sessions, their messages, and the parts of each message."""

import heapq
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path

import apsw

from indexer.errors import MemkitError
from memkit.format.injected import without_injected
from memkit.machine.paths import folder_in
from memkit.sources.calls import Calls
from memkit.sources.model import STOPPED, Log, Said, Session, Source, fingerprint, sides
from memkit.sources.shapes import Record, decoded, mapping, mappings, parse_time, string, text_of
from memkit.sources.sqlite_store import first_row, has_table, is_store_with, read_only, rows, store_logs

_NAME = "opencode"
_NOISE = re.compile("agent|compaction|file|patch|reasoning|retry|snapshot|step-(?:start|finish)|subtask")
_QUIET_MESSAGES = ("agent-switched", "location-switched", "model-switched", "skill", "synthetic", "system")
_BY_THE_USER = "The following tool was executed by the user"
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
# The tables of sessions and of messages. An upgrade copies the first pair, which version 1 may go on using.
_VERSION_1, _VERSION_2 = ("session", "message"), ("session_v2", "session_message")
_SESSIONS = """
    SELECT s.id, s.title, count(*) * 4000 AS size, max(m.time_updated),
           max(s.time_updated, max(m.time_updated)) AS time
    FROM {} s JOIN {} m ON m.session_id = s.id GROUP BY s.id"""
_MESSAGES = "SELECT id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY 2, 1"
_PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_MESSAGES_2 = """
    SELECT id, time_created, type, CAST(data AS BLOB) FROM session_message
    WHERE session_id = ? ORDER BY seq"""

_Message = tuple[Record, object, Iterable[Record]]  # its details, when it was made, and its parts


class _Conversation:
    def __init__(self, session: Session, row: Record, quotes_prompts: bool) -> None:
        session.id, session.cwd = string(row.get("id")), string(row.get("directory"))
        session.parent, session.started = string(row.get("parent_id")), parse_time(row.get("time_created"))
        title = string(row.get("title"))
        session.title = "" if _UNTITLED.match(title) else title
        self._session = session
        self._calls = Calls(session)
        self._keys: Counter[str] = Counter()
        self._user_runs_next = False
        self._quotes_prompts = quotes_prompts and not session.parent

    def message(
        self, message: Record, created: object, parts: Iterable[Record], last: bool
    ) -> Iterator[Said]:
        times = mapping(message.get("time"))
        time = parse_time(times.get("created", created))
        from_agent = message.get("role") == "assistant"
        under_way = last and from_agent and "completed" not in times
        if message.get("summary") is True:
            if not under_way:
                yield Said("recap", text_of(list(parts)), f"{time}:recap", time)
            return
        self._session.model = string(message.get("modelID")) or self._session.model
        for part in parts:
            kind = part.get("type")
            if kind == "tool":
                yield from self._tool(part, time, under_way)
            elif kind == "text":
                self._user_runs_next = part.get("text") == _BY_THE_USER
                span = mapping(part.get("time"))
                streaming = under_way and "start" in span and "end" not in span
                if not (streaming or part.get("synthetic") or part.get("ignored")):
                    yield self._text(string(part.get("text")), from_agent, time)
            elif kind == "subtask" and (command := string(part.get("command"))):
                yield self._text(f"/{command}", from_agent, time)
            elif not _NOISE.fullmatch(string(kind)):
                self._session.skip_unknown()
        if mapping(message.get("error")).get("name") == "MessageAbortedError":
            yield STOPPED

    def _key(self, time: datetime | None, content: str) -> str:
        """Make a key from time and content, since a fork gives every copied part a new id."""
        key = f"{time and time.timestamp()}:{fingerprint(content)}"
        self._keys[key] += 1
        return f"{key}:{self._keys[key]}"

    def _text(self, text: str, from_agent: bool, time: datetime | None) -> Said:
        key, speaker = self._key(time, text), sides(self._session.parent)[from_agent]
        if from_agent:
            return Said(speaker, text, key, time)
        if self._quotes_prompts and " " in text and (quoted := _QUOTED.fullmatch(text.rstrip("\n"))):
            text = quoted[1].replace('\\"', '"')
        return Said(speaker, without_injected(text), key, time)

    def _tool(self, part: Record, time: datetime | None, under_way: bool) -> Iterator[Said]:
        state, key = mapping(part.get("state")), self._key(time, string(part.get("callID")))
        status, details = state.get("status"), mapping(state.get("metadata"))
        arguments, ended = mapping(state.get("input")), parse_time(mapping(state.get("time")).get("end"))
        if under_way and status in ("pending", "running"):
            return
        yield from self._calls.start(key, string(part.get("tool")), arguments, time)
        if key in self._calls.waiting:
            self._calls.waiting[key].typed = bool(part.get("typed")) or self._user_runs_next
        error, _, feedback = string(state.get("error")).partition(" with the following feedback: ")
        if error.startswith("The user rejected"):
            yield from self._calls.refuse(key, feedback, time=ended)
        elif status == "error":
            yield from self._calls.finish(key, error)
        elif status == "completed":
            output = string(state.get("output"))
            failure = output if details.get("exit") else None
            yield from self._calls.finish(key, failure, output, details, time=ended)
        yield from self._calls.abandon()


def read(log: Log, session: Session, without: tuple[str, ...] = ()) -> Iterator[Said]:
    """Yield a session's turns, less the messages whose ids start as one in `without` does."""
    with read_only(log.path) as database:
        old, new = (
            first_row(database, f"SELECT * FROM {table} WHERE id = ?", log.key)
            if has_table(database, table)
            else {}
            for table, _ in (_VERSION_1, _VERSION_2)
        )
        if not (old or new):
            raise MemkitError(f"{log.path} no longer holds the session {log.key}. Import again.")
        conversation = _Conversation(session, new or old, not old or _was_run(old))
        session.unattended = _was_run(old) or None
        query = "SELECT id FROM message WHERE session_id = ?"
        copied = {key for (key,) in database.execute(query, (log.key,))} if old else set()
        messages = heapq.merge(
            _old_messages(database, session, without) if old else (),
            _new_messages(database, session, copied) if new else (),
            key=lambda message: message[1] if isinstance(message[1], int) else 0,
        )
        for message, following in pairwise(chain(messages, [None])):
            if message:
                yield from conversation.message(*message, following is None)


def _was_run(old: Record) -> bool:
    """Tell whether `opencode run`, which puts quotes around prompts, began a session of version 1."""
    return "plan_enter" in string(old.get("permission"))


def _old_messages(
    database: apsw.Connection, session: Session, without: tuple[str, ...]
) -> Iterator[_Message]:
    for message, created, data in database.execute(_MESSAGES, (session.id,)):
        if not str(message).startswith(without) and (details := _row(data, session)):
            yield details, created, _parts(database, message, session)


def _parts(database: apsw.Connection, message: str, session: Session) -> Iterator[Record]:
    return (part for (raw,) in database.execute(_PARTS, (message,)) if (part := _row(raw, session)))


def _new_messages(database: apsw.Connection, session: Session, copied: set[str]) -> Iterator[_Message]:
    for message, created, kind, data in database.execute(_MESSAGES_2, (session.id,)):
        if message not in copied and (fields := _row(data, session)):
            details, parts = _as_version_1(str(kind), fields)
            yield details, created, parts


def _as_version_1(kind: str, data: Record) -> tuple[Record, list[Record]]:
    """Return a message of version 2 in the shape of version 1, so that an upgrade gives no turn a new key."""
    message: Record = {"time": data.get("time"), "role": kind}
    if kind == "user":
        return message, [{"type": "text", "text": data.get("text")}]
    if kind == "assistant" and isinstance(data.get("content"), list):
        parts = [
            _as_tool_part(part) if part.get("type") == "tool" else part for part in mappings(data["content"])
        ]
        if parts and parts[-1].get("type") == "text":  # it may still be growing
            parts[-1] = {**parts[-1], "time": {"start": 0}}
        return {**message, "modelID": mapping(data.get("model")).get("id")}, parts
    if kind == "shell":
        if data.get("status") == "running":
            return message, []
        output = mapping(data.get("output")).get("output") or data.get("output")
        state = {"status": "completed", "input": {"command": data.get("command")}, "output": output}
        call = {"type": "tool", "tool": "shell", "typed": True, "callID": data.get("shellID")}
        return message, [{**call, "state": {**state, "metadata": {"exit": data.get("exit")}}}]
    if kind == "compaction":
        summary = [{"type": "text", "text": data.get("summary")}] if data.get("status") == "completed" else []
        return {**message, "summary": bool(summary)}, summary
    if kind == "idle":
        was_stopped = data.get("outcome") == "interrupted"
        return {**message, "error": {"name": "MessageAbortedError" if was_stopped else ""}}, []
    return message, [] if kind in _QUIET_MESSAGES else [{}]  # counted as unknown


def _as_tool_part(part: Record) -> Record:
    state = mapping(part.get("state"))
    status = "pending" if state.get("status") == "streaming" else state.get("status")
    said = {
        "output": text_of(state.get("content")),
        "error": string(mapping(state.get("error")).get("message")),
        "time": {"end": mapping(part.get("time")).get("completed")},
    }
    call = {"type": "tool", "tool": part.get("name"), "callID": part.get("id")}
    return {**call, "state": {**state, **said, "status": status}}


def _row(data: bytes | None, session: Session) -> Record:
    record = decoded(data)
    if not record:
        session.skipped["row that is not a JSON object"] += 1
    return record


def stores(agent: str = _NAME) -> list[Path]:
    """Return the databases of OpenCode, or of a fork that keeps them under its own name."""
    folder = folder_in("XDG_DATA_HOME", "~/.local/share") / agent
    moved = os.environ.get(f"{agent.upper()}_DB")  # OPENCODE_DB, KILO_DB
    return [folder / os.path.expanduser(moved)] if moved else sorted(folder.glob(f"{agent}*.db"))


def owner(path: str, head: bytes) -> str:
    """Return the agent whose store this is, or nothing. Kilo's has the same tables, and may have more."""
    if not (is_store_with(path, head, "part", "message_id") or is_store_with(path, head, "session_v2")):
        return ""
    return "kilo" if Path(path).name.startswith("kilo") or is_store_with(path, head, "kilo_board") else _NAME


def logs(source: str, path: str) -> list[Log]:
    with read_only(path) as store:
        versions = [tables for tables in (_VERSION_1, _VERSION_2) if has_table(store, tables[0])]
        return store_logs(source, path, (row for v in versions for row in rows(store, _SESSIONS.format(*v))))


SOURCE = Source(_NAME, "OpenCode", stores, lambda path, head: owner(path, head) == _NAME, read, logs)
