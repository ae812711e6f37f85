"""Puts a message of OpenCode 2 into the shape of version 1, so that an upgrade gives no turn a new key."""

from memkit.sources.shapes import Record, mapping, mappings, string, text_of

_NOISE = ("agent-switched", "location-switched", "model-switched", "skill", "synthetic", "system")


def as_version_1(kind: str, data: Record) -> tuple[Record, list[Record]]:
    """Return the message and its parts. One of an unknown kind gives a part of an unknown kind."""
    message: Record = {"time": data.get("time"), "role": kind}
    if kind == "user":
        return message, [{"type": "text", "text": data.get("text")}]
    if kind == "assistant" and isinstance(data.get("content"), list):
        parts = [_tool(part) if part.get("type") == "tool" else part for part in mappings(data["content"])]
        if parts and parts[-1].get("type") == "text":  # it may still be growing
            parts[-1] = {**parts[-1], "time": {"start": 0}}
        return {**message, "modelID": mapping(data.get("model")).get("id")}, parts
    if kind == "shell":
        if data.get("status") == "running":
            return message, []
        output = mapping(data.get("output")).get("output") or data.get("output")
        state = {"status": "completed", "input": {"command": data.get("command")}, "output": output}
        call = {"type": "tool", "tool": "shell", "callID": data.get("shellID")}
        return message, [{**call, "state": {**state, "metadata": {"exit": data.get("exit")}}}]
    if kind == "compaction":
        summary = [{"type": "text", "text": data.get("summary")}] if data.get("status") == "completed" else []
        return {**message, "summary": bool(summary)}, summary
    if kind == "idle":
        was_stopped = data.get("outcome") == "interrupted"
        return {**message, "error": {"name": "MessageAbortedError" if was_stopped else ""}}, []
    return message, [] if kind in _NOISE else [{}]


def _tool(part: Record) -> Record:
    state = mapping(part.get("state"))
    status = "pending" if state.get("status") == "streaming" else state.get("status")
    texts = {
        "output": text_of(state.get("content")),
        "error": string(mapping(state.get("error")).get("message")),
    }
    call = {"type": "tool", "tool": part.get("name"), "callID": part.get("id")}
    return {**call, "state": {**state, **texts, "status": status}}
