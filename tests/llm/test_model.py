import json
import shlex
import sys
import threading
from datetime import timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from indexer.text.dates import now
from memkit.format.injected import MODEL_CALL
from memkit.llm import ModelError, Prompt, Reply, TooLongError, UnusableModelError, configured_model
from memkit.llm.command import arguments_for
from memkit.workspace.workspace import Workspace
from tests.kit.model_server import completion, model_server
from tests.kit.support import configure

PROMPT = Prompt("Be brief.", "Why is the pool capped?")
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def server(monkeypatch):
    with model_server(monkeypatch) as running:
        yield running


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("memkit.llm.http.time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def ask(home):
    return lambda prompt=PROMPT: configured_model(Workspace(home / "wiki")).ask(prompt)


def command(script, timeout=60):
    configure(
        f"[llm]\ntimeout = {timeout}\ncommand = {json.dumps(shlex.join([sys.executable, '-c', script]))}"
    )


def test_there_is_no_model_until_the_user_names_one(home):
    (home / "memkit.toml").write_text('[llm]\ncommand = "echo from the wiki"')
    assert configured_model(Workspace(home)) is None


def test_a_reply_is_cached_by_model_and_prompt(server, ask, monkeypatch):
    assert ask() == ask() == Reply("Fine.")
    assert len(server.requests) == 1
    ask(PROMPT._replace(message="Something else?"))
    monkeypatch.setenv("MEMKIT_LLM_MODEL", "another")
    ask()
    assert len(server.requests) == 3


def test_secrets_go_neither_out_nor_in(server, ask, home):
    server.answer = f"<think>hm</think>Use {SECRET}."
    reply = ask(PROMPT._replace(message=f"The token is {SECRET}"))
    assert reply.text.startswith("Use ")
    cached = "".join(file.read_text() for file in home.rglob("*.json"))
    assert SECRET not in str(server.requests) + reply.text + cached


def test_retry_after_is_obeyed_as_seconds_or_a_date(server, ask, pauses):
    later = format_datetime(now() + timedelta(seconds=90), usegmt=True)
    server.queue = [(429, {"Retry-After": "7"}, ""), (503, {"Retry-After": later}, ""), (500, {}, "")]
    assert ask().text == "Fine."
    assert pauses[0] == 7
    assert 30 < pauses[1] <= 90


@pytest.mark.parametrize(
    ("answer", "kind", "advice", "calls"),
    [
        ((401, {}, "bad key"), UnusableModelError, "llm.key", 1),
        ((404, {}, {"error": {"message": "no such model"}}), UnusableModelError, "no such model", 1),
        ((400, {}, {"error": "exceeds the context size"}), TooLongError, "llm.context_tokens", 1),
        ((429, {"Retry-After": "9000"}, ""), UnusableModelError, "9,000 s", 1),
        ((500, {}, "oops"), ModelError, "HTTP 500", 4),
        ((200, {}, "<html>"), UnusableModelError, "JSON", 1),
        ((200, {}, {"choices": []}), ModelError, "llm.api", 1),
        (None, ModelError, "broke", 2),
    ],
)
def test_a_failure_is_one_line_with_advice(server, ask, pauses, answer, kind, advice, calls):
    server.answer = answer
    with pytest.raises(kind, match=advice):
        ask()
    assert len(server.requests) == calls


def test_a_silent_server_times_out(server, ask, pauses):
    configure("[llm]\ntimeout = 0.1")
    released = threading.Event()
    server.answer = lambda _: released.wait(30) and None
    with pytest.raises(ModelError, match=r"llm\.timeout"):
        ask()
    released.set()


def test_a_reasoning_model_gets_the_parameters_that_it_asks_for(server, ask):
    server.queue = [
        (400, {}, {"error": {"message": "Use 'max_completion_tokens'"}}),
        completion("A", "length"),
    ]
    assert ask() == Reply("A", cut_off=True)
    assert {"max_tokens", "temperature"}.isdisjoint(server.requests[1])


def test_anthropic(server, ask):
    configure('[llm]\napi = "anthropic"\nkey = "k"')
    blocks = [{"type": "thinking"}, {"type": "text", "text": "Locks."}]
    server.answer = (200, {}, {"content": blocks, "stop_reason": "max_tokens"})
    assert ask() == Reply("Locks.", cut_off=True)
    (request,) = server.requests
    assert (request["path"], request["headers"]["x-api-key"], request["system"]) == (
        "/v1/messages",
        "k",
        "Be brief.",
    )


def test_a_command_is_marked_and_runs_with_memkit_off_in_an_empty_folder(ask):
    command("import os; print(input(), os.environ['MEMKIT_OFF'], os.listdir())")
    assert ask().text == f"{MODEL_CALL} 1 []"


@pytest.mark.parametrize(
    ("script", "timeout", "said"),
    [
        ("raise SystemExit('not logged in')", 60, "not logged in"),
        ("import time; time.sleep(60)", 0.2, "no reply"),
    ],
)
def test_a_command_that_fails_or_hangs(ask, script, timeout, said):
    command(script, timeout)
    with pytest.raises(ModelError, match=said):
        ask()


def test_agents_run_without_tools_hooks_or_a_log():
    claude = arguments_for("claude -p --model haiku")
    assert {"--safe-mode", "--no-session-persistence"} <= set(claude)
    assert claude[claude.index("--tools") + 1] == ""
    assert " ".join(arguments_for("codex exec -")).endswith("shell_tool --skip-git-repo-check -s read-only -")
    assert arguments_for("llm -m 'a b'") == ["llm", "-m", "a b"]
