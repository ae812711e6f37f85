"""Learns sessions in the background once they have ended or gone idle, if the user has set `learn.auto`.

A capture starts this process. It stays only while a session that was just active has yet to go idle.
"""

import os
import sys
import time
from datetime import datetime
from pathlib import Path

from indexer.db.catalog import Entry
from indexer.text.tokens import BYTES_PER_TOKEN, estimated_bytes
from memkit.learning.budget import FIRST_PAUSE, Attempts, Budgeted, OverBudgetError, spent_by_day, today
from memkit.learning.history import History
from memkit.learning.lessons import Study
from memkit.learning.run import BusyError, learn_sessions
from memkit.learning.starting import QUEUED, RUNNING, WAITING, ended_at, holding, is_taken, lock_named
from memkit.llm import Model, UnusableModelError
from memkit.llm.model import configured_backend
from memkit.machine import pauses
from memkit.workspace.workspace import Workspace

_DAY = 86400
_BACKLOG_SHARE = 0.5  # of a day's budget; the rest is kept for the sessions that end later that day
_UNUSABLE_REPLIES = 3  # so many in a run, and none of use, are the model's fault
_NICENESS = 10


def learn_until_quiet(root: Path) -> None:
    """Learn what is due, and go on while a session is yet to go idle and no other process waits for it."""
    while root.is_dir() and (seconds := learn_what_is_due(Workspace(root))) is not None:
        with holding(WAITING, root) as is_first:
            if not is_first:
                return
            time.sleep(seconds)


def learn_what_is_due(workspace: Workspace) -> float | None:
    """Learn the last day's sessions, then the backlog. Return the seconds until another goes idle."""
    with holding(QUEUED, workspace.root) as is_first:
        if not is_first:  # the process that is waiting its turn will see what this one would
            return None
        (running := lock_named(RUNNING)).acquire()
    try:
        workspace.reload()
        if not (workspace.initialised and workspace.settings["learn.auto"]) or pauses.is_off():
            return None
        attempts = Attempts.of(workspace)
        try:
            return _Round(workspace, attempts).run()
        except BusyError:  # the user is running `learn`
            return FIRST_PAUSE
        except Exception as error:  # nobody is watching, so `status` must be able to tell
            attempts.fail(workspace.redactor.redact(str(error) or repr(error)))
            return None
        finally:
            attempts.save(workspace)
    finally:
        running.release()


class _Round:
    def __init__(self, workspace: Workspace, attempts: Attempts) -> None:
        self._workspace, self._attempts = workspace, attempts
        self._budget: int = workspace.settings["learn.daily_tokens"]

    def run(self) -> float | None:
        workspace, now = self._workspace, time.time()
        if now < self._attempts.retry_at:
            return None
        if not (backend := configured_backend(workspace)):
            raise UnusableModelError("No model is configured. Set `llm.command` or `llm.url`.")
        self._backend = Budgeted(backend, self._budget)
        self._model = Model(workspace, self._backend)
        workspace.refresh(complete=True)
        study, idle = Study(workspace, self._model), 60 * workspace.settings["learn.idle_minutes"]
        active, fresh, backlog = [], list[Entry](), list[Entry]()
        for page in reversed(study.record.changed(History(workspace, None).sessions)):
            stamp, last = study.record.stamp(page), _seconds(page.ended)
            if now < self._attempts.not_before.get(stamp, 0):
                continue
            if last <= now < last + idle and ended_at(workspace, page.session) < last:
                active.append(last + idle)
            else:
                (fresh if now - last < _DAY else backlog).append(page)
        self._attempts.too_long = 0
        if self._learn(study, fresh, 1):
            self._learn(Study(workspace, self._model), backlog, _BACKLOG_SHARE)
        return max(1.0, min(active) - time.time()) if active else None

    def _learn(self, study: Study, sessions: list[Entry], share: float) -> bool:
        """Learn the newest sessions that `share` of the budget covers, in one commit. False if it stopped."""
        chosen, attempts, reading = self._affordable(study, sessions, share)[::-1], self._attempts, [0]
        if not chosen:
            return True
        stamps, gave_way = {page.id: study.record.stamp(page) for page in chosen}, []

        def begins(what: str, place: int, total: int) -> None:
            reading.append(place)
            if share < 1 and place and is_taken(QUEUED, self._workspace.root):  # a session may have ended
                gave_way.append(place)
                raise OverBudgetError("The backlog gives way to new work.")

        run = learn_sessions(self._workspace, chosen, self._model, progress=begins)
        for lesson in run.lessons:
            attempts.not_before[stamps[lesson.page.id]] = (
                time.time() + _DAY if lesson.refusal else float("inf")
            )
        is_usable = any(lesson.is_usable for lesson in run.lessons)
        if is_usable:
            attempts.failures, attempts.error = 0, ""
        if run.report.failure and not (gave_way or self._backend.is_used_up):
            attempts.fail(run.report.failure)
            # The fault may lie in this session, so the others get the next try.
            attempts.not_before[stamps[chosen[reading[-1]].id]] = attempts.retry_at + FIRST_PAUSE
        elif not is_usable and len(run.lessons) >= _UNUSABLE_REPLIES:
            attempts.fail(f"No session could be learned: {run.lessons[0].refusal}.")
        return not (run.report.failure or time.time() < attempts.retry_at)

    def _affordable(self, study: Study, sessions: list[Entry], share: float) -> list[Entry]:
        """Return the first sessions that fit. One that needs more than `share` may have a day of its own."""
        whole, spent = self._budget - self._model.reply_tokens, spent_by_day().get(today(), 0)
        chosen: list[Entry] = []
        for page in sessions:
            cost = estimated_bytes(study.cost([page])[1]) // BYTES_PER_TOKEN
            if cost > whole:
                self._attempts.too_long += 1
            elif cost and (spent + cost <= share * whole or not spent):
                chosen.append(page)
                spent += cost
            elif cost and share < 1:
                break
        return chosen


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp() if time else 0


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(_NICENESS)
    learn_until_quiet(Path(sys.argv[1]))
