"""Starts unasked learning after a capture. It imports little, since every capture passes through it."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memkit.machine import local_files, places
from memkit.machine.detached import start_detached
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from filelock import BaseFileLock

# Held by the machine's one run, by a wiki's next, and by the process that waits for a session to go idle.
RUNNING, QUEUED, WAITING = "running", "queued", "waiting"
LEARNING = "sessions"  # held by whichever run, asked or not, is reading a wiki's sessions

_KEPT_SECONDS = 86400


def learn_in_background(workspace: Workspace, ended: str = "") -> None:
    """Start learning, if the user has asked for that. `ended` is the agent's id of a session that is over."""
    if not workspace.settings["learn.auto"]:
        return
    if ended:
        folder = places.private_folder(places.private_folder(workspace.state) / local_files.ENDED_SESSIONS)
        for file in folder.iterdir():
            with suppress(OSError):
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    file.unlink()
        _mark_of(workspace, ended).touch()
    if ended or not is_taken(WAITING, workspace.root):
        start_detached("memkit.learning.unasked", str(workspace.root))


def ended_at(workspace: Workspace, session: str) -> float:
    """Return when a hook last told of the session's end; 0 if none has lately."""
    with suppress(OSError):
        return _mark_of(workspace, session).stat().st_mtime + 1  # a page's times are in whole seconds
    return 0


def _mark_of(workspace: Workspace, session: str) -> Path:
    return workspace.state / local_files.ENDED_SESSIONS / f"_{re.sub(r'[^A-Za-z0-9-]', '_', session[:100])}"


def lock_named(name: str, wiki: Path | None = None) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(places.private_folder(places.state_folder(wiki)) / f"learning-{name}.lock")


@contextmanager
def holding(name: str, wiki: Path, seconds: float = 0.2) -> Iterator[bool]:
    """Hold one of the wiki's locks, or yield False if another process has it. The wait outlasts a look."""
    from filelock import Timeout

    lock = lock_named(name, wiki)
    with ExitStack() as held:
        with suppress(Timeout):
            held.enter_context(lock.acquire(timeout=seconds))
        yield lock.is_locked


def is_taken(name: str, wiki: Path) -> bool:
    with holding(name, wiki, 0) as is_free:
        return not is_free
