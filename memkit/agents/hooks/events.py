"""Reads what any client sends a hook into one `Event`, and shapes the reply as that client reads it."""

import json
import os
import re
from typing import Any, NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.files import decode
from memkit.machine.unattended import CLAUDE_ENTRY_POINTS, runs_headless

AGENTS = ("claude-code", "codex", "gemini", "opencode", "pi", "copilot", "qwen", "cursor")

START, SUBAGENT, PROMPT, TURN, END, IGNORED = "start", "subagent", "prompt", "turn", "end", "ignored"
TOOL = "tool"  # before a call or after it
_KINDS = {
    "SessionStart": START,
    "SubagentStart": SUBAGENT,
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent", "BeforeSubmitPrompt"), PROMPT),
    **dict.fromkeys(("PreToolUse", "PostToolUseFailure", "PostToolUse", "AfterTool"), TOOL),
    **dict.fromkeys(("Stop", "AfterAgent", "PreCompact", "PreCompress"), TURN),
    "SessionEnd": END,
    **dict.fromkeys(("BeforeTool", "PostCompact", "SubagentStop", "Notification"), IGNORED),
}
# Cursor takes the replies to these as a verdict on whether to go ahead, which is not memkit's to give.
_CURSOR_GATES = ("PreToolUse", "SubagentStart")
# Copilot CLI names no event. The first of these fields that it sends tells which it is.
_COPILOT_EVENTS = {
    "toolResult": "PostToolUse",
    "toolName": "PreToolUse",
    "prompt": "UserPromptSubmit",
    "source": "SessionStart",
    "trigger": "PreCompact",
    "stopReason": "Stop",
    "reason": "SessionEnd",
}
_COPILOT_FIELDS = {
    "sessionId": "session_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "toolResult": "tool_response",
}
_SHELLS = ("bash", "powershell", "shell", "run_shell_command", "run_in_terminal")
_FILE_KEYS = ("file_path", "filePath", "path", "notebook_path")
# How the output of a command says that it failed, in clients that have one event for every outcome.
_FAILED = {
    "gemini": r"\nExit Code: ",
    "qwen": r"\nExit Code: [1-9]",
    "copilot": r"exit code [1-9]\d*>\s*\Z",
    "cursor": r"\nExit code [1-9]\d*\Z",
}


class Event(NamedTuple):
    agent: str
    name: str  # the client's own, with a capital
    kind: str
    session: str = ""
    cwd: str = ""
    log: str = ""
    source: str = ""  # of a start: startup, resume, clear, compact or fork
    text: str = ""  # the prompt, or the output of a command that may have failed
    subagent: str = ""
    command: str = ""  # of a tool call
    files: tuple[str, ...] = ()  # that a tool call changes
    other_folders: tuple[str, ...] = ()  # that an editor has open beside `cwd`
    unattended: bool = (
        False  # a script drives it. Claude Code tells at every event, others at most at a start
    )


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


def sender_of(payload: object, agent: str) -> str:
    """Return who sent the event to `agent`'s hook. Cursor, VS Code and Grok Build run others' hooks."""
    if not isinstance(payload, dict):
        return agent
    if "cursor_version" in payload:
        return "cursor"
    if "hookEventName" in payload and ("workspaceRoot" in payload or "GROK_HOOK_EVENT" in os.environ):
        return "grok"
    is_editors = re.search(r"(?i)[/\\]github\.copilot-chat[/\\]", str(payload.get("transcript_path")))
    return "vscode" if is_editors else agent


