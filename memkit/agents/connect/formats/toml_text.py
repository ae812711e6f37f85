"""TOML. Whole tables come and go as lines, because tomlkit would take the comments below a table with it."""

import re
import tomllib
from typing import Any

import tomlkit

from memkit.agents.connect.formats.keys import Keys, nested, value_at

_HEADER = re.compile(r"\s*\[.*\]\s*(#.*)?\s*")


def parse(text: str) -> Any:
    return tomllib.loads(text)


def put(text: str, keys: Keys, value: Any, newline: str) -> str:
    if isinstance(value, dict):
        table = tomlkit.dumps(nested(keys, value)).replace("\n", newline)
        appended = text + (newline if text else "") + table
        try:
            parse(appended)
            return appended
        except tomllib.TOMLDecodeError:  # its parent is an inline table, which no header can extend
            inline = tomlkit.inline_table()
            inline.update(value)
            value = inline
    document = tomlkit.parse(text)
    value_at(document, keys[:-1])[keys[-1]] = value
    return tomlkit.dumps(document)


def _opens_table(line: str, keys: Keys) -> bool | None:
    """Tell whether `line` heads the table at `keys`, or one inside it. None if it is no header."""
    try:
        return value_at(parse(line), keys) is not None if _HEADER.fullmatch(line) else None
    except tomllib.TOMLDecodeError:
        return None


def remove(text: str, keys: Keys, original: str) -> str:
    kept: list[str] = []
    inside = False
    for line in re.split(r"(?<=\n)", text):
        opens = _opens_table(line, keys)
        if opens and kept and not kept[-1].strip():
            kept.pop()
        inside = inside if opens is None else opens
        if not inside or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    text = "".join(kept)
    if inside and original and not original.endswith("\n"):
        text = text.removesuffix("\n").removesuffix("\r")
    if value_at(parse(text), keys) is None:
        return text
    document = tomlkit.parse(text)
    del value_at(document, keys[:-1])[keys[-1]]
    return tomlkit.dumps(document)
