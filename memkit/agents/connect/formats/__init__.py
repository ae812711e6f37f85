"""Edits a settings file's text so that every byte outside the edit stays as it is."""

import copy
from pathlib import Path
from typing import Any, Protocol

from memkit.agents.connect.formats import json_text, toml_text, yaml_text
from memkit.agents.connect.formats.keys import Keys, nested, value_at


class Format(Protocol):
    """Each function raises ValueError on text that it cannot handle."""

    def parse(self, text: str) -> Any: ...

    def put(self, text: str, keys: Keys, value: Any, newline: str) -> str:
        """Set a value whose container exists. An index one past the end appends."""

    def remove(self, text: str, keys: Keys, original: str) -> str:
        """Remove a value. What becomes empty takes its layout from `original`, the file before memkit."""


_BY_SUFFIX: dict[str, Format] = {".toml": toml_text, ".yaml": yaml_text}


class Document:
    """A settings file's text and data. Each edit is parsed again, and must have changed nothing else."""

    def __init__(self, path: Path, text: str, newline: str = "\n") -> None:
        self._format = _BY_SUFFIX.get(path.suffix, json_text)
        self._newline = newline
        self.text = text
        try:
            self.data = self._format.parse(text)
        except ValueError as error:
            raise ValueError(f"not valid {path.suffix[1:].upper()}: {error}") from None
        if not isinstance(self.data, dict):
            raise ValueError("it does not hold a table of settings")

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, and make the containers that are missing on the way to it."""
        depth = next((n for n in range(1, len(keys)) if value_at(self.data, keys[:n]) is None), len(keys))
        keys, value = keys[:depth], nested(keys[depth:], value)
        expected = copy.deepcopy(self.data)
        container = value_at(expected, keys[:-1])
        if isinstance(keys[-1], int) and isinstance(container, list):
            container[keys[-1] : keys[-1] + 1] = [value]
        elif isinstance(keys[-1], str) and isinstance(container, dict):
            container[keys[-1]] = value
        else:
            raise ValueError(f"`{'.'.join(map(str, keys[:-1]))}` holds the wrong kind of value")
        self._accept(self._format.put(self.text, keys, value, self._newline), expected)

    def remove(self, keys: Keys, original: str) -> None:
        expected = copy.deepcopy(self.data)
        del value_at(expected, keys[:-1])[keys[-1]]
        self._accept(self._format.remove(self.text, keys, original), expected)

    def _accept(self, text: str, expected: Any) -> None:
        data = self._format.parse(text)
        if _without_empty(data) != _without_empty(expected):
            raise ValueError("its layout cannot be edited safely")
        self.text, self.data = text, data


def _without_empty(value: Any) -> Any:
    """Drop empty tables, which vanish in TOML and read as null in YAML."""
    if not isinstance(value, dict):
        return value
    items = ((key, _without_empty(item)) for key, item in value.items())
    return {key: item for key, item in items if item not in (None, {})}
