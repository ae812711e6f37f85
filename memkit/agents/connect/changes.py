"""Connects and disconnects a client, and tells whether it is wired up.

If one of its files cannot be edited, none of them is.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from indexer.errors import MemkitError
from memkit.agents.connect import ledger
from memkit.agents.connect.clients import Client
from memkit.agents.connect.formats.keys import value_at
from memkit.agents.connect.targets import Hook, SettingsFile, Target
from memkit.agents.hooks.runs import forget_runs
from memkit.machine.atomic import write_atomically


@dataclass(frozen=True)
class FileChange:
    target: Target
    role: int
    before: bytes | None
    after: bytes | None

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Turn whatever is wrong with a client's file into a line that names it."""
    try:
        yield
    except (ValueError, RecursionError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise MemkitError(f"{path} was left alone ({cause}). Fix it, then run the command again.") from None


def _changed(changes: list[FileChange]) -> list[FileChange]:
    changes = [change for change in changes if change.before != change.after]
    for change in changes:
        if change.before is not None and not os.access(change.target.path, os.W_OK):
            raise MemkitError(
                f"{change.target.path} is read-only, so it was left alone. Make it writable, or edit it "
                "yourself: `memkit connect AGENT --print` shows memkit's entries."
            )
    return changes


def _targets_of(client: Client) -> list[tuple[int, Target]]:
    """Return the client's files, with those connected under another environment such as CODEX_HOME."""
    targets = client.targets()
    found = {target.path: (role, target) for role, target in enumerate(targets)}
    for path, record in ledger.records(client.name).items():
        if record.role < len(targets):
            found.setdefault(path, (record.role, replace(targets[record.role], path=path)))
    return list(found.values())


def is_connected(client: Client) -> bool:
    """Tell whether there is anything to undo. A file of memkit's that has become invalid counts."""
    try:
        return bool(ledger.records(client.name) or plan_disconnect(client))
    except MemkitError:
        return True


def plan_connect(client: Client) -> list[FileChange]:
    changes = []
    for role, target in enumerate(client.targets()):
        with _errors_naming(target.path):
            before = ledger.read_if_present(target.path)
            changes.append(FileChange(target, role, before, target.with_memkit(before)))
    return _changed(changes)


def plan_disconnect(client: Client) -> list[FileChange]:
    records = ledger.records(client.name)
    changes = []
    for role, target in _targets_of(client):
        with _errors_naming(target.path):
            before = ledger.read_if_present(target.path)
            if before is None or b"memkit" not in before.replace(b"\0", b""):  # NULs: UTF-16
                continue
            changes.append(
                FileChange(target, role, before, _undone(target, before, records.get(target.path)))
            )
    return _changed(changes)


def _undone(target: Target, content: bytes, record: ledger.Record | None) -> bytes | None:
    original = record.original() if record else None
    if record and (original is not None or record.backup is None):
        return target.restored(content, original)
    # With no word on how the file was, only what bears memkit's command is known to be memkit's.
    return target.without_memkit(content, None) if target.holds_memkit(content) else content


def connect(client: Client) -> list[FileChange]:
    with ledger.locked():
        changes = plan_connect(client)  # afresh: a running client may have saved its settings meanwhile
        records = ledger.records(client.name)
        for change in changes:
            path = change.target.path
            backup = None if change.before is None else str(ledger.back_up(client.name, path, change.before))
            if path not in records or not change.target.holds_memkit(change.before):
                missing = [str(folder) for folder in path.parents if not folder.exists()]
                records[path] = ledger.Record(client.name, change.role, str(path), backup, missing)
        ledger.save(client.name, records)
        for change in changes:
            _write(change)
        if changes:
            forget_runs(client.name)  # they say nothing of the new wiring
    return changes


def disconnect(client: Client) -> list[FileChange]:
    if not is_connected(client):
        return []
    with ledger.locked():
        changes = plan_disconnect(client)
        for change in changes:
            ledger.back_up(client.name, change.target.path, change.before or b"")
            _write(change)
        made = {folder for record in ledger.records(client.name).values() for folder in record.made_folders}
        for folder in sorted(made, key=len, reverse=True):
            with suppress(OSError):  # the client has put files of its own there
                os.rmdir(folder)
        ledger.save(client.name, {})
        forget_runs(client.name)
    return changes


def _write(change: FileChange) -> None:
    path = Path(os.path.realpath(change.target.path))  # a link into a dotfiles repository stays a link
    with _errors_naming(change.target.path):
        if change.after is None:
            path.unlink()
        else:
            write_atomically(path, change.after, new_mode=0o600)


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
            with _errors_naming(target.path):
                content = ledger.read_if_present(target.path)
                current = target.is_current(content)
                wired = wired or current or target.holds_memkit(content)
        except MemkitError as error:
            problem = f"{target.path} cannot be used: {error.__context__}"
            return Wiring(client.name, installed, False, problem, f"Fix that file. {reconnect}")
        if not current:
            stale.append(target)
    if not (wired or (client.name == "claude-code" and _has_plugin(client))):
        return Wiring(client.name, installed, False, fix=reconnect if installed else "")
    if wired and stale:
        problem = f"{stale[0].path} lacks memkit's entries, or they run another installation"
        return Wiring(client.name, installed, True, problem, reconnect)
    return Wiring(client.name, installed, True, *_why_hooks_are_off(client))


def _has_plugin(client: Client) -> bool:
    plugins = _saved_in(SettingsFile(client.folder() / "settings.json", ())).get("enabledPlugins")
    names = [name for name, is_on in plugins.items() if is_on] if isinstance(plugins, dict) else []
    return any(name.startswith("memkit@") for name in names)


def _saved_in(file: SettingsFile) -> Any:
    return file.read(ledger.read_if_present(file.path)).data


def _why_hooks_are_off(client: Client) -> tuple[str, str]:
    """Return what stops hooks that are in place from running, and the fix."""
    files = [target for target in client.targets() if isinstance(target, SettingsFile)]
    data = list(map(_saved_in, files))
    if client.name in ("claude-code", "qwen") and data[0].get("disableAllHooks") is True:
        return "all hooks are turned off", f"Remove `disableAllHooks` from {files[0].path}."
    if client.name == "gemini" and value_at(data[0], ("hooksConfig", "enabled")) is False:
        return "all hooks are turned off", f"Remove `hooksConfig.enabled` from {files[0].path}."
    if client.name == "codex":
        for hook in files[0].entries:
            if isinstance(hook, Hook) and (keys := hook.find(data[0])):
                event = re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()
                paths = (files[0].path, files[0].path.resolve())
                names = (f"{path}:{event}:{keys[2]}:{keys[4]}" for path in paths)
                if not any(value_at(data[1], ("hooks", "state", name, "trusted_hash")) for name in names):
                    return "the hooks are not trusted yet", client.next_step
    return "", ""
