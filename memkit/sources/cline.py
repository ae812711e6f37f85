"""Cline: `sessions/<id>/<id>.messages.json` from its CLI and SDK, and the tasks of its extension."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from indexer.syntax.turns import ANSWER
from memkit.format.injected import without_injected
from memkit.machine.paths import folder_in
from memkit.sources import extension_tasks
from memkit.sources.calls import Calls
from memkit.sources.json_files import companion, object_in, opening
from memkit.sources.model import Log, Said, Session, Source, file_log, sides
from memkit.sources.shapes import Record, blocks, decoded, mapping, mappings, parse_time, string, texts

_NAME = "cline"
_HEADER = re.compile(
    r'\s*\{\s*"version":\s*\d+,\s*"updated_at":\s*"[^"]*",\s*"(?:agent|sessionId|messages)":'
)
_INPUT = re.compile(r"<user_input\b[^>]*>(.*)</user_input>", re.DOTALL)
_COMMAND = re.compile(r'<user_command slash="([^"]*)">.*</user_command>', re.DOTALL)
_MODE_NOTICE = re.compile(r"\A\s*<mode_notice>.*?</mode_notice>\s*", re.DOTALL)
_NOTICE = re.compile(
    r"\[SYSTEM\] |<SYSTEM_NOTICE>|\[TASK RESUMPTION\]|The user approved switching to act mode\. Continue"
)
# How the extension wrapped the user's words, in a task that has since become a session.
_WRAPPED = re.compile(r"^<(task|feedback|answer|user_message)>\n(.*?)\n</\1>", re.DOTALL | re.MULTILINE)
# Tools that take a list and give a result for each item: the list's name, and what an item is.
_BATCHES = {
    "run_commands": ("commands", "command"),
    "read_files": ("files", "path"),
    "search_codebase": ("queries", "query"),
    "fetch_web_content": ("requests", "url"),
}


def _typed(text: str) -> str:
    text = _MODE_NOTICE.sub("", without_injected(text).strip())
    if wrapped := _INPUT.fullmatch(text):
        text = _MODE_NOTICE.sub("", wrapped[1]).strip()
    text = _COMMAND.sub(r"/\1", text)  # inside is the command's own text
    return "" if _NOTICE.match(text) else text


class _Conversation:
    def __init__(self, session: Session, is_subagent: bool) -> None:
        self._session, self._sides = session, sides(is_subagent)
        self._calls = Calls(session)
        self._keys: dict[str, list[str]] = {}  # of the turns that a call makes, by its id

    def take(self, message: Record) -> Iterator[Said]:
        key, time = string(message.get("id")), parse_time(message.get("ts"))
        marks, content = mapping(message.get("metadata")), blocks(message.get("content"))
        self._session.model = string(mapping(message.get("modelInfo")).get("id")) or self._session.model
        if message.get("role") not in ("user", "assistant"):
            self._session.skip_unknown()
        elif marks.get("kind") == "compaction_summary":
            yield Said("recap", string(marks.get("summary")), key, time)
        elif marks.get("displayRole") in ("system", "status", "error") and marks.get("kind") != "compaction":
            return
        elif message["role"] == "assistant":
            yield Said(self._sides[1], "\n\n".join(texts(content)), key, time)
            for number, block in enumerate(content):
                if block.get("type") == "tool_use":
                    yield from self._start(block, f"{key or block.get('id')}:{number}", time)
        else:
            for block in content:
                if block.get("type") == "tool_result":
                    yield from self._finish(block, time)
            if marks.get("kind") in (None, "compaction") and (text := self._prompt(texts(content))):
                yield from self._calls.abandon()
                yield Said(self._sides[0], text, key, time)

    def _prompt(self, pieces: list[str]) -> str:
        if any(piece.startswith("<environment_details>") for piece in pieces):
            return "\n\n".join(found[2] for piece in pieces for found in _WRAPPED.finditer(piece))
        return "\n\n".join(filter(None, map(_typed, pieces)))

    def _start(self, call: Record, key: str, time: datetime | None) -> Iterator[Said]:
        name, given = string(call.get("name")), call.get("input")
        arguments = decoded(given) or {"input": given}
        if name in ("submit_and_exit", "ask_question"):
            self._keys[string(call.get("id"))] = [key]
            text = string(arguments.get("summary") or arguments.get("question"))
            yield Said(self._sides[1], text, key, time)
            return
        field, subject = _BATCHES.get(name, ("", ""))
        items = arguments.get(field)
        batch = [mapping(item) or {subject: item} for item in items] if isinstance(items, list) else []
        keys = self._keys[string(call.get("id"))] = [f"{key}:{n}" for n in range(len(batch) or 1)]
        for own, item in zip(keys, batch or [arguments], strict=True):
            yield from self._calls.start(own, "edit" if name == "editor" else name, item, time)

    def _finish(self, result: Record, time: datetime | None) -> Iterator[Said]:
        keys, content = self._keys.pop(string(result.get("tool_use_id")), []), result.get("content")
        text = "\n".join(texts(content))
        if result.get("name") == "ask_question" and keys and not result.get("is_error"):
            yield Said("user", text, f"{keys[0]}:answer", time, mark=ANSWER)
        outcomes = mappings(content) or [decoded(content)]
        for number, key in enumerate(keys):
            outcome = outcomes[min(number, len(outcomes) - 1)]
            output = string(outcome.get("result")) or string(outcome.get("error")) or text
            is_failure = result.get("is_error") or outcome.get("success") is False
            yield from self._calls.finish(key, output if is_failure else None, output, time=time)


def _manifest(path: str) -> Path:
    """Return the file that describes a session. A sub-agent's log lies in its session's folder."""
    file = Path(path).absolute()
    own = file.with_name(file.name.replace(".messages.json", ".json"))
    return own if own != file and own.exists() else file.with_name(f"{file.parent.name}.json")


def _read(log: Log, session: Session) -> Iterator[Said]:
    with open(log.path, "rb") as file:
        is_task = extension_tasks.owner(log.path, file.read(1024))
    if is_task:
        yield from extension_tasks.read(log, session)
        return
    saved, about = object_in(log.path, "messages"), mapping(companion(_manifest(log.path)))
    messages, details = mappings(saved.get("messages")), mapping(about.get("metadata"))
    is_subagent, stem = saved.get("agent") in ("subagent", "teammate"), Path(log.path).name.partition(".")[0]
    session.id = string(saved.get("sessionId")) or stem
    session.cwd = string(about.get("cwd") or about.get("workspace_root"))
    session.branch = string(mapping(details.get("git")).get("branch"))
    session.unattended = about.get("interactive") is False or None
    first = texts(messages[0].get("content")) if messages else []
    if is_subagent:
        session.parent = string(about.get("session_id"))
        session.id += f"__{stem}" if session.id == session.parent else ""
    else:
        title = " ".join(string(details.get("title")).split())  # the first prompt, until it is renamed
        session.title = "" if title.rstrip(".…") in " ".join(" ".join(first).split()) else title
        session.started = parse_time(about.get("started_at"))
    session.secondhand = any(text.startswith("<task>\n") for text in first)  # the task may be imported too
    conversation = _Conversation(session, is_subagent)
    for message in messages:
        yield from conversation.take(message)
    session.started = session.started or parse_time(saved.get("updated_at"))


def _homes() -> list[Path]:
    data = folder_in("CLINE_DATA_DIR", str(folder_in("CLINE_DIR", "~/.cline") / "data"))
    sessions = folder_in("CLINE_SESSION_DATA_DIR", str(data / "sessions"))
    own = [*sessions.glob("*/*.messages.json"), *data.glob(f"tasks/*/{extension_tasks.CHAT}")]
    return [*sorted(own), *extension_tasks.homes(_NAME)]


def _recognises(path: str, head: bytes) -> bool:
    return bool(_HEADER.match(opening(head))) or extension_tasks.owner(path, head) == _NAME


def _logs(source: str, path: str) -> list[Log]:
    with suppress(FileNotFoundError):
        return [file_log(source, path, [os.stat(_manifest(path))])]
    return [file_log(source, path)]


SOURCE = Source(_NAME, "Cline", _homes, _recognises, _read, _logs)
