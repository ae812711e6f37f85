"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, a journal of updates, or one object in `.json`."""

import codecs
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import dropwhile
from pathlib import Path

from indexer.errors import MemkitError
from memkit.format.injected import without_injected
from memkit.sources.calls import Calls, failed, typed_command
from memkit.sources.homes import homes_in
from memkit.sources.jsonl import json_lines, records
from memkit.sources.model import STOPPED, USER_ROLES, Log, Said, Session, Source, sides
from memkit.sources.shapes import Record, decoded, mapping, mappings, parse_time, string, text_of, texts

_HOMES = homes_in("GEMINI_CLI_HOME", "~", ".gemini/tmp/*/chats")
_HEADER = re.compile(rb'\s*\{.*(?:"projectHash"\s*:\s*"|"type"\s*:\s*"gemini")', re.DOTALL)
_JOURNAL_LINE = re.compile(rb'\{"\$set": ?\{"lastUpdated"|\{"id":.{0,200}"type": ?"gemini"')
_WHOLE_OBJECT = re.compile(rb'\s*\{\s*\n|[^\n]{0,2000}"messages"\s*:\s*\[')
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_ATTACHED_FILES = "--- Content from referenced files ---"
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]\d*$", re.MULTILINE)
_OUTPUT_FRAME = re.compile(r"</?untrusted_context>\n?|^Output: |^Process Group PGID: .*\n?", re.MULTILINE)
_ABSOLUTE_PATH = re.compile(r"(?:/|\b[A-Za-z]:\\\\)(?:[^\"\\\n]|\\\\){1,300}")
_SHELL_COMMAND = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced [^\n]*\n```\n(.*)\n```",
    re.DOTALL,
)
_PLAN_FEEDBACK = re.compile(
    r"Plan rejected\. (?:User feedback: )?((?<=: ).*(?=\n\nThe plan is stored)|)", re.DOTALL
)
_PEEK_BYTES = 256 * 1024


class _Chat:
    """The turns of each message by its id. A message is written again whenever it changes."""

    def __init__(self, log: Log, session: Session) -> None:
        self._log, self._session = log, session
        self._calls = Calls(session)
        self._turns: dict[str, list[Said]] = {}
        self._unfinished: dict[str, list[Said]] = {}
        self._speakers = sides(is_subagent=False)
        # After compressing, the client writes the turns that it keeps once more, under new ids.
        self._may_be_copied: set[str] = set()

    def turns(self) -> Iterator[Said]:
        last = next(reversed(self._turns), None)
        for key, turns in self._turns.items():
            yield from turns
            if key != last:
                yield from self._unfinished.get(key, ())

    def take(self, record: Record) -> None:
        """Apply one record. Removals are ignored: they edit the model's context, not what was said."""
        if "type" in record:
            self._message(record)
        elif record.keys() & {"sessionId", "$set", "$patch", "$rewindTo"}:
            self._header(mapping(record.get("$set", record)))
            self._may_be_copied = set()
            if first := string(record.get("$rewindTo")):
                taken_back = dropwhile(lambda key: key != first, self._turns)
                self._session.rewound.update(said.key for key in taken_back for said in self._turns[key])
        else:
            self._session.skip_unknown()

    def _header(self, header: Record) -> None:
        session = self._session
        session.id = session.id or string(header.get("sessionId"))
        session.title = string(header.get("summary")) or session.title
        session.started = session.started or parse_time(header.get("startTime"))
        if "projectHash" in header and not session.cwd:
            session.cwd = _project_folder(self._log.path, string(header["projectHash"]))
        if header.get("kind") == "subagent":
            self._speakers = sides(is_subagent=True)
            folder = Path(self._log.path).parent
            session.parent = folder.name if folder.parent.name == "chats" else ""
        for message in mappings(header.get("messages")):
            if string(message.get("id")) not in self._turns:
                self._message(message)

    def _message(self, message: Record) -> None:
        kind, own_id = message.get("type"), string(message.get("id"))
        if kind != "gemini" and kind not in USER_ROLES:
            if kind not in ("info", "warning", "error"):
                self._session.skip_unknown()
            elif self._turns and text_of(message.get("content")) == "Request cancelled.":
                next(reversed(self._turns.values())).append(STOPPED)
            return
        if message.get("content") is None and "toolCalls" not in message:
            self._session.skip_empty()
        key, time = own_id or f"#{len(self._turns)}", parse_time(message.get("timestamp"))
        text = text_of(message.get("content")) if kind == "gemini" else _typed(message)
        if kind == "gemini" and text == _AFTER_SUMMARY:
            self._drop_summary(key)
        elif key in self._turns or text not in self._may_be_copied:
            if text:
                self._may_be_copied = set()
            self._session.model = string(message.get("model")) or self._session.model
            said = [Said(self._speakers[kind == "gemini"], text, own_id, time)] if text.strip() else []
            if shell := _SHELL_COMMAND.match(text) if kind != "gemini" else None:
                call = typed_command(shell[1].replace("\\`", "`"), f"{self._calls.unique(key)}:shell", time)
                has_failed = shell[2].startswith("Command exited with code")
                said.append(failed(call, shell[2]) if has_failed else call)
            self._turns[key] = said + self._tool_calls(key, mappings(message.get("toolCalls")), time)

    def _drop_summary(self, acknowledgement: str) -> None:
        if acknowledgement not in self._turns:
            summary = next(reversed(self._turns), "")
            if summary and all(said.speaker == self._speakers[0] for said in self._turns[summary]):
                self._turns[summary] = [replace(said, speaker="recap") for said in self._turns[summary]]
            self._turns[acknowledgement] = []
        self._may_be_copied = {said.text for turns in self._turns.values() for said in turns}

    def _tool_calls(self, message: str, calls: list[Record], time: datetime | None) -> list[Said]:
        turns = [said for said in self._turns.get(message, ()) if said.speaker == "plan"]
        for number, call in enumerate(calls):
            key = f"{message}:{call.get('id') or number}"
            if all(plan.key != key for plan in turns):
                turns += self._calls.start(key, string(call.get("name")), call.get("args"), time)
            output, error = _outcome(call)
            ended = parse_time(call.get("timestamp"))
            feedback = _PLAN_FEEDBACK.match(output) if call.get("name") == "exit_plan_mode" else None
            if feedback or call.get("status") == "cancelled":
                turns += self._calls.refuse(key, feedback[1] if feedback else "", time=ended)
            elif call.get("status", "success") in ("success", "error"):
                turns += self._calls.finish(key, error, output, time=ended)
        self._unfinished[message] = list(self._calls.abandon())
        return turns


