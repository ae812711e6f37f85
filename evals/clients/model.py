"""A stand-in model in four API dialects. It makes the calls that it is told to, and says "Noted."."""

import gzip
import json
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Json = dict[str, Any]
REPLY = "Noted."
# Some clients go ahead without a server that is slow to start. These calls pass the time.
_WAITING_CALLS = {"ToolSearch": {"query": "memkit"}, "list_mcp_resources": {}, "glob": {"pattern": "*.md"}}
_MOST_WAITS = 15


class Call(NamedTuple):
    name: str
    namespace: str
    arguments: Json


def _tools_in(value: Any, namespace: str = "") -> Iterator[tuple[str, str]]:
    """Each tool's name and namespace, however the dialect nests them."""
    for tool in value or ():
        nested = tool.get("tools") or tool.get("functionDeclarations")
        if nested:
            yield from _tools_in(nested, tool.get("name", ""))
        elif name := tool.get("function", tool).get("name"):
            yield name, namespace


def _anthropic(call: Call | None, key: str) -> list[Json]:
    if call:
        block: Json = {"type": "tool_use", "id": f"toolu_{key}", "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": REPLY}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "m", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _responses(call: Call | None, key: str) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": REPLY}]}
    if call:
        item = {"type": "function_call", "call_id": key, "name": call.name, "namespace": call.namespace}
        is_bare_text = call.name == "apply_patch"
        item |= (
            {"type": "custom_tool_call", **call.arguments}
            if is_bare_text
            else {"arguments": json.dumps(call.arguments)}
        )
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": f"item_{key}"}},
        {"type": "response.completed", "response": {"id": key}},
    ]


def _chat(call: Call | None, key: str) -> list[Json]:
    delta: Json = {"role": "assistant", "content": None if call else REPLY}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": key, "type": "function", "function": function}]
    choices = ({"delta": delta}, {"delta": {}, "finish_reason": "tool_calls" if call else "stop"})
    return [{"id": key, "model": "m", "choices": [{"index": 0, **choice}]} for choice in choices]


def _gemini(call: Call | None, key: str) -> list[Json]:
    part = {"functionCall": {"name": call.name, "args": call.arguments}} if call else {"text": REPLY}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_DIALECTS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    "enerateContent": _gemini,
}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[str] = []  # those of the agent's own loop, as JSON; titles and the like are not
        self.to_call: list[tuple[str, Json]] = []  # a pattern for each tool's name, and its arguments
        self.before_call: Callable[[str], object] = lambda name: None
        self.has_replied = False
        self.as_memkits_model: Callable[[str], str] = lambda message: ""

    def call_for(self, body: Json) -> Call | None:
        inline = [item for item in body.get("input", ()) if isinstance(item, dict) and "tools" in item]
        tools = [*_tools_in(body.get("tools")), *_tools_in(inline)]
        if "format" in body.get("text", {}):  # Codex offers a tool even when it asks for a title
            return None
        if tools:
            self.requests.append(json.dumps(body, ensure_ascii=False))
        for name, namespace in tools:
            if self.to_call and re.search(f"{self.to_call[0][0]}$", f"{namespace} {name}"):
                self.before_call(name)
                return Call(name, namespace, self.to_call.pop(0)[1])
        for name, namespace in tools:
            if self.to_call and name in _WAITING_CALLS and len(self.requests) <= _MOST_WAITS:
                time.sleep(2)
                return Call(name, namespace, _WAITING_CALLS[name])
        self.has_replied |= bool(tools)
        return None


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data or "{}")
        path = self.path.partition("?")[0]
        if path.startswith("/memkit/"):
            message = {"content": self.server.as_memkits_model(body["messages"][-1]["content"])}
            self._send(
                "application/json", json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
            )
            return
        dialect = next((speak for ending, speak in _DIALECTS.items() if path.endswith(ending)), None)
        if dialect is None:
            self.send_error(404)
            return
        events = dialect(self.server.call_for(body), uuid.uuid4().hex)
        if path.endswith(":generateContent"):
            self._send("application/json", json.dumps(events[0]))
            return
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        stream = "".join(
            f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True)
        )
        self._send("text/event-stream", stream + ("data: [DONE]\n\n" if dialect is _chat else ""))

    def _send(self, kind: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def running_model() -> Iterator[Model]:
    with Model() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
