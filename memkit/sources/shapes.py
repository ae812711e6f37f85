"""Taking texts, objects and times out of decoded JSON whose shape nobody promises."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

Record = dict[str, Any]

_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text", None)
_decode = msgspec.json.Decoder().decode
decode_at = json.JSONDecoder(strict=False).raw_decode  # gives the value at a place in a text, and its end
_YEAR_5000 = 1e11  # in seconds; a larger number counts in a smaller unit


def parse_json(data: bytes | str) -> Any:
    """The value, or None if `data` is not JSON."""
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        pass
    try:  # slower, but takes lone surrogates, raw control characters and broken UTF-8
        return json.loads(data if isinstance(data, str) else data.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def first_string(record: Record, keys: Iterable[str]) -> str:
    return next((value for key in keys if (value := string(record.get(key)))), "")


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def decoded(value: object) -> Record:
    """An object that the log may hold as JSON text."""
    return mapping(parse_json(value) if isinstance(value, str | bytes) else value)


def mappings(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def blocks(content: object) -> list[Record]:
    """A message's content as a list of blocks, whether it is a string, one block or many."""
    items = content if isinstance(content, list) else [content]
    found = ({"type": "text", "text": item} if isinstance(item, str) else item for item in items)
    return [block for block in found if isinstance(block, dict)]


def texts(content: object) -> list[str]:
    """The visible text blocks of a message: no thinking, images or tool calls."""
    visible = (b for b in blocks(content) if b.get("type") in _TEXT_BLOCKS and not b.get("thought"))
    return [text for block in visible if (text := string(block.get("text")))]


def text_of(content: object) -> str:
    return "\n\n".join(texts(content))


def parse_time(value: object) -> datetime | None:
    """ISO 8601, or seconds, milliseconds or finer since the epoch, as UTC. Anything else is None."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < 1e20:
            seconds = float(value)
            while seconds > _YEAR_5000:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def local_time(text: str) -> datetime | None:
    """ISO 8601 that is on this machine's clock unless it names a zone, as UTC."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text).astimezone(UTC)
    return None
