"""Every client that memkit can wire itself into: where its settings are, and what goes in them."""

import difflib
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from indexer.errors import MemkitError
from memkit.agents.connect import launch
from memkit.agents.connect.targets import (
    SERVER_NAME,
    Entry,
    Hook,
    HooksVersion,
    Permission,
    Script,
    Server,
    SettingsFile,
    Target,
)
from memkit.machine.paths import app_data, folder_in

_HOOK_SECONDS = 10
_SHARED_EVENTS = "SessionStart UserPromptSubmit PreCompact Stop"


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    targets_in: Callable[[Path], list[Target]]
    base: str | Callable[[], Path]  # a folder, or what finds it
    below: str = ""
    moved_by: str = ""  # the variable that replaces `base`
    program: str = ""
    next_step: str = ""

    def folder(self) -> Path:
        return (self.base() if callable(self.base) else folder_in(self.moved_by, self.base)) / self.below

    def targets(self) -> list[Target]:
        return self.targets_in(self.folder())

    def is_installed(self) -> bool:
        return self.folder().is_dir() or bool(self.program and shutil.which(self.program))


def _zed_folder() -> Path:
    return Path.home() / ".config/zed" if sys.platform == "darwin" else app_data() / "zed"


def _server(table: str = "mcpServers", **extra: Any) -> Server:
    program, *arguments = launch.command("mcp")
    return Server(table, {"command": program, "args": arguments, **extra})


def _hooks(agent: str, timeout: int, events: str, **matchers: str) -> list[Hook]:
    """Return a hook for each of the space-separated events, and for each event that has a matcher."""
    handler = {"type": "command", "command": launch.hook_line(agent), "timeout": timeout}
    if agent == "qwen" and sys.platform == "win32":  # else it runs the line in cmd.exe
        handler["shell"] = "powershell"
    return [Hook(event, handler, matchers.get(event, "")) for event in (*events.split(), *matchers)]


def _claude_code(folder: Path) -> list[Target]:
    settings: tuple[Entry, ...] = (
        *_hooks(
            "claude-code",
            _HOOK_SECONDS,
            f"{_SHARED_EVENTS} SubagentStart SessionEnd",
            PreToolUse="Bash|PowerShell|Edit|Write|NotebookEdit",
            PostToolUseFailure="Bash|PowerShell",
        ),
        Permission(("permissions", "allow"), f"mcp__{SERVER_NAME}"),
    )
    servers = folder_in("CLAUDE_CONFIG_DIR", "~/") / ".claude.json"
    return [
        SettingsFile(folder / "settings.json", settings),
        SettingsFile(servers, (_server(type="stdio", alwaysLoad=True),)),
    ]


def _codex(folder: Path) -> list[Target]:
    hooks = (
        *_hooks("codex", _HOOK_SECONDS, _SHARED_EVENTS, PreToolUse="Bash|apply_patch", PostToolUse="Bash"),
        *_hooks("codex", 3, "SessionEnd"),  # Codex warns about a longer limit
    )
    server = _server(
        "mcp_servers",
        omit_tools_from=["deferred"],
        default_tools_approval_mode="approve",
        env_vars=["MEMKIT_OFF", "MEMKIT_WIKI", *launch.PLACE_VARIABLES],  # Codex drops all others
    )
    return [SettingsFile(folder / "hooks.json", hooks), SettingsFile(folder / "config.toml", (server,))]


def _gemini(folder: Path) -> list[Target]:
    # Not PreCompress, which fires before every request to the model, nor BeforeTool, which cannot add text.
    events = "SessionStart BeforeAgent AfterAgent SessionEnd"
    hooks = _hooks("gemini", _HOOK_SECONDS * 1000, events, AfterTool="run_shell_command|write_file|replace")
    return [SettingsFile(folder / "settings.json", (*hooks, _server(trust=True)))]


def _opencode(folder: Path) -> list[Target]:
    commented, plain = folder / "opencode.jsonc", folder / "opencode.json"
    server = Server("mcp", {"type": "local", "command": launch.command("mcp")})
    return [
        Script(folder / "plugins/memkit.js", "opencode", "plugin"),
        SettingsFile(commented if commented.exists() and not plain.exists() else plain, (server,)),
    ]


def _pi(folder: Path) -> list[Target]:
    return [
        Script(folder / "extensions/memkit.js", "pi", "extension"),
        SettingsFile(folder / "mcp.json", (_server(exposure="direct"),)),
    ]


def _qwen(folder: Path) -> list[Target]:
    # Not PreToolUse, whose text never reaches the model.
    matchers = {"PostToolUse": "run_shell_command|write_file|edit", "PostToolUseFailure": "run_shell_command"}
    hooks = _hooks("qwen", _HOOK_SECONDS * 1000, f"{_SHARED_EVENTS} SessionEnd", **matchers)
    return [SettingsFile(folder / "settings.json", (*hooks, _server(trust=True, alwaysLoadTools=True)))]


