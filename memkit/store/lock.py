"""The wiki's one write lock, and tidying up after a writer that was killed while it held it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from indexer.errors import MemkitError
from memkit.format.folders import LOCAL_FOLDER, USES_FOLDER
from memkit.git.files import Checkout, find_checkout
from memkit.git.journal import Journal
from memkit.git.locks import clear_half_made_objects, runs_for
from memkit.machine.atomic import TEMPORARY_SUFFIX, write_atomically
from memkit.workspace.workspace import Workspace

_PATIENCE_SECONDS = 5  # after which the user is told of the wait
_LOCK_SECONDS = 600
_HOLDER = "held-by-"  # an empty file, named after the process, that only a kill leaves behind


@contextmanager
def locked(workspace: Workspace) -> Iterator[None]:
    """Hold the wiki's write lock. The system drops it when its process ends, so it is never stale."""
    from filelock import FileLock, Timeout

    local = _local_folder(workspace.root)
    lock = FileLock(local / "lock")
    try:
        try:
            lock.acquire(timeout=_PATIENCE_SECONDS, poll_interval=0.02)
        except Timeout:
            workspace.notify_of_wait("Waiting for another memkit that is writing to this wiki.")
            lock.acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise MemkitError(f"Another memkit is still writing to {workspace.root}. Try again later.") from None
    holder = local / f"{_HOLDER}{os.getpid()}"
    try:
        for killed in local.glob(f"{_HOLDER}[0-9]*"):
            _tidy_after(workspace, killed.name.removeprefix(_HOLDER))
            killed.unlink()
        holder.touch()
        if not (local / ".gitignore").exists():
            write_atomically(local / ".gitignore", b"*\n")
        yield
    finally:
        try:
            holder.unlink(missing_ok=True)
        finally:
            lock.release()


def is_locked(root: Path) -> bool:
    """Whether a writer holds the lock, or was killed while it did."""
    return any((root / LOCAL_FOLDER).glob(f"{_HOLDER}[0-9]*"))


def _local_folder(root: Path) -> Path:
    if root.exists() and not root.is_dir():
        raise MemkitError(f"{root} is a file, and a wiki is a folder. Name another with --wiki.")
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    local = root / LOCAL_FOLDER
    local.mkdir(mode=0o700, exist_ok=True)
    if local.is_symlink() or any(entry.is_symlink() for entry in local.iterdir()):
        raise MemkitError(f"{local} holds a symbolic link, which memkit will not write through. Delete it.")
    return local


def _tidy_after(workspace: Workspace, killed: str) -> None:
    root = workspace.root
    if checkout := find_checkout(root):
        _wait_for_children(workspace, checkout, killed)
        if Path(checkout.top) == root:
            clear_half_made_objects(checkout)
    folders = {(root / path).parent for path in Journal(root).checksums}
    for folder in {root, root / LOCAL_FOLDER, root / USES_FOLDER, *folders}:
        for file in folder.glob(f".{killed}-*{TEMPORARY_SUFFIX}") if folder.resolve() == folder else ():
            file.unlink()


def _wait_for_children(workspace: Workspace, checkout: Checkout, killed: str) -> None:
    """Wait for a killed memkit's git, which could move the branch under the next writer."""
    began, told = time.monotonic(), False
    while runs_for(checkout, killed):
        waited = time.monotonic() - began
        if waited > _LOCK_SECONDS:
            raise MemkitError(f"A stopped memkit's git is still running in {checkout.top}. End it first.")
        if waited > _PATIENCE_SECONDS and not told:
            workspace.notify_of_wait("Waiting for a git that a stopped memkit left running.")
            told = True
        time.sleep(0.05)
