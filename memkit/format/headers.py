"""Writes headers: a new one, or some keys of an existing one with every other byte kept."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from indexer.errors import MemkitError
from indexer.syntax.files import Decoded
from indexer.syntax.header import read_header

Value = str | int | bool | Sequence[str]

_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ?)?")
_PLAIN = re.compile(r"(?:[^\W\d]|/)(?:[\w./@()+,' -]*[\w./)])?")
_NOT_TEXT = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def _scalar(value: str | int | bool) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if _DATE.fullmatch(value) or (_PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT):
        return value
    quoted = json.dumps(value.encode(errors="replace").decode(), ensure_ascii=False)
    return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def _after_key(value: Value, indent: str = "") -> str:
    if isinstance(value, str | int):
        return " " + _scalar(value)
    return "".join(f"\n{indent}  - {_scalar(item)}" for item in value) or " []"


def render_header(fields: Mapping[str, Value | None]) -> str:
    """Write a new header, without the keys whose value is None or empty."""
    present = (
        (key, value) for key, value in fields.items() if value is not None and value not in ("", [], ())
    )
    return "---\n" + "".join(f"{key}:{_after_key(value)}\n" for key, value in present) + "---\n"


def set_fields(text: str, changes: Mapping[str, Value | None]) -> str:
    """A page's `text` with these keys set; None removes one. Keys match in any case."""
    for key, value in changes.items():
        text = _set_field(text, key, value)
    return text


def _set_field(text: str, key: str, value: Value | None) -> str:
    header, newline = read_header(text), Decoded(text).newline
    if header.problem:
        raise MemkitError(f"Line {header.problem_line}: {header.problem}. Fix the page's header first.")
    if not header.body:
        return (
            text if value is None else f"---\n{key}:{_after_key(value)}\n---\n".replace("\n", newline) + text
        )
    from indexer.syntax.header_yaml import with_yaml_colons

    source = with_yaml_colons(text[header.start : header.end])  # a header cannot be half YAML
    start, end, replacement = _edit_for(source, key, value)
    source = source[:start] + replacement.replace("\n", newline) + source[end:]
    edited = text[: header.start] + source + text[header.end :]
    after = read_header(edited)
    if not after.body or {**after.fields, key: ""} != {**header.fields, key: ""}:
        raise MemkitError(f"`{key}` cannot be set without disturbing the rest of the header. Set it by hand.")
    return edited


def _edit_for(source: str, key: str, value: Value | None) -> tuple[int, int, str]:
    """The span of the header to replace, and with what."""
    from indexer.syntax.header_yaml import HeaderHandler

    pairs = HeaderHandler().entries(source)
    indent = " " * pairs[0][0].start_mark.column if pairs else ""
    matching = [(name, node) for name, node in pairs if str(name.value).strip().lower() == key]
    if not matching:
        line = "" if value is None else f"{indent}{key}:{_after_key(value, indent)}\n"
        return len(source), len(source), line
    name, node = matching[-1]
    after_colon = source.index(":", name.end_mark.index) + 1
    end = max(after_colon, len(source[: _end_of(node)].rstrip()))
    if value is None:
        line_end = re.compile(r"\r\n|\n|\r|\Z").search(source, end)
        return name.start_mark.index - len(indent), line_end.end() if line_end else end, ""
    rendered = _after_key(value, indent)
    gap = source[after_colon : node.start_mark.index]
    if gap and not gap.strip(" \t") and rendered[0] == " " and end > after_colon:
        return node.start_mark.index, end, rendered[1:]
    return after_colon, end, rendered


def _end_of(node: Any) -> int:
    """Return where a value's text ends. A block list's own span runs on over the comments after it."""
    while isinstance(node.value, list) and node.value and not node.flow_style:
        node = node.value[-1]
        node = node[1] if isinstance(node, tuple) else node
    return int(node.end_mark.index)
