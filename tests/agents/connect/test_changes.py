import json
import shutil
import sys
import tomllib
from types import SimpleNamespace

import pytest
import yaml

from indexer.errors import MemkitError
from memkit.agents.connect import launch, ledger
from memkit.agents.connect.changes import connect, disconnect, wiring_of
from memkit.agents.connect.clients import CLIENTS
from memkit.agents.connect.formats import json_text
from memkit.agents.connect.targets import SettingsFile
from tests.kit.support import snapshot

CLAUDE, CODEX, CURSOR = CLIENTS["claude-code"], CLIENTS["codex"], CLIENTS["cursor"]
THEIR_HOOK = '{"hooks": [{"type": "command", "command": "notify // done"}]}'
# Each file has the word `dark`, which the tests edit.
SAMPLES = {
    ".json": [
        '{"theme":"dark"}',
        '{"theme": "dark", "hooks": {"Stop": []}, "permissions": {\n}, "mcpServers": { }, "mcp": {}}\n',
        '// café\n{\n\t"theme": "dark", /* why */\n\t"hooks": {\n\t\t"Stop": [\n\t\t\t'
        + THEIR_HOOK
        + ' // mine\n\t\t],\n\t},\n\t"permissions": {"allow": ["Read"]} // last\n}\n',
    ],
    ".toml": [
        'theme = "dark"',
        '# café\ntheme = "dark"\n\n[mcp_servers.other] # mine\ncommand = "x"\n\n[tui]\n# the end\n',
        'theme = "dark"\nmcp_servers = {other = {command = "x"}}\n',
    ],
    ".yaml": [
        "theme: dark\nmcp_servers: {}\n",
        "# café\nmcp_servers:\n    other:\n        args:\n        - x # mine\n\n# next\ntheme: dark",
        "mcp_servers:  # none yet\ntheme: dark\n",
    ],
}
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.fixture(autouse=True)
def state_outside_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def settings_paths(client):
    return [target.path for target in client.targets() if isinstance(target, SettingsFile)]


@pytest.mark.parametrize("name", CLIENTS)
def test_an_empty_home_is_empty_again_after_disconnect(home, name):
    connect(CLIENTS[name])
    assert wiring_of(CLIENTS[name]).wired
    assert connect(CLIENTS[name]) == []
    disconnect(CLIENTS[name])
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("sample", range(3))
@pytest.mark.parametrize("name", CLIENTS)
def test_disconnect_gives_back_every_byte_and_keeps_an_edit(home, name, sample, saved_as, edited):
    client = CLIENTS[name]
    paths = [put(path, SAVED_AS[saved_as](SAMPLES[path.suffix][sample])) for path in settings_paths(client)]
    expected = snapshot(home)
    connect(client)
    assert all(b"memkit" in path.read_bytes() for path in paths)
    assert connect(client) == []
    if edited:
        expected = {path: content.replace(b"dark", b"light") for path, content in expected.items()}
        for path in paths:
            put(path, path.read_bytes().replace(b"dark", b"light"))
    disconnect(client)
    assert snapshot(home) == expected


def test_other_hooks_keep_their_places_and_comments(home):
    path = put(home / ".codex/hooks.json", SAMPLES[".json"][2])
    connect(CODEX)
    theirs, ours = json_text.parse(path.read_text("utf-8"))["hooks"]["Stop"]
    assert theirs == json.loads(THEIR_HOOK)
    assert ours["hooks"][0]["command"] == launch.hook_line("codex")
    assert f"{THEIR_HOOK}, // mine\n" in path.read_text("utf-8")


def test_additions_beside_memkits_survive_a_rewrite_by_the_client(home):
    connect(CLAUDE)
    path = home / ".claude/settings.json"
    data = json.loads(path.read_text())
    mine = {"type": "command", "command": "say done"}
    data["hooks"]["Stop"][0]["hooks"].append(mine)
    data["permissions"]["allow"].append("Read")
    put(path, json.dumps(data, indent=4, sort_keys=True))
    disconnect(CLAUDE)
    expected = {"hooks": {"Stop": [{"hooks": [mine]}]}, "permissions": {"allow": ["Read"]}}
    assert path.read_text() == json.dumps(expected, indent=4, sort_keys=True)


def test_what_follows_memkits_table_stays(home):
    path = put(home / ".codex/config.toml", 'model = "m"\n')
    connect(CODEX)
    later = '\n# trusted today\n[projects."/p"]\ntrust_level = "trusted"\n'
    put(path, path.read_text() + '\n[mcp_servers.memkit.env]\nA = "1"\n' + later)
    disconnect(CODEX)
    assert path.read_text() == 'model = "m"\n' + later


def test_yaml_that_the_client_saved_again_is_still_undone(home):
    path = put(home / ".hermes/config.yaml", "model: m")
    connect(CLIENTS["hermes"])
    data = yaml.safe_load(path.read_text())
    data["mcp_servers"]["other"] = {"command": "x"}
    put(path, yaml.safe_dump(data))
    disconnect(CLIENTS["hermes"])
    assert path.read_text() == "mcp_servers:\n  other:\n    command: x\nmodel: m\n"


def test_entries_that_the_user_wrote_are_neither_doubled_nor_removed(home):
    hook = {"hooks": [{"type": "command", "command": "memkit hook claude-code --wiki /w"}]}
    settings = {"hooks": {"Stop": [hook]}, "permissions": {"allow": ["mcp__memkit"]}}
    path = put(home / ".claude/settings.json", json.dumps(settings))
    put(home / ".claude.json", '{"mcpServers": {"memkit": {"command": "memkit", "args": ["mcp"]}}}')
    before = snapshot(home)
    assert [change.target.path for change in connect(CLAUDE)] == [path]
    assert json.loads(path.read_text())["hooks"]["Stop"] == [hook]
    disconnect(CLAUDE)
    assert snapshot(home) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and modes")
