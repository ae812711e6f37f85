"""DeepSeek Harness: `sessions/<folder>/<session>/session[.vN].jsonl[.zstd]`, a header and then events."""

import os
import re
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from indexer.errors import MemkitError
from memkit.format.injected import without_injected
from memkit.sources.calls import Calls
from memkit.sources.homes import homes_in
from memkit.sources.jsonl import ZSTD_MAGIC, records
from memkit.sources.model import Log, Occurrences, Said, Session, Source, Speaker, file_log, sides
from memkit.sources.shapes import Record, blocks, mapping, parse_time, string, text_of

_HOMES = homes_in("DSH_HOME", "~/.dsh", "sessions")
_FILE_NAME = re.compile(r"session(?:\.v(?P<generation>\d+))?\.jsonl(?:\.zstd?)?")
_HEADER = re.compile(rb'\{(?=.*"type"\s*:\s*"session")(?=.*"createdAt"\s*:\s*\d)')
_STREAM_SILENCE_SECONDS = 60  # after which a reply that is still open counts as cut off
_LIVE = ":live"


class _Events:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._calls = Calls(session)
        # Each format upgrade renumbers the events, but keeps their times and text.
        self._occurrences = Occurrences()
        self._speakers = sides(is_subagent=False)
        self._stream: list[str] = []
        self.streamed_at: datetime | None = None

    def take(self, event: Record) -> Iterator[Said]:
        kind, data = string(event.get("type")), mapping(event.get("data"))
        moment = parse_time(event.get("time", event.get("time0")))
        if kind == "session":
            self._note_header(event)
        elif kind == "session/title":
            self._session.title = string(data.get("title")) or self._session.title
        elif kind in ("assistant/chunk", "text-chunks"):
            self._note_stream(data, moment)
        elif kind in ("step/end", "turn/end", "turn/start"):
            yield from self.cut_off_reply()
        elif isinstance(event.get("surfaceOp"), dict):
            return  # compaction put a shorter copy in an earlier message's place
        elif kind == "user/message":
            yield from self._prompt(data, moment)
        elif kind == "assistant/message":
            yield from self._reply(mapping(data.get("message", data)), moment)
        elif kind == "tool/call":
            call, name = string(data.get("callId")), string(data.get("name"))
            key = self._key(moment, call + name)
            yield from self._calls.start(key, name, data.get("arguments"), moment, call)
        elif kind == "tool/result":
            yield from self._result(data, moment)
        elif "/" not in kind and not kind.endswith("-chunks"):  # plugins log events of their own
            self._session.skip_unknown()

    def _note_header(self, header: Record) -> None:
        session = self._session
        session.id, session.cwd = string(header.get("id")) or session.id, string(header.get("cwd"))
        session.started = parse_time(header.get("createdAt"))
        session.parent = string(header.get("parentSession"))
        self._speakers = sides(header.get("origin") == "subagent")

    def _note_stream(self, data: Record, moment: datetime | None) -> None:
        chunk = mapping(data.get("chunk"))
        pieces = [chunk.get("text")] if chunk.get("type") == "text-delta" else data.get("texts")
        if isinstance(pieces, list):
            self._stream += map(string, pieces)
            self.streamed_at = moment

    def _key(self, moment: datetime | None, content: str) -> str:
        """Make a key that is the same in a fork's copy of the turn."""
        return f"{moment or ''}{self._occurrences.key(moment, content)}"

    def _said(self, speaker: Speaker, text: str, moment: datetime | None) -> Said:
        return Said(speaker, text, self._key(moment, text), moment)

    def cut_off_reply(self) -> Iterator[Said]:
        text, self._stream = "".join(self._stream), []
        if text:
            yield self._said(self._speakers[1], text, self.streamed_at)

    def _prompt(self, message: Record, moment: datetime | None) -> Iterator[Said]:
        if mapping(message.get("source")).get("kind") == "user":
            yield from self.cut_off_reply()
            yield from self._calls.abandon()
            yield self._said(self._speakers[0], without_injected(text_of(message.get("content"))), moment)

    def _reply(self, message: Record, moment: datetime | None) -> Iterator[Said]:
        self._stream = []
        self._session.model = self._session.model or string(mapping(message.get("source")).get("model"))
        yield self._said(self._speakers[1], text_of(message.get("content")), moment)

    def _result(self, data: Record, moment: datetime | None) -> Iterator[Said]:
        message = mapping(data.get("message", data))
        # Before format 4, the result is wrapped in a block of its own.
        result = next((b for b in blocks(message.get("content")) if b.get("type") == "tool-result"), message)
        call = string(result.get("toolCallId")) or string(mapping(message.get("source")).get("callId"))
        output = text_of(result.get("content"))
        exited = re.search(r"\[exit code: [1-9]", output[-200:])
        error = output if exited or result.get("isError") or data.get("error") else None
        return self._calls.finish(call, error, output, time=moment)


def _read(log: Log, session: Session) -> Iterator[Said]:
    session.id = Path(log.path).parent.name
    events = _Events(session)
    for event in records(log.path, session.skipped):
        yield from events.take(event)
    if session.skipped and not session.started:
        raise MemkitError(f"{log.path} is damaged: it has no session header. Restore it from a backup.")
    if not (log.stamp.endswith(_LIVE) and events.streamed_at and _is_recent(events.streamed_at.timestamp())):
        yield from events.cut_off_reply()


def _is_recent(seconds: float) -> bool:
    return abs(time.time() - seconds) < _STREAM_SILENCE_SECONDS


def _recognises(path: str, head: bytes) -> bool:
    if head.startswith(ZSTD_MAGIC):
        return bool(_FILE_NAME.fullmatch(os.path.basename(path)))
    return path.endswith(".jsonl") and bool(_HEADER.match(head))


def _generation(name: str) -> int:
    found = _FILE_NAME.fullmatch(name)
    return int(found["generation"] or 0) if found else -1


def _logs(source: str, path: str) -> list[Log]:
    """Return the log's newest generation. An upgrade copies the log and leaves the old file."""
    folder, name = os.path.split(path)
    if _generation(name) >= 0:
        name = max([name, *os.listdir(folder)], key=_generation)
    log = file_log(source, os.path.join(folder, name))
    # The stamp changes once more when the log falls silent, so that a reply held back is read after all.
    return [log._replace(stamp=log.stamp + _LIVE) if _is_recent(log.modified) else log]


SOURCE = Source("deepseek", "DeepSeek Harness", _HOMES, _recognises, _read, _logs)
