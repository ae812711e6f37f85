"""Turns memory off: `MEMKIT_OFF` for one process, `pause` for the whole machine."""

import os
import time
from pathlib import Path

from memkit.machine import local_files, places

FOREVER = float("inf")

Period = tuple[float, float]  # seconds since the epoch


def _file() -> Path:
    return places.state_folder() / local_files.PAUSES


def periods() -> tuple[Period, ...]:
    """Return every pause, past ones too: imports leave out what the agents' logs hold of those times."""
    try:
        lines = _file().read_bytes().splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    found = []
    for line in lines:
        try:
            start, end = map(float, line.split())
        except ValueError:
            continue
        found.append((start, end))
    return tuple(found)


def paused_until() -> float | None:
    now = time.time()
    return next((end for _, end in periods() if now < end), None)


def is_switched_off() -> bool:
    return os.environ.get("MEMKIT_OFF", "").strip().lower() not in ("", "0", "false", "no")


def is_off() -> bool:
    return is_switched_off() or paused_until() is not None


def pause(seconds: float = FOREVER) -> None:
    now = time.time()
    _save([*_ended_by(now), (now, now + seconds)])


def resume() -> bool:
    """End the pause. Return False if there was none."""
    if paused_until() is None:
        return False
    _save(_ended_by(time.time()))
    return True


def _ended_by(now: float) -> list[Period]:
    return [(start, min(end, now)) for start, end in periods()]


def _save(kept: list[Period]) -> None:
    from memkit.machine.atomic import write_atomically

    places.private_folder(_file().parent)
    write_atomically(_file(), "".join(f"{start!r} {end!r}\n" for start, end in kept).encode())
