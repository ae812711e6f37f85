"""Reads a page's YAML header. Every value stays the text that was typed: `no` is not False."""

import re
from typing import NamedTuple

MAX_HEADER_CHARACTERS = 1_000_000

Fields = dict[str, str | list[str]]

# Patterns are compiled when first used: a hook reads no header.
_OPENING = r"(?:[ \t]*\r?\n)*---[ \t]*(?:\r\n|\n|\r)"
_CLOSING = r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n|\n|\r|\Z)"
_STARTS_WITH_KEY = r"(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[\"']?\w[\w .-]{0,60}[\"']?[ \t]*(?::(?:\s|\Z)|：)"
# However `project` is mistyped, its note must not become one for every project.
_SIMPLE_LINE = r"""(?mi)^[ \t"']*([\w-]+)(?:[ \t"']*[:：=]|(?<=project) )[ \t]*(?:\r?\n[ \t]*- )?([^\r\n]+)"""
_PLAIN_VALUE = r"""(?:"(?:[^"\\\n]|\\")*+"|[\w/.][\w/.@()+,'-]*+(?:(?::| +)[\w/.@()+,'-]++)*+)"""
_PLAIN_ENTRY = rf"([a-z][a-z_-]{{0,60}}):(?: ({_PLAIN_VALUE})|((?:\n  - {_PLAIN_VALUE})++))\n"
_SYNONYMS = {"tag": "tags", "alias": "aliases"}


class Header(NamedTuple):
    fields: Fields  # keys in lower case; nested values flattened to a list
    start: int = 0  # the YAML's place in the page's text, between the two rules
    end: int = 0
    body: int = 0  # where the text after a header begins; 0 if there is no sound header
    problem: str = ""
    problem_line: int = 0


def field_name(key: object) -> str:
    name = str(key).strip().lower()
    return _SYNONYMS.get(name, name)


def text_of(fields: Fields, key: str) -> str:
    value = fields.get(key, "")
    return (value if isinstance(value, str) else value[0] if value else "").strip()


def list_of(fields: Fields, key: str) -> list[str]:
    value = fields.get(key, [])
    return [item.strip() for item in ([value] if isinstance(value, str) else value) if item.strip()]


def is_true(fields: Fields, key: str) -> bool:
    return text_of(fields, key).lower() in ("true", "yes", "on", "1")


def read_header(text: str) -> Header:
    """Read a page's header. A broken one sets `problem`, and its plain `key: value` lines still count."""
    opening = re.match(_OPENING, text)
    if opening is None:
        return Header({})
    start, first_line = opening.end(), opening[0].count("\n") + 1
    closing = re.compile(_CLOSING).search(text, start)
    meant_as_header = re.compile(_STARTS_WITH_KEY).match(text, start)  # otherwise the page opens with a rule
    if closing is None:
        problem = "the header is never closed; end it with a line of ---" if meant_as_header else ""
        return Header({}, problem=problem, problem_line=first_line - 1)
    source = text[start : closing.start()]
    if (plain := _plain_fields(source)) is not None:
        return Header(plain, start, closing.start(), closing.end())
    loaded, problem, line = _load(text[: closing.end()])
    if loaded or source.strip() in ("", "{}"):
        fields = {field_name(key): _flat(value) for key, value in loaded.items()}
        return Header(fields, start, closing.start(), closing.end())
    if not meant_as_header:
        return Header({})
    lines = re.findall(_SIMPLE_LINE, source[:MAX_HEADER_CHARACTERS])
    salvaged: Fields = {key.lower(): value.strip("\"' \t") for key, value in lines}
    return Header(
        salvaged, problem=problem or "the header is not `key: value`", problem_line=first_line + line
    )


def without_broken_header(text: str) -> str:
    """Return a page's body, which still starts with the header if that did not parse."""
    closing = (
        text.startswith("---") and read_header(text).problem and re.compile(_CLOSING).search(text, len("---"))
    )
    return text[closing.end() :].lstrip() if closing else text


def _plain_fields(source: str) -> Fields | None:
    """Read the forms that memkit itself writes, without a YAML parser. None for anything else."""
    if len(source) > MAX_HEADER_CHARACTERS or not source.replace("\n", "").isprintable():
        return None
    fields: Fields = {}
    position, entry_at = 0, re.compile(_PLAIN_ENTRY).match
    while entry := entry_at(source, position):
        key, value, items = entry.groups()
        listed = [_unquoted(item) for item in items[5:].split("\n  - ")] if items else []
        fields[_SYNONYMS.get(key, key)] = listed or _unquoted(value)
        position = entry.end()
    return fields if position == len(source) else None


def _unquoted(value: str) -> str:
    return value[1:-1].replace('\\"', '"') if value[0] == '"' else value


def _load(header: str) -> tuple[dict[str, object], str, int]:
    """Return the parsed YAML, or a problem and the line of the header that it is on."""
    from indexer.syntax.header_yaml import fields_in

    if len(header) > MAX_HEADER_CHARACTERS:
        return {}, f"the header is over {MAX_HEADER_CHARACTERS:,} characters; move text to the body", 0
    try:
        return fields_in(header), "", 0
    except ValueError as error:
        return {}, error.args[0], error.args[1]


def _flat(value: object) -> str | list[str]:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and len(value) == 1 and isinstance(inner := value[0], list):
        words = [word for word in inner if isinstance(word, str)]
        if words and len(words) == len(inner):
            return f"[[{', '.join(words)}]]"  # YAML reads an unquoted [[Page]] as a list in a list
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    flat = [_flat(item) for item in items]
    return [text for item in flat for text in ([item] if isinstance(item, str) else item)]
