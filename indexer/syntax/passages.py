"""A page's text as the passages that search returns, and their packed form in the index."""

from typing import NamedTuple

from indexer.errors import DamagedIndexError
from indexer.text.printable import printable

PER_CHUNK = 32
# A letter per speaker: ranking reads a page's speakers without unpacking its text.
SPEAKER_CODES = {
    "user": "u",
    "agent": "a",
    "brief": "b",
    "subagent": "s",
    "plan": "p",
    "tool": "t",
    "page": "n",
}


class Passage(NamedTuple):
    turn: str  # the turn's or block's id, if it has one
    speaker: str
    time: str
    text: str


def pack(passages: list[Passage]) -> list[bytes]:
    """Compress passages in chunks, so that one excerpt from a long page unpacks little."""
    from zstandard import compress

    chunks = (passages[start : start + PER_CHUNK] for start in range(0, len(passages), PER_CHUNK))
    return [compress("\x1e".join(map("\x1f".join, chunk)).encode(), 1) for chunk in chunks]


def unpack(chunk: bytes) -> list[Passage]:
    return [Passage._make(row.split("\x1f")) for row in _decompressed(chunk).decode().split("\x1e")]


def unpack_at(chunk: bytes, first: int, places: list[int]) -> dict[int, Passage]:
    """Return only the passages at these places, of a chunk whose own start at `first`."""
    rows = dict(enumerate(_decompressed(chunk).split(b"\x1e"), first))
    return {place: Passage._make(rows[place].decode().split("\x1f")) for place in places if place in rows}


def _decompressed(chunk: bytes) -> bytes:
    import zstandard

    try:
        return zstandard.decompress(chunk)
    except zstandard.ZstdError:
        raise DamagedIndexError from None


def packable(text: str) -> str:
    """Remove control characters, which separate the packed fields and must not reach a prompt."""
    return printable(text.replace("\x0c", "\n").replace("\x0b", "\n"))
