"""Replaces a file so that a reader, or a crash, sees all of the old bytes or all of the new."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

TEMPORARY_SUFFIX = ".memkit-tmp"

# Windows refuses to replace a file while a reader or a virus scanner has it open.
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0) if os.name == "nt" else ()


def write_atomically(
    path: Path,
    data: bytes,
    *,
    durable: bool = True,
    new_mode: int = 0o666,
    last_check: Callable[[], None] = lambda: None,
) -> None:
    """Replace the file in one step, keeping its permissions. `durable` waits for the disk.

    `last_check` runs after that wait, and may raise to leave the file as it is.
    """
    temporary = os.path.join(os.path.dirname(path), f".{os.getpid()}-{os.urandom(4).hex()}{TEMPORARY_SUFFIX}")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        try:
            descriptor = os.open(temporary, flags, new_mode)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(temporary, flags, new_mode)
        with open(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.chmod(temporary, path.stat().st_mode & 0o7777)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        _replace(temporary, path, last_check)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno:
            error.filename = str(path)  # a failed write names no file, so the user could not tell the disk
        raise


def _replace(temporary: str, path: Path, last_check: Callable[[], None]) -> None:
    for pause in _PAUSES:
        last_check()
        with suppress(PermissionError):
            return os.replace(temporary, path)
        time.sleep(pause)
    last_check()
    return os.replace(temporary, path)
