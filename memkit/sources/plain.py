"""memkit's own JSON Lines form, for any script to write: a turn a line. See docs/sources.md."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from indexer.errors import MemkitError
from indexer.syntax.files import decode
from memkit.format.injected import without_injected
from memkit.sources.bundles import bundle_logs, bundle_parts
from memkit.sources.jsonl import MAX_LINE_BYTES
from memkit.sources.model import Log, Said, Session, Source, Speaker, fingerprint
from memkit.sources.shapes import Record, decoded, parse_json, parse_time, string

_REQUIRED = re.compile(r'"(agent|session|role|text)"\s*:')
_SESSION_FIELDS = ("cwd", "remote", "commit", "model", "parent")
_SPEAKERS: dict[str, Speaker] = {
    "user": "user",
    "assistant": "agent",
    "tool": "tool",
    "plan": "plan",
    "brief": "brief",
    "subagent": "subagent",
}


def agent_name(written: str) -> str:
    """`Claude Code` and `claude_code` are both `claude-code`."""
    return re.sub(r"[\W_]+", "-", unicodedata.normalize("NFKC", written).lower()).strip("-")


def _identifier(value: object) -> str:
    return str(value) if type(value) is int else string(value).strip()


def _session_key(record: Record) -> str:
    agent, session = agent_name(string(record.get("agent"))), _identifier(record.get("session"))
    return f"{agent}/{session}" if agent and session else ""


def _lines(file: BinaryIO) -> Iterator[tuple[str, int, bytes]]:
    while line := file.readline(MAX_LINE_BYTES):
        key = _session_key(decoded(decode(line).text))
        being_written = not key and not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES
        if not being_written and not line.isspace():
            yield key, file.tell() - len(line), line


def _turn(record: Record, speaker: Speaker) -> Said:
    text, given = record["text"], _identifier(record.get("id"))
    key = fingerprint(given) if given else ""  # short, as a long key would have to be unique in all sessions
    said = Said(speaker, text, key, parse_time(record.get("time")))
    if speaker == "user":
        said.text = without_injected(text)
    elif speaker == "tool":
        said.tool = string(record.get("tool")) or "tool"
        said.error = error if isinstance(error := record.get("error"), str) else None
        if isinstance(changed := record.get("changed"), list) and said.error is None:
            said.changed = tuple(filter(None, map(string, changed)))
    return said


def _read(log: Log, session: Session) -> Iterator[Said]:
    session.agent, _, session.id = log.key.partition("/")
    for line in bundle_parts(log, _lines):
        record = decoded(line)
        if _session_key(record) != log.key:
            session.skipped["line that is not a JSON object with an agent and a session"] += 1
            continue
        session.title = string(record.get("title")) or session.title
        session.unattended = session.unattended or record.get("unattended") is True or None
        session.note_branch(string(record.get("branch")))
        for name in _SESSION_FIELDS:
            setattr(session, name, getattr(session, name) or string(record.get(name)))
        if not (speaker := _SPEAKERS.get(string(record.get("role")).lower())):
            session.skipped[f"role that is none of {', '.join(_SPEAKERS)}"] += 1
        elif not isinstance(record.get("text"), str):
            session.skip_empty()
        else:
            said = _turn(record, speaker)
            if not said.time and record.get("time"):
                session.skipped["time that is not ISO 8601 or a number (the turn is kept)"] += 1
            yield said
    session.started = session.started or parse_time(log.modified)


def _recognises(path: str, head: bytes) -> bool:
    text = decode(head).text
    for line in text.split("\n"):
        if line.lstrip().startswith("{") and len(set(_REQUIRED.findall(line))) == 4:
            record = parse_json(line)  # None for a line so long that only its start is here
            if record is None or (_session_key(record) and "text" in record):
                return True
    if path.endswith((".json", ".jsonl")) and len(set(_REQUIRED.findall(text[:1000]))) == 4:
        raise MemkitError(f"{path} holds turns, but not one on each line. `jq -c '.[]'` splits a list so.")
    return False


SOURCE = Source("plain", "Plain JSONL", list, _recognises, _read, partial(bundle_logs, _lines))
