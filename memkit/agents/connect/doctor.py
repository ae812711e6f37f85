"""Checks everything between an agent and its memory, with the fix for each fault."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.db.catalog import counts_by, skipped_files
from indexer.db.injection import is_sound
from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.agents.connect import drift
from memkit.agents.connect.clients import CLIENTS
from memkit.agents.connect.status import wiring_of
from memkit.agents.hooks import log as hook_log
from memkit.agents.hooks import runs
from memkit.agents.hooks.events import AGENTS
from memkit.git.journal import Journal
from memkit.git.repository import Repository
from memkit.git.runner import git_command
from memkit.machine import pauses
from memkit.sources.registry import SOURCES
from memkit.workspace.workspace import Workspace, working_folder

_RECENT_DAYS = 7
_FAULTS_SHOWN = 8
_OLDEST_GIT = (2, 32)  # for geometric repacking


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""


def examine(wiki: Path | None = None) -> list[Finding]:
    """Run every check. One's failure is a finding, and never stops the others."""
    found = _run("git", _git)
    try:
        workspace = Workspace.locate(wiki)
    except (MemkitError, OSError) as error:
        found.append(Finding("settings", "error", hook_log.describe(error)))
    else:
        found += _run("wiki", lambda: _wiki(workspace))
        if workspace.root.is_dir():
            found += _run("repository", lambda: _repository(workspace))
            found += _run("index", lambda: _index(workspace))
            found += _run("logs", lambda: _logs(workspace))
    for name, check in (("agents", _wiring), ("capture", _captures), ("hook log", _faults)):
        found += _run(name, check)
    return found


def _run(name: str, check: Callable[[], Iterator[Finding]]) -> list[Finding]:
    found: list[Finding] = []
    try:
        found.extend(check())  # keeps those that came before a failure
    except (MemkitError, OSError) as error:
        found.append(Finding(name, "error", hook_log.describe(error)))
    return found


