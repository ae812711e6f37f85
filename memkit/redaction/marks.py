"""What stands in the place of removed text, and the parts of a text that are never removed."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Not square brackets: those become a link before `(`, a definition before `:` and a list in YAML.
_MARK_START = "‹redacted:"
_MARK = re.compile(f"{_MARK_START}[a-z0-9-]{{1,40}}›".encode())
_ID = rb" \^[a-z0-9]{8}\r?$"
_TURN_MARKER = re.compile(
    rb"(?m)\n{0,2}^(?:#{1,6} [^\n^]{1,80}%b\n{0,2}|- \*\*[^*\n]{1,200}\*\* (?=.*%b))|%b" % (_ID, _ID, _ID)
)
_HEADER = re.compile(rb"(?s)(?:\xef\xbb\xbf)?---\r?\n.*?\n---\r?\n")
_HEADER_ID = re.compile(rb"(?m)^(?:id|session|commit): [\w'\".:-]+\r?$")


class Span(NamedTuple):
    """A range of UTF-8 bytes."""

    start: int
    end: int
    kind: str = ""


def mark(kind: str) -> bytes:
    return f"{_MARK_START}{kind}›".encode()


def replace(data: bytes, spans: Iterable[Span], keep_lines: bool) -> bytes:
    parts, position = [], 0
    for span in spans:
        breaks = data.count(b"\n", span.start, span.end) if keep_lines else 0
        parts += [data[position : span.start], mark(span.kind), b"\n" * breaks]
        position = span.end
    return b"".join([*parts, data[position:]])


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sort spans and join overlaps. Of equal spans, the one given first names the kind."""
    result: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if result and span.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(result[-1].end, span.end))
        else:
            result.append(span)
    return result


def existing_marks(data: bytes) -> list[Span]:
    return [Span(*match.span()) for match in _MARK.finditer(data)]


def page_structure(data: bytes) -> list[Span]:
    """The ids that hold a wiki page together. A text without a header is no page, and has none."""
    header = _HEADER.match(data)
    if not header:
        return []
    ids = [*_HEADER_ID.finditer(data, 0, header.end()), *_TURN_MARKER.finditer(data, header.end())]
    return [Span(*match.span()) for match in ids]


def without(spans: list[Span], kept: list[Span]) -> Iterator[Span]:
    """The parts of `spans` outside `kept`; both are as `merged` returns them."""
    index = 0
    for start, end, kind in spans:
        while index < len(kept) and kept[index].start < end:
            if kept[index].start > start:
                yield Span(start, kept[index].start, kind)
            start = max(start, kept[index].end)
            if start > end:
                break
            index += 1
        if start < end:
            yield Span(start, end, kind)
