"""Goose: `sessions.db`, with a row for each session and each message."""

import os
import re
import sys
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import apsw

from memkit.format.injected import without_injected
from memkit.machine.paths import folder_in
from memkit.sources.calls import Calls
from memkit.sources.dialogs import choices_in, turns_of
from memkit.sources.model import STOPPED, Log, Occurrences, Said, Session, Source, Speaker, sides
from memkit.sources.shapes import Record, decoded, mapping, mappings, parse_json, parse_time, string, texts
from memkit.sources.sqlite_store import first_row, is_store_with, read_only, rows, store_logs

_SESSIONS = """
    SELECT s.*, count(*), total(octet_length(m.content_json)) AS size, max(m.created_timestamp) AS time
    FROM sessions s JOIN messages m ON m.session_id = s.id GROUP BY s.id"""
_UNTITLED = re.compile(r"(?:CLI|ACP|New) (?:Session|Chat)(?: \d+)?", re.IGNORECASE)
_COUNTED_ID = re.compile(r"\d{8}_\d{1,5}")
_NUDGE = re.compile(r"You MUST call the `\w+` tool ")
_DECLINED = "The user has declined to run this tool"
_INTERRUPTED = "Interrupted by the user to make a correction"
_EDITS = ("write", "str_replace", "insert", "edit_file")  # commands of the text editor


def _messages(store: apsw.Connection, session: str) -> Iterator[Record]:
    for row in rows(store, "SELECT * FROM messages WHERE session_id = ? ORDER BY id", session):
        raw, marks = row["content_json"], decoded(row.get("metadata_json"))
        content = mappings(parse_json(raw)) if isinstance(raw, str | bytes) else []
        hidden = marks.get("userVisible") is False or marks.get("turnContext") is True
        yield row | {"content": content, "hidden": hidden, "dropped": marks.get("agentVisible") is False}


def _with_typed_prompts(messages: list[Record]) -> list[Record]:
    """Undo what compaction does to the last prompt, which it may hide and then sends again.

    It leaves a summary in the user's name, a word to the model in the agent's, and that copy.
    """
    prompt = None
    for place, message in enumerate(messages):
        before, text = messages[max(place - 3, 0) : place], _shown(message["content"])
        if message.get("role") != "user" or not text or message["hidden"]:
            continue
        if [(m["hidden"], m.get("role")) for m in before[-2:]] == [(True, "user"), (True, "assistant")]:
            times = [parse_time(m.get("created_timestamp")) for m in (before[-1], message)]
            if before[0]["hidden"] and before[0]["dropped"] and _shown(before[0]["content"]) == text:
                before[0]["hidden"], message["copy"] = False, True
            elif text == prompt and times[0] and times[1] and (times[1] - times[0]).total_seconds() <= 1:
                message["copy"] = True
        prompt = text
    return [message for message in messages if not message.get("copy")]


def _shown(content: object) -> str:
    """Return the text that is meant for the user too."""
    audiences = ((block, mapping(block.get("annotations")).get("audience")) for block in mappings(content))
    return "\n\n".join(texts([block for block, audience in audiences if audience != ["assistant"]]))


