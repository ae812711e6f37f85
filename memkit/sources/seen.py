"""Which logs this machine has read, and how far. Only a short cut: without it they are read again."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from memkit.format.folders import LOCAL_FOLDER
from memkit.machine import local_files, places
from memkit.machine.atomic import write_atomically
from memkit.sources.model import Log

# Raise it when the sources would find more in a log, so that every log is read again.
_READERS = 3
_QUICKLY_READ_BYTES = 32_000  # bookmarks of such logs would cost more to load than they save


class SeenLog(NamedTuple):
    source: str
    stamp: str
    page: str  # the session's page id; empty if the log gave no page here
    first_turn: str  # a fork starts with the same turn as the session that it was forked from
    bookmark: bytes


class _Saved(msgspec.Struct):
    wiki: int
    rules: str
    recorded_bytes: int
    logs: dict[str, SeenLog]


class SeenLogs:
    """The logs read so far. When `rules`, the settings that decide what is imported, change, it is empty."""

    def __init__(self, root: Path, rules: str, recorded_bytes: int) -> None:
        # Outside the wiki, which must not hold even the paths of projects that were left out.
        self._file = places.cache_folder(root) / local_files.SEEN_LOGS
        self._root = root
        self._rules = f"{_READERS} {rules}"
        self._changed = False
        self.logs: dict[str, SeenLog] = {}
        try:
            saved = msgspec.msgpack.decode(self._file.read_bytes(), type=_Saved)
        except (OSError, ValueError, msgspec.DecodeError):
            return
        is_same = saved.wiki == self._wiki() and saved.rules == self._rules
        if is_same and saved.recorded_bytes <= recorded_bytes:
            self.logs = saved.logs

    def get(self, log: Log) -> SeenLog | None:
        return self.logs.get(log.name)

    def bookmark(self, log: Log) -> dict[str, Any]:
        sighting = self.get(log)
        return dict(msgspec.json.decode(sighting.bookmark)) if sighting and sighting.page else {}

    def note(self, log: Log, page: str, first_turn: str, bookmark: dict[str, Any]) -> None:
        name, bookmark = log.name, bookmark if log.size > _QUICKLY_READ_BYTES else {}
        if earlier := self.logs.get(name):
            page, first_turn = page or earlier.page, earlier.first_turn or first_turn
        try:
            name.encode()
            self.logs[name] = SeenLog(log.source, log.stamp, page, first_turn, msgspec.json.encode(bookmark))
            self._changed = True
        except UnicodeEncodeError:  # a path that is not UTF-8 is read each time
            return

    def formats(self) -> dict[str, str]:
        return {name.partition("\n")[0]: sighting.source for name, sighting in self.logs.items()}

    def save(self, recorded_bytes: int) -> None:
        if self._changed:
            saved = _Saved(self._wiki(), self._rules, recorded_bytes, self.logs)
            places.private_folder(self._file.parent)
            write_atomically(self._file, msgspec.msgpack.encode(saved), durable=False, new_mode=0o600)

    def _wiki(self) -> int:
        """Return a number that tells this wiki from an earlier one in the same place."""
        marker = self._root / LOCAL_FOLDER / ".gitignore"
        return marker.stat().st_ctime_ns if marker.exists() else 0
