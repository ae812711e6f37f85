"""pi: `sessions/--<folder>--/<time>_<id>.jsonl`, a header and then every entry of every branch."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from memkit.format.injected import without_injected
from memkit.sources.calls import failed, succeeded, typed_command
from memkit.sources.jsonl import Reader, json_lines
from memkit.sources.model import USER_ROLES, Said, Source
from memkit.sources.rewinds import parent_in
from memkit.sources.shapes import Record, blocks, mapping, parse_time, string, text_of

_HEADER = re.compile(rb'(?=.*"type": ?"session")(?=.*"cwd")(?=.*"id")(?!.*"createdAt")')
_ENTRY = re.compile(rb'\{"type": ?"message",(?=.*"timestamp").{0,200}"message": ?\{"role"')
_NOISE_ROLES = ("system", "custom", "hookMessage", "branchSummary", "compactionSummary")
_NOISE = "branch_summary custom custom_message label model_change thinking_level_change"
_SKILL = re.compile(r'<skill name="([^"]+)"[^>]*>.*?\n</skill>\s*', re.DOTALL)


class _Entries(Reader):
    """Reads a log. Keys come from time and content, as pi invents ids when it opens an old log."""

    noise = frozenset(_NOISE.split())

    def take(self, record: Record) -> Iterator[Said]:
        session, kind = self.session, string(record.get("type"))
        entry, parent = string(record.get("id")), parent_in(record, "parentId")
        role = mapping(record.get("message")).get("role")
        if kind == "session":
            session.id, session.cwd = string(record.get("id")), string(record.get("cwd"))
            session.started = parse_time(record.get("timestamp"))
            session.parent = _id_in(string(record.get("parentSession") or record.get("branchedFrom")))
        elif kind == "session_info":
            session.title = string(record.get("name"))
        elif kind == "compaction":
            moment = record.get("timestamp")
            yield Said("recap", string(record.get("summary")), f"{moment}:recap", parse_time(moment))
        elif kind == "message":
            if role in USER_ROLES:
                self.exchanges.begin(entry, parent)
            session.id = session.id or _id_in(self.log.path)
            yield from self._message(mapping(record.get("message")), record.get("timestamp"))
        elif kind not in self.noise:
            session.skip_unknown()
        (self.exchanges.reply if role == "assistant" else self.exchanges.other)(entry, parent)

    def _message(self, message: Record, moment: object) -> Iterator[Said]:
        role, content, time = message.get("role"), message.get("content"), parse_time(moment)
        if role == "toolResult":
            output = text_of(content)
            error = output if message.get("isError") else None
            yield from self.calls.finish(str(message.get("toolCallId")), error, output, time=time)
        elif role == "bashExecution":
            command = string(message.get("command"))
            call = typed_command(command, self.key_for(moment, command), time)
            output = string(message.get("output"))
            is_error = message.get("exitCode") or message.get("cancelled")
            yield from [failed(call, output)] if is_error else succeeded(call, output)
        elif role != "assistant" and role not in USER_ROLES:
            if role not in _NOISE_ROLES:
                self.session.skip_unknown()
        elif not isinstance(content, str | list):
            self.session.skip_empty()
        else:
            yield from self.calls.abandon()
            text = text_of(content) if role == "assistant" else _typed(text_of(content))
            if text.strip():
                yield Said("agent" if role == "assistant" else "user", text, self.key_for(moment, text), time)
            if role == "assistant":
                yield from self._calls_of(message, moment)
            if message.get("stopReason") == "aborted":
                yield from self.calls.stop()

    def _calls_of(self, message: Record, moment: object) -> Iterator[Said]:
        self.session.model = string(message.get("model")) or self.session.model
        for block in blocks(message.get("content")):
            if block.get("type") == "toolCall":
                call, name, time = str(block.get("id")), string(block.get("name")), parse_time(moment)
                yield from self.calls.start(f"{moment}:{call}", name, block.get("arguments"), time, call)


def _typed(text: str) -> str:
    """Return what the user typed. pi logs `/skill:name` as the skill's whole text."""
    if skill := _SKILL.match(text):
        words = text[skill.end() :]
        text = f"/skill:{skill[1]} {words}" if words else f"/skill:{skill[1]}"
    return without_injected(text)


def _id_in(path: str) -> str:
    return PureWindowsPath(path).stem.rpartition("_")[2]  # takes either kind of slash


def _homes() -> list[Path]:
    usual = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent") / "sessions"
    moved = os.environ.get("PI_CODING_AGENT_SESSION_DIR")
    return [Path(folder).expanduser() for folder in (usual, moved) if folder]


def _recognises(_path: str, head: bytes) -> bool:
    return any(_HEADER.match(line) or _ENTRY.match(line) for line in json_lines(head))


SOURCE = Source("pi", "pi", _homes, _recognises, _Entries.turns)
