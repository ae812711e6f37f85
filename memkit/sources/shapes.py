"""Taking values out of decoded JSON whose shape nobody promises."""

import json
from collections.abc import Iterable
from typing import Any

import msgspec

Record = dict[str, Any]

# Published logs often have the account name replaced throughout, and `user` is a common account name.
USER_ROLES = ("user", "human", "dev")

_TEXT_BLOCKS = ("text", "Text", "input_text", "output_text", None)
_decode = msgspec.json.Decoder().decode
decode_at = json.JSONDecoder(strict=False).raw_decode  # gives the value at a place in a text, and its end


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