def test_a_link_stays_a_link_and_the_backup_is_private(home):
    real = put(home / "dotfiles/mcp.json", "{}\n")
    real.chmod(0o640)
    link = home / ".cursor/mcp.json"
    link.parent.mkdir()
    link.symlink_to(real)
    connect(CURSOR)
    assert link.is_symlink() and "memkit" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
    [backup] = (ledger.folder() / "backups/cursor").iterdir()
    assert backup.read_text() == "{}\n" and backup.stat().st_mode & 0o777 == 0o600
    disconnect(CURSOR)
    assert link.is_symlink() and real.read_text() == "{}\n"


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude-code", ".claude.json", '{"a": '),
        ("claude-code", ".claude/settings.json", "[]"),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": "say done"}}'),
        ("gemini", ".gemini/settings.json", '{"hooks": []}'),
        ("gemini", ".gemini/settings.json", "{,}"),
        ("gemini", ".gemini/settings.json", '{"a":' + "[" * 100_000),
        ("codex", ".codex/config.toml", "model = "),
        ("hermes", ".hermes/config.yaml", "a: [1\nb"),
        ("pi", ".pi/agent/extensions/memkit.js", "// my own"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_edited_is_named_and_nothing_changes(home, name, file, text):
    path = put(home / file, text)
    with pytest.raises(MemkitError, match="left alone") as raised:
        connect(CLIENTS[name])
    assert str(path) in str(raised.value) and "\n" not in str(raised.value)
    assert snapshot(home) == {file: text.encode()}
    assert str(path) in wiring_of(CLIENTS[name]).problem


@pytest.mark.parametrize("name", ["claude-code", "codex", "opencode", "hermes"])
def test_connect_from_another_installation_replaces_the_commands(home, monkeypatch, name):
    client = CLIENTS[name]
    for path in settings_paths(client):
        put(path, SAMPLES[path.suffix][1])
    before = snapshot(home)
    with monkeypatch.context() as patch:
        patch.setattr(launch, "python", lambda: "/old place/python")
        connect(client)
    assert "another installation" in wiring_of(client).problem
    connect(client)
    assert not any(b"old place" in content for content in snapshot(home).values())
    disconnect(client)
    assert snapshot(home) == before


def test_an_adjusted_entry_is_not_reset(home):
    connect(CODEX)
    path = home / ".codex/config.toml"
    put(path, path.read_text().replace('"approve"', '"prompt"'))
    assert connect(CODEX) == []


def test_disconnect_works_without_the_record(home):
    path = put(home / ".cursor/mcp.json", "{}\n")
    connect(CURSOR)
    shutil.rmtree(ledger.folder())
    disconnect(CURSOR)
    assert path.read_text() == "{}\n"


def test_disconnect_finds_a_folder_that_a_variable_had_moved(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    connect(CODEX)
    server = tomllib.loads((home / "elsewhere/config.toml").read_text())["mcp_servers"]["memkit"]
    assert [server["command"], *server["args"]] == launch.command("mcp")
    monkeypatch.delenv("CODEX_HOME")
    disconnect(CODEX)
    assert list(home.iterdir()) == []


def test_status_follows_codex_from_installed_to_trusted(home):
    config = put(home / ".codex/config.toml", "")
    status = wiring_of(CODEX)
    assert (status.installed, status.wired, status.problem) == (True, False, "")
    connect(CODEX)
    assert "not trusted" in wiring_of(CODEX).problem
    events = "session_start user_prompt_submit pre_compact stop pre_tool_use post_tool_use session_end"
    keys = [f"{home / '.codex/hooks.json'}:{event}:0:0" for event in events.split()]
    put(config, config.read_text() + "".join(f"[hooks.state.'{key}']\ntrusted_hash = 'h'\n" for key in keys))
    assert wiring_of(CODEX).problem == ""
    (home / ".codex/hooks.json").unlink()
    assert wiring_of(CODEX).fix == "Run `memkit connect codex`."


def test_cursors_file_keeps_its_version_for_a_hook_that_the_user_added(home):
    connect(CURSOR)
    path = home / ".cursor/hooks.json"
    data = json.loads(path.read_text())
    data["hooks"]["stop"].append({"command": "say done"})
    put(path, json.dumps(data))
    disconnect(CURSOR)
    assert json.loads(path.read_text()) == {"version": 1, "hooks": {"stop": [{"command": "say done"}]}}


def test_hooks_from_before_rules_came_with_tool_calls_are_out_of_date(home):
    connect(CLAUDE)
    file = home / ".claude" / "settings.json"
    settings = json.loads(file.read_bytes())
    del settings["hooks"]["PreToolUse"]
    file.write_text(json.dumps(settings))
    assert wiring_of(CLAUDE).fix == "Run `memkit connect claude-code`."
    connect(CLAUDE)
    assert "PreToolUse" in file.read_text()


def test_on_windows_qwen_codes_earlier_hooks_gain_the_name_of_their_shell(home, monkeypatch):
    connect(CLIENTS["qwen"])
    monkeypatch.setattr("memkit.agents.connect.clients.sys", SimpleNamespace(platform="win32"))
    assert wiring_of(CLIENTS["qwen"]).problem
    connect(CLIENTS["qwen"])
    hooks = json.loads((home / ".qwen/settings.json").read_bytes())["hooks"]
    assert {group["hooks"][0]["shell"] for [group] in hooks.values()} == {"powershell"}