def parse_event(agent: str, payload: object) -> Event:
    if not isinstance(payload, dict):
        raise MemkitError("The hook's input was not a JSON object. It takes one event on stdin.")
    sender = sender_of(payload, agent)
    fields = {"copilot": _from_copilot, "cursor": _from_cursor}.get(sender, dict)(payload)

    def field(key: str) -> str:
        value = fields.get(key)
        return value.replace("\0", " ") if isinstance(value, str) else ""

    name = field("hook_event_name")[:1].upper() + field("hook_event_name")[1:]
    if name not in _KINDS and sender == agent:
        raise MemkitError(f"The event `{name[:40]}` is unknown. Run `memkit connect {agent}` again.")
    kind = _KINDS.get(name, IGNORED)
    text = _failure(sender, fields) if kind == TOOL else field("prompt")
    if (sender == "cursor" and name in _CURSOR_GATES) or (sender == "qwen" and kind == PROMPT and not text):
        kind = IGNORED
    if sender == "grok" and kind not in (TURN, END):  # whether its model gets a reply is not known
        kind = IGNORED
    place = (field("session_id"), field("cwd"), field("transcript_path"))
    call = _call(field("tool_name"), fields.get("tool_input")) if kind == TOOL else ("", ())
    others = tuple(_roots(fields)[1:])
    unattended = _is_unattended(sender, kind, fields)
    return Event(
        sender, name, kind, *place, field("source"), text, field("agent_id"), *call, others, unattended
    )


def _is_unattended(sender: str, kind: str, payload: dict[str, Any]) -> bool:
    if sender == "claude-code":
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") in CLAUDE_ENTRY_POINTS
    return (
        runs_headless(sender)
        if sender in ("gemini", "qwen") and kind == START
        else payload.get("unattended") is True
    )


def reply_to(event: Event, text: str) -> dict[str, object]:
    """Return the reply that puts `text` before the model."""
    if event.agent == "copilot":
        return {"additionalContext": text}
    if event.agent == "cursor":
        return {"additional_context": text, **({"continue": True} if event.kind == PROMPT else {})}
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}


def _from_copilot(payload: dict[str, Any]) -> dict[str, Any]:
    name = next((event for key, event in _COPILOT_EVENTS.items() if key in payload), "")
    fields = {_COPILOT_FIELDS.get(key, key): value for key, value in payload.items()}
    if isinstance(given := fields.get("tool_input"), str):  # JSON in older versions, or a bare patch
        fields["tool_input"] = _object_in(given) or {"patchText": given}
    return {"hook_event_name": name, **fields}


def _from_cursor(payload: dict[str, Any]) -> dict[str, Any]:
    result = _object_in(payload.get("tool_output"))
    output = "\n".join(str(result[key]) for key in ("output", "stdout", "stderr") if result.get(key))
    return {
        **payload,
        "session_id": payload.get("conversation_id") or payload.get("session_id"),
        # With no folder open there is no project: the hook's own folder is Cursor's.
        "cwd": next(iter(_roots(payload)), payload.get("cwd") or os.path.expanduser("~")),
        "error": payload.get("error_message"),
        "tool_response": f"{output}\nExit code {result.get('exitCode')}",
    }


def _roots(payload: dict[str, Any]) -> list[str]:
    roots = payload.get("workspace_roots")
    named = (root for root in roots if isinstance(root, str)) if isinstance(roots, list) else ()
    return [re.sub(r"^/(?=[A-Za-z]:)|\0", "", root) for root in named]  # Windows has /c:/work


def _object_in(text: object) -> dict[str, Any]:
    try:
        value = json.loads(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _call(tool: str, arguments: object) -> tuple[str, tuple[str, ...]]:
    """Return the command that a call runs, and the files that it changes."""
    given = arguments.items() if isinstance(arguments, dict) else ()
    texts = {key: value for key, value in given if isinstance(value, str)}
    if tool.lower() in _SHELLS:
        return texts.get("command", ""), ()
    if not re.search("edit|write|create|replace|patch", tool.lower()):  # VS Code ignores matchers
        return "", ()
    if patch := texts.get("command") or texts.get("patchText") or texts.get("input"):
        return "", tuple(re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)", patch)[:20])
    return "", tuple(texts[key] for key in _FILE_KEYS if key in texts)


def _failure(agent: str, payload: dict[str, Any]) -> str:
    """Return a shell command's output, unless the client says that it worked. Codex never says."""
    if str(payload.get("tool_name")).lower() not in _SHELLS or payload.get("is_interrupt"):
        return ""
    if isinstance(error := payload.get("error"), str) and error:
        return error
    output = payload.get("tool_response")
    if isinstance(output, dict):
        output = output.get("llmContent") or output.get("textResultForLlm")
    return output if isinstance(output, str) and re.search(_FAILED.get(agent, ""), output) else ""
