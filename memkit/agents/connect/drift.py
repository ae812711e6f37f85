"""Notices that an agent has changed: its sessions are not captured, or its logs not understood."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from indexer.errors import MemkitError
from memkit.agents.connect import ledger
from memkit.agents.hooks.log import captures_of
from memkit.agents.hooks.runs import HOOK, last_run
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_everywhere
from memkit.sources.model import NO_CONTENT, UNKNOWN_RECORD, Log, Session
from memkit.sources.registry import SOURCES, find_logs
from memkit.sources.seen import SeenLogs
from memkit.store.admission import Admission
from memkit.store.records import Imported
from memkit.workspace.workspace import Workspace

_NEWEST = 3  # logs of each source that are looked into
_TURNS_READ = 500
_LEAST_UNKNOWN = 5
_UNKNOWN_SHARE = 1 / 3
_LONGEST_TURN_SECONDS = 3600


def newest_logs(workspace: Workspace) -> tuple[dict[str, list[Log]], list[str]]:
    """Return each source's latest logs, newest first, and the files among them that no source knows."""
    seen = SeenLogs(workspace.root, Admission(workspace, "").rules, Imported(workspace.root).size())
    listing = find_logs([], known=seen.formats())
    by_source = defaultdict(list)
    for log in sorted(listing.logs, key=lambda log: -log.modified):
        by_source[log.source].append(log)
    return {name: logs[:_NEWEST] for name, logs in by_source.items()}, listing.others


def last_capture(agent: str) -> float:
    """Return the time from which the agent's sessions are missing if its hooks do not work; 0 if unknown."""
    return captures_of(agent).succeeded or ledger.saved_at(agent)


def missed_log(workspace: Workspace, agent: str, logs: Sequence[Log]) -> Log | None:
    """Return a log with turns that were said since the last capture and that an import would bring."""
    since, hook = last_capture(agent), last_run(agent, HOOK)
    is_mid_turn = hook > since and time.time() - hook < _LONGEST_TURN_SECONDS
    if not since or is_mid_turn:
        return None
    for log in (log for log in logs if log.modified > since):
        with suppress(MemkitError):
            request = ImportRequest([Path(log.path)], key=log.key, dry_run=True, defer=True)
            if any(report.new or report.updated for report in import_everywhere(workspace, request).values()):
                return log
    return None


def unknown_share(log: Log) -> float:
    """Return the share of unknown records among those and the turns, if it is large; else 0."""
    session, turns = Session(log.source), 0
    with suppress(MemkitError, OSError):
        turns = sum(1 for _ in islice(SOURCES[log.source].read(log, session), _TURNS_READ))
    unknown = session.skipped[UNKNOWN_RECORD] + session.skipped[NO_CONTENT]
    share = unknown / max(unknown + turns, 1)
    return share if unknown >= _LEAST_UNKNOWN and share >= _UNKNOWN_SHARE else 0.0


def unread_file(source: str, logs: Sequence[Log], others: Sequence[str]) -> str:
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
