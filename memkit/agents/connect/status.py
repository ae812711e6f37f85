"""Tells whether a client is wired up, and what to do if it is not."""

import re
from dataclasses import dataclass

from indexer.errors import MemkitError
from memkit.agents.connect import ledger
from memkit.agents.connect.changes import errors_naming
from memkit.agents.connect.clients import Client
from memkit.agents.connect.entries import Hook
from memkit.agents.connect.formats.keys import value_at
from memkit.agents.connect.targets import SettingsFile


@dataclass(frozen=True)
class Wiring:
    """A client that was never connected has no `problem`, but a `fix` if it is installed."""

    agent: str
    installed: bool
    wired: bool
    problem: str = ""
    fix: str = ""


def wiring_of(client: Client) -> Wiring:
    installed, reconnect = client.is_installed(), f"Run `memkit connect {client.name}`."
    wired, stale = False, []
    for target in client.targets():
        try:
            with errors_naming(target.path):
                content = ledger.read_if_present(target.path)
                current = target.is_current(content)
                wired = wired or current or target.holds_memkit(content)
        except MemkitError as error:
            problem = f"{target.path} cannot be used: {error.__context__}"
            return Wiring(client.name, installed, False, problem, f"Fix that file. {reconnect}")
        if not current:
            stale.append(target)
    if not wired and client.name == "claude-code" and _has_plugin(client):
        return Wiring(client.name, installed, True, *_why_hooks_are_off(client))
    if not wired:
        return Wiring(client.name, installed, False, fix=reconnect if installed else "")
    if stale:
        problem = f"{stale[0].path} lacks memkit's entries, or they run another installation"
        return Wiring(client.name, installed, True, problem, reconnect)
    return Wiring(client.name, installed, True, *_why_hooks_are_off(client))


def _has_plugin(client: Client) -> bool:
    settings = SettingsFile(client.folder() / "settings.json", ())
    plugins = settings.read(ledger.read_if_present(settings.path)).data.get("enabledPlugins")
    return isinstance(plugins, dict) and any(
        on and name.startswith("memkit@") for name, on in plugins.items()
    )


def _why_hooks_are_off(client: Client) -> tuple[str, str]:
    """Return what stops hooks that are in place from running, and the fix."""
    files = [target for target in client.targets() if isinstance(target, SettingsFile)]
    data = [file.read(ledger.read_if_present(file.path)).data for file in files]
    if client.name in ("claude-code", "qwen") and data[0].get("disableAllHooks") is True:
        return "all hooks are turned off", f"Remove `disableAllHooks` from {files[0].path}."
    if client.name == "gemini" and value_at(data[0], ("hooksConfig", "enabled")) is False:
        return "all hooks are turned off", f"Remove `hooksConfig.enabled` from {files[0].path}."
    if client.name == "codex":
        for hook in files[0].entries:
            if isinstance(hook, Hook) and (keys := hook.find(data[0])):
                event = re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()
                names = (
                    f"{path}:{event}:{keys[2]}:{keys[4]}" for path in (files[0].path, files[0].path.resolve())
                )
                if not any(value_at(data[1], ("hooks", "state", name, "trusted_hash")) for name in names):
                    return "the hooks are not trusted yet", client.next_step
    return "", ""
