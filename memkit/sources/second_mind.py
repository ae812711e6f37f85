"""Second Mind: an export that is one JSON array of conversations."""

import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from indexer.syntax.files import decode
from memkit.format.injected import without_injected
from memkit.sources.bundles import bundle_logs, bundle_parts
from memkit.sources.model import Log, Occurrences, Said, Session, Source, fingerprint
from memkit.sources.shapes import Record, decoded, mapping, parse_time, string, text_of

_CHUNK_BYTES = 1024 * 1024
_BRACE_OR_STRING = re.compile(rb'[{}]|"(?:[^"\\]++|\\.)*+(?P<closed>")?', re.DOTALL)


def _braces(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each brace outside a string, with its offset. The caller may move about in the file meanwhile."""
    offset, size = 0, _CHUNK_BYTES
    while True:
        file.seek(offset)
        chunk = file.read(size)
        scanned = len(chunk)
        for token in _BRACE_OR_STRING.finditer(chunk):
            if token.end() - token.start() == 1 and token[0] != b'"':
                yield offset + token.start(), token[0]
            elif not token["closed"]:
                scanned = token.start()
                break
        if len(chunk) < size:
            return
        offset, size = offset + scanned, _CHUNK_BYTES if scanned else size * 2


def _conversations(file: BinaryIO) -> Iterator[tuple[str, int, bytes]]:
    """The array's objects one at a time, so that a huge or half-written export can be read."""
    depth = start = 0
    for offset, brace in _braces(file):
        if brace == b"{":
            start, depth = start if depth else offset, depth + 1
        elif depth and not (depth := depth - 1):
            file.seek(start)
            data = file.read(offset + 1 - start)
            yield _session_id(decoded(decode(data).text)), start, data


def _session_id(conversation: Record) -> str:
    if not isinstance(conversation.get("messages"), list):
        return ""
    if (given := conversation.get("conversation_id")) not in (None, ""):
        return str(given)
    return fingerprint(f"{conversation.get('created_at')} {conversation['messages'][:1]}")


def _read(log: Log, session: Session) -> Iterator[Said]:
    session.id = log.key
    for part in bundle_parts(log, _conversations):
        conversation = decoded(part)
        if _session_id(conversation) != log.key:
            session.skipped["entry that is not a conversation"] += 1
            continue
        session.title = string(conversation.get("title"))
        created = parse_time(conversation.get("created_at"))
        if conversation.get("created_at") and not created:
            session.skipped["date that is not ISO 8601 (the file's is used)"] += 1
        session.started = created or parse_time(log.modified)
        yield from _turns(conversation["messages"], session)


def _turns(messages: list[object], session: Session) -> Iterator[Said]:
    occurrences = Occurrences()
    for message in map(mapping, messages):
        role, text = string(message.get("role")).strip().lower(), text_of(message.get("content"))
        time = parse_time(message.get("created_at")) or session.started
        if role not in ("user", "assistant"):
            if role != "system":
                session.skip_unknown()
        elif not text:
            session.skip_empty()
        elif role == "user":
            yield Said("user", without_injected(text), occurrences.key("user", text.strip()), time)
        else:
            yield Said("agent", text, occurrences.key("agent", text.strip()), time)


def _recognises(path: str, head: bytes) -> bool:
    text = decode(head).text.lstrip()
    named = path.endswith("second_mind_export.json") or '"conversation_id"' in text
    return named and text.startswith("[") and '"messages"' in text


SOURCE = Source("second-mind", "Second Mind", list, _recognises, _read, partial(bundle_logs, _conversations))
