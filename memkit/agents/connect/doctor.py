"""Checks everything between an agent and its memory, with the fix for each fault."""

import os
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.db.catalog import counts_by, skipped_files
from indexer.db.injection import is_sound
from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.agents.connect import ledger
from memkit.agents.connect.changes import wiring_of
from memkit.agents.connect.clients import CLIENTS
from memkit.agents.hooks import log as hook_log
from memkit.agents.hooks import runs
from memkit.agents.hooks.events import AGENTS
from memkit.git.journal import Journal
from memkit.git.repository import Repository
from memkit.git.runner import git_command
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_everywhere
from memkit.machine import pauses
from memkit.sources.model import NO_CONTENT, UNKNOWN_RECORD, Log, Session
from memkit.sources.registry import SOURCES, find_logs
from memkit.sources.seen import SeenLogs
from memkit.store.admission import Admission
from memkit.store.records import Imported
from memkit.workspace.workspace import Workspace, working_folder

_RECENT_DAYS = 7
_FAULTS_SHOWN = 8
_NEWEST = 3  # logs of each source that are looked into
_TURNS_READ = 500
_LEAST_UNKNOWN = 5
_UNKNOWN_SHARE = 1 / 3
_LONGEST_TURN_SECONDS = 3600
_OLDEST_GIT = (2, 32)  # for geometric repacking


class Diagnosis(NamedTuple):
    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    fix: str = ""


def examine(wiki: Path | None = None) -> list[Diagnosis]:
    """Run every check. One's failure is a diagnosis, and never stops the others."""
    found = _run("git", _git)
    try:
        workspace = Workspace.locate(wiki)
    except (MemkitError, OSError) as error:
        found.append(Diagnosis("settings", "error", hook_log.describe(error)))
    else:
        found += _run("wiki", lambda: _wiki(workspace))
        if workspace.root.is_dir():
            found += _run("repository", lambda: _repository(workspace))
            found += _run("index", lambda: _index(workspace))
            found += _run("logs", lambda: _logs(workspace))
            found += _run("review", lambda: _needs(workspace))
    for name, check in (("agents", _wiring), ("capture", _captures), ("hook log", _faults)):
        found += _run(name, check)
    return found


def _run(name: str, check: Callable[[], Iterator[Diagnosis]]) -> list[Diagnosis]:
    found: list[Diagnosis] = []
    try:
        found.extend(check())  # keeps those that came before a failure
    except (MemkitError, OSError) as error:
        found.append(Diagnosis(name, "error", hook_log.describe(error)))
    return found


