"""Streaming a JSON Lines log, compressed or not, in bounded memory, from where the last read stopped."""

import codecs
import io
import os
import re
import zlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO, ClassVar

import msgspec

from memkit.sources.calls import Calls
from memkit.sources.model import Log, Said, Session, fingerprint, is_compressed, mark_interruptions
from memkit.sources.rewinds import Exchanges
from memkit.sources.shapes import Record, decode_at, mapping, parse_json, parse_time, string

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BUFFER_BYTES = 64 * 1024
MAX_LINE_BYTES = 64 * 1024 * 1024
_MAX_VALUES = 1_000_000  # decoded, a value of two bytes takes seventy
_CHUNK_BYTES = 1024 * 1024
_CHECKED_BYTES = 4096
_WORTH_A_PEEK = 2048  # a shorter line is decoded as fast as it is peeked at
_TOP_LEVEL_TYPE = re.compile(rb'\{(?:"\w+":(?:"[^"\\]*"|[\w.]+),)*"type":"([\w-]+)"')
_STRING_OR_VALUE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(?P<value>[,\[{])')
_RECORD_START = re.compile(r'\{"(?:parentUuid|type|timestamp|id)":')
_GAP = re.compile(r"[\s\0\ufeff]*")


class _Frames(io.RawIOBase):
    """A zstd file's content. A torn last frame gives what it has; a damaged frame ends the log."""

    def __init__(self, file: BinaryIO) -> None:
        import zstandard

        self._reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        self._damage = zstandard.ZstdError
        self.is_damaged = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = b"" if self.is_damaged else self._reader.read1(len(buffer))
        except self._damage:
            data, self.is_damaged = b"", True
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def open_log(path: str, skipped: Counter[str]) -> Iterator[BinaryIO]:
    """Open a log's content for reading. That of a compressed one is not seekable."""
    with open(path, "rb", buffering=_BUFFER_BYTES) as file:
        if not is_compressed(path):
            yield file
            return
        with _Frames(file) as frames:
            yield io.BufferedReader(frames, _BUFFER_BYTES)
        if frames.is_damaged:
            skipped["damaged zstd frame, and all after it"] += 1


def json_lines(head: bytes) -> Iterator[bytes]:
    """Return the lines among a file's first bytes that start like an object; the last may be cut short."""
    return (line for line in io.BytesIO(head.removeprefix(codecs.BOM_UTF8)) if line.startswith(b'{"'))


def records(path: str, skipped: Counter[str], noise: Container[str] = ()) -> Iterator[Record]:
    """Yield each object in the file. Long lines whose `type` is in `noise` are passed over undecoded."""
    with open_log(path, skipped) as file:
        yield from _records_in(file, skipped, noise)


def _records_in(file: BinaryIO, skipped: Counter[str], noise: Container[str]) -> Iterator[Record]:
    while line := file.readline(MAX_LINE_BYTES):
        whole = line.endswith(b"\n")
        if not whole and len(line) == MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = file.readline(_CHUNK_BYTES)
            skipped["line over 64 MB"] += 1
            continue
        peek = _TOP_LEVEL_TYPE.match(line, 0, _WORTH_A_PEEK) if len(line) > _WORTH_A_PEEK else None
        is_noise = peek and peek[1].decode() in noise and line.find(b'{"parentUuid":', 1) < 0  # and alone
        if is_noise or line.isspace():
            continue
        if _has_too_many_values(line):
            skipped[f"line of over {_MAX_VALUES:,} values"] += 1
            continue
        record = _parse(line.removeprefix(codecs.BOM_UTF8))
        found, intact = ([record], True) if isinstance(record, dict) else _joined_records(line)
        if not intact:
            if not whole:  # still being written
                return
            skipped["line that is not a JSON object"] += 1
        del line, peek, record
        yield from filter(None, found)
        del found  # before the next huge line is read


def _has_too_many_values(line: bytes) -> bool:
    if len(line) <= _MAX_VALUES or sum(map(line.count, b",[{")) <= _MAX_VALUES:
        return False
    values = (found for found in _STRING_OR_VALUE.finditer(line) if found.lastgroup)
    return any(islice(values, _MAX_VALUES, None))


def _parse(line: bytes) -> object:
    """Decode a line, leaving out Claude Code's second copy of a huge tool output."""
    if len(line) > _CHUNK_BYTES:
        with suppress(ValueError, RecursionError):
            fields = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
            if len(fields.get("toolUseResult", b"")) > _CHUNK_BYTES:
                del fields["toolUseResult"]
            return {name: msgspec.json.decode(value) for name, value in fields.items()}
    return parse_json(line)


def _joined_records(line: bytes) -> tuple[list[Record], bool]:
    """Return the records on a line that is not one record, and whether they make up all of it.

    Two writers can leave out the line break between their records, and a client that was killed in
    mid-line writes its next record straight after the stump.
    """
    text = line.decode(errors="replace")
    first, end = _records_from(text, 0)
    if end == len(text):
        return first, True
    for start in islice(_RECORD_START.finditer(text, end + 1), 20 if len(line) < _CHUNK_BYTES else 2):
        last, end = _records_from(text, start.start())
        if end == len(text):  # else these are objects inside the stump
            return first + last, False
    return first, False


def _records_from(text: str, start: int) -> tuple[list[Record], int]:
    """Return the objects that follow each other from `start`, and where they end."""
    found = []
    with suppress(ValueError, RecursionError):
        while (gap := _GAP.match(text, start)) and text.startswith("{", start := gap.end()):
            record, start = decode_at(text, start)
            found.append(record)
    return found, start


class Reader:
    """Turns the records of one append-only log into turns, and knows where a later read can begin."""

    noise: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, log: Log, session: Session) -> None:
        self.log = log
        self.session = session
        self.memo: Record = {}  # the few JSON scalars that a later read needs from this one
        self.calls = Calls(session, self.memo)
        self.exchanges = Exchanges(session, self.memo)
        self.resumed = False
        self._moment = ""
        self._said_this_moment: Counter[str] = Counter()

    @classmethod
    def turns(cls, log: Log, session: Session) -> Iterator[Said]:
        return cls(log, session).read()

    def take(self, record: Record) -> Iterable[Said]:
        raise NotImplementedError

    def settled(self) -> bool:
        """Whether nothing read so far waits for a later record."""
        return not self.calls.waiting and len(self._said_this_moment) <= 4

    def note_driver(self, is_script: bool) -> None:
        """Note who drives the session now. Either may resume what the other began."""
        self.memo["script" if is_script else "person"] = 1
        if "script" in self.memo:
            self.session.unattended = "person" not in self.memo

    def key_for(self, moment: object, text: str) -> str:
        """Make a key for a message that has no id from its time, content and occurrence."""
        if str(moment) != self._moment:
            self._moment, self._said_this_moment = str(moment), Counter()
        content = fingerprint(text)
        self._said_this_moment[content] += 1
        return f"{moment}:{content}:{self._said_this_moment[content]}"

    def read(self) -> Iterator[Said]:
        """Yield the turns after `session.bookmark`, and move it once they have all been taken."""
        session = self.session
        with open_log(self.log.path, session.skipped) as file:
            resumable = file.seekable()
            begun = self.resumed = resumable and self._resume(file)
            mark = earlier = None
            for record in _records_in(file, session.skipped, self.noise):
                for said in mark_interruptions(self.take(record), self.memo):
                    begun = True
                    session.id = session.id or os.path.splitext(os.path.basename(self.log.path))[0]
                    self.exchanges.add(said)
                    yield said
                del record
                if mark and mark[0] == file.tell():  # the line held another record
                    mark = earlier
                if resumable and begun and self.settled():
                    twins = dict(self._said_this_moment)
                    earlier, mark = mark, (file.tell(), dict(self.memo), self._moment, twins)
            if mark:
                offset, memo, moment, twins = mark
                place = {"offset": offset, "check": _checksum(file, offset), "memo": memo}
                recent = {"moment": moment, "twins": twins} if twins else {}
                since = session.started and int(session.started.timestamp())
                session.bookmark = {"id": session.id, "cwd": session.cwd, "since": since, **place, **recent}

    def _resume(self, file: BinaryIO) -> bool:
        session, bookmark = self.session, self.session.bookmark
        offset = bookmark.get("offset")
        within = isinstance(offset, int) and 0 < offset <= os.fstat(file.fileno()).st_size
        if not within or _checksum(file, bookmark["offset"]) != bookmark.get("check"):
            session.bookmark = {}
            file.seek(0)
            return False
        session.id, session.cwd = string(bookmark.get("id")), string(bookmark.get("cwd"))
        self.memo.update(mapping(bookmark.get("memo")))
        session.started = parse_time(bookmark.get("since")) or session.started
        self.exchanges.resume()
        self._moment = string(bookmark.get("moment"))
        self._said_this_moment.update(mapping(bookmark.get("twins")))
        file.seek(bookmark["offset"])
        return True


def _checksum(file: BinaryIO, offset: int) -> int:
    """Checksum both ends of the part before `offset`. An edit that changes its length shows too."""
    length = min(offset, _CHECKED_BYTES)
    file.seek(0)
    head = file.read(length)
    file.seek(offset - length)
    return zlib.crc32(head + file.read(length))
