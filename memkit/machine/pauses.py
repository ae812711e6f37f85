"""Turns memory off: `MEMKIT_OFF` for one process, `pause` for the whole machine."""

import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memkit.machine import local_files, places

FOREVER = float("inf")

Period = tuple[float, float]  # seconds since the epoch


class OffSession(NamedTuple):
    """What the hooks saw of a session while memory was off."""

    first: float
    last: float
    until: float  # what it said before then may have been said under `MEMKIT_OFF`
    folder: str  # the name of the one that holds its log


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
    _write(_file(), "".join(f"{start!r} {end!r}\n" for start, end in kept))


def _write(file: Path, text: str) -> None:
    from memkit.machine.atomic import write_atomically

    places.private_folder(places.state_folder())
    write_atomically(file, text.encode())


def _session_file(session: str) -> Path:
    return places.state_folder() / local_files.OFF_SESSIONS / re.sub(r"[^A-Za-z0-9-]", "_", session[:100])


def off_session(session: str) -> OffSession | None:
    """Return what is known of this session's time with memory off; None if it had none."""
    try:
        return OffSession(*json.loads(_session_file(session).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def note_off(session: str, log: str) -> None:
    """Record that a hook of this session ran while memory was off, so that no import takes it later."""
    now = time.time()
    known = off_session(session) or OffSession(now, now, 0, "")
    until = FOREVER if is_switched_off() else known.until
    folder = Path(log).parent.name or known.folder
    if session:
        _write(_session_file(session), json.dumps(OffSession(known.first, now, until, folder)))


def note_on(session: str) -> None:
    """Let what a session says from now on be imported, if it ran under `MEMKIT_OFF` before."""
    if (known := off_session(session)) and known.until == FOREVER:
        _write(_session_file(session), json.dumps(known._replace(until=time.time())))


def off_periods() -> Iterator[tuple[float, float, str]]:
    """Yield each time that memory was off, with the folder of the session's log if it was off for one."""
    yield from ((start, end, "") for start, end in periods())
    for file in (places.state_folder() / local_files.OFF_SESSIONS).glob("*"):
        if (known := off_session(file.name)) and known.until:
            yield known.first, known.last, known.folder
