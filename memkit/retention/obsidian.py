"""Finds the pages opened in Obsidian, from its workspace file."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from indexer.db.catalog import resolve
from indexer.errors import MemkitError
from indexer.syntax.files import decode
from memkit.format.ids import page_key
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.retention.uses import Use, read_uses, utc_day
from memkit.workspace.workspace import Workspace


class RecentFiles:
    """Compares Obsidian's list of recent files with the list that this machine last counted."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last_counted = workspace.state / local_files.OBSIDIAN_FILES
        self._paths: list[str] = []
        self._day = ""
        for vault in (workspace.root, *workspace.root.parents):
            file = os.path.join(vault, ".obsidian", "workspace.json")
            if os.path.isfile(file):
                self._read(Path(file), "/".join([*workspace.root.parts[len(vault.parts) :], ""]))
                break

    def unrecorded(self) -> list[Use]:
        if not self._paths:
            return []
        before = _load(self._last_counted)
        opened = newly_opened(before, self._paths) if isinstance(before, list) else self._paths
        keys = list(self._keys(opened))
        if not isinstance(before, list):  # in a copy of the wiki, the original has counted these
            known = read_uses(self._workspace.root, keys)
            keys = [key for key in keys if "obsidian" not in known.get(key, {})]
        return [Use(key, "obsidian", self._day) for key in keys]

    def mark_recorded(self) -> None:
        if self._paths:
            with suppress(OSError):
                write_atomically(self._last_counted, json.dumps(self._paths).encode(), durable=False)

    def _keys(self, paths: list[str]) -> Iterator[str]:
        for path in paths:
            with suppress(MemkitError):  # an attachment, or a page that has gone
                page = resolve(self._workspace.index, path)[0]
                if page.path == path:
                    yield page_key(page.id, page.path)

    def _read(self, file: Path, prefix: str) -> None:
        layout = _load(file)
        if not isinstance(layout, dict):
            return
        recent = layout.get("lastOpenFiles")
        with suppress(OSError, RecursionError):
            self._day = min(utc_day(file.stat().st_mtime), utc_day())
            # Obsidian lists a file only once the reader has left it.
            named = [
                *_active_file(layout, layout.get("active")),
                *(recent if isinstance(recent, list) else ()),
            ]
            inside = (path for path in named if isinstance(path, str) and path.startswith(prefix))
            self._paths = list(dict.fromkeys(path.removeprefix(prefix) for path in inside))


def newly_opened(before: list[str], after: list[str]) -> list[str]:
    """Return the fewest files that, moved to the front of `before`, give `after`."""
    place = len(before)
    for count in range(len(after), 0, -1):
        if after[count - 1] not in before[:place]:
            return after[:count]
        place = before.index(after[count - 1])
    return []


def _active_file(node: Any, active: object) -> Iterator[object]:
    if isinstance(node, dict) and active and node.get("id") == active:
        with suppress(KeyError, TypeError):
            yield node["state"]["state"]["file"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _active_file(child, active)


def _load(file: Path) -> Any:
    try:
        return json.loads(decode(file.read_bytes()).text)
    except (OSError, ValueError, RecursionError):  # Obsidian may be in the middle of writing it
        return None
