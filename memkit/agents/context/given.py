"""What each session was given, and why. Refs only: text kept here would outlive a `forget`."""

import json
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memkit.machine import local_files
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

# The reason for a page whose title alone was given, so that its text may still come as a card.
LISTED = "named in the index of notes"

_KEPT_DAYS = 30


class Injection(NamedTuple):
    time: float
    agent: str
    session: str
    event: str
    tokens: int
    reasons: dict[str, str]  # by ref
    topic: list[int]  # checksums of the prompt's words


class Given:
    """A file per session and a line per injection, so that hooks running at once never collide."""

    def __init__(self, workspace: Workspace, agent: str, session: str) -> None:
        self._agent, self._session = agent, session
        name = json.dumps([agent, session]).encode()
        self._file = _folder(workspace) / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}.jsonl"
        self.injections = _read(self._file) if session else []

    @property
    def refs(self) -> set[str]:
        return {ref for done in self.injections for ref, why in done.reasons.items() if why != LISTED}

    def record(self, event: str, tokens: int, reasons: dict[str, str], topic: Iterable[int] = ()) -> None:
        injection = Injection(time.time(), self._agent, self._session, event, tokens, reasons, sorted(topic))
        self.injections.append(injection)
        with suppress(OSError):  # a full disk should not cost the session its memory
            private_folder(self._file.parent.parent)
            private_folder(self._file.parent)
            with self._file.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps(injection))


def _folder(workspace: Workspace) -> Path:
    return workspace.state / local_files.GIVEN


def _read(file: Path) -> list[Injection]:
    found = []
    with suppress(OSError):
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                found.append(Injection(*json.loads(line)))
    return found


def last_given(workspace: Workspace, session: str = "") -> list[Injection]:
    """To the latest session whose id starts with `session`."""
    files = sorted(_folder(workspace).glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns, reverse=True)
    return next((found for found in map(_read, files) if found and found[0].session.startswith(session)), [])


def remove_old_files(folder: Path) -> None:
    for file in folder.glob("*.*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_DAYS * 86400:
                file.unlink()


def forget_old_sessions(workspace: Workspace) -> None:
    remove_old_files(_folder(workspace))
