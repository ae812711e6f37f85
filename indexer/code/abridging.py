"""Shortening a definition that is too long to give whole."""

from collections.abc import Iterable, Iterator

from indexer.code.search import Match
from indexer.search.query import parse_query
from indexer.text.phrasing import clipped
from indexer.text.stemming import stem

_LONGEST_LINE = 200
_OPENING_LINES = 4
_MATCHING_LINES = 8


def abridge(lines: list[str], match: Match, landmarks: list[int], terms: list[str], size: int) -> str:
    """Return the most telling of a definition's lines in `size` bytes, with a mark for each gap.

    `lines` are the whole file's. The signature and the line that best matches the terms come first, then
    the signatures of its members, other matching lines, and as much as fits from the top.
    """
    span = range(match.first_line, match.end_line + 1)
    opening = range(match.line, min(match.line + _OPENING_LINES, span.stop))
    matching = _matching(lines, span, terms)
    widest_gap = _bytes(_gap(span[-1] - 1, span[-1]))
    room = size - widest_gap
    kept: set[int] = set()
    for number in dict.fromkeys([match.line, *matching[:1], *opening, *landmarks, *matching, *span]):
        # A line splits a gap in two, shortens it or closes it.
        gaps = sum(beside in span and beside not in kept for beside in (number - 1, number + 1)) - 1
        room -= _bytes(clipped(lines[number - 1], _LONGEST_LINE)) + gaps * widest_gap
        if room < 0:
            break
        kept.add(number)
    return "\n".join(_with_gaps(lines, span, sorted(kept))) if kept else ""


def _matching(lines: list[str], span: range, terms: list[str]) -> list[int]:
    wanted = set(map(stem, terms))
    counts = {
        number: len(wanted.intersection(map(stem, parse_query(lines[number - 1], operators=False).terms)))
        for number in span
    }
    most = max(counts.values())
    return [number for number in span if counts[number] == most > 0][:_MATCHING_LINES]


def _with_gaps(lines: list[str], span: range, kept: Iterable[int]) -> Iterator[str]:
    expected = span.start
    for number in kept:
        if number > expected:
            yield _gap(expected, number - 1)
        yield clipped(lines[number - 1], _LONGEST_LINE)
        expected = number + 1
    if expected < span.stop:
        yield _gap(expected, span[-1])


def _gap(first: int, last: int) -> str:
    return f"… {first}-{last}" if last > first else f"… {first}"


def _bytes(line: str) -> int:
    return len(line.encode()) + 1
