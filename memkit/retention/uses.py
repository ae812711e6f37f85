"""Reads and writes the use counts: `records/uses/<clone>.txt`, which only that clone writes.

A line per page, in byte order so that a search can look up a few without parsing the rest:

    k3v9x2m7qa hit:3:2026-03-04 open:1:2026-03-01
"""

import os
import re
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from memkit.format.folders import USES_FOLDER
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

Kind = Literal["hit", "link", "obsidian", "open", "edit", "restore"]

_TALLY = re.compile(rb" ([a-z]+):(\d{1,9}):(\d{4}-\d\d-\d\d)")
_CLONE_NAME = re.compile(r"[0-9a-f]{12}")
_LOCK_SECONDS = 2.0


class Use(NamedTuple):
    key: str
    kind: Kind
    day: str  # UTC


class Tally(NamedTuple):
    times: int
    last: str  # a day


Tallies = dict[str, Tally]  # by kind


def utc_day(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def add_to(tallies: Tallies, kind: str, times: int, day: str) -> None:
    before = tallies.get(kind)
    tallies[kind] = Tally(before.times + times, max(before.last, day)) if before else Tally(times, day)


def read_uses(root: Path, keys: Collection[str] | None = None) -> dict[str, Tallies]:
    """Return every clone's counters summed, for these pages or for all."""
    found: dict[str, Tallies] = {}
    for record in _records(root):
        if keys is None:
            lines = record.splitlines()
        else:
            lines = [record[slice(*_line_of(record, key.encode()))] for key in keys]
        for line in filter(None, lines):
            _add_line(found.setdefault(line.partition(b" ")[0].decode(errors="replace"), {}), line)
    return found


def write_uses(workspace: Workspace, uses: Iterable[Use]) -> bool:
    """Add uses without the wiki's lock. Return False if the wiki is read-only or has had no `init`."""
    folder = workspace.root / USES_FOLDER
    if not workspace.initialised or os.path.realpath(folder) != str(folder):
        return False
    try:
        with _uses_lock(workspace.state):
            file = workspace.root / (own_record(workspace) or _name_clone(workspace))
            old = new = file.read_bytes() if file.is_file() and not file.is_symlink() else b""
            for use in uses:
                new = _with_use(new, use)
            if new != old:
                write_atomically(file, new, durable=False)
    except OSError:
        return False
    return True


def own_record(workspace: Workspace) -> str | None:
    """Return the path of this clone's use-count file, once the clone has a name."""
    try:
        name = (workspace.state / local_files.CLONE_NAME).read_text("ascii", "replace").strip()
    except OSError:
        return None
    return f"{USES_FOLDER}/{name}.txt" if _CLONE_NAME.fullmatch(name) else None


def use_files_to_commit(workspace: Workspace) -> list[str]:
    """Return this clone's use-count file, if any."""
    path = own_record(workspace)
    return [path] if path and (workspace.root / path).is_file() else []


def _name_clone(workspace: Workspace) -> str:
    name = os.urandom(6).hex()
    write_atomically(workspace.state / local_files.CLONE_NAME, f"{name}\n".encode(), durable=False)
    return f"{USES_FOLDER}/{name}.txt"


def _records(root: Path) -> Iterator[bytes]:
    try:
        files = list(os.scandir(root / USES_FOLDER))
    except OSError:
        return
    for file in files:
        # A file service's conflict copy ("… 2.txt") would count every use twice.
        if _CLONE_NAME.fullmatch(file.name.removesuffix(".txt")) and file.is_file(follow_symlinks=False):
            with suppress(OSError), open(file, "rb") as stream:
                yield stream.read()


def _line_of(record: bytes, key: bytes) -> tuple[int, int]:
    """Find the span of the page's line by bisection; an empty span where it would stand."""
    wanted = key + b" "
    low, high = 0, len(record)
    while low < high:
        middle = (low + high) // 2
        start = record.rfind(b"\n", 0, middle) + 1
        if record[start : start + len(wanted)] < wanted:
            low = record.find(b"\n", middle) + 1 or len(record)
        else:
            high = start
    if not record.startswith(wanted, low):
        return low, low
    return low, record.find(b"\n", low) + 1 or len(record)


def _add_line(tallies: Tallies, line: bytes) -> None:
    for kind, times, day in _TALLY.findall(line):
        add_to(tallies, kind.decode(), int(times), day.decode())


def _with_use(record: bytes, use: Use) -> bytes:
    if record and not record.endswith(b"\n"):
        record += b"\n"
    start, end = _line_of(record, use.key.encode())
    tallies: Tallies = {}
    _add_line(tallies, record[start:end])
    add_to(tallies, use.kind, 1, use.day)
    counters = " ".join(f"{kind}:{times}:{last}" for kind, (times, last) in sorted(tallies.items()))
    return b"".join((record[:start], f"{use.key} {counters}\n".encode(), record[end:]))


@contextmanager
def _uses_lock(state: Path) -> Iterator[None]:
    """Lock the use-count file. Not filelock, whose import would cost more than a search."""
    with open(private_folder(state) / local_files.USES_LOCK, "ab") as file:
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                _lock(file.fileno())
                break
            except OSError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.002)
        yield


def _lock(descriptor: int) -> None:
    """Lock the file until it is closed. Raises if another process has it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
