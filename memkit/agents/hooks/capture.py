"""The detached process behind a hook: it imports what is new in one log, and keeps the index current."""

import json
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from indexer.db.refresh import rebuild
from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.agents.context.given import forget_old_sessions, remove_old_files
from memkit.agents.hooks.background import Job
from memkit.agents.hooks.log import describe, log_error, log_fault, record_capture
from memkit.importing.report import ImportRequest
from memkit.learning.starting import learn_in_background
from memkit.machine import local_files, places
from memkit.reading.vectors import embed_in_background
from memkit.workspace.workspace import Workspace

_QWEN_SECONDS = 4


def run(job: Job) -> None:
    """Do the job. A failure is not raised: it is logged, and counts toward the warning at the next start."""
    captures = bool(job.session or job.log)
    try:
        workspace = Workspace(Path(job.wiki), notify=lambda message: log_fault(job.agent, message))
        workspace.named = job.named
        workspace.notify_of_wait = lambda message: None
        with _job_lock(job) as is_needed:
            if is_needed and captures:
                if not job.final:
                    wait_for_log(job.agent)
                if capture(workspace, job):
                    record_capture(job.agent)
                    if job.final:
                        embed_in_background(workspace)
                    learn_in_background(workspace, ended=job.session if job.final else "")
            elif is_needed and not job.sync:
                _repair(workspace)
    except Exception as error:
        log_error(job.agent, error, capturing=captures)
        return
    if job.sync:
        _sync(workspace, job.agent)


def wait_for_log(agent: str) -> None:
    """Give the client time to log what was just said. Qwen Code's log is about two seconds behind."""
    if agent == "qwen":
        time.sleep(_QWEN_SECONDS)


def capture(workspace: Workspace, job: Job) -> bool:
    """Import the session's log. Return False if it has none, as when it ends before its first prompt."""
    from memkit.importing.run import NoLogsError, import_logs
    from memkit.importing.watch import commit_captured

    if not workspace.root.parent.is_dir():  # a disk that is not mounted, say
        workspace.require()
    try:
        if (request := request_for(job)) is None:
            return False
        report = import_logs(workspace, request)
    except NoLogsError:
        if job.final or job.agent == "vscode":  # it only borrows the hook, so nothing was promised
            return False
        raise
    finally:
        if job.final:
            commit_captured(workspace, f"Capture a session of {job.agent}")
            forget_old_sessions(workspace)
    if report.failures:
        raise MemkitError(report.failures[0])
    return True


def request_for(job: Job) -> ImportRequest | None:
    from memkit.sources.cursor import editor_has

    if job.agent == "opencode" or (job.agent == "cursor" and editor_has(job.session)):
        return ImportRequest(agent=job.agent, key=job.session, defer=True)
    log = _log_of(job)
    # An editor saves a chat when it likes, and the next capture brings it.
    may_be_missing = job.final or job.agent in ("cursor", "vscode")
    return ImportRequest([log], defer=True) if log and (log.exists() or not may_be_missing) else None


def _log_of(job: Job) -> Path | None:
    """Return the session's log, which is not always the file that the hook was told of."""
    from memkit.sources.registry import log_named

    if not job.log or job.agent == "grok":
        return log_named(job.agent, job.session) if job.agent in ("copilot", "cursor", "grok") else None
    log = Path(job.log)
    if job.agent == "vscode":  # the chat's own file, beside the extension's folder with its transcripts
        return log.parent.parent.parent / "chatSessions" / log.name
    if job.agent == "gemini" and not log.exists() and job.session[:8].isalnum():  # a resume's temporary file
        return min(log.parent.glob(f"session-*-{job.session[:8]}.json*"), default=log)
    return log


def _repair(workspace: Workspace) -> None:
    """Refresh the index, and rebuild it if damaged. A refresh notices only the damage that it reads."""
    from indexer.db.injection import is_sound

    if not is_sound(workspace.refresh(complete=True)):
        rebuild(workspace.index)


def _sync(workspace: Workspace, agent: str) -> None:
    from memkit.sync.run import sync

    try:
        if workspace.initialised and (conflicts := sync(workspace).conflicts):
            log_fault(
                agent, f"Sync left conflicts in {counted(len(conflicts), 'page')}. `memkit lint` lists them."
            )
    except Exception as error:
        log_fault(agent, f"Sync failed. {describe(error)}")


@contextmanager
def _job_lock(job: Job) -> Iterator[bool]:
    """Wait for this job's lock. Yield False if another process waits already: it will read what is new."""
    from filelock import FileLock, Timeout

    folder = places.private_folder(places.cache_folder() / local_files.JOBS)
    if job.final:
        remove_old_files(folder)
    name = f"{zlib.crc32(json.dumps(job).encode()):08x}"
    waiting, working = FileLock(folder / f"{name}.waiting"), FileLock(folder / f"{name}.working")
    try:
        waiting.acquire(timeout=0)
    except Timeout:
        yield False
        return
    try:
        working.acquire()
    finally:
        waiting.release()
    try:
        yield True
    finally:
        working.release()


if __name__ == "__main__":
    run(Job(*json.loads(sys.argv[1])))
