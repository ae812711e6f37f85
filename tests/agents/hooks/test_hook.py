"""The hook as a process: it never blocks, breaks or slows the agent."""

import json
import subprocess
import sys

import apsw
import pytest

from indexer.db.refresh import was_built
from memkit.agents.hooks import log as hook_log
from memkit.agents.hooks.events import AGENTS
from memkit.format.injected import CLOSE, OPEN
from memkit.workspace.workspace import Workspace
from tests.kit import events as e
from tests.kit.support import claude_log, git


@pytest.fixture
def workspace(home):
    return e.add_session(home, "old", ["what about the pool?", e.POOL], start=e.TODAY)


def context_in(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def logged():
    return " ".join(fault.message for fault in hook_log.faults())


@pytest.mark.parametrize("agent", AGENTS)
def test_each_client_gets_a_reply_in_its_own_shape(workspace, agent):
    payload = e.prompt(e.POOL_PROMPT, agent)
    reply = e.run_hook(payload, agent)
    if field := {"copilot": "additionalContext", "cursor": "additional_context"}.get(agent):
        text = reply.pop(field)
        assert reply == ({"continue": True} if agent == "cursor" else {})
    else:
        assert list(reply) == ["hookSpecificOutput"]
        assert reply["hookSpecificOutput"]["hookEventName"] == payload["hook_event_name"]
        text = context_in(reply)
    assert text.startswith(f"{OPEN}\n") and text.endswith(CLOSE) and "pgbouncer" in text


@pytest.mark.parametrize(
    ("payload", "arguments", "cause"),
    [
        (b"", [], "empty"),
        (b'{"hook_event_name": "Sto', [], "not valid JSON"),
        (b"[" * 100_000, [], "not valid JSON"),
        (b"[1]", [], "not a JSON object"),
        ({"hook_event_name": "Sneeze"}, [], "`Sneeze` is unknown"),
        (e.start(), ["claude-code", "--loud"], "--loud"),
        (e.start(), ["hal"], "one of: claude-code"),
        (e.prompt("the pool \ud83d", cwd="/no\0where", session=7), [], "There is no wiki"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_only_logged(home, payload, arguments, cause):
    assert e.run_hook(payload, *arguments) == {}
    assert cause in logged()
    assert not (home / "memkit").exists()


@pytest.mark.parametrize("whole", [True, False])
def test_stdin_that_never_closes(workspace, whole):
    data = json.dumps(e.prompt(e.POOL_PROMPT)).encode()
    with subprocess.Popen(e.hook_command("codex"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hook:
        hook.stdin.write(data if whole else data[:-1])
        hook.stdin.flush()
        assert hook.wait(30) == 0
        assert (b"pgbouncer" in hook.stdout.read()) == whole
    assert ("No whole event" in logged()) != whole


def test_a_locked_index_is_logged(workspace):
    workspace.index.close()
    holder = apsw.Connection(workspace.index.file)
    holder.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
    assert e.run_hook(e.prompt(e.POOL_PROMPT)) == {}
    holder.close()
    assert "locked" in logged()


@pytest.mark.parametrize("damage", [b"", b"not a database" * 999])
def test_a_lost_index_is_rebuilt_in_the_background(workspace, damage):
    workspace.index.discard()
    if damage:
        with open(workspace.index.file, "wb") as file:
            file.write(damage)
    assert e.run_hook(e.prompt(e.POOL_PROMPT)) == {}
    impatient = Workspace(workspace.root, patient=False).index

    def is_built():
        try:
            return was_built(impatient)
        except Exception:
            return False

    e.eventually(is_built)
    assert "pgbouncer" in e.told(e.prompt(e.POOL_PROMPT))


def test_a_prompt_imports_nothing_heavy(workspace):
    workspace.refresh()
    command = [sys.executable, "-X", "importtime", "-m", "memkit", "--wiki", workspace.root, "hook", "pi"]
    done = subprocess.run(command, input=json.dumps(e.prompt(e.POOL_PROMPT)), capture_output=True, text=True)
    assert "pgbouncer" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    heavy = {"typer", "git", "networkx", "mcp", "yaml", "dataclasses", "subprocess", "filelock", "numpy"}
    assert "apsw" in imported and not imported & heavy


def test_a_session_is_captured_as_it_grows_and_committed_once(home, workspace):
    git(workspace.root, "init", "--quiet")
    texts = ["first question", "first answer", "second question", "second answer"]
    for count in (2, 4):
        log = claude_log(home / "logs", "live", texts[:count])
        assert e.run_hook(e.turn_end(log, session="live")) == {}
        e.eventually(lambda count=count: texts[count - 1] in e.wiki_text(workspace.root))
    assert git(workspace.root, "rev-list", "--all", "--count") == "0"
    e.run_hook(e.session_end(log, session="live"))
    e.eventually(lambda: not (workspace.root / ".memkit/uncommitted").exists())
    assert git(workspace.root, "rev-list", "--all", "--count") == "1"
    assert git(workspace.root, "status", "--porcelain") == ""
    assert not logged()


def test_twelve_hooks_open_a_new_wiki_at_once(home):
    logs = [claude_log(home / "logs", f"s{n}", [f"topic number{n}.", "Fine."]) for n in range(12)]
    hooks = [subprocess.Popen(e.hook_command("claude-code"), stdin=subprocess.PIPE) for _ in logs]
    for hook, log in zip(hooks, logs, strict=True):
        hook.stdin.write(json.dumps(e.turn_end(log, session=log.stem)).encode())
        hook.stdin.close()
    assert [hook.wait() for hook in hooks] == [0] * 12
    e.eventually(lambda: len(list(home.glob("memkit/sessions/**/*.md"))) == 12, 180)
    assert not logged()


def test_memkit_off_stops_everything(home, workspace, monkeypatch):
    monkeypatch.setenv("MEMKIT_OFF", "1")
    assert e.run_hook(e.start()) == e.run_hook(b"broken") == {}
    assert not logged()
    monkeypatch.setenv("MEMKIT_OFF", "0")
    assert "pgbouncer" in context_in(e.run_hook(e.start()))


def test_the_user_is_told_when_captures_keep_failing(home, workspace):
    for _ in range(3):
        assert "systemMessage" not in e.run_hook(e.start())
        before = hook_log.captures_of("claude-code").failures
        e.run_hook(e.turn_end(home / "gone.jsonl"))
        e.eventually(lambda before=before: hook_log.captures_of("claude-code").failures > before)
    reply = e.run_hook(e.start())
    assert "gone.jsonl" in reply["systemMessage"] and "\n" not in reply["systemMessage"]
    assert "pgbouncer" in context_in(reply)


def test_a_client_without_messages_for_the_user_passes_the_warning_on(workspace):
    for _ in range(3):
        hook_log.record_capture("pi", "The disk is full.")
    assert "The disk is full." in context_in(e.run_hook(e.start("pi"), "pi"))
