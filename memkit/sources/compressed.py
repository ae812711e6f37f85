"""Opening a log that its client may have compressed with zstd."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BUFFER_BYTES = 64 * 1024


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


def is_compressed(path: str) -> bool:
    return path.endswith((".zst", ".zstd"))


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
