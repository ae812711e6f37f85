import json
import os
import subprocess
import sys
import tomllib

import pytest

from memkit.agents.connect import uninstall
from memkit.machine import places
from tests.kit.support import Cli, claude_log, snapshot

SETTINGS = b'{\n  "theme": "dark" // mine\n}\n'


@pytest.fixture
def claude(home, monkeypatch):
    """Claude Code with a session in each of two projects, and no other agent."""
    monkeypatch.setenv("PATH", os.defpath if os.name == "posix" else os.environ["PATH"])
    for project in ("shop", "payroll"):
        texts = [f"How is {project} deployed?", "With a script."]
        claude_log(home / ".claude/projects" / project, project, texts, cwd=f"/code/{project}")
    (home / ".claude/settings.json").write_bytes(SETTINGS)
    return home / ".claude/settings.json"


def imported_projects(wiki):
    return sorted(folder.name for folder in (wiki / "sessions").glob("*"))


def own_settings():
    return tomllib.loads(places.config_file().read_text("utf-8"))


@pytest.mark.parametrize(
    ("flags", "status"), [((), 1), (("--dry-run",), 0), (("--exclude", "payrol", "-y"), 1)]
)
def test_without_agreement_there_is_only_a_plan(memkit, claude, flags, status):
    done = memkit("connect", *flags, status=status)
    assert "edit ~/.claude/settings.json" in done.stdout and "payroll" in done.stdout + done.stderr
    assert flags or "--yes" in done.stderr
    assert claude.read_bytes() == SETTINGS and not memkit.wiki.exists()


def test_connect_imports_what_was_chosen_and_disconnect_undoes_the_wiring(home, claude):
    memkit = Cli(home / "elsewhere")
    memkit("connect", "--yes", "--exclude", "Payroll")
    assert imported_projects(memkit.wiki) == ["shop"]
    assert own_settings() == {"wiki": str(memkit.wiki), "capture": {"exclude_projects": ["payroll"]}}
    connected = claude.read_bytes()
    assert b"memkit hook claude-code" in connected
    assert "already connected" in memkit("connect", "claude").stdout
    assert claude.read_bytes() == connected
    memkit("disconnect")
    assert claude.read_bytes() == SETTINGS and not (home / ".claude.json").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_agents_and_projects_can_be_left_out(memkit, home, claude):
    (home / ".cursor").mkdir()
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"cursor\npayrol\npayroll\ny\n")
    subprocess.run(memkit.command("connect"), stdin=terminal, capture_output=True, check=True, timeout=100)
    os.close(keyboard)
    os.close(terminal)
    assert imported_projects(memkit.wiki) == ["shop"]
    assert claude.read_bytes() != SETTINGS and not (home / ".cursor/mcp.json").exists()


def test_bindings_still_apply_to_the_import(home, claude):
    memkit = Cli(home / "general")
    memkit("config", "bind", home / "private", "--project", "payroll")
    memkit("connect", "claude-code")
    assert (imported_projects(memkit.wiki), imported_projects(home / "private")) == (["shop"], ["payroll"])


def test_one_invalid_file_does_not_stop_the_other_agents(memkit, home, claude):
    claude.write_text("{oops")
    done = memkit("connect", "claude-code", "codex", status=1)
    assert str(claude) in done.stderr and "Hooks need review" in done.stdout
    assert claude.read_text() == "{oops" and (home / ".codex/hooks.json").exists()
    assert imported_projects(memkit.wiki) == []


def test_print_gives_settings_for_any_client(memkit, home):
    server = json.loads(memkit("connect", "--print").stdout)["mcpServers"]["memkit"]
    assert os.path.isabs(server["command"]) and server["args"][-3:] == ["mcp", "--wiki", str(memkit.wiki)]
    assert snapshot(home) == {}


def test_uninstall_leaves_the_wiki_and_nothing_else(home, claude):
    memkit, before = Cli(home / "kept"), snapshot(home)
    memkit("connect", "--yes")
    wiki = {f"kept/{path}": content for path, content in snapshot(memkit.wiki).items()}
    assert "--yes" in memkit("uninstall", status=1).stderr and claude.read_bytes() != SETTINGS
    assert "memkit-wiki" in memkit("uninstall", "--yes").stdout
    assert snapshot(home) == before | wiki


def test_uninstall_spares_a_folder_that_holds_a_wiki():
    (places.state_folder() / "notes").mkdir(parents=True)
    (places.state_folder() / "notes/memkit.toml").touch()
    places.cache_folder().mkdir(parents=True)
    assert uninstall.own_files([], keep_settings=False) == [places.cache_folder()]
