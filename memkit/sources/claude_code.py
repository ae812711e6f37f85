"""Claude Code: `projects/<folder>/<session id>.jsonl`, with the logs of the session's sub-agents."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memkit.machine.paths import absolute
from memkit.sources import qwen
from memkit.sources.claude_transcript import Transcript
from memkit.sources.jsonl import json_lines
from memkit.sources.model import Log, Said, Session, Source, file_log

_MESSAGE = re.compile(rb'"type"\s*:\s*"(?:user|assistant)"')
_SIGNATURE = re.compile(rb'"parentUuid"\s*:|"leafUuid"\s*:|"type"\s*:\s*"file-history-snapshot"')
_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\w.-]+)"')
_CLOCK_TICK_NS = 50_000_000


class _Folder(NamedTuple):
    names: frozenset[str]
    subagents: dict[str, list[str]]  # by session: older versions put their logs beside the session's


def _is_subagent(name: str) -> bool:
    return name.startswith("agent-") and name.endswith(".jsonl")


def _main_log(path: str) -> str:
    """Return the log of the session that a sub-agent's file belongs to, if it is there, else `path`."""
    if "agent-" not in path:  # the usual case, which a listing meets thousands of times
        return path
    folder, name = os.path.split(path)
    if not _is_subagent(name):
        return path
    session, nested, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
    main = f"{session}.jsonl" if nested else os.path.join(folder, f"{_session_id_in(path)}.jsonl")
    return main if os.path.isfile(main) else path


def _subagent_logs(path: str, *, listing: bool = False) -> dict[str, os.stat_result]:
    """Return the files of the session's sub-agents, with their status."""
    folder, slash, name = path.replace("/", os.sep).rpartition(os.sep)  # os.path.split is slow for a listing
    folder = folder or slash or "."
    contents = _folder_during(folder, time.monotonic_ns() // (1_000_000 if listing else 1))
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


@lru_cache(maxsize=1)  # a listing asks for each log in the folder, and may be a millisecond behind
def _folder_during(folder: str, _moment: int) -> _Folder:
    changed = os.stat(folder).st_mtime_ns
    # A folder can change twice within one tick of the file system's clock.
    just_changed = abs(time.time_ns() - changed) < _CLOCK_TICK_NS
    return (_list_folder.__wrapped__ if just_changed else _list_folder)(folder, changed)


@lru_cache(maxsize=4096)
def _list_folder(folder: str, _changed: int) -> _Folder:
    names = frozenset(os.listdir(folder))
    subagents: dict[str, list[str]] = {}
    for name in [name for name in names if "agent-" in name and _is_subagent(name)]:
        path = os.path.join(folder, name)
        subagents.setdefault(_session_id_in(path), []).append(path)
    return _Folder(names, subagents)


def _session_id_in(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            if found := _SESSION_ID.search(file.read(8192)):
                return found[1].decode()
    return ""


def _read(log: Log, session: Session) -> Iterator[Said]:
    delegated: set[str] = set()
    for said in _with_subagents(log, session):
        if said.key not in delegated:
            yield said
        if said.speaker in ("brief", "subagent"):
            delegated.add(said.key)


def _with_subagents(log: Log, session: Session) -> Iterator[Said]:
    files = _subagent_logs(log.path)
    changed = {path: max(status.st_mtime_ns, status.st_ctime_ns) for path, status in files.items()}
    state = [max(changed.values(), default=0), sum(status.st_size for status in files.values())]
    before = session.bookmark.get("subagents", [0, 0])
    transcript = Transcript(log, session, {Path(p).stem.removeprefix("agent-"): p for p in files})
    yield from transcript.read()
    for agent, path in list(transcript.unread_subagents.items()):
        is_news = not transcript.resumed or (state != before and changed[path] >= before[0])
        if is_news and session.id:
            yield from transcript.subagent(agent)
    if files and session.bookmark:
        session.bookmark = {**session.bookmark, "subagents": state}


def _homes() -> list[Path]:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folders = [absolute(moved)] if moved else [Path.home() / ".claude", Path.home() / ".config" / "claude"]
    return [folder / "projects" for folder in folders]


def _recognises(path: str, head: bytes) -> bool:
    return not qwen.recognises(path, head) and any(
        _SIGNATURE.search(line) or (b'"sessionId"' in line and b'"message"' in line and _MESSAGE.search(line))
        for line in json_lines(head)
    )


def _logs(source: str, path: str) -> list[Log]:
    main = _main_log(path)
    return [file_log(source, main, _subagent_logs(main, listing=True).values())]


SOURCE = Source("claude-code", "Claude Code", _homes, _recognises, _read, _logs)
