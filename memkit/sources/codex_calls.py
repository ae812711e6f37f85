"""Tool calls and their outcomes, in the shapes in which Codex logs them."""

import re

from memkit.sources.calls import failed, tool_call
from memkit.sources.model import Said
from memkit.sources.paths import relative
from memkit.sources.shapes import Record, decoded, mapping, mappings, string, text_of

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_REFUSAL = re.compile(r"apply_patch verification failed|(?:exec command|patch) rejected|failed |aborted")
_JS_STRING = r"""(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)"""
_SCRIPT_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*{_JS_STRING}""", re.DOTALL)
_SCRIPT_EXIT = re.compile(r'^Exit code: -?[1-9]|^\{[^\n]{0,200}"exit_code": ?-?[1-9]', re.MULTILINE)


def completed_call(item: Record, cwd: str) -> tuple[Said, str] | None:
    """Return the call that a completed item tells of, and its output."""
    kind = item.get("type")
    output = string(item.get("aggregated_output") or item.get("stderr"))
    if kind == "CommandExecution":
        call = tool_call("shell", item, cwd)
        call.typed = item.get("source") == "user_shell"
    elif kind == "FileChange":
        changes = mapping(item.get("changes"))
        paths = [*changes, *(string(mapping(change).get("move_path")) for change in changes.values())]
        changed = tuple(relative(path, cwd) for path in paths if path)
        call = Said("tool", ", ".join(changed), tool="apply_patch", changed=changed)
    elif kind == "McpToolCall":
        call = tool_call(
            f"mcp__{item.get('server')}__{item.get('tool')}", mapping(item.get("arguments")), cwd
        )
        error = string(mapping(item.get("error")).get("message"))
        output = error or text_of(mapping(item.get("result")).get("content"))
    elif kind in ("WebSearch", "ImageView"):
        call = tool_call(str(kind), item, cwd)
    elif kind == "SubAgentActivity" and item.get("kind") == "started":
        call = Said("tool", string(item.get("agent_path")), tool="spawn_agent")
    else:
        return None
    went_wrong = item.get("exit_code") or item.get("status") in ("failed", "declined")
    return (failed(call, output) if went_wrong else call), output


def script_calls(script: str, cwd: str) -> list[Said]:
    """Return what a script does, for a log that has no items: the script itself, and any patch beside it."""
    commands = [_unescaped(found["text"]) for found in _SCRIPT_COMMAND.finditer(script)]
    patch = tool_call("apply_patch", {"patch": _unescaped(script)}, cwd)
    if patch.changed and not commands:
        return [patch]
    call = Said("tool", "\n".join(commands) or script, tool="exec")
    return [call, patch] if patch.changed else [call]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)


def tool_name(call: Record) -> str:
    name, namespace = string(call.get("name")) or "shell", string(call.get("namespace"))
    return f"{namespace}__{name}" if namespace.startswith("mcp__") else name


def arguments_of(call: Record) -> Record:
    arguments = decoded(call.get("arguments", call.get("action")))
    if questions := mappings(arguments.get("questions")):
        return arguments | {"query": " ".join(string(question.get("question")) for question in questions)}
    return arguments or {"input": call.get("input")}


def printed(output: str) -> str:
    """Return a call's output, which older versions wrap in JSON."""
    if output.startswith("Script "):  # each value that it printed is a part, often a command's result as JSON
        parts = output.partition("Output:\n")[2].split("\n\n")
        return "\n\n".join(string(decoded(part).get("output")) or part for part in parts)
    return string(decoded(output).get("output")) if output.startswith('{"output"') else output


def error_in(output: str) -> str | None:
    if output.startswith("Script "):
        is_error = output.startswith(("Script failed", "Script terminated")) or _SCRIPT_EXIT.search(output)
        return printed(output) if is_error else None
    wrapped = decoded(output) if output.startswith('{"output"') else {}
    if wrapped:
        return string(wrapped.get("output")) if mapping(wrapped.get("metadata")).get("exit_code") else None
    preamble, _, rest = output.partition("Output:\n")
    if code := _EXIT_CODE.search(preamble[:500]):
        return None if code[1] == "0" else rest
    return output if _REFUSAL.match(output) else None
