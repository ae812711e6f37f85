"""Cursor's CLI: `projects/<folder>/agent-transcripts/**/<chat>.jsonl`, messages with no ids or outcomes."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from memkit.format.injected import without_injected
from memkit.machine.paths import folders_called
from memkit.sources.calls import Calls
from memkit.sources.cursor import editor_has
from memkit.sources.homes import homes_in
from memkit.sources.json_files import companion
from memkit.sources.jsonl import json_lines, records
from memkit.sources.model import STOPPED, Log, Occurrences, Said, Session, Source, sides
from memkit.sources.shapes import blocks, mapping, parse_time, string, text_of

_TRANSCRIPTS = "agent-transcripts"
_HOMES = homes_in("CURSOR_CONFIG_DIR", "~/.cursor", f"projects/*/{_TRANSCRIPTS}")
_MESSAGE = re.compile(rb'\{"role"\s*:\s*"(?:user|assistant)"\s*,\s*"message"\s*:\s*\{\s*"content"')
_SENT = re.compile(
    r"<timestamp>\w+, (\w{3} \d+, \d{4}, \d+:\d\d [AP]M) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>"
)
_CONTEXT = ("<user_info>", "<summary_content>", "<attached_files>")
_HIDDEN_THINKING = "[REDACTED]"


def _typed(text: str) -> str:
    """Return what the user typed, which the client wraps in a tag among its own context."""
    _, wrapped, rest = text.partition("<user_query>")
    if wrapped and text.lstrip().startswith(("<", "[Image]")):
        return without_injected(rest.rsplit("</user_query>", 1)[0].strip())
    text = _SENT.sub("", text).strip()
    return "" if text.startswith(_CONTEXT) else without_injected(text)


def _sent(text: str) -> datetime | None:
    if found := _SENT.search(text):
        offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
        with suppress(ValueError, OverflowError):
            zone = timezone(-offset if found[2] == "-" else offset)
            return datetime.strptime(found[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=zone).astimezone(UTC)
    return None


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


def _working_folder(project: Path) -> str:
    slug = _slug(project.name)
    found = next(folders_called(slug, _slug, f"{slug[:1]}:/" if os.name == "nt" else "/"), "")
    return found or f"/{project.name}"  # a folder that is gone still keeps its sessions apart from others


def _describe(path: Path, session: Session) -> None:
    session.agent, session.id = "cursor", path.stem
    session.parent = path.parent.parent.name if path.parent.name == "subagents" else ""
    session.secondhand = editor_has(session.id)  # the editor writes transcripts of its chats too
    project = next((folder.parent for folder in path.parents if folder.name == _TRANSCRIPTS), None)
    if project:
        files = project.parent.parent.glob(f"chats/*/{glob.escape(session.id)}/meta.json")
        meta = mapping(next(map(companion, files), None))
        session.cwd = string(meta.get("cwd")) or _working_folder(project)
        session.started = parse_time(meta.get("createdAtMs"))


def _read(log: Log, session: Session) -> Iterator[Said]:
    _describe(Path(log.path), session)
    speakers = sides(session.parent)
    calls, occurrences = Calls(session), Occurrences()
    # Some archives zero their files' times.
    time = parse_time(log.modified) or parse_time(os.path.getctime(log.path))
    for record in records(log.path, session.skipped):
        role, content = record.get("role"), mapping(record.get("message")).get("content")
        if role not in ("user", "assistant"):
            if record.get("type") != "turn_ended":
                session.skip_unknown()
            elif record.get("status") == "aborted":
                yield STOPPED
            continue
        if not isinstance(content, str | list):
            session.skip_empty()
        text, speaker = text_of(content), speakers[role == "assistant"]
        if role == "user":
            time, text = _sent(text) or time, _typed(text)
        elif f"\n{text}".endswith(f"\n{_HIDDEN_THINKING}"):
            text = text.removesuffix(_HIDDEN_THINKING).rstrip()
        if text:
            yield Said(speaker, text, occurrences.key(speaker, text.strip()), time)
        for call in (block for block in blocks(content) if block.get("type") == "tool_use"):
            name, given = string(call.get("name")), call.get("input")
            key = occurrences.key(name, given)
            yield from calls.start(key, name, given, time)
            yield from calls.finish(key)


def _recognises(path: str, head: bytes) -> bool:
    if not path.endswith(".jsonl"):
        return False
    in_place = _TRANSCRIPTS in path.split(os.sep)
    return any(_MESSAGE.match(line) or (in_place and b'"role"' in line) for line in json_lines(head))


SOURCE = Source("cursor-cli", "Cursor CLI", _HOMES, _recognises, _read, has_results=False)
