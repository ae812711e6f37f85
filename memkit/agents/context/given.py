"""Records what each session was given, and why. Refs only: text kept here would outlive a `forget`."""

import json
import time
import zlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memkit.machine import local_files
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

TOPICS = "(topics)"  # in place of a ref, for the line that names them
TOUCHED = "a rule touched by the"

_RECENT_SESSIONS = 20
_KEPT_DAYS = 30


class Injection(NamedTuple):
    time: float
    agent: str
    session: str
    event: str
    tokens: int
    reasons: dict[str, str]  # by ref
    topic: list[int]  # checksums of the prompt's words
    left_out: Sequence[str] = ()  # refs that applied, and did not fit
    project: str = ""
    log: str = ""


class Given:
    """A file per session and a line per injection, so that hooks running at once never collide."""

    def __init__(
        self, workspace: Workspace, agent: str, session: str, project: str = "", log: str = ""
    ) -> None:
        self._agent, self._session, self._place = agent, session, (project, log)
        name = json.dumps([agent, session]).encode()
        self._file = _folder(workspace) / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}.jsonl"
        self.injections = _read(self._file) if session else []

    @property
    def refs(self) -> set[str]:
        """What the session has had. A rule may come again after a new start, as after a compaction."""
        start = max((done.time for done in self.injections if done.event == "SessionStart"), default=0)
        return {
            ref
            for done in self.injections
            for ref, why in done.reasons.items()
            if done.time >= start or not why.startswith(TOUCHED)
        }

    @property
    def topic(self) -> set[int]:
        """The checksums of the words of the session's prompts."""
        return {word for done in self.injections for word in done.topic}

    def record(
        self,
        event: str,
        tokens: int,
        reasons: dict[str, str],
        topic: Iterable[int] = (),
        left_out: Sequence[str] = (),
    ) -> None:
        given = (event, tokens, reasons, sorted(topic), left_out)
        injection = Injection(time.time(), self._agent, self._session, *given, *self._place)
        self.injections.append(injection)
        with suppress(OSError):  # a full disk should not cost the session its memory
            private_folder(self._file.parent.parent)
            private_folder(self._file.parent)
            with self._file.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(injection))


def was_given(ref: str, given: Collection[str]) -> bool:
    """Tell whether `ref` is among `given`. A fork repeats a turn on another page, under the same id."""
    turn = ref.partition("#")[2]
    return ref in given or bool(turn and any(other.endswith(f"#{turn}") for other in given))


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
    """Return what was given to the latest session whose id starts with `session`."""
    given = (_read(file) for _, file in _newest_first(workspace))
    return next((found for found in given if found and found[0].session.startswith(session)), [])


def weeks_tokens(workspace: Workspace) -> tuple[int, int]:
    """Return the tokens that hooks gave in the last seven days, and the number of sessions that ran any."""
    since = time.time() - 7 * 86400
    files = [file for moment, file in _newest_first(workspace) if moment >= since]
    given = [done for file in files for done in _read(file) if done.time >= since]
    return sum(done.tokens for done in given), len({done.session.partition("/")[0] for done in given})


def recent_sessions(workspace: Workspace) -> list[tuple[float, Injection]]:
    """Return when each of the latest sessions last ran a hook, and its last record that names a log."""
    given = ((moment, _read(file)) for moment, file in _newest_first(workspace)[:_RECENT_SESSIONS])
    return [
        (moment, max(found, key=lambda done: (bool(done.log), done.time))) for moment, found in given if found
    ]


def _newest_first(workspace: Workspace) -> list[tuple[float, Path]]:
    return sorted(((file.stat().st_mtime, file) for file in _folder(workspace).glob("*.jsonl")), reverse=True)


def remove_old_files(folder: Path) -> None:
    for file in folder.glob("*.*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_DAYS * 86400:
                file.unlink()


def forget_old_sessions(workspace: Workspace) -> None:
    remove_old_files(_folder(workspace))
