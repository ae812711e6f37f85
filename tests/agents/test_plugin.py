"""The Claude Code plugin: it has what `connect` installs, and gives way to that."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from memkit.agents.connect.changes import connect, wiring_of
from memkit.agents.connect.clients import CLIENTS
from memkit.agents.context.given import recent_sessions
from memkit.agents.hooks.log import faults
from memkit.machine.version import __version__
from memkit.notes.remembering import remember
from memkit.workspace.workspace import Workspace
from tests.kit import events as e

PLUGIN = Path(__file__).parents[2] / "plugin"
HOOKS = json.loads((PLUGIN / "hooks/hooks.json").read_bytes())["hooks"]
CLAUDE = CLIENTS["claude-code"]
needs_sh = pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")


def start(path):
    command = [shutil.which("sh"), "-c", HOOKS["SessionStart"][0]["hooks"][0]["command"]]
    environment = os.environ | {"PATH": path}
    return subprocess.check_output(command, input=json.dumps(e.start()), env=environment, text=True)


def test_it_has_the_hooks_of_connect_and_the_packages_version():
    def outline(hooks):
        return {
            event: (group.get("matcher"), group["hooks"][0]["timeout"])
            for event, [group, *_] in hooks.items()
        }

    assert outline(HOOKS) == outline(json.loads(CLAUDE.targets()[0].with_memkit(None))["hooks"])
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_bytes())["version"] == __version__


@needs_sh
def test_its_hook_injects_until_connect_has_run(home):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    assert (start(path), faults()) == ("", [])  # there is no wiki before the first capture
    assert [record.session for _, record in recent_sessions(Workspace.locate())] == ["new"]
    remember(Workspace.locate(), "Never bypass pgbouncer.", note_type="feedback", project="shop")
    assert "pgbouncer" in start(path)
    connect(CLAUDE)
    assert start(path) == ""


@needs_sh
def test_without_the_command_it_says_so(home):
    with pytest.raises(subprocess.CalledProcessError) as failure:
        start(str(home))
    assert failure.value.returncode == 127  # which the client shows, and goes on


@needs_sh
def test_it_allows_its_own_tools_and_no_others():
    group = HOOKS["PreToolUse"][1]
    names = ("mcp__plugin_memkit_memkit__search", "mcp__x__mcp__plugin_memkit_memkit__search", "Bash")
    assert [bool(re.search(group["matcher"], name)) for name in names] == [True, False, False]
    reply = json.loads(subprocess.check_output(group["hooks"][0]["command"], shell=True))
    assert reply["hookSpecificOutput"]["permissionDecision"] == "allow"


def test_its_server_has_tools_until_connect_has_run(home):
    entry = json.loads((PLUGIN / ".mcp.json").read_bytes())["mcpServers"]["memkit"]

    async def tools():
        arguments, environment = ["-m", entry["command"], *entry["args"]], os.environ | entry["env"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=environment)
        async with stdio_client(server) as streams, ClientSession(*streams) as client:
            await client.initialize()
            return (await client.list_tools()).tools

    assert anyio.run(tools)
    connect(CLAUDE)
    assert anyio.run(tools) == []


def test_it_counts_as_wiring_while_it_is_enabled(home):
    (home / ".claude").mkdir()
    for enabled in (True, False):
        (home / ".claude/settings.json").write_text(
            json.dumps({"enabledPlugins": {"memkit@memkit": enabled}})
        )
        assert wiring_of(CLAUDE).wired == enabled
