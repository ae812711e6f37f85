"""Grok Build: `sessions/<folder>/<session>/updates.jsonl`, a stream of Agent Client Protocol updates."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from memkit.format.injected import without_injected
from memkit.sources.homes import homes_in
from memkit.sources.json_files import companion, text_beside
from memkit.sources.jsonl import Reader
from memkit.sources.model import Log, Said, Session, Source, Speaker, file_log, sides
from memkit.sources.shapes import Record, blocks, decoded, mapping, mappings, parse_time, string, text_of

_HOMES = homes_in("GROK_HOME", "~/.grok", "sessions")
_CHUNKS: dict[str, Speaker] = {"user_message_chunk": "user", "agent_message_chunk": "agent"}
_NOISE = ("agent_thought_chunk", "available_commands_update", "current_mode_update", "usage_update")
_ENDINGS = ("turn_completed", "rewind_marker")
# The client wakes the model with prompts of its own, which it tells apart by their ids.
_WAKE_UPS = ("task-completed-", "subagent-completed-", "workflow-completed-", "notifications-", "goal-")


@dataclass(slots=True)
class _Message:
    speaker: Speaker
    prompt: tuple[object, object]
    time: datetime | None
    chunks: list[str] = field(default_factory=list)


class _Updates(Reader):
    def __init__(self, log: Log, session: Session, is_subagent: bool) -> None:
        super().__init__(log, session)
        self._speakers = sides(is_subagent)
        self._message: _Message | None = None
        self._running: dict[str, Record] = {}  # a call's arguments can come in any of its updates

    def settled(self) -> bool:
        return super().settled() and not self._message and not self._running

    def take(self, record: Record) -> Iterator[Said]:
        params = mapping(record.get("params", record))
        update = mapping(params.get("update"))
        meta = mapping(params.get("_meta")) | mapping(update.get("_meta"))
        kind = string(update.get("sessionUpdate"))
        time = parse_time(record.get("timestamp")) or parse_time(meta.get("agentTimestampMs"))
        if kind in _CHUNKS:
            yield from self._chunk(_CHUNKS[kind], update.get("content"), meta, time)
        elif kind in ("tool_call", "tool_call_update"):
            yield from self._tool(update, meta, time)
        elif kind == "plan":
            yield from self.end_message()
            steps = {"todos": update.get("entries")}
            yield from self.calls.start(self.key_for(time, str(steps)), "todo", steps, time)
        elif kind in _ENDINGS:
            yield from self.end_message()
        elif kind not in _NOISE and not string(record.get("method")).startswith("_x.ai/"):
            self.session.skip_unknown()

    def _chunk(
        self, speaker: Speaker, content: object, meta: Record, time: datetime | None
    ) -> Iterator[Said]:
        prompt = meta.get("promptIndex"), meta.get("promptId")
        if self._message and (self._message.speaker, self._message.prompt) != (speaker, prompt):
            yield from self.end_message()
        if speaker == "user":
            for key in list(self._running):
                yield from self._start(key)
            yield from self.calls.abandon()
            self.session.model = self.session.model or string(meta.get("modelId"))
            hidden = meta.get("hostTurn") or meta.get("hideFromScrollback")
            if hidden or string(meta.get("promptId")).startswith(_WAKE_UPS):
                return
        self._message = self._message or _Message(speaker, prompt, time)
        for block in blocks(content):  # `displayText` is what was typed, before a skill was expanded
            self._message.chunks.append(text_of(mapping(block.get("_meta")).get("displayText") or block))

    def end_message(self) -> Iterator[Said]:
        message, self._message = self._message, None
        if message:
            text = "".join(message.chunks)
            text = without_injected(text) if message.speaker == "user" else text
            speaker = self._speakers[message.speaker == "agent"]
            yield Said(speaker, text, self.key_for(message.time, text), message.time)

    def _tool(self, update: Record, meta: Record, time: datetime | None) -> Iterator[Said]:
        key = string(update.get("toolCallId"))
        if update["sessionUpdate"] == "tool_call":
            yield from self.end_message()
            name = mapping(meta.get("x.ai/tool")).get("name") or update.get("title") or update.get("kind")
            self._running[key] = {"name": string(name) or "tool", "time": time, "given": {}}
        if key not in self._running:
            return
        self._running[key]["given"] |= decoded(update.get("rawInput"))
        if update.get("status") in ("completed", "failed"):
            yield from self._start(key)
            output, raw = _output(update), mapping(update.get("rawOutput"))
            is_error = update["status"] == "failed" or raw.get("exit_code")
            yield from self.calls.finish(key, output if is_error else None, output, time=time)

    def _start(self, key: str) -> Iterator[Said]:
        return self.calls.start(key, **self._running.pop(key))


def _output(update: Record) -> str:
    output = mapping(update.get("rawOutput"))
    shown = text_of([part.get("content") for part in mappings(update.get("content"))])
    return shown or string(output.get("output_for_prompt")) or string(update.get("rawOutput"))


def _read(log: Log, session: Session) -> Iterator[Said]:
    folder = Path(log.path).parent
    summary = mapping(companion(folder / "summary.json"))
    info = mapping(summary.get("info"))
    session.id = string(info.get("id")) or folder.name
    from_name = unquote(folder.parent.name) if "%" in folder.parent.name else ""
    session.cwd = string(info.get("cwd")) or text_beside(folder.parent / ".cwd").strip() or from_name
    session.title = string(summary.get("generated_title")) or string(summary.get("session_summary"))
    session.started = parse_time(summary.get("created_at"))
    session.model = string(summary.get("current_model_id"))
    session.parent = string(summary.get("parent_session_id"))
    updates = _Updates(log, session, string(summary.get("session_kind")).startswith("subagent"))
    yield from updates.read()
    yield from updates.end_message()


def _recognises(path: str, head: bytes) -> bool:
    return os.path.basename(path) == "updates.jsonl" and b'"sessionUpdate"' in head


def _logs(source: str, path: str) -> list[Log]:
    summary = []
    with suppress(OSError):
        summary.append(Path(path).with_name("summary.json").stat())
    return [file_log(source, path, summary)]


SOURCE = Source("grok", "Grok Build", _HOMES, _recognises, _read, _logs)
