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
    from zstandard import ZstdError, decompress

    try:
        return [Passage._make(row.split("\x1f")) for row in decompress(chunk).decode().split("\x1e")]
    except ZstdError:
        raise DamagedIndexError from None


def packable(text: str) -> str:
    """Remove control characters, which separate the packed fields and must not reach a prompt."""
    return printable(text.replace("\x0c", "\n").replace("\x0b", "\n"))
