"""Which files make up a Claude Code session: its log, and those of its sub-agents."""

import os
import re
import time
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\w.-]+)"')
_CLOCK_TICK_NS = 50_000_000


class _Folder(NamedTuple):
    names: frozenset[str]
    subagents: dict[str, list[str]]  # by session: older versions put their logs beside the session's


def stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _is_subagent(name: str) -> bool:
    return name.startswith("agent-") and name.endswith(".jsonl")


def main_log(path: str) -> str:
    """Return the log of the session that a sub-agent's file belongs to, if it is there, else `path`."""
    if "agent-" not in path:
        return path
    folder, name = os.path.split(path)
    if not _is_subagent(name):
        return path
    session, nested, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
    main = f"{session}.jsonl" if nested else os.path.join(folder, f"{_session_id_in(path)}.jsonl")
    return main if os.path.isfile(main) else path


def subagent_logs(path: str) -> dict[str, os.stat_result]:
    """Return the files of the session's sub-agents, with their status."""
    folder, name = os.path.split(path)
    folder = folder or "."
    changed = os.stat(folder).st_mtime_ns
    # A folder can change twice within one tick of the file system's clock.
    just_changed = abs(time.time_ns() - changed) < _CLOCK_TICK_NS
    contents = (_list_folder.__wrapped__ if just_changed else _list_folder)(folder, changed)
    session = name.removesuffix(".jsonl")
    if session not in contents.names and session not in contents.subagents:
        return {}
    paths = list(contents.subagents.get(session, ()))
    if session in contents.names:
        for inner, _, names in os.walk(os.path.join(folder, session, "subagents")):
            paths += (os.path.join(inner, name) for name in names if _is_subagent(name))
    found = {}
    for subagent in sorted(paths):
        with suppress(OSError):
            found[subagent] = os.stat(subagent)
    return found


@lru_cache(maxsize=4096)
def _list_folder(folder: str, _changed: int) -> _Folder:
    names = frozenset(os.listdir(folder))
    subagents: dict[str, list[str]] = {}
    for name in filter(_is_subagent, names):
        path = os.path.join(folder, name)
        subagents.setdefault(_session_id_in(path), []).append(path)
    return _Folder(names, subagents)


def _session_id_in(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            if found := _SESSION_ID.search(file.read(8192)):
                return found[1].decode()
    return ""


def has_own_session_id(path: str) -> bool:
    """Whether any record's session id is the file's name. A continuation starts under its parent's id."""
    wanted = re.compile(rb'"sessionId": ?"%s"' % re.escape(os.fsencode(stem(path))))
    with open(path, "rb") as file:
        window = b""
        while chunk := file.read(1024 * 1024):
            window = window[-512:] + chunk
            if wanted.search(window):
                return True
    return False