def ago(moment: float) -> str:
    seconds = max(0.0, time.time() - moment)
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if count := int(seconds // size):
            return f"{counted(count, unit)} ago"
    return "just now"


def _git() -> Iterator[Diagnosis]:
    if not shutil.which("git"):
        yield Diagnosis("git", "error", "not on the PATH, so nothing can be committed", "Install git.")
        return
    version = git_command(os.path.abspath(os.sep)).version_info[:3]
    name = "version " + ".".join(map(str, version))
    if version < _OLDEST_GIT:
        fix = "Upgrade git to 2.32 or later."
        yield Diagnosis("git", "warning", f"{name} cannot keep the history small", fix)
    else:
        yield Diagnosis("git", "ok", name)


def _wiki(workspace: Workspace) -> Iterator[Diagnosis]:
    root = workspace.root
    for warning in workspace.settings.warnings:
        yield Diagnosis("settings", "warning", warning, "Correct that line, or remove it.")
    if not root.is_dir():
        yield Diagnosis("wiki", "error", f"there is none at {root}", "Run `memkit connect` or `memkit init`.")
    elif not os.access(root, os.W_OK):
        yield Diagnosis("wiki", "error", f"{root} cannot be written", "Correct its owner or permissions.")
    elif not workspace.initialised:
        yield Diagnosis("wiki", "warning", f"{root} has no memkit.toml", "Run `memkit init`.")
    else:
        yield Diagnosis("wiki", "ok", str(root))
    if workspace.is_excluded(working_folder(), workspace.project_at()):
        fix = "To change that, see `capture.exclude_projects` and `capture.exclude_paths` in `memkit config`."
        yield Diagnosis("project", "warning", "this folder is excluded: nothing is captured or injected", fix)


def _repository(workspace: Workspace) -> Iterator[Diagnosis]:
    if (workspace.root / ".obsidian/plugins/obsidian-git").is_dir():
        message = "the obsidian-git plugin also commits here, and its pushes are not scanned for secrets"
        fix = "Push with `memkit sync`. `memkit config set git.commit false` leaves commits to the plugin."
        yield Diagnosis("repository", "warning", message, fix)
    if not workspace.settings["git.commit"]:
        yield Diagnosis("repository", "ok", "left to another tool (git.commit is off)")
        return
    repository = Repository.find(workspace.root)
    if repository is None:
        if workspace.initialised:
            yield Diagnosis("repository", "warning", "the wiki is not in git", "Run `memkit init`.")
        return
    try:
        repository.check_ready()
        edited = repository.uncommitted()
    except MemkitError as error:
        fix = f"See `git -C {repository.checkout.top} status`. Pages are still saved meanwhile."
        yield Diagnosis("repository", "error", f"nothing can be committed: {error}", fix)
        return
    journal = Journal(workspace.root)
    waiting = f", {counted(len(edited), 'file')} not committed yet" if edited else ""
    if journal.checksums and time.time() - journal.since > 86400:
        message = f"what was captured {ago(journal.since)} is not committed"
        yield Diagnosis("repository", "warning", message, "Run `memkit import`.")
    else:
        yield Diagnosis("repository", "ok", f"on {repository.checkout.branch}{waiting}")


def _index(workspace: Workspace) -> Iterator[Diagnosis]:
    index = workspace.refresh()
    if not is_sound(index):
        yield Diagnosis("index", "error", f"{index.file} is damaged", "Run `memkit reindex`.")
        return
    pages = sum(count for kind, count in counts_by(index, "type").items() if kind != "template")
    yield Diagnosis("index", "ok", f"{pages:,} pages")
    for problem in skipped_files(index).values():
        yield Diagnosis("index", "warning", problem)


def _needs(workspace: Workspace) -> Iterator[Diagnosis]:
    from memkit.reading.waiting import waiting

    if due := waiting(workspace):
        yield Diagnosis(
            "review", "warning", f"{len(due):,} waiting for your decision", "Run `memkit review`."
        )


def _wiring() -> Iterator[Diagnosis]:
    statuses = [wiring_of(client) for client in CLIENTS.values()]
    for status in statuses:
        if status.problem:
            yield Diagnosis(status.agent, "error" if status.wired else "warning", status.problem, status.fix)
        elif status.wired:
            yield _evidence(status.agent)
        elif status.installed:
            yield Diagnosis(status.agent, "warning", "installed, but not connected", status.fix)
    if not any(status.installed or status.wired for status in statuses):
        fix = "`memkit connect --print` shows what to add to one."
        yield Diagnosis("agents", "warning", "none was found", fix)


def _evidence(agent: str) -> Diagnosis:
    """Say that an agent is connected only if it has run memkit: settings alone prove nothing."""
    hook, server = runs.last_run(agent, runs.HOOK), runs.last_run(agent, runs.SERVER)
    if hook:
        return Diagnosis(agent, "ok", f"connected; a hook ran {ago(hook)}")
    if server and agent not in AGENTS:
        return Diagnosis(agent, "ok", f"connected; the server ran {ago(server)}")
    fix = "Restart it and send a prompt. If this stays, upgrade memkit: the agent may have changed."
    if server:
        return Diagnosis(agent, "warning", f"the server ran {ago(server)}, but no hook has run", fix)
    return Diagnosis(agent, "warning", "set up, but it has not run memkit yet", fix)


def _logs(workspace: Workspace) -> Iterator[Diagnosis]:
    logs, others = _newest_logs(workspace)
    for agent in (agent for agent in AGENTS if wiring_of(CLIENTS[agent]).wired):
        own = [log for source in logs if source.startswith(agent) for log in logs[source]]
        if missed := _missed_log(workspace, agent, own):
            message = f"{agent} was used {ago(missed.modified)}, and no capture has run since"
            fix = f"`memkit import --agent {agent}` brings that in. Check that the agent runs its hooks."
            yield Diagnosis("capture", "warning", message, fix)
    upgrade = "Upgrade memkit, then run `memkit import`. If that does not help, please report it."
    for source in SOURCES:
        latest = logs.get(source, [])
        if file := _unread_file(source, latest, others):
            yield Diagnosis("logs", "warning", f"{source}: {file} is in an unknown format", upgrade)
        for log in latest:
            if share := _unknown_share(log):
                message = f"{source}: {share:.0%} of the records in {log.path} are of unknown kinds"
                yield Diagnosis("logs", "warning", message, upgrade)
                break


def _newest_logs(workspace: Workspace) -> tuple[dict[str, list[Log]], list[str]]:
    """Return each source's latest logs, newest first, and the files among them that no source knows."""
    seen = SeenLogs(workspace.root, Admission(workspace, "").rules, Imported(workspace.root).size())
    listing = find_logs([], known=seen.formats())
    by_source = defaultdict(list)
    for log in sorted(listing.logs, key=lambda log: -log.modified):
        by_source[log.source].append(log)
    return {name: logs[:_NEWEST] for name, logs in by_source.items()}, listing.others


def _missed_log(workspace: Workspace, agent: str, logs: Sequence[Log]) -> Log | None:
    """Return a log with turns that were said since the last capture and that an import would bring."""
    since = hook_log.captures_of(agent).succeeded or ledger.saved_at(agent)
    hook = runs.last_run(agent, runs.HOOK)
    is_mid_turn = hook > since and time.time() - hook < _LONGEST_TURN_SECONDS
    if not since or is_mid_turn:
        return None
    for log in (log for log in logs if log.modified > since):
        with suppress(MemkitError):
            request = ImportRequest([Path(log.path)], key=log.key, dry_run=True, defer=True)
            if any(report.new or report.updated for report in import_everywhere(workspace, request).values()):
                return log
    return None


def _unknown_share(log: Log) -> float:
    """Return the share of unknown records among those and the turns, if it is large; else 0."""
    session, turns = Session(log.source), 0
    with suppress(MemkitError, OSError):
        turns = sum(1 for _ in islice(SOURCES[log.source].read(log, session), _TURNS_READ))
    unknown = session.skipped[UNKNOWN_RECORD] + session.skipped[NO_CONTENT]
    share = unknown / max(unknown + turns, 1)
    return share if unknown >= _LEAST_UNKNOWN and share >= _UNKNOWN_SHARE else 0.0


def _unread_file(source: str, logs: Sequence[Log], others: Sequence[str]) -> str:
    """Return a file among the source's logs that is newer than them all, looks like one, and is not read."""
    homes = tuple(os.path.join(os.path.abspath(home), "") for home in SOURCES[source].homes())
    since = logs[0].modified + _LONGEST_TURN_SECONDS if logs else 0
    for file in others:
        if file.endswith((".jsonl", ".db")) and os.path.join(file, "").startswith(homes):
            with suppress(OSError):
                status = os.stat(file)
                if status.st_size >= 4096 and status.st_mtime > since:  # a shorter one may be just begun
                    return file
    return ""


def _captures() -> Iterator[Diagnosis]:
    if pauses.is_switched_off():
        yield Diagnosis("capture", "warning", "MEMKIT_OFF is set here", "Unset it before you start an agent.")
    if pauses.paused_until() is not None:
        yield Diagnosis("capture", "warning", "capture and injection are paused", "Run `memkit resume`.")
    tried = {agent: hook_log.captures_of(agent) for agent in CLIENTS}
    tried = {agent: captures for agent, captures in tried.items() if captures != hook_log.Captures()}
    for agent, captures in tried.items():
        if not captures.failures:
            yield Diagnosis("capture", "ok", f"{agent}: the last was {ago(captures.succeeded)}")
            continue
        lasting = captures.failures >= hook_log.FAILURES_BEFORE_WARNING
        message = f"{agent}: {captures.failures} failed in a row. {captures.problem}"
        fix = f"Once that is put right, `memkit import --agent {agent}` brings in what was missed."
        yield Diagnosis("capture", "error" if lasting else "warning", message, fix)
    if not tried:
        yield Diagnosis("capture", "ok", "none yet; the first follows a connected agent's next reply")


def _faults() -> Iterator[Diagnosis]:
    recent = [fault for fault in hook_log.faults() if time.time() - fault.time < _RECENT_DAYS * 86400]
    counts = Counter((fault.agent, fault.message) for fault in recent)
    latest = {(fault.agent, fault.message): fault.time for fault in recent}
    shown = sorted(latest, key=latest.__getitem__)[-_FAULTS_SHOWN:]
    fix = f"The whole log is {hook_log.log_file()}; delete it to start afresh."
    for key in shown:
        when = ago(latest[key]) + (f", {counts[key]:,} times" if counts[key] > 1 else "")
        message = f"{key[0] or 'hook'} ({when}): {key[1]}"
        yield Diagnosis("hook log", "warning", message, fix if key == shown[-1] else "")
    if not shown:
        yield Diagnosis("hook log", "ok", f"no faults in {_RECENT_DAYS} days")
