"""Clears up the lock files and half-made packs that a killed memkit or git leaves."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from memkit.git.files import Checkout
from memkit.machine.deleting import delete

if TYPE_CHECKING:
    from psutil import Process

STARTED_BY = "MEMKIT_GIT_PARENT"  # in a git child's environment: the id of the memkit that started it

_WAIT_SECONDS = 5.0
# A program built on libgit2 holds these locks too, but only for a moment.
_MOMENT_SECONDS = 0.5
# Editors and pagers keep these running for days, and they hold no lock.
_READERS = frozenset({"blame", "cat-file", "check-ignore", "fsmonitor--daemon", "grep", "log", "show"})
_HALF_MADE = ("pack/tmp_*", "pack/.tmp-*", "??/tmp_obj_*", "tmp_objdir-*")


def clear_stale_locks(checkout: Checkout) -> None:
    """Wait briefly for a running git. Remove its locks only when none is running in this repository."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while (locks := _locks(checkout)) and time.monotonic() < deadline:
        if not any(_writing_gits(checkout)):
            for lock in locks:
                with suppress(FileNotFoundError):
                    if abs(time.time() - lock.stat().st_mtime) > _MOMENT_SECONDS:
                        lock.unlink()
        time.sleep(0.05)


def clear_half_made_objects(checkout: Checkout) -> None:
    """Delete unfinished packs and objects, which can hold text that is later scrubbed."""
    objects = Path(checkout.common_dir, "objects")
    leftovers = [path for pattern in _HALF_MADE for path in objects.glob(pattern)]
    if leftovers and not any(_writing_gits(checkout)):
        for path in leftovers:
            with suppress(OSError):
                delete(path)


def runs_for(checkout: Checkout, parent: str) -> bool:
    """Whether a git that this memkit process started is still at work."""
    import psutil

    for process in _writing_gits(checkout):
        with suppress(psutil.Error, OSError):
            if process.environ().get(STARTED_BY) == parent:
                return True
    return False


def _locks(checkout: Checkout) -> list[Path]:
    own, common = Path(checkout.git_dir), Path(checkout.common_dir)
    named = (*own.glob("*.lock"), *common.glob("*.lock"), *common.glob("packed-refs.new"))
    named += (*own.glob("reftable/*.lock"), *common.glob("reftable/*.lock"))
    return list({*named, *(common / "refs").rglob("*.lock")})


def _writing_gits(checkout: Checkout) -> Iterator["Process"]:
    import psutil

    homes = (checkout.top, os.path.dirname(checkout.common_dir))
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # it has ended, or is another user's or the system's
            if not process.name().startswith("git"):
                continue
            is_here = any(Path(process.cwd()).is_relative_to(home) for home in homes)
            if is_here and _subcommand(process.cmdline()) not in _READERS:
                yield process


def _subcommand(words: list[str]) -> str:
    pairs = pairwise(words)
    return next((word for before, word in pairs if word[:1] != "-" and before not in ("-c", "-C")), "")
