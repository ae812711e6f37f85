"""Every log format, and finding logs in them."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from indexer.errors import MemkitError
from indexer.git import ask_git
from indexer.syntax.files import TOOL_FOLDERS
from memkit.format.injected import MODEL_CALL, without_own
from memkit.sources import (
    aider,
    antigravity,
    claude_code,
    cline,
    codex,
    copilot,
    cursor,
    cursor_cli,
    deepseek,
    extension_tasks,
    gemini,
    goose,
    grok,
    hermes,
    kilo,
    opencode,
    pi,
    plain,
    qwen,
    second_mind,
    session_export,
    specstory,
    vscode,
)
from memkit.sources.calls import runs_memkit
from memkit.sources.client_text import without_client_text
from memkit.sources.model import Log, Said, Session, Source, mark_interruptions

# The first to recognise a file reads it.
_FORMATS = (
    claude_code.SOURCE,
    codex.SOURCE,
    gemini.SOURCE,
    opencode.SOURCE,
    pi.SOURCE,
    copilot.SOURCE,
    qwen.SOURCE,
    cursor.SOURCE,
    cursor_cli.SOURCE,
    antigravity.SOURCE,
    deepseek.SOURCE,
    grok.SOURCE,
    hermes.SOURCE,
    vscode.SOURCE,
    cline.SOURCE,
    extension_tasks.ROO,
    kilo.SOURCE,
    goose.SOURCE,
    aider.SOURCE,
    second_mind.SOURCE,
    session_export.SOURCE,
    specstory.SOURCE,
    plain.SOURCE,
)

_HEAD_BYTES = 64 * 1024
_LINE_END_BYTES = 2048
_DEEP_LINES = 2000


def _read_turns(source: Source, log: Log, session: Session) -> Iterator[Said]:
    """Yield a source's turns without the text that memkit or the client put in the log."""
    first_prompt = not session.bookmark
    for said in mark_interruptions(source.read(log, session), {}):
        if said.speaker in ("user", "brief"):
            if first_prompt and MODEL_CALL in said.text:
                session.bookmark = {}
                return
            first_prompt = False
        session.started = session.started or said.time
        said.text = without_own(said.text)
        if said.error:
            said.error = "" if runs_memkit(said) else without_own(said.error)
        if said.speaker == "tool" or said.text.strip():
            # The text of a turn that has no key makes its id, and so must stay as it is.
            yield without_client_text(said, session.agent) if said.speaker == "user" and said.key else said
    if session.rewinds_unread:
        whole = Session(source.name, rewound=session.rewound)
        deque(source.read(log, whole), maxlen=0)


SOURCES: dict[str, Source] = {
    source.name: replace(source, read=partial(_read_turns, source)) for source in _FORMATS
}


@dataclass(slots=True)
class Listing:
    logs: list[Log] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # a line for each store that could not be listed
    others: list[str] = field(default_factory=list)  # files that are no log, but may hold notes or tasks


def find_logs(
    paths: Sequence[Path],
    agent: str | None = None,
    *,
    known: Mapping[str, str] | None = None,
    repositories: Iterable[Path] = (),
) -> Listing:
    """List the logs in these files and folders, or in every agent's usual places if there are none.

    `known` gives the source of files that were recognised before, so that they need not be opened.
    `repositories` count among the usual places of the agents that log there.
    """
    wanted = _sources_of(agent)
    if not wanted:
        raise MemkitError(f"No agent is called {agent!r}. Choose from: {', '.join(SOURCES)}.")
    for path in paths:
        if not os.path.exists(path):
            raise MemkitError(f"{path} does not exist. Give a log file, or a folder that holds some.")
    roots = paths or [*homes_of(agent), *_in_repositories(wanted.values(), repositories)]
    problems: list[str] = []
    others: list[str] = []
    found: dict[str, Log] = {}
    for file in _files(roots, problems):
        try:
            source = SOURCES.get(known.get(file, "") if known else "") or _recognise(file)
            if source and source.name in wanted:
                for log in source.logs(source.name, file):
                    found[log.name] = log
            elif not source:
                others.append(file)
        except FileNotFoundError:  # agents delete their old logs
            continue
        except OSError as error:
            problems.append(f"{file}: {error.strerror or error}")
        except MemkitError as error:
            problems.append(str(error))
    return Listing(list(found.values()), problems, others)


def log_named(agent: str, session: str) -> Path | None:
    """Return the agent's log whose path holds the session's id, for a hook that was told of no file."""
    named = (file for file in _files(homes_of(agent), []) if session and session in file)
    return next((Path(file) for file in named if _recognise(file)), None)


def homes_of(agent: str | None) -> list[Path]:
    """Return the usual places of an agent's logs, or of every agent's."""
    return [home for source in _sources_of(agent).values() for home in source.homes()]


def _sources_of(agent: str | None) -> dict[str, Source]:
    return {name: source for name, source in SOURCES.items() if name.startswith(agent or "")}


def _in_repositories(sources: Iterable[Source], folders: Iterable[Path]) -> Iterator[Path]:
    """Yield the logs in these folders, except any that git tracks: a clone brings other people's."""
    names = [source.in_repository for source in sources if source.in_repository]
    for folder in folders if names else ():
        for name in names:
            if found := sorted(folder.glob(name)):
                listed = ask_git(str(folder), "ls-files", "-z", "--", name.partition("/*")[0]) or ""
                tracked = listed.split("\0")
                yield from (file for file in found if file.relative_to(folder).as_posix() not in tracked)


def _files(roots: Iterable[Path], problems: list[str]) -> Iterator[str]:
    """Yield each regular file under `roots`. Linked folders are followed, and no folder is entered twice."""
    entered: set[str] = set()
    for root in map(os.path.abspath, roots):
        if os.path.isfile(root):
            yield root
        folders = [(root, os.path.realpath(root))] if os.path.isdir(root) else []
        while folders:
            folder, real = folders.pop()
            if real in entered:
                continue
            entered.add(real)
            for entry in _entries(folder, problems):
                linked = entry.is_symlink()
                if os.path.isfile(entry) if linked else entry.is_file():
                    yield entry.path
                elif entry.name not in TOOL_FOLDERS and os.path.isdir(entry):
                    target = os.path.realpath(entry) if linked else os.path.join(real, entry.name)
                    if not real.startswith(os.path.join(target, "")):  # a link back up leads everywhere
                        folders.append((entry.path, target))


def _entries(folder: str, problems: list[str]) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=attrgetter("name"))
    except OSError as error:
        problems.append(f"{folder}: {error.strerror or error}")
        return []


def _recognise(path: str) -> Source | None:
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    source = _first_to_recognise(path, head)
    if not source and len(head) == _HEAD_BYTES and (head.startswith(b'{"') or path.endswith(".jsonl")):
        return _first_to_recognise(path, b"".join(_line_ends(path)))
    return source


def _first_to_recognise(path: str, head: bytes) -> Source | None:
    return next((source for source in SOURCES.values() if head and source.recognises(path, head)), None)


def _line_ends(path: str) -> Iterator[bytes]:
    """Yield the first lines without their middles, for a log that starts with huge or broken ones."""
    with open(path, "rb") as file:
        for _ in range(_DEEP_LINES):
            start, end = file.readline(_LINE_END_BYTES), b""
            while not (end or start).endswith(b"\n") and (more := file.readline(1024 * 1024)):
                end = (end + more)[-_LINE_END_BYTES:]
            if not start:
                return
            yield start + end
