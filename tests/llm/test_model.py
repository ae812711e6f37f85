import json
import os
import re
import shlex
import sys
import threading
from contextlib import nullcontext
from datetime import timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from indexer.text.dates import now
from memkit.format.injected import MODEL_CALL
from memkit.llm import ModelError, Prompt, Reply, TooLongError, UnusableModelError, configured_model
from memkit.llm.agents import arguments_for
from memkit.llm.exchange import FilteredError, RejectedError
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
        (
            (200, {}, {"error": {"code": 502, "message": "upstream is busy"}}),
            ModelError,
            "upstream is busy",
            4,
        ),
        ((200, {}, {"choices": [{"error": {"message": "no credit"}}]}), RejectedError, "no credit", 1),
        ((403, {}, {"error": {"message": "flagged by moderation"}}), FilteredError, "moderation", 1),
        (completion("- Half a", "content_filter"), FilteredError, "filtered", 1),
        (completion("<think>First,", "length"), ModelError, "thinking", 2),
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


def test_a_model_that_thinks_past_the_cap_gets_more_room_from_then_on(server, ask):
    server.queue = [completion("", "length")]
    assert ask().text == "Fine."
    assert server.requests[1]["max_tokens"] > 4 * server.requests[0]["max_tokens"]


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("- A draft. [t1]\n</think>\n\n- Final. [t2]", "- Final. [t2]"),
        ("<thought>- A draft. [t1]</thought>Final.", "Final."),
        ("[THINK]A draft.[/THINK]Final.", "Final."),
        ("◁think▷A draft.◁/think▷\nFinal.", "Final."),
        ("<seed:think>One.</seed:think>\n<reasoning>Two.</reasoning>\nFinal.", "Final."),
        ("Title: A\n<think>\n- A draft. [t1]\n</think>\nFinal.", "Title: A\n\nFinal."),
        ("<|channel|>analysis<|message|>A draft.<|end|><|channel|>final<|message|>Final.", "Final."),
        ("<|channel>thought\nA draft.\n<channel|>Final.", "Final."),
        ("Thinking...\nA draft.\n...done thinking.\n\nFinal.", "Final."),
        ("A draft.</thinking>\r\nFinal.", "Final."),
        ("- Strip </think> from replies. [t2]", "- Strip </think> from replies. [t2]"),
    ],
)
def test_thinking_is_left_out(server, ask, said, meant):
    server.answer = said
    assert ask().text == meant


@pytest.mark.parametrize(
    ("read", "cut"), [(1026, True), (4096, True), (4098, True), (4500, False), (0, False)]
)
def test_a_prompt_that_the_server_read_only_in_part_is_too_long(server, ask, read, cut):
    server.answer = (200, {}, completion("Fine.")[2] | {"usage": {"prompt_tokens": read}})
    with pytest.raises(TooLongError, match="context") if cut else nullcontext():
        assert ask(PROMPT._replace(message="word " * 4000)).text == "Fine."


@pytest.mark.parametrize(("api", "route"), [("openai", "chat/completions"), ("anthropic", "messages")])
def test_a_query_in_the_address_stays_a_query(server, ask, monkeypatch, api, route):
    configure(f'[llm]\napi = "{api}"')
    monkeypatch.setenv("MEMKIT_LLM_URL", os.environ["MEMKIT_LLM_URL"] + "/?api-version=1")
    server.answer = (200, {}, completion("Fine.")[2] | {"content": "Fine."})
    ask()
    assert server.requests[0]["path"] == f"/v1/{route}?api-version=1"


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
    assert ask().text == f"{MODEL_CALL} 1 ['.bin']"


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


def test_a_command_gets_no_mention_of_a_file_to_attach(ask):
    command(
        "import os, sys; text = sys.stdin.read(); "
        "print(' @' in text, os.environ['CLAUDE_CODE_DISABLE_ATTACHMENTS'], text.splitlines()[-1])"
    )
    said = 'See @~/a.txt and @"b c", ann@example.com'
    assert ask(PROMPT._replace(message=said)).text == f"False 1 {said}"


@pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script")
def test_codex_runs_only_with_its_mcp_servers_turned_off(ask, home):
    script = home / "codex"
    script.write_text(f'#!/bin/sh\nif [ "$1" = mcp ]; then cat "{home}/servers"; else echo "$@"; fi\n')
    script.chmod(0o755)
    configure(f"[llm]\ncommand = {json.dumps(shlex.join([str(script), 'exec']))}")
    with pytest.raises(UnusableModelError, match="codex mcp list"):
        ask()
    (home / "servers").write_text('[{"name": "tickets"}]')
    assert ask().text.endswith("-c mcp_servers.tickets.enabled=false -")


@pytest.mark.parametrize(
    "typed",
    [
        "claude --model haiku",
        "env TZ=UTC timeout 90 /opt/bin/Claude.cmd --print --tools Bash Edit --model haiku",
        "npx -y @anthropic-ai/claude-code@latest --tools=default --model haiku --",
        "node /lib/@anthropic-ai/claude-code/cli.js --mcp-config Bash.json --model haiku",
    ],
)
def test_claude_gets_no_tools_however_it_is_spelled(typed):
    words = arguments_for(typed)
    assert {"--safe-mode", "--no-session-persistence", "haiku"} <= set(words)
    assert words[words.index("--tools") + 1] == "" and not re.search("Bash|default| -- ", " ".join(words))


def test_other_agents_get_no_tools_and_plain_programs_are_left_alone():
    codex = " ".join(arguments_for("bunx @openai/codex --yolo -s danger-full-access exec -m small -"))
    assert codex.startswith("bunx @openai/codex exec -m small --ephemeral") and codex.endswith("read-only -")
    assert {"--skip-trust", "--admin-policy"} < set(arguments_for("gemini -y")) - {"-y"}
    for plain in ("llm -m claude", "ollama run qwen", "llm -s 'Answer as claude would'"):
        assert arguments_for(plain) == shlex.split(plain)


@pytest.mark.skipif(os.name == "nt", reason="the stand-ins are scripts")
@pytest.mark.parametrize("typed", ["qwen", "sh -c 'cd /; claude -p'", "~/wrapper", "~/wrapper.py"])
def test_an_agent_whose_tools_cannot_be_taken_away_is_refused(ask, home, typed):
    python = f"#!{sys.executable}\nimport os; os.execvp('claude', ['claude'])"
    for name, text in {"wrapper": '#!/bin/sh\nexec ~/claude "$@"', "wrapper.py": python}.items():
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    configure(f"[llm]\ncommand = {json.dumps(typed)}")
    with pytest.raises(ModelError, match="leaves it its tools"):
        ask()


def test_a_proxy_that_cannot_be_used_is_named(server, ask, monkeypatch):
    monkeypatch.setenv("MEMKIT_LLM_URL", os.environ["MEMKIT_LLM_URL"].replace("127.0.0.1", "127.0.0.2"))
    monkeypatch.setenv("ALL_PROXY", "gopher://127.0.0.2")
    with pytest.raises(UnusableModelError, match="proxy"):
        ask()
