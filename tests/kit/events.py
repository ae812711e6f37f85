"""Hook input in the shape that each client sends, and ways to give it to memkit."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

from memkit.agents.hooks.events import parse_event
from memkit.agents.hooks.responses import respond
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.workspace.workspace import Workspace
from tests.kit.support import claude_log

SHOP = "/work/shop"
POOL = "The checkout connection pool is capped at twenty because pgbouncer drops idle sockets."
POOL_PROMPT = "why is the checkout connection pool capped at twenty?"
TODAY = f"{datetime.now(UTC) - timedelta(hours=1):%Y-%m-%dT%H:%M}"  # a start names a session this recent

_EXTRA = {
    "claude-code": {"permission_mode": "default", "effort": {"level": "low"}},
    "codex": {"model": "m", "turn_id": "t1", "transcript_path": None},
    "gemini": {"timestamp": "2026-03-05T09:00:00.000Z"},
}


def _event(agent, name, session="new", cwd=SHOP, **fields):
    if agent == "copilot":
        return {"sessionId": session, "timestamp": 1772701200000, "cwd": str(cwd), **fields}
    if agent == "cursor":
        name = "beforeSubmitPrompt" if name == "UserPromptSubmit" else name[0].lower() + name[1:]
        place = {"conversation_id": session, "workspace_roots": [str(cwd)], "cursor_version": "3.2.16"}
        return {"hook_event_name": name, **place, **fields}
    return {
        "hook_event_name": name,
        "session_id": session,
        "cwd": str(cwd),
        **_EXTRA.get(agent, {}),
        **fields,
    }


def start(agent="claude-code", source="startup", **fields):
    return _event(agent, "SessionStart", source=source, **fields)


def prompt(text, agent="claude-code", **fields):
    return _event(agent, "BeforeAgent" if agent == "gemini" else "UserPromptSubmit", prompt=text, **fields)


def turn_end(log, agent="claude-code", **fields):
    return _event(agent, "AfterAgent" if agent == "gemini" else "Stop", transcript_path=str(log), **fields)


def session_end(log, agent="claude-code", **fields):
    return _event(agent, "SessionEnd", transcript_path=str(log), reason="other", **fields)


def failure(output, agent="claude-code", **fields):
    if agent == "copilot":
        result = {
            "resultType": "success",
            "textResultForLlm": f"{output}\n<shellId: 0 completed with exit code 2>",
        }
        return _event(agent, "", toolName="bash", toolArgs={"command": "make"}, toolResult=result, **fields)
    if agent == "cursor":
        fields |= {"tool_name": "Shell", "tool_input": {"command": "make"}}
        return _event(
            agent, "PostToolUse", tool_output=json.dumps({"output": output, "exitCode": 2}), **fields
        )
    fields |= {"tool_name": "Bash", "tool_input": {"command": "make"}}
    if agent == "codex":
        return _event(agent, "PostToolUse", tool_response=output, **fields)
    if agent == "gemini":
        content = f"<untrusted_context>\nOutput: {output}\nExit Code: 2\n</untrusted_context>"
        fields |= {"tool_name": "run_shell_command", "tool_response": {"llmContent": content}}
        return _event(agent, "AfterTool", **fields)
    return _event(agent, "PostToolUseFailure", error=f"Exit code 2\n{output}", **fields)


def told(payload, agent="claude-code"):
    """The injected text, from this process."""
    return respond(parse_event(agent, payload))


def hook_command(*arguments):
    return [sys.executable, "-m", "memkit", "hook", *arguments]


def run_hook(payload, *arguments):
    """The real command's reply. It must always exit 0 and keep stderr empty."""
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    done = subprocess.run(hook_command(*arguments or ["claude-code"]), input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


def add_session(home, session, texts, wiki=None, **options):
    return add_log(home, claude_log(home / "logs", session, texts, **options), wiki)


def add_log(home, log, wiki=None):
    workspace = Workspace(wiki or home / "memkit")
    assert not import_logs(workspace, ImportRequest([log], defer=True)).failures
    return workspace


def log_with_failure(home, session, error, afterwards):
    """A session in which `make` fails with `error`, and the agent then says `afterwards`."""
    log = claude_log(home / "logs", session, ["build the release", "Building.", "-", "-", "-", afterwards])
    records = [json.loads(line) for line in log.read_text().splitlines()]
    call = {"type": "tool_use", "id": "call1", "name": "Bash", "input": {"command": "make"}}
    records[3]["message"]["content"] = [call]
    result = {"type": "tool_result", "tool_use_id": "call1", "is_error": True, "content": error}
    records[4]["message"]["content"] = [result]
    del records[2]
    log.write_text("".join(json.dumps(record) + "\n" for record in records))
    return log


def wiki_text(root):
    return "\n".join(page.read_text(encoding="utf-8") for page in root.glob("sessions/**/*.md"))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
