import json
import shutil
import subprocess
import sys
import venv
from types import SimpleNamespace

import pytest

from memkit import __version__
from memkit.agents.connect import launch
from memkit.agents.connect.targets import Script

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses sh")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


def test_the_command_needs_no_path_and_ignores_the_projects_folders(home):
    for package in ("memkit", "indexer"):
        (home / package).mkdir()
        (home / package / "__init__.py").write_text("raise SystemExit('the project ran')")
    environment = {"HOME": str(home), "PYTHONPATH": "."}
    done = subprocess.run(launch.command("--version"), env=environment, capture_output=True, text=True)
    assert done.stdout == f"memkit {__version__}\n"


@pytest.mark.parametrize("gone", ["package", "environment"])
def test_a_hook_is_silent_once_memkit_is_gone(home, monkeypatch, gone):
    if gone == "package":
        venv.create(home / "it's here", symlinks=True)
    monkeypatch.setattr(launch, "python", lambda: str(home / "it's here/bin/python"))
    done = subprocess.run(launch.hook_line("codex"), shell=True, input=b"{}", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("shell", ["bash", "pwsh"])
@pytest.mark.parametrize("name", ["Jo Doe", "it's", "a$b"])
def test_claude_codes_line_for_windows_runs_in_either_of_its_shells(home, monkeypatch, shell, name):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    program = home / name
    program.write_text('#!/bin/sh\necho "$@"; cat; exit 2')
    program.chmod(0o755)
    monkeypatch.setattr(launch, "python", lambda: str(program))
    monkeypatch.setattr(launch, "sys", SimpleNamespace(platform="win32"))
    said = subprocess.check_output([shell, "-c", launch.hook_line("claude-code")], input=b"{}")
    assert said == b"-EP -m memkit hook claude-code\n{}"


ECHOING_HOOK = """
import json, sys
event = json.load(sys.stdin)
print(json.dumps(event), file=open("events", "a"))
print(json.dumps({"hookSpecificOutput": {"additionalContext": event["hook_event_name"]}}))
"""
OPENCODE = """
import memkit, { Memkit } from "./script.mjs";
if (Memkit !== memkit.server) process.exit(1);
const get = async ({ path }) => ({ data: { parentID: path.id === "child" ? "main" : undefined } });
const plugin = await memkit.server({ client: { session: { get } }, directory: "/p" });
const seen = [];
for (const sessionID of ["main", "child"]) {
  const parts = [{ id: "p", type: "text", text: "why" }], system = [];
  const result = { output: "boom", metadata: { exit: 1 } };
  await plugin["chat.message"]({ sessionID }, { message: { id: "m" }, parts });
  await plugin["experimental.chat.system.transform"]({ sessionID }, { system });
  await plugin["tool.execute.after"]({ tool: "bash", sessionID, args: { command: "make" } }, result);
  await plugin["experimental.session.compacting"]({ sessionID });
  await plugin.event({ event: { type: "session.idle", properties: { sessionID } } });
  seen.push(...system, ...parts.slice(1).map((part) => part.text), ...result.output.split("\\n\\n").slice(1));
}
await plugin.dispose();
console.log(JSON.stringify(seen));
"""
OPENCODE_2 = """
import memkit from "./script.mjs";
await memkit.setup({});  // as version 1 calls it
const hooks = {}, seen = [];
const hook = (name, handler) => (hooks[name] = handler);
const get = async ({ sessionID }) => ({ parentID: sessionID === "child" ? "main" : undefined });
let resolve;
const idle = new Promise((given) => (resolve = given));
const event = { async *subscribe() { yield await idle; } };
const context = { location: { directory: "/p" }, session: { hook, get }, tool: { hook }, event };
const close = await memkit.setup(context);
for (const sessionID of ["main", "child"]) {
  const request = { sessionID, system: [], messages: [{ id: sessionID, content: [] }] };
  const result = { content: [{ text: "boom" }], metadata: { exit: 1 } };
  const call = { tool: "shell", sessionID, input: { command: "make" }, status: "completed", result };
  await hooks.prompt({ sessionID, messageID: sessionID, prompt: { text: "why" } });
  await hooks.context(request);
  await hooks["execute.after"](call);
  await hooks.compaction({ sessionID });
  seen.push(...request.system, ...request.messages[0].content, ...call.result.content.slice(1));
}
resolve({ type: "session.execution.succeeded", data: { sessionID: "main" } });
await new Promise(setImmediate);
await close();
console.log(JSON.stringify(seen.map((part) => part.text)));
"""
PI = """
import extension from "./script.mjs";
const handlers = {};
extension({ on: (name, handler) => (handlers[name] = handler) });
const sessionManager = { getSessionId: () => "main", getSessionFile: () => "/log", getEntries: () => [] };
const fire = (name, event = {}) => handlers[name](event, { cwd: "/p", sessionManager });
await fire("session_start");
const turn = await fire("before_agent_start", { prompt: "why", systemPrompt: "" });
const failed = { toolName: "bash", isError: true, input: { command: "make" }, content: [{ text: "boom" }] };
const result = await fire("tool_result", failed);
for (const name of ["session_before_compact", "agent_settled", "session_shutdown"]) await fire(name);
const seen = [turn.systemPrompt?.trim(), turn.message?.content, result?.content[1].text];
console.log(JSON.stringify(seen.filter(Boolean)));
"""
DRIVERS = {"opencode": OPENCODE, "opencode 2": OPENCODE_2, "pi": PI}


def injected_by(agent, command, home, monkeypatch):
    monkeypatch.setattr(launch, "command", lambda *_: command)
    (home / "script.mjs").write_bytes(Script(home, agent.split()[0], "").with_memkit(None))
    (home / "driver.mjs").write_text(DRIVERS[agent])
    return json.loads(subprocess.run(["node", "driver.mjs"], check=True, capture_output=True).stdout)


@needs_node
@pytest.mark.parametrize("agent", DRIVERS)
def test_a_script_passes_events_on_and_injects_the_replies(home, monkeypatch, agent):
    injecting = ["SessionStart", "UserPromptSubmit", "PostToolUseFailure"]
    assert injected_by(agent, [sys.executable, "-c", ECHOING_HOOK], home, monkeypatch) == injecting
    events = [json.loads(line) for line in (home / "events").read_text().splitlines()]
    assert [event["hook_event_name"] for event in events] == [*injecting, "PreCompact", "Stop", "SessionEnd"]
    assert {(event["session_id"], event["cwd"]) for event in events} == {("main", "/p")}
    assert (events[1]["prompt"], events[2]["tool_input"], events[2]["error"]) == (
        "why",
        {"command": "make"},
        "boom",
    )


@needs_node
@pytest.mark.parametrize("agent", DRIVERS)
@pytest.mark.parametrize("command", [["/gone/python"], ["sh", "-c", "echo not json; exit 3"]])
def test_a_script_carries_on_when_the_hook_fails(home, monkeypatch, agent, command):
    assert injected_by(agent, command, home, monkeypatch) == []
