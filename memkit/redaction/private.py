"""Text between `<private>` tags."""

import re
from collections.abc import Iterator

from memkit.redaction.marks import Span, page_structure

HINT = r"(?i:<private[ \t]*>)"
_TAG = re.compile(rb"(?i)\\?<(/?)private[ \t]*>")
_REACH = 300  # how far from a tag the backticks of a mention are looked for


def private_spans(data: bytes, closed_only: bool) -> Iterator[Span]:
    """Each outermost block with its tags. On a page, no block reaches past the end of its turn."""
    start = 0
    for boundary in [*page_structure(data), Span(len(data), len(data))]:
        yield from _blocks(data, start, boundary.start, closed_only)
        start = boundary.end


def _blocks(data: bytes, start: int, end: int, closed_only: bool) -> Iterator[Span]:
    opened: list[re.Match[bytes]] = []
    for tag in _TAG.finditer(data, start, end):
        if _is_named(data, tag):
            continue
        if not tag[1]:
            opened.append(tag)
        elif opened:
            yield Span(opened.pop().start(), tag.end(), "private")
    for tag in () if closed_only else opened:
        if not _is_in_code_span(data, tag):
            yield Span(tag.start(), end, "private")
            break


def _is_named(data: bytes, tag: re.Match[bytes]) -> bool:
    """Whether the tag stands alone in backticks, where it neither opens nor closes a block."""
    return (
        data.endswith(b"`", 0, tag.start())
        and data.startswith((b"`", b"\\`"), tag.end())
        and (_is_in_code_span(data, tag))
    )


def _is_in_code_span(data: bytes, tag: re.Match[bytes]) -> bool:
    before = data[max(0, tag.start() - _REACH) : tag.start()].rpartition(b"\n")[2]
    after = data[tag.end() : tag.end() + _REACH].partition(b"\n")[0]
    return b"`" in after and before.replace(b"\\", b"").replace(b"``", b"`").count(b"`") % 2 == 1