def _typed(message: Record) -> str:
    """Return what the user typed. `displayContent` is the prompt before `@file` was expanded."""
    parts = map(without_injected, texts(message.get("displayContent") or message.get("content")))
    text, attached, _ = "\n\n".join(filter(None, parts)).partition(_ATTACHED_FILES)
    return text.rstrip() if attached else text


def _outcome(call: Record) -> tuple[str, str | None]:
    """Return a call's output and its error. A command that fails is a call that succeeded."""
    responses = [mapping(part.get("functionResponse")) for part in mappings(call.get("result"))]
    response = mapping(responses[0].get("response")) if responses else {}
    output = string(response.get("error") or response.get("output") or call.get("resultDisplay"))
    exited = call.get("name") == "run_shell_command" and _EXIT_CODE.search(output)
    output = _OUTPUT_FRAME.sub("", without_injected(output))
    return output, output if exited or response.get("error") or call.get("status") == "error" else None


def _project_folder(path: str, project_hash: str) -> str:
    """Find the working folder in the client's note, else among the log's paths by its hash."""
    for folder in Path(path).parents[1:3]:
        with suppress(OSError):
            return (folder / ".project_root").read_text("utf-8-sig", "replace").strip()
    with open(path, "rb") as file:
        mentioned = set(_ABSOLUTE_PATH.findall(file.read(_PEEK_BYTES).decode(errors="replace")))
    for escaped in mentioned:
        name: str = escaped.replace("\\\\", "\\")
        for end in re.finditer(r"[/\\\s]|$", name):
            if hashlib.sha256(name[: end.start()].encode()).hexdigest() == project_hash:
                return name[: end.start()]
    return ""


def _records(path: str, session: Session) -> Iterator[Record]:
    with open(path, "rb") as file:
        head = file.read(4096).removeprefix(codecs.BOM_UTF8)
        whole = decoded(head + file.read()) if _WHOLE_OBJECT.match(head) else None
    if whole:
        return iter([whole])
    if whole is not None and not path.endswith(".jsonl"):
        raise MemkitError(f"{path} is not complete JSON. If Gemini CLI is writing it, import again.")
    return records(path, session.skipped)


def _read(log: Log, session: Session) -> Iterator[Said]:
    chat = _Chat(log, session)
    for record in _records(log.path, session):
        chat.take(record)
    session.id = session.id or Path(log.path).stem
    session.cwd = session.cwd or _project_folder(log.path, "")
    yield from chat.turns()


def _recognises(_path: str, head: bytes) -> bool:
    named = b'"sessionId"' in head or b'"messages"' in head
    if named and _HEADER.match(head.removeprefix(codecs.BOM_UTF8)):
        return True
    return any(_JOURNAL_LINE.match(line) for line in json_lines(head))


SOURCE = Source("gemini", "Gemini CLI", _HOMES, _recognises, _read)
