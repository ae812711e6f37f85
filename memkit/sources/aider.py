"""Aider: `.aider.chat.history.md` in each repository, with all its sessions as Markdown.

Aider starts the user's lines with `####` and its own with `>`, and ends both with two spaces. The model's
reply is written as it came, and may hold headings and quotes of its own.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from indexer.syntax.files import lines_of, unix_lines
from memkit.format.injected import without_injected
from memkit.sources.bundles import bundle_logs, bundle_parts
from memkit.sources.calls import failed
from memkit.sources.json_files import opening
from memkit.sources.model import STOPPED, Log, Occurrences, Said, Session, Source, fingerprint
from memkit.sources.shapes import local_time, parse_time

_HISTORY = ".aider.chat.history.md"
_USER, _CLIENT, _AGENT = "user", "client", "agent"
_START = re.compile(r"\ufeff?\s*# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)")
# Commands that take a prompt, which Aider then logs again.
_MODE = re.compile(r"/(?:ask|code|architect|context|help)\s+")
_COMMAND = re.compile(r"/[a-z-]+(?:\s|$)|!")
_SHELL = re.compile(r"!|/(?:run|test)\s+|/(?=git\s)")
_NOT_TYPED = re.compile(
    r"<blank>\Z|What's wrong\? Fix\Z|# Fix any errors below, if possible\."
    r"|# Question: .*\n\s*# Relevant docs:"
    r"|[^\n]*\? \(Y\)es/\(N\)o[^\n]*\[\w+\]: \w+\Z",
    re.DOTALL,
)
_THINKING = re.compile(r"<(thinking-content-\w+)>.*?(?:</\1>|\Z)", re.DOTALL)
_MODEL = re.compile(r"(?:Main m|M)odels?: (\S+) with ")
_EDIT = re.compile(r"Applied edit to (.+)")
_COMMIT = re.compile(r"Commit ([0-9a-f]{7,}) (.+)")
_UNDO = re.compile(r"(?:Removed: |Commit `)([0-9a-f]{7,})(?:` was reset| )")
_RUN = re.compile(r"Running (.+)", re.DOTALL)
_ONE_MESSAGE = re.compile(
    r"\S*aider\S* (?:.* )?(?:--message|--message-file|--msg|-m)[ =]"
)  # its command line
_BAD_EDIT = "The LLM did not conform to the edit format."


def _sessions(file: BinaryIO) -> Iterator[tuple[str, int, bytes]]:
    """Yield each session that has a prompt. Its id is its start and what it said up to that prompt."""
    offset, start, first, lines = 0, "", "", list[bytes]()
    for line in _and_end(file):
        found = _START.match(line.decode(errors="replace")) if b"# aider chat started" in line[:32] else None
        if found or not line:
            data = b"".join(lines)
            if start and first:
                yield f"{re.sub(r'[^0-9]', '', start)}-{first[:8]}", offset, data.rstrip(b"\r\n")
            offset, start, first, lines = offset + len(data), found[1] if found else "", "", []
        lines.append(line)
        if not first and line.startswith(b"#### ") and _is_prompt(line[5:].decode(errors="replace").strip()):
            first = fingerprint(re.sub(r"[^!-~]", "", b"".join(lines).decode("latin-1")))


def _and_end(file: BinaryIO) -> Iterator[bytes]:
    """Yield the lines, less a prompt that is still being written, and then an empty one."""
    yield from (line for line in file if line.endswith((b"\n", b"  ")) or not line.startswith(b"#"))
    yield b""


def _is_prompt(text: str) -> bool:
    return bool(text and not _NOT_TYPED.match(text) and (_MODE.match(text) or not _COMMAND.match(text)))


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Yield each prompt, reply and message of the client, with who wrote it."""
    lines = unix_lines(text).split("\n")[1:]
    trimmed = not any(line.endswith("  ") for line in lines)  # by an editor or a commit hook
    writer, block, blanks, unfinished = _CLIENT, list[str](), 0, False
    for line in lines:
        ends, bare = trimmed or line.endswith("  "), line.rstrip()
        asks = ends and (line.startswith("#### ") or bare == "####")
        tells = line.startswith("> ") or bare == ">"
        if asks and writer == _USER and not blanks:
            new = ""
        elif asks and blanks >= (2 if writer == _AGENT else 1) and not unfinished:
            new = _USER
        elif unfinished:  # of a message of several lines, only the first and the last are marked
            new = ""
        elif tells and (ends and blanks if writer == _AGENT else not blanks or ends or not block):
            new = _CLIENT
        else:
            new = _AGENT if bare and writer != _AGENT and blanks else ""
        if new:
            yield writer, "\n".join(block).strip()
            writer, block = new, []
        if writer == _USER and asks:
            block.append(line[5:].removesuffix("  "))
        else:
            block.append(line[2:] if new == _CLIENT else line)
        unfinished = writer == _CLIENT and not ends and (unfinished or bool(new))
        blanks = 0 if line else blanks + 1
    yield writer, "\n".join(block).strip()


