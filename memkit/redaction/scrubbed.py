"""Strings that a user scrubbed, recognised again from records that do not hold them.

A record is `length shape salt digest`. The shape, two bits for each of the first eight bytes, finds the
few places worth hashing at the speed of a plain search. ASCII letters match in either case.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator

from memkit.redaction.marks import Span

KIND = "scrubbed"
SHORTEST = 4
_SHAPE_BYTES = 8
_SHAPES = bytes(b"abcd"[(byte ^ byte >> 2 ^ byte >> 4) & 3] for byte in bytes(range(256)).lower())
_RECORD = re.compile(rf"(\d{{1,7}}) ([a-d]{{{SHORTEST},{_SHAPE_BYTES}}}) ([0-9a-f]{{16}}) ([0-9a-f]{{24}})")


def _digest(salt: str, data: bytes) -> str:
    return hashlib.sha256(salt.encode() + data.lower()).hexdigest()[:24]


def record_of(text: str) -> str:
    data, salt = text.encode("utf-8", "surrogatepass"), os.urandom(8).hex()
    return f"{len(data)} {data[:_SHAPE_BYTES].translate(_SHAPES).decode()} {salt} {_digest(salt, data)}"


class Scrubbed:
    def __init__(self, records: Iterable[str] = ()) -> None:
        rows = filter(None, (_RECORD.fullmatch(record.strip()) for record in records))
        self._records = [(int(row[1]), row[2].encode(), row[3], row[4]) for row in rows]

    def __bool__(self) -> bool:
        return bool(self._records)

    def has(self, text: str) -> bool:
        data = text.encode("utf-8", "surrogatepass")
        return Span(0, len(data), KIND) in self.spans(data)

    def spans(self, data: bytes) -> Iterator[Span]:
        shapes = data.translate(_SHAPES) if self._records else b""
        for length, shape, salt, digest in self._records:
            start = shapes.find(shape)
            while start >= 0:
                if _digest(salt, data[start : start + length]) == digest:
                    yield Span(start, start + length, KIND)
                start = shapes.find(shape, start + 1)