def _flat_hooks(file: Path, field: str, handler: dict[str, Any], events: dict[str, str]) -> Target:
    """`events` gives each one's matcher, if it has any."""
    hooks = (Hook(event, handler, matcher, field, grouped=False) for event, matcher in events.items())
    return SettingsFile(file, (HooksVersion(), *hooks))


def _copilot(folder: Path) -> list[Target]:
    shell = "powershell" if sys.platform == "win32" else "bash"
    handler = {"type": "command", shell: launch.hook_line("copilot"), "timeoutSec": _HOOK_SECONDS}
    events = dict.fromkeys(
        ("sessionStart", "userPromptSubmitted", "preCompact", "agentStop", "sessionEnd"), ""
    )
    events |= {"preToolUse": "bash|powershell|edit|create|apply_patch", "postToolUse": "bash|powershell"}
    server = _mcp_only("mcp-config.json", type="stdio", tools=["*"])
    return [*server(folder), _flat_hooks(folder / "hooks/memkit.json", shell, handler, events)]


def _cursor(folder: Path) -> list[Target]:
    handler = {"command": launch.hook_line("cursor"), "timeout": _HOOK_SECONDS}
    events = dict.fromkeys(("sessionStart", "beforeSubmitPrompt", "preCompact", "stop", "sessionEnd"), "")
    # Not preToolUse, whose reply allows or denies the call.
    events |= {"postToolUse": "Shell|Write", "postToolUseFailure": "Shell"}
    server = _mcp_only("mcp.json", type="stdio")
    return [*server(folder), _flat_hooks(folder / "hooks.json", "command", handler, events)]


def _mcp_only(
    file: str, table: str = "mcpServers", name: str = "", **extra: Any
) -> Callable[[Path], list[Target]]:
    """`name` is for a client that does not tell the server its own."""

    def targets_in(folder: Path) -> list[Target]:
        places = launch.pinned_places() | ({"MEMKIT_CLIENT": name} if name else {})
        server = _server(table, **extra, **({"env": places} if places else {}))
        return [SettingsFile(folder / file, (server,))]

    return targets_in


_hermes = _mcp_only("config.yaml", "mcp_servers", "hermes")
_TRUST = 'Start `codex` and trust the hooks at "Hooks need review". Until then it skips them.'
_ALL = (
    Client("claude-code", "Claude Code", _claude_code, "~/.claude", "", "CLAUDE_CONFIG_DIR", "claude"),
    Client("codex", "Codex", _codex, "~/.codex", "", "CODEX_HOME", "codex", _TRUST),
    Client("gemini", "Gemini CLI", _gemini, "~/", ".gemini", "GEMINI_CLI_HOME", "gemini"),
    Client("opencode", "OpenCode", _opencode, "~/.config", "opencode", "XDG_CONFIG_HOME", "opencode"),
    Client("pi", "pi", _pi, "~/.pi/agent", "", "PI_CODING_AGENT_DIR"),
    Client("copilot", "Copilot CLI", _copilot, "~/.copilot", "", "COPILOT_HOME"),
    Client("qwen", "Qwen Code", _qwen, "~/.qwen", "", "QWEN_HOME", "qwen"),
    Client("cursor", "Cursor", _cursor, "~/.cursor"),
    Client("vscode", "VS Code", _mcp_only("mcp.json", "servers", type="stdio"), app_data, "Code/User"),
    Client("windsurf", "Windsurf", _mcp_only("mcp_config.json"), "~/.codeium/windsurf"),
    Client("zed", "Zed", _mcp_only("settings.json", "context_servers"), _zed_folder),
    Client("claude-desktop", "Claude Desktop", _mcp_only("claude_desktop_config.json"), app_data, "Claude"),
    Client("hermes", "Hermes", _hermes, "~/.hermes", "", "HERMES_HOME"),
)
CLIENTS = {client.name: client for client in _ALL}
_ALIASES = {
    "claude": "claude-code",
    "gemini-cli": "gemini",
    "vs-code": "vscode",
    "copilot-cli": "copilot",
    "qwen-code": "qwen",
}


def client_named(name: str) -> Client:
    key = name.strip().lower().replace(" ", "-").replace("_", "-")
    if client := CLIENTS.get(_ALIASES.get(key, key)):
        return client
    close = difflib.get_close_matches(key, CLIENTS, n=1)
    advice = f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(CLIENTS)}."
    raise MemkitError(f"Unknown agent `{name}`. {advice} For any other client: memkit connect --print")


def any_client(wiki: Path | None) -> Target:
    """Return the MCP settings in the shape that most clients read."""
    arguments = launch.command("mcp", *(["--wiki", str(wiki.expanduser().absolute())] if wiki else []))[1:]
    return _mcp_only("mcp.json", args=arguments)(Path())[0]
