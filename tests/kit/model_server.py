"""A model's API on this machine that answers as a test tells it to."""

from contextlib import contextmanager
from types import SimpleNamespace

from tests.kit.loopback import json_api


def completion(text, finish="stop"):
    return 200, {}, {"choices": [{"message": {"content": text}, "finish_reason": finish}]}


@contextmanager
def model_server(monkeypatch):
    """From `queue`, then `answer`: a text, (status, headers, body), or a function of the message."""
    server = SimpleNamespace(requests=[], queue=[], answer="Fine.")

    def respond(path, headers, body):
        server.requests.append({"path": path, "headers": headers, **body})
        answer = server.queue.pop(0) if server.queue else server.answer
        answer = answer(body["messages"][-1]["content"]) if callable(answer) else answer
        return completion(answer) if isinstance(answer, str) else answer

    with json_api(respond) as address:
        monkeypatch.setenv("MEMKIT_LLM_URL", address)
        monkeypatch.setenv("MEMKIT_LLM_MODEL", "scripted")
        yield server
