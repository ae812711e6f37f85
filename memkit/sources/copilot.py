"""Copilot CLI: `session-state/<id>/events.jsonl`, a line for each event of the agent and its sub-agents."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from memkit.format.injected import without_injected
from memkit.sources.calls import typed_command
from memkit.sources.homes import homes_in
from memkit.sources.jsonl import Reader, json_lines
from memkit.sources.model import Log, Said, Session, Source, sides
from memkit.sources.paths import relative
from memkit.sources.shapes import Record, decoded, mapping, mappings, parse_time, string

_HOMES = homes_in("COPILOT_HOME", "~/.copilot", "session-state/*.jsonl", "session-state/*/events.jsonl")
_EVENT = re.compile(rb'\{"type": ?"(?:session\.start|user\.message|assistant\.message)", ?"data": ?\{')
# Of the kinds of event that are not read, the families that hold nothing said.
_NOISE = re.compile(
    r"(?:session|system|hook|permission|skill|subagent|mcp|external_tool|tool_search|human_response)\."
    r"|assistant\.(?:turn|reasoning|fusion|intent|usage)"
)
_INTRODUCTION = "You are the GitHub Copilot CLI"
_DENIED = "denied-interactively-by-user"
_HOOK_TEXT = re.compile(r'\n+Tool "[^"\n]*" \w+\. Additional guidance from ')


class _Events(Reader):
    noise = frozenset({"hook.start", "hook.end"})

    def take(self, record: Record) -> Iterator[Said]:
        session, kind, data = self.session, string(record.get("type")), mapping(record.get("data"))
        key, time = string(record.get("id")), parse_time(record.get("timestamp"))
        asker, answerer = sides(record.get("agentId") or data.get("parentToolCallId"))
        if self.memo.get("editor"):
            session.agent, session.secondhand = "vscode", True
        if kind == "session.start":
            self._describe(data)
        elif kind in ("user.message", "assistant.message") and not isinstance(data.get("content"), str):
            session.skip_empty()
        elif kind == "user.message":
            if asker == "brief" or _is_typed(data):
                yield Said(asker, without_injected(data["content"]), key, time)
        elif kind == "assistant.message":
            session.model = string(data.get("model")) or session.model
            yield Said(answerer, data["content"], key, time)
        elif kind == "system.message" and string(data.get("content")).startswith(_INTRODUCTION):
            self.note_driver("non-interactive mode" in data["content"][:300])
        elif kind in ("tool.execution_start", "tool.user_requested"):
            yield from self._start(key, data, time, typed=kind == "tool.user_requested")
        elif kind == "permission.completed" and mapping(data.get("result")).get("kind") == _DENIED:
            reason = string(data["result"].get("feedback"))
            yield from self.calls.refuse(string(data.get("toolCallId")), reason, time=time)
        elif kind == "human_response.recorded":
            yield from self._response(key, data, time)
        elif kind == "tool.execution_complete":
            yield from self._finish(data, time)
        elif kind == "session.task_complete":
            yield Said(answerer, string(data.get("summary")), key, time)
        elif kind == "session.compaction_complete":
            yield Said("recap", string(data.get("summaryContent")), key, time)
        elif kind in ("abort", "session.shutdown", "session.resume"):
            yield from self.calls.stop() if kind == "abort" else self.calls.abandon()
        elif kind == "session.context_changed":
            session.note_branch(string(data.get("branch")))
        elif not _NOISE.match(kind):
            session.skip_unknown()

    def _describe(self, start: Record) -> None:
        session, place = self.session, mapping(start.get("context"))
        session.id, session.started = string(start.get("sessionId")), parse_time(start.get("startTime"))
        session.cwd, session.commit = string(place.get("cwd")), string(place.get("headCommit"))
        session.note_branch(string(place.get("branch")))
        if start.get("vscodeVersion"):  # the editor writes such a transcript of its own chats for hooks
            self.memo["editor"] = True

    def _start(self, key: str, call: Record, time: datetime | None, typed: bool) -> Iterator[Said]:
        given, call_id = call.get("arguments"), string(call.get("toolCallId"))
        if typed:
            return self.calls.hold(typed_command(string(decoded(given).get("command")), key, time), call_id)
        return self.calls.start(key, string(call.get("toolName")), given, time, call_id)

    def _response(self, key: str, event: Record, time: datetime | None) -> Iterator[Said]:
        """Take what was entered in a dialog. A host program may have answered in the user's place."""
        call_id, response = string(event.get("toolCallId")), mapping(event.get("response"))
        if event.get("actor") == "host_automation":
            yield from self.calls.finish(call_id)
        elif answers := mapping(response.get("content")):
            yield from self.calls.finish(call_id, details={"answers": answers}, time=time)
        else:  # on a plan
            yield Said("user", string(response.get("feedback")), key, time)

    def _finish(self, outcome: Record, time: datetime | None) -> Iterator[Said]:
        key = string(outcome.get("toolCallId"))
        output = _HOOK_TEXT.split(string(mapping(outcome.get("result")).get("content")))[0]
        error = None
        if outcome.get("success") is False or mapping(outcome.get("shellExecution")).get("exitCode"):
            error = string(mapping(outcome.get("error")).get("message")) or output
        paths = (string(edit.get("path")) for edit in mappings(outcome.get("fileEdits")))
        changed = tuple(relative(path, self.session.cwd) for path in paths if path)
        if changed and key in self.calls.waiting:
            self.calls.waiting[key] = replace(self.calls.waiting[key], changed=changed)
        yield from self.calls.finish(key, error, output, time=time)


def _is_typed(message: Record) -> bool:
    """Tell a person's prompt from a skill's text, another agent's message or autopilot's nudge."""
    return message.get("source") in (None, "", "user") and not message.get("isAutopilotContinuation")


def _read(log: Log, session: Session) -> Iterator[Said]:
    if Path(log.path).stem == "events":  # for a log that has lost its first line
        session.id = Path(log.path).parent.name
    return _Events(log, session).read()


def _recognises(_path: str, head: bytes) -> bool:
    return any(_EVENT.match(line) for line in json_lines(head))


SOURCE = Source("copilot", "Copilot CLI", _HOMES, _recognises, _read)
