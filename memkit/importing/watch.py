"""Importing logs as they grow, for agents that have no hooks."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from indexer.errors import MemkitError
from memkit.importing.report import ImportReport, ImportRequest
from memkit.importing.run import NoLogsError, import_everywhere
from memkit.learning.starting import learn_in_background
from memkit.machine.pauses import is_off
from memkit.sources.registry import homes_of
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace

# A look without any event finds an agent that was installed meanwhile, and commits what is due.
_IDLE_SECONDS = 30

Reports = dict[Path, ImportReport]


def watch_logs(
    workspace: Workspace,
    request: ImportRequest,
    report: Callable[[Reports], None],
    stop: threading.Event | None = None,
) -> None:
    """Import until Ctrl-C, SIGTERM or `stop`, then commit. `report` gets each round that has news."""
    watcher = _Watcher(workspace, replace(request, defer=True), report)
    try:
        with suppress(KeyboardInterrupt), _sigterm_as_interrupt():
            watcher.import_once()
            for _ in _changes(request, stop or threading.Event()):
                watcher.import_or_warn()
    finally:
        watcher.commit()


class _Watcher:
    def __init__(
        self, workspace: Workspace, request: ImportRequest, report: Callable[[Reports], None]
    ) -> None:
        self._workspace = workspace
        self._request = request
        self._report = report
        self._wikis: set[Path] = set()
        self._told: set[str] = set()

    def import_once(self) -> None:
        if is_off():
            return
        try:
            reports = import_everywhere(self._workspace, self._request)
        except NoLogsError:  # not yet
            return
        self._wikis |= reports.keys()
        for report in reports.values():
            report.failures = [failure for failure in report.failures if self._is_news(failure)]
        if news := {root: r for root, r in reports.items() if r.new or r.updated or r.failures}:
            self._report(news)
        for root in news:
            learn_in_background(self._workspace.at(root))

    def import_or_warn(self) -> None:
        try:
            self.import_once()
        except (MemkitError, OSError) as error:
            if self._is_news(str(error)):
                self._workspace.notify(f"{error} Still watching.")

    def commit(self) -> None:
        for root in sorted(self._wikis):
            commit_captured(self._workspace.at(root), "Import sessions")

    def _is_news(self, failure: str) -> bool:
        is_new = failure not in self._told
        self._told.add(failure)
        return is_new


def commit_captured(workspace: Workspace, message: str) -> None:
    """Commit all that deferred imports have written."""
    if workspace.initialised:
        with writing(workspace, message, defer=True) as change:
            change.commit()


def _changes(request: ImportRequest, stop: threading.Event) -> Iterator[None]:
    from watchfiles import watch

    while not stop.is_set():
        folders = _folders(request)
        if not folders:
            stop.wait(2)
            yield
            continue
        # The first, short wait ends in a look that covers the time before the watch began.
        waits = 0
        with suppress(FileNotFoundError):
            for events in watch(
                *folders,
                watch_filter=lambda _, path: not path.endswith("-shm") and ".memkit" not in path,
                stop_event=stop,
                rust_timeout=1000,
                step=300,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                if events or waits % _IDLE_SECONDS == 0:
                    yield
                    if _folders(request) != folders:
                        break
                waits += 1


def _folders(request: ImportRequest) -> list[Path]:
    """Return the folders to watch. A file's is its parent: a database changes in its write-ahead log."""
    places = request.paths or homes_of(request.agent)
    return sorted({place if place.is_dir() else place.parent for place in places if os.path.exists(place)})


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Let a service manager's SIGTERM end the watch as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
