"""Tells when memkit reaches one client by two routes, so that only the one that `connect` made acts."""

import json
import os
import re
import sys
from pathlib import Path

from indexer.syntax.files import decode
from memkit.machine.commented_json import strict_json
from memkit.machine.paths import folder_in

HOOK_COMMAND = r"""\bmemkit(\.exe)?['"]? hook """  # as `connect` writes it, or a user
# How the Claude Code plugin starts its server and its hooks. No shell syntax sets a variable everywhere.
_PLUGIN, PLUGIN_FLAG = "MEMKIT_PLUGIN", "--plugin"


def is_plugin() -> bool:
    return _PLUGIN in os.environ or PLUGIN_FLAG in sys.argv


def is_spare_hook(agent: str, sender: str, event: str) -> bool:
    """Tell whether another hook gets the event that `sender` gave to `agent`'s."""
    if sender == "cursor" != agent and _has_hook(Path.home() / ".cursor/hooks.json"):
        return True
    copilots = folder_in("COPILOT_HOME", "~/.copilot") / "hooks/memkit.json"
    if sender == "vscode" and agent != "copilot" and _has_hook(copilots):
        return True
    return is_plugin() and _has_hook(folder_in("CLAUDE_CONFIG_DIR", "~/.claude") / "settings.json", event)


def is_spare_server() -> bool:
    """Tell whether this is the plugin's server, and Claude Code has memkit's own as well."""
    if not is_plugin():
        return False
    return "memkit" in _table(folder_in("CLAUDE_CONFIG_DIR", "~/") / ".claude.json", "mcpServers")


def _has_hook(file: Path, event: str = "") -> bool:
    hooks = _table(file, "hooks")
    return bool(re.search(HOOK_COMMAND, str(hooks.get(event) if event else hooks)))


def _table(file: Path, name: str) -> dict[str, object]:
    try:
        table = json.loads(strict_json(decode(file.read_bytes()).text))[name]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}
    return table if isinstance(table, dict) else {}
