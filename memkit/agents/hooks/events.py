"""Reads what any client sends a hook into one `Event`."""

import json
import os
import re
from typing import Any, NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.files import decode

AGENTS = ("claude-code", "codex", "gemini", "opencode", "pi")

START, SUBAGENT, PROMPT, TURN, END, IGNORED = "start", "subagent", "prompt", "turn", "end", "ignored"
TOOL = "tool"  # before a call or after it
_KINDS = {
    "SessionStart": START,
    "SubagentStart": SUBAGENT,
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent"), PROMPT),
    **dict.fromkeys(("PreToolUse", "PostToolUseFailure", "PostToolUse", "AfterTool"), TOOL),
    **dict.fromkeys(("Stop", "AfterAgent", "PreCompact", "PreCompress"), TURN),
    "SessionEnd": END,
    **dict.fromkeys(("BeforeTool", "PostCompact", "SubagentStop", "Notification"), IGNORED),
}
_SHELLS = ("Bash", "PowerShell", "run_shell_command")
_FILE_KEYS = ("file_path", "filePath", "path", "notebook_path")


class Event(NamedTuple):
    agent: str
    name: str  # the client's own
    kind: str
    session: str = ""
    cwd: str = ""
    log: str = ""
    source: str = ""  # of a start: startup, resume, clear, compact or fork
    text: str = ""  # the prompt, or the output of a command that may have failed
    subagent: str = ""
    command: str = ""  # of a tool call
    files: tuple[str, ...] = ()  # that a tool call changes


def read_payload() -> object:
    """Return the JSON value on stdin, as soon as it is whole: a client may never close the pipe."""
    data = b""
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if chunk.rstrip().endswith(b"}"):
            try:
                return _loads(data)
            except MemkitError:
                continue
    return _loads(data)


def _loads(data: bytes) -> object:
    try:
        return json.loads(decode(data).text, strict=False)
    except (ValueError, RecursionError):
        problem = "not valid JSON" if data.strip() else "empty"
        raise MemkitError(f"The hook's input was {problem}. It takes one event on stdin.") from None


def parse_event(agent: str, payload: object) -> Event:
    if not isinstance(payload, dict):
        raise MemkitError("The hook's input was not a JSON object. It takes one event on stdin.")

    def field(key: str) -> str:
        value = payload.get(key)
        return value.replace("\0", " ") if isinstance(value, str) else ""

    name = field("hook_event_name")
    if name not in _KINDS:
        raise MemkitError(f"The event `{name[:40]}` is unknown. Run `memkit connect {agent}` again.")
    kind = _KINDS[name]
    text = _failure(agent, payload) if kind == TOOL else field("prompt")
    place = (field("session_id"), field("cwd"), field("transcript_path"))
    call = _call(field("tool_name"), payload.get("tool_input")) if kind == TOOL else ("", ())
    return Event(agent, name, kind, *place, field("source"), text, field("agent_id"), *call)


def _call(tool: str, arguments: object) -> tuple[str, tuple[str, ...]]:
    """Return the command that a call runs, and the files that it changes."""
    given = arguments.items() if isinstance(arguments, dict) else ()
    texts = {key: value for key, value in given if isinstance(value, str)}
    if tool in _SHELLS:
        return texts.get("command", ""), ()
    if patch := texts.get("command") or texts.get("patchText"):
        return "", tuple(re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)", patch)[:20])
    return "", tuple(texts[key] for key in _FILE_KEYS if key in texts)


def _failure(agent: str, payload: dict[str, Any]) -> str:
    """Return a shell command's output, unless the client says that it worked. Codex never says."""
    if payload.get("tool_name") not in _SHELLS or payload.get("is_interrupt"):
        return ""
    output = payload.get("error") or payload.get("tool_response")
    if isinstance(output, dict):
        output = output.get("llmContent")
    if not isinstance(output, str) or (agent == "gemini" and "\nExit Code: " not in output):
        return ""
    return output
