"""Qwen Code: `projects/<folder>/chats/<id>.jsonl`, Claude Code's records around Gemini's message parts."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from memkit.format.injected import without_injected
from memkit.machine.paths import folder_in
from memkit.sources.claude_prompts import report_in
from memkit.sources.jsonl import Reader, json_lines
from memkit.sources.model import Said, Source, sides
from memkit.sources.rewinds import parent_in
from memkit.sources.shapes import Record, mapping, mappings, parse_time, string, text_of, texts

_PARTS = re.compile(rb'\s*\{\s*(?:"role":\s*"\w+",\s*)?"parts":')
_FAILED = re.compile(r"^Exit Code: [1-9]", re.MULTILINE)
_MID_TURN = "mid_turn_user_message"


class _Records(Reader):
    def take(self, record: Record) -> Iterator[Said]:
        session, kind = self.session, record.get("type")
        key, parent = string(record.get("uuid")), parent_in(record, "parentUuid")
        session.id = session.id or string(record.get("sessionId"))
        session.cwd = session.cwd or string(record.get("cwd"))
        session.note_branch(string(record.get("gitBranch")))
        parts, time = mapping(record.get("message")).get("parts"), parse_time(record.get("timestamp"))
        payload = mapping(record.get("systemPayload"))
        if kind == "system":
            session.title = string(payload.get("customTitle")) or session.title
        elif kind not in ("user", "assistant", "tool_result"):
            session.skip_unknown()
        elif not isinstance(parts, list):
            session.skip_empty()
        elif kind == "tool_result":
            yield from self._results(parts, mapping(record.get("toolCallResult")), time)
        elif kind == "assistant":
            yield from self._reply(record, key, parts, time)
        elif record.get("subtype") == "notification":
            yield Said("subagent", report_in(text_of(parts))[1], key, time)
        elif _is_typed(record):
            if record.get("subtype") != _MID_TURN:
                self.exchanges.begin(key, parent)
                yield from self.calls.abandon()
            # Later parts are attached files and hooks' text, which older versions do not mark.
            text = string(payload.get("displayText")) or "".join(texts(parts)[:1])
            speaker = sides(record.get("isSidechain"))[0]
            yield Said(speaker, without_injected(text), key, time)
        (self.exchanges.reply if kind == "assistant" else self.exchanges.other)(key, parent)

    def _reply(self, record: Record, key: str, parts: list[object], time: datetime | None) -> Iterator[Said]:
        self.session.model = string(record.get("model")) or self.session.model
        yield from self.calls.abandon()
        yield Said(sides(record.get("isSidechain"))[1], text_of(parts), key, time)
        for part in mappings(parts):
            if call := mapping(part.get("functionCall")):
                call_id, name = str(call.get("id")), string(call.get("name"))
                yield from self.calls.start(f"{key}:{call_id}", name, call.get("args"), time, call_id)

    def _results(self, parts: list[object], outcome: Record, time: datetime | None) -> Iterator[Said]:
        for result in (mapping(part.get("functionResponse")) for part in mappings(parts)):
            response = mapping(result.get("response"))
            output, error = string(response.get("output")), string(response.get("error"))
            if result.get("name") == "run_shell_command" and _FAILED.search(output):
                error = output
            call_id, shown = str(result.get("id")), mapping(outcome.get("resultDisplay"))
            call = self.calls.waiting.get(call_id)
            if outcome.get("status") == "cancelled":
                yield from self.calls.refuse(call_id)
            yield from self.calls.finish(call_id, error or None, output, shown, time=time)
            if call and shown.get("type") == "task_execution" and shown.get("status") == "completed":
                yield Said("subagent", output, f"{self.calls.unique(call.key)}:report", call.time)


def _is_typed(record: Record) -> bool:
    """Tell a person's prompt from a schedule's, a goal's or a notification, which have the same role."""
    return record.get("subtype") in (None, _MID_TURN) and record.get("provenance") in (None, "real_user")


def _homes() -> list[Path]:
    usual = folder_in("QWEN_HOME", "~/.qwen")
    roots = {usual, folder_in("QWEN_RUNTIME_DIR", str(usual))}
    return sorted(chats for root in roots for chats in root.glob("projects/*/chats"))


def recognises(_path: str, head: bytes) -> bool:
    if head.find(b'"parts"') < 0:  # every log of Claude Code is asked about
        return False
    lines = (line for line in json_lines(head) if b'"parts"' in line and b'"parentUuid"' in line)
    return any(_PARTS.match(line.partition(b'"message":')[2]) for line in lines)


SOURCE = Source("qwen", "Qwen Code", _homes, recognises, _Records.turns)