class _Conversation:
    def __init__(self, session: Session, is_subagent: bool) -> None:
        self._session, self._sides = session, sides(is_subagent)
        self._calls = Calls(session)
        self._occurrences = Occurrences()  # compaction writes every row again, with new ids
        self._interrupted = False
        self._form: Record = {}  # the last that the user was asked to fill in

    def take(self, message: Record, following: Record) -> Iterator[Said]:
        role, time = message.get("role"), parse_time(message.get("created_timestamp"))
        text = _shown(message["content"])
        interrupted, self._interrupted = self._interrupted, False
        if role not in ("user", "assistant"):
            self._session.skip_unknown()
        elif not message["content"]:
            self._session.skip_empty()
        elif message["hidden"]:
            if role == "user" and following.get("hidden") and following.get("role") == "assistant":
                yield self._said("recap", text, time)
        elif role == "assistant":
            if not interrupted:  # else it is the client that asks how to go on
                yield self._said(self._sides[1], text, time)
        elif text and not _NUDGE.match(text):
            yield from self._calls.abandon()
            yield self._said(self._sides[0], without_injected(text), time)
        for block in message["content"]:
            if block.get("type") in ("toolRequest", "frontendToolRequest"):
                yield from self._start(block, time)
            elif block.get("type") == "toolResponse":
                yield from self._finish(block, time)
            elif block.get("type") == "actionRequired":
                yield from self._dialog(mapping(block.get("data")), time)

    def _dialog(self, action: Record, time: datetime | None) -> Iterator[Said]:
        if action.get("actionType") == "elicitation":
            self._form = action | {"requestedSchema": action.get("requested_schema")}
        elif action.get("actionType") == "elicitationResponse":
            key = self._calls.unique(self._occurrences.key(time, "form"))
            for number, choice in enumerate(choices_in(self._form, {"answers": action.get("user_data")})):
                yield from turns_of(choice, key, number, time)

    def _said(self, speaker: Speaker, text: str, time: datetime | None) -> Said:
        return Said(speaker, text, self._occurrences.key(time, speaker, text), time)

    def _start(self, request: Record, time: datetime | None) -> Iterator[Said]:
        call, given = mapping(mapping(request.get("toolCall")).get("value")), string(request.get("id"))
        name, arguments = string(call.get("name")).removeprefix("developer__"), mapping(call.get("arguments"))
        if name == "text_editor":
            name = "edit" if arguments.get("command") in _EDITS else "read"
            arguments = {"path": arguments.get("path")}
        if name:
            yield from self._calls.start(self._occurrences.key(time, given), name, arguments, time, given)

    def _finish(self, response: Record, time: datetime | None) -> Iterator[Said]:
        result = mapping(response.get("toolResult"))
        value = mapping(result.get("value"))
        output = "\n".join(dict.fromkeys(texts(value.get("content") if value else result.get("value"))))
        error = None
        if result.get("status") == "error" or value.get("isError") or output.startswith(_DECLINED):
            error = string(result.get("error")) or output
        yield from self._calls.finish(string(response.get("id")), error, output, time=time)
        self._interrupted |= _INTERRUPTED in string(result.get("error"))
        if self._interrupted or output.startswith(_DECLINED):
            yield STOPPED


def _id(store: apsw.Connection, key: str) -> str:
    """Return a session's id, with its time if Goose only counted: every machine has a `20260304_1`."""
    start = parse_time(first_row(store, "SELECT * FROM sessions WHERE id = ?", key).get("created_at"))
    return f"{key}_{start:%H%M%S}" if start and _COUNTED_ID.fullmatch(key) else key


def _read(log: Log, session: Session) -> Iterator[Said]:
    with read_only(log.path) as store:
        about = first_row(store, "SELECT * FROM sessions WHERE id = ?", log.key)
        session.id, session.cwd = _id(store, log.key), string(about.get("working_dir"))
        session.parent = _id(store, string(about.get("parent_session_id")))
        session.started = parse_time(about.get("created_at"))
        session.model = string(decoded(about.get("model_config_json")).get("model_name"))
        title = string(about.get("name")) or string(about.get("description"))
        session.title = "" if _UNTITLED.fullmatch(title) else title
        session.unattended = about.get("session_type") == "scheduled" or None
        conversation = _Conversation(session, about.get("session_type") in ("sub_agent", "scheduled"))
        for message, following in pairwise([*_with_typed_prompts(list(_messages(store, log.key))), {}]):
            yield from conversation.take(message, following)


def _logs(source: str, path: str) -> list[Log]:
    with read_only(path) as store:  # a run with `--no-session` is hidden
        shown = (row for row in rows(store, _SESSIONS) if row.get("session_type") != "hidden")
        return store_logs(source, path, shown)


def _homes() -> list[Path]:
    if root := os.environ.get("GOOSE_PATH_ROOT"):
        data = Path(root).expanduser() / "data"
    elif sys.platform == "win32":
        data = folder_in("APPDATA", "~/AppData/Roaming") / "Block/goose/data"
    else:
        data = folder_in("XDG_DATA_HOME", "~/.local/share") / "goose"
    return [data / "sessions" / "sessions.db"]


def _recognises(path: str, head: bytes) -> bool:
    return is_store_with(path, head, "messages", "session_id", "content_json", "created_timestamp")


SOURCE = Source("goose", "Goose", _homes, _recognises, _read, _logs)
