"""Reads and builds nested settings by a path of keys."""

from typing import Any

Keys = tuple[str | int, ...]


def value_at(data: Any, keys: Keys) -> Any:
    """Return the value at `keys`; None if there is none."""
    for key in keys:
        if isinstance(key, int):
            data = data[key] if isinstance(data, list) and key < len(data) else None
        else:
            data = data.get(key) if isinstance(data, dict) else None
    return data


def nested(keys: Keys, value: Any) -> Any:
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value
