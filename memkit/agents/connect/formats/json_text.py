"""JSON, with or without comments and trailing commas.

Comments are blanked out to the same length, so that the standard parser gives each value's position.
"""

import json
import re
from typing import Any, NamedTuple

from memkit.agents.connect.formats.keys import Keys
from memkit.machine.commented_json import strict_json, without_comments

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class _Container(NamedTuple):
    opening: int
    closing: int
    items: list[_Item]

    def item(self, key: str | int) -> _Item | None:
        return next((item for item in reversed(self.items) if item.key == key), None)


def parse(text: str) -> Any:
    strict = strict_json(text)
    return json.loads(strict) if strict.strip() else {}


def _skip_gap(strict: str, position: int) -> int:
    gap = _GAP.match(strict, position)
    return gap.end() if gap else position


def _read_container(strict: str, opening: int) -> _Container:
    items: list[_Item] = []
    start = _skip_gap(strict, opening + 1)
    while strict[start] not in "]}":
        key, value_start = len(items), start
        if strict[opening] == "{":
            key, key_end = _DECODER.raw_decode(strict, start)
            value_start = _skip_gap(strict, key_end)
        end = _DECODER.raw_decode(strict, value_start)[1]
        items.append(_Item(key, start, value_start, end))
        start = _skip_gap(strict, end)
    return _Container(opening, start, items)


def _find(text: str, keys: Keys) -> _Container:
    strict = strict_json(text)
    container = _read_container(strict, strict.index("{"))
    for key in keys:
        item = container.item(key)
        if item is None or strict[item.value_start] not in "[{":
            raise ValueError(f"`{key}` is not a table or a list")
        container = _read_container(strict, item.value_start)
    return container


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_step(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _comma_after(text: str, item: _Item) -> int | None:
    rest = without_comments(text[item.end :])
    following = rest.lstrip()
    return item.end + len(rest) - len(following) if following.startswith(",") else None


def put(text: str, keys: Keys, value: Any, newline: str) -> str:
    if not strict_json(text).strip():
        text += (newline if text.strip() and not text.endswith("\n") else "") + "{}" + newline
    container = _find(text, keys[:-1])
    if item := container.item(keys[-1]):
        return text[: item.value_start] + json.dumps(value) + text[item.end :]
    label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    inside = text[container.opening : container.closing]
    position = container.opening + len(inside.rstrip())  # after any comment on the last item
    step, outer = _indent_step(text), _indent_at(text, container.opening)
    last = container.items[-1] if container.items else None
    if last and "\n" not in inside:
        added = f" {label}{json.dumps(value)}"
    else:
        on_own_line = last and "\n" in text[container.opening : last.start]
        indent = _indent_at(text, last.start) if last and on_own_line else outer + step
        added = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", newline + indent)
    if last is None:
        ending = "" if "\n" in text[position : container.closing] else newline + outer
        return text[:position] + added + ending + text[position:]
    if _comma_after(text, last) is not None:
        return f"{text[:position]}{added},{text[position:]}"
    return f"{text[: last.end]},{text[last.end : position]}{added}{text[position:]}"


def remove(text: str, keys: Keys, original: str) -> str:
    container = _find(text, keys[:-1])
    item = container.item(keys[-1])
    if item is None:
        return text
    place = container.items.index(item)
    comma = _comma_after(text, item)
    before, after = text[: item.start], text[item.end :]
    if comma is not None:
        after = text[item.end : comma] + text[comma + 1 :]
    elif place and (comma := _comma_after(text, container.items[place - 1])) is not None:
        before = before[:comma] + before[comma + 1 :]
    after_comment = without_comments(before.rstrip() + "x").endswith(" ")  # a line comment swallows the x
    if (place == 0 or after_comment) and not re.match(r"[ \t]*[\r\n]", after):
        text = before + after.lstrip(" \t")  # what follows on the line takes the item's place
    else:
        text = before.rstrip() + after
    return _closed_up(text, keys[:-1], original) if len(container.items) == 1 else text


def _inside(text: str, container: _Container) -> str:
    return text[container.opening + 1 : container.closing]


def _closed_up(text: str, keys: Keys, original: str) -> str:
    """Give a container that has become empty the inside that it had at first."""
    container = _find(text, keys)
    try:
        first = _inside(original, _find(original, keys))
    except ValueError:
        first = ""
    if _inside(text, container).split() != first.split():
        if _inside(text, container).strip():
            return text
        first = ""
    return text[: container.opening + 1] + first + text[container.closing :]
