"""Tool calls and their outcomes, in the shapes in which Codex logs them."""

import re

from memkit.sources.model import Said
from memkit.sources.paths import relative
from memkit.sources.shapes import Record, decoded, mapping, mappings, string, text_of, texts
from memkit.sources.tools import failed, tool_call

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_REFUSAL = re.compile(r"apply_patch verification failed|(?:exec command|patch) rejected|failed |aborted")


def completed_call(item: Record, cwd: str) -> tuple[Said, str] | None:
    """Return the call that a completed item tells of, and its output."""
    kind = item.get("type")
    output = string(item.get("aggregated_output") or item.get("stderr"))
    if kind == "CommandExecution":
        call = tool_call("shell", item, cwd)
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


def tool_name(call: Record) -> str:
    name, namespace = string(call.get("name")) or "shell", string(call.get("namespace"))
    return f"{namespace}__{name}" if namespace.startswith("mcp__") else name


def arguments_of(call: Record) -> Record:
    given = call.get("arguments", call.get("action"))
    arguments = decoded(given)
    if questions := mappings(arguments.get("questions")):
        return {"query": " ".join(string(question.get("question")) for question in questions)}
    return arguments or {"input": call.get("input")}


def answers_in(output: str) -> str:
    answers = mapping(decoded(output).get("answers")).values()
    return "\n".join(", ".join(texts(mapping(answer).get("answers"))) for answer in answers)


def printed(output: str) -> str:
    """Return a call's output, which older versions wrap in JSON."""
    return string(decoded(output).get("output")) if output.startswith('{"output"') else output


def error_in(output: str) -> str | None:
    wrapped = decoded(output) if output.startswith('{"output"') else {}
    if wrapped:
        return string(wrapped.get("output")) if mapping(wrapped.get("metadata")).get("exit_code") else None
    preamble, _, printed = output.partition("Output:\n")
    if code := _EXIT_CODE.search(preamble[:500]):
        return None if code[1] == "0" else printed
    return output if _REFUSAL.match(output) else None
