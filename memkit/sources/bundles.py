"""A text file that holds many sessions: found in one pass, then each read from its own bytes alone."""

import codecs
import io
import os
import zlib
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import BinaryIO

from indexer.syntax.files import decode, stamp
from memkit.sources.model import Log

# Yields each part's session ("" if it cannot be told), offset and bytes.
Split = Callable[[BinaryIO], Iterator[tuple[str, int, bytes]]]

_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(slots=True)
class _Parts:
    bounds: "array[int]" = field(default_factory=lambda: array("q"))  # offset, length, offset, length…
    size: int = 0
    checksum: int = 0

    def add(self, offset: int, data: bytes) -> None:
        self.bounds.extend((offset, len(data)))
        self.size += len(data)
        self.checksum = zlib.crc32(data, self.checksum)


def bundle_logs(split: Split, source: str, path: str) -> list[Log]:
    status = os.stat(path)
    return [
        Log(source, path, f"{parts.size}:{parts.checksum}", status.st_mtime, parts.size, key)
        for key, parts in _find_parts(path, stamp(status), split).items()
    ]


def bundle_parts(log: Log, split: Split) -> Iterator[str]:
    """Yield the text of each part of one session."""
    version = stamp(os.stat(log.path))
    bounds = _find_parts(log.path, version, split).get(log.key, _Parts()).bounds
    with _open(log.path, version) as file:
        for offset, length in zip(bounds[::2], bounds[1::2], strict=True):
            file.seek(offset)
            yield decode(file.read(length)).text


@lru_cache(maxsize=16)
def _find_parts(path: str, version: int, split: Split) -> dict[str, _Parts]:
    sessions: dict[str, _Parts] = {}
    current = _Parts()  # a part of no session goes with its neighbour, whose read will count it as skipped
    with _open(path, version) as file:
        for key, offset, data in split(file):
            if key:
                current = sessions.setdefault(key, _Parts() if sessions else current)
            current.add(offset, data)
    return sessions


def _open(path: str, version: int) -> BinaryIO:
    with open(path, "rb") as file:
        is_wide = file.read(2) in _WIDE_BOMS
    return io.BytesIO(_as_utf8(path, version)) if is_wide else open(path, "rb")


@lru_cache(maxsize=1)
def _as_utf8(path: str, _version: int) -> bytes:
    """Convert a UTF-16 file, as Windows PowerShell writes them."""
    with open(path, "rb") as file:
        return decode(file.read()).text.encode()
