"""A log that is one JSON value, which its client writes anew each time and so may be caught half-written."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from indexer.syntax.files import decode
from memkit.sources.shapes import Record, decode_at, decoded, parse_json

_GAP = re.compile(r"[\s,]*")


def opening(head: bytes) -> str:
    """Return as much of a file's start as tells its format."""
    return decode(head[:1024]).text


def text_in(path: str | Path) -> str:
    return decode(Path(path).read_bytes()).text


def text_beside(path: Path) -> str:
    """Return the text of a file that describes a log. It is empty if the file is missing."""
    with suppress(OSError):
        return text_in(path)
    return ""


def companion(path: Path) -> Any:
    """Return the value in a file that describes a log, or None if it is missing or broken."""
    return parse_json(text_beside(path))


def items_in(path: str) -> list[Any]:
    """Return the whole items of a file that is a list."""
    text = text_in(path)
    value = parse_json(text)
    return value if isinstance(value, list) else _whole_items(text, text.find("[") + 1)


def object_in(path: str, field: str) -> Record:
    """Return a file's object. If it is cut short, that is what precedes `field` and its whole items."""
    text = text_in(path)
    if (whole := decoded(text)) or not (start := re.search(rf'"{field}":\s*\[', text)):
        return whole
    return decoded(f"{text[: start.end()]}]}}") | {field: _whole_items(text, start.end())}


def _whole_items(text: str, start: int) -> list[Any]:
    items = []
    with suppress(ValueError, RecursionError):
        while gap := _GAP.match(text, start):
            item, start = decode_at(text, gap.end())
            items.append(item)
    return items
