"""Clients with a dialect of their own, and those that run another agent's hooks."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from memkit.agents.connect.changes import connect
from memkit.agents.connect.clients import CLIENTS
from memkit.agents.hooks import capture, events, runs
from memkit.agents.hooks import log as hook_log
from memkit.agents.hooks.background import Job
from memkit.notes.remembering import remember
from tests.kit import events as e
from tests.kit.support import configure
from tests.sources import samples


@pytest.fixture
def workspace(home):
    return e.add_session(home, "old", ["what about the pool?", e.POOL], start=e.TODAY)


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"source": "new", "initialPrompt": "hi"}, "SessionStart"),
        ({"toolName": "bash", "toolArgs": {}}, "PreToolUse"),
        ({"transcriptPath": "/log", "trigger": "auto"}, "PreCompact"),
        ({"transcriptPath": "/log", "stopReason": "end_turn"}, "Stop"),
        ({"reason": "complete"}, "SessionEnd"),
    ],
)
def test_copilots_events_are_known_by_their_fields(fields, name):
    event = events.parse_event("copilot", {"sessionId": "s", "cwd": "/p", **fields})
    assert (event.name, event.session, event.cwd) == (name, "s", "/p")


@pytest.mark.parametrize("encoded", [dict, json.dumps])
def test_copilot_gets_a_rule_before_the_call_that_it_concerns(workspace, encoded):
    remember(workspace, "Never run alembic downgrade.", note_type="feedback", project="shop")
    call = {"toolName": "bash", "toolArgs": encoded({"command": "alembic downgrade -1"})}
    assert "Never run alembic" in e.told({"sessionId": "s", "cwd": e.SHOP, **call}, "copilot")


@pytest.mark.parametrize(
    ("agent", "sample"), [("copilot", samples.copilot), ("cursor", samples.cursor), ("qwen", samples.qwen)]
)
def test_a_session_is_captured_from_where_its_client_keeps_it(home, agent, sample, monkeypatch):
    said = ["first question", "first answer"]
    log = sample(home, said[:1] if agent == "qwen" else said)  # its log is behind
    monkeypatch.setattr(capture, "time", SimpleNamespace(sleep=lambda seconds: sample(home, said)))
    capture.run(Job(str(home / "memkit"), agent, session=samples.SESSION, log=str(log) * (agent == "qwen")))
    assert "first answer" in e.wiki_text(home / "memkit") and hook_log.captures_of(agent).succeeded


def test_cursor_is_served_through_claude_codes_hook_until_it_has_its_own(home, workspace):
    assert "pgbouncer" in e.run_hook(e.prompt(e.POOL_PROMPT, "cursor"), "claude-code")["additional_context"]
    assert runs.last_run("cursor", runs.HOOK) and not runs.last_run("claude-code", runs.HOOK)
    samples.write(home / ".cursor/hooks.json", '// mine\n{"hooks": {}, "help": "https://example.com",}')
    connect(CLIENTS["cursor"])
    assert e.run_hook(e.prompt(e.POOL_PROMPT, "cursor", session="b"), "claude-code") == {}
    assert e.run_hook(e.prompt(e.POOL_PROMPT, "cursor", session="b"), "cursor")["continue"] is True


@pytest.mark.parametrize("name", ["preToolUse", "afterAgentThought"])
def test_cursors_gates_and_unknown_events_get_json_without_a_verdict(workspace, name):
    remember(workspace, "Never run alembic downgrade.", note_type="feedback", project="shop")
    call = {"hook_event_name": name, "tool_name": "Shell", "tool_input": {"command": "alembic downgrade -1"}}
    payload = json.dumps(e.start("cursor") | call).encode()
    assert subprocess.run(e.hook_command("claude-code"), input=payload, capture_output=True).stdout == b"{}\n"
    assert hook_log.faults() == []


def test_one_excluded_folder_silences_cursors_whole_window(workspace):
    configure('capture.exclude_projects = ["merger"]')
    assert e.told(e.start("cursor"), "cursor")
    assert not e.told(e.start("cursor") | {"workspace_roots": [e.SHOP, "/work/merger"]}, "cursor")


def test_a_turn_in_vs_code_is_its_own_and_no_failure_while_the_chat_is_unsaved(home, workspace):
    log = home / "workspaceStorage/0a/GitHub.copilot-chat/transcripts/v.jsonl"
    event = events.parse_event("claude-code", e.turn_end(log, session="v"))
    capture.run(Job(str(workspace.root), event.agent, session="v", log=event.log))
    samples.write(home / "workspaceStorage/0a/chatSessions/v.jsonl", "{}")  # saved, with nothing to read
    capture.run(Job(str(workspace.root), event.agent, session="v", log=event.log))
    assert event.agent == "vscode" and hook_log.faults() == []


@pytest.mark.parametrize(
    ("sender", "log", "fields"),
    [
        ("cursor", samples.cursor_cli, {"cursor_version": "1", "transcript_path": None}),
        ("grok", samples.grok, {"hookEventName": "stop", "workspaceRoot": e.SHOP}),
    ],
)
def test_a_client_that_names_no_log_is_captured_as_itself(home, workspace, sender, log, fields):
    log(home, ["Why does the walrus stall?", "A lock"])
    payload = {"hook_event_name": "Stop", "session_id": samples.SESSION, **fields}
    event = events.parse_event("claude-code", payload)
    capture.run(Job(str(workspace.root), event.agent, session=event.session, log=event.log))
    assert event.agent == sender and "walrus" in e.wiki_text(workspace.root)


def test_pis_hook_tells_what_its_log_does_not_that_a_script_drives_it(home, workspace):
    e.run_hook(e.start("pi", session=samples.SESSION, unattended=True), "pi")
    e.add_log(home, samples.pi(home, ["Scan it", "Clean"]))
    assert "unattended: true" in e.wiki_text(workspace.root)
    e.run_hook(e.start("pi", "resume", session=samples.SESSION), "pi")
    e.add_log(home, samples.pi(home, ["Scan it", "Clean", "Upgrade it"]))
    assert "unattended: true" not in e.wiki_text(workspace.root)