def ago(moment: float) -> str:
    seconds = max(0.0, time.time() - moment)
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if count := int(seconds // size):
            return f"{counted(count, unit)} ago"
    return "just now"


def _git() -> Iterator[Finding]:
    if not shutil.which("git"):
        yield Finding("git", "error", "not on the PATH, so nothing can be committed", "Install git.")
        return
    version = git_command(os.path.abspath(os.sep)).version_info[:3]
    name = "version " + ".".join(map(str, version))
    if version < _OLDEST_GIT:
        fix = "Upgrade git to 2.32 or later."
        yield Finding("git", "warning", f"{name} cannot keep the history small", fix)
    else:
        yield Finding("git", "ok", name)


def _wiki(workspace: Workspace) -> Iterator[Finding]:
    root = workspace.root
    for warning in workspace.settings.warnings:
        yield Finding("settings", "warning", warning, "Correct that line, or remove it.")
    if not root.is_dir():
        yield Finding("wiki", "error", f"there is none at {root}", "Run `memkit connect` or `memkit init`.")
    elif not os.access(root, os.W_OK):
        yield Finding("wiki", "error", f"{root} cannot be written", "Correct its owner or permissions.")
    elif not workspace.initialised:
        yield Finding("wiki", "warning", f"{root} has no memkit.toml", "Run `memkit init`.")
    else:
        yield Finding("wiki", "ok", str(root))
    if workspace.is_excluded(working_folder(), workspace.project_at()):
        fix = "To change that, see `capture.exclude_projects` and `capture.exclude_paths` in `memkit config`."
        yield Finding("project", "warning", "this folder is excluded: nothing is captured or injected", fix)


def _repository(workspace: Workspace) -> Iterator[Finding]:
    if (workspace.root / ".obsidian/plugins/obsidian-git").is_dir():
        message = "the obsidian-git plugin also commits here, and its pushes are not scanned for secrets"
        fix = "Push with `memkit sync`. `memkit config set git.commit false` leaves commits to the plugin."
        yield Finding("repository", "warning", message, fix)
    if not workspace.settings["git.commit"]:
        yield Finding("repository", "ok", "left to another tool (git.commit is off)")
        return
    repository = Repository.find(workspace.root)
    if repository is None:
        if workspace.initialised:
            yield Finding("repository", "warning", "the wiki is not in git", "Run `memkit init`.")
        return
    try:
        repository.check_ready()
        edited = repository.uncommitted()
    except MemkitError as error:
        fix = f"See `git -C {repository.checkout.top} status`. Pages are still saved meanwhile."
        yield Finding("repository", "error", f"nothing can be committed: {error}", fix)
        return
    journal = Journal(workspace.root)
    waiting = f", {len(edited):,} files not committed yet" if edited else ""
    if journal.checksums and time.time() - journal.since > 86400:
        message = f"what was captured {ago(journal.since)} is not committed"
        yield Finding("repository", "warning", message, "Run `memkit import`.")
    else:
        yield Finding("repository", "ok", f"on {repository.checkout.branch}{waiting}")


def _index(workspace: Workspace) -> Iterator[Finding]:
    index = workspace.refresh()
    if not is_sound(index):
        yield Finding("index", "error", f"{index.file} is damaged", "Run `memkit reindex`.")
        return
    pages = sum(count for kind, count in counts_by(index, "type").items() if kind != "template")
    yield Finding("index", "ok", f"{pages:,} pages")
    for problem in skipped_files(index).values():
        yield Finding("index", "warning", problem)


def _wiring() -> Iterator[Finding]:
    statuses = [wiring_of(client) for client in CLIENTS.values()]
    for status in statuses:
        if status.problem:
            yield Finding(status.agent, "error" if status.wired else "warning", status.problem, status.fix)
        elif status.wired:
            yield _evidence(status.agent)
        elif status.installed:
            yield Finding(status.agent, "warning", "installed, but not connected", status.fix)
    if not any(status.installed or status.wired for status in statuses):
        yield Finding(
            "agents", "warning", "none was found", "`memkit connect --print` shows what to add to one."
        )


def _evidence(agent: str) -> Finding:
    """Say that an agent is connected only if it has run memkit: settings alone prove nothing."""
    hook, server = runs.last_run(agent, runs.HOOK), runs.last_run(agent, runs.SERVER)
    if hook:
        return Finding(agent, "ok", f"connected; a hook ran {ago(hook)}")
    if server and agent not in AGENTS:
        return Finding(agent, "ok", f"connected; the server ran {ago(server)}")
    fix = "Restart it and send a prompt. If this stays, upgrade memkit: the agent may have changed."
    if server:
        return Finding(agent, "warning", f"the server ran {ago(server)}, but no hook has run", fix)
    return Finding(agent, "warning", "set up, but it has not run memkit yet", fix)


def _logs(workspace: Workspace) -> Iterator[Finding]:
    logs, others = drift.newest_logs(workspace)
    for agent in (agent for agent in AGENTS if wiring_of(CLIENTS[agent]).wired):
        own = [log for source in logs if source.startswith(agent) for log in logs[source]]
        if missed := drift.missed_log(workspace, agent, own):
            message = f"{agent} was used {ago(missed.modified)}, and no capture has run since"
            fix = (
                f"`memkit import --agent {agent}` brings that in. Check that the agent still runs its hooks."
            )
            yield Finding("capture", "warning", message, fix)
    upgrade = "Upgrade memkit, then run `memkit import`. If that does not help, please report it."
    for source in SOURCES:
        latest = logs.get(source, [])
        if file := drift.unread_file(source, latest, others):
            yield Finding("logs", "warning", f"{source}: {file} is in an unknown format", upgrade)
        for log in latest:
            if share := drift.unknown_share(log):
                message = f"{source}: {share:.0%} of the records in {log.path} are of unknown kinds"
                yield Finding("logs", "warning", message, upgrade)
                break


def _captures() -> Iterator[Finding]:
    if pauses.is_switched_off():
        yield Finding("capture", "warning", "MEMKIT_OFF is set here", "Unset it before you start an agent.")
    if pauses.paused_until() is not None:
        yield Finding("capture", "warning", "capture and injection are paused", "Run `memkit resume`.")
    tried = {agent: hook_log.captures_of(agent) for agent in CLIENTS}
    tried = {agent: captures for agent, captures in tried.items() if captures != hook_log.Captures()}
    for agent, captures in tried.items():
        if not captures.failures:
            yield Finding("capture", "ok", f"{agent}: the last was {ago(captures.succeeded)}")
            continue
        lasting = captures.failures >= hook_log.FAILURES_BEFORE_WARNING
        message = f"{agent}: {captures.failures} failed in a row. {captures.problem}"
        fix = f"Once that is put right, `memkit import --agent {agent}` brings in what was missed."
        yield Finding("capture", "error" if lasting else "warning", message, fix)
    if not tried:
        yield Finding("capture", "ok", "none yet; the first follows a connected agent's next reply")


def _faults() -> Iterator[Finding]:
    recent = [fault for fault in hook_log.faults() if time.time() - fault.time < _RECENT_DAYS * 86400]
    counts = Counter((fault.agent, fault.message) for fault in recent)
    latest = {(fault.agent, fault.message): fault.time for fault in recent}
    shown = sorted(latest, key=latest.__getitem__)[-_FAULTS_SHOWN:]
    for key in shown:
        when = ago(latest[key]) + (f", {counts[key]:,} times" if counts[key] > 1 else "")
        fix = (
            f"The whole log is {hook_log.log_file()}; delete it to start afresh." if key == shown[-1] else ""
        )
        yield Finding("hook log", "warning", f"{key[0] or 'hook'} ({when}): {key[1]}", fix)
    if not shown:
        yield Finding("hook log", "ok", f"no faults in {_RECENT_DAYS} days")