@lru_cache(maxsize=1)
def _times_typed(folder: Path, _modified: float) -> dict[str, list[datetime]]:
    """Return when each line was typed, from the history that Aider's prompt keeps."""
    times: dict[str, list[datetime]] = {}
    time = None
    with suppress(OSError):
        for line in lines_of(folder / ".aider.input.history"):
            if line.startswith("# "):
                time = local_time(line[2:].strip())
            elif time and line.startswith("+"):
                times.setdefault(line[1:].strip(), []).append(time)
    return {line: sorted(moments) for line, moments in times.items()}


def _prompt(text: str, before: tuple[str, str]) -> Iterator[Said]:
    """Yield what stands in the user's name, unless Aider repeats the text `before` it."""
    writer, earlier = before
    if writer == _USER:
        earlier = earlier[mode.end() :] if (mode := _MODE.match(earlier)) else ""
    if text.split() == earlier.split() or _NOT_TYPED.match(text):  # an architect's reply goes to the editor
        return
    if _is_prompt(text):
        yield Said("user", without_injected(text))
    elif shell := _SHELL.match(text):
        yield Said("tool", text[shell.end() :], tool="shell", typed=True)
    else:
        yield Said("tool", text, tool="command")


def _report(text: str, later: list[tuple[str, str]]) -> Iterator[Said]:
    """Yield the call that a message of the client reports."""
    if edit := _EDIT.fullmatch(text):
        path = edit[1].replace("\\", "/")
        yield Said("tool", path, tool="edit", changed=(path,))
    elif commit := _COMMIT.match(text):
        yield Said("tool", "git commit", tool="shell", outcome=f"[HEAD {commit[1]}] {commit[2]}")
    elif run := _RUN.match(text):
        yield Said("tool", run[1], tool="shell")
    elif text == _BAD_EDIT:  # a link to the manual follows, and then the reason
        reason = later[1][1] if len(later) > 1 and later[1][0] == _CLIENT else text
        file = re.search(r"match lines in (.+)", reason)
        yield failed(Said("tool", file[1] if file else "", tool="edit"), reason)


def _undo(turns: list[Said], commit: str) -> None:
    """Mark a commit that `/undo` took back, and the edits that it held."""
    place = next((n for n, said in enumerate(turns) if said.outcome.startswith(f"[HEAD {commit}")), -1)
    while place >= 0:
        turns[place] = failed(turns[place], "Undone by the user.")
        place = place - 1 if turns[place - 1].changed else -1


def _read(log: Log, session: Session) -> Iterator[Said]:
    text, folder = "".join(bundle_parts(log, _sessions)).lstrip("\ufeff"), Path(log.path).absolute().parent
    session.id, session.cwd = log.key, str(folder) if Path(log.path).name == _HISTORY else ""
    start = _START.match(text)
    time = session.started = (start and local_time(start[1])) or parse_time(log.modified)
    blocks, occurrences, before = [block for block in _blocks(text) if block[1]], Occurrences(), ("", "")
    read: list[Said] = []
    for place, (writer, words) in enumerate(blocks):
        if writer == _CLIENT:
            if undone := _UNDO.match(words):
                _undo(read, undone[1])
            turns = list(_report(words, blocks[place + 1 : place + 3]))
            session.model = model[1] if (model := _MODEL.match(words)) else session.model
            if place < 3 and _ONE_MESSAGE.match(words):
                session.unattended = True
            if words.startswith("^C") and before[0] == _USER and _is_prompt(before[1]):
                read.append(STOPPED)
        elif writer == _AGENT:
            turns, before = [Said("agent", _THINKING.sub("", words).strip())], (writer, words)
        else:
            turns, before = list(_prompt(words, before)), (writer, words)
            typed = _times_typed(folder, log.modified).get(words.partition("\n")[0].strip(), [])
            if turns and time and (later := typed[bisect_left(typed, time) :]):
                time = later[0]
        for said in turns:
            said.key, said.time = occurrences.key(said.speaker, said.tool, said.text), time
        read += turns
    yield from read


def _homes() -> list[Path]:
    moved = os.environ.get("AIDER_CHAT_HISTORY_FILE")
    return [Path(moved).expanduser()] if moved else []


def _recognises(_path: str, head: bytes) -> bool:
    return bool(_START.match(opening(head)))


SOURCE = Source("aider", "Aider", _homes, _recognises, _read, partial(bundle_logs, _sessions), _HISTORY)
