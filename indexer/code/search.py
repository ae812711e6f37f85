"""Ranks definitions, a named one before those whose words fit, and shortens one that is too long to show."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from indexer.code.definitions import FUNCTION, LINES, TYPE, VALUE
from indexer.code.store import Files, refresh, skipped_counts
from indexer.db.index import Index, Progress, rebuild_on_damage
from indexer.search.query import MAX_TERMS, Query, match_expression, parse_query
from indexer.text.phrasing import clipped
from indexer.text.printable import printable
from indexer.text.stemming import stem

_CANDIDATES = 200
_COLUMN_WEIGHTS = "3, 2, 1"  # name, place, body
_NAME_BONUS = 0.5
_SPELLING_BONUS = 0.5
_SECONDARY_WEIGHT = 0.6
_KIND_WEIGHTS = {FUNCTION: 1.0, TYPE: 1.0, VALUE: 0.8, LINES: 0.8}
_SHORTEST_ABBREVIATION = 3

_COLUMNS = "path, kind, line, first_line, end_line, name, symbol, is_local, secondary, checksum"
_SYMBOL = re.compile(
    r"(?:(?:async|class|const|def|enum|fn|func|function|interface|struct|trait|type) +)*"
    r"([\w$#-]+(?:(?:\.|::|->|#|/)[\w$#-]+)*)(?:\(\))?"
)
_SEPARATOR = re.compile(r"\.|::|->|(?<=\w)#|/")

_LONGEST_LINE = 200
_OPENING_LINES = 4
_MATCHING_LINES = 8


class Match(NamedTuple):
    path: str
    kind: str
    line: int
    first_line: int
    end_line: int
    name: str
    symbol: str
    is_local: int
    is_secondary: int
    checksum: int  # of the file in which these lines hold

    def overlaps(self, other: "Match") -> bool:
        return self.path == other.path and self.line <= other.end_line and other.line <= self.end_line


class Ranking(NamedTuple):
    matches: list[Match]
    landmarks: list[list[int]]  # per match, the lines at which the definitions inside it are named
    terms: list[str]
    files: dict[str, int]  # see `skipped_counts`


@rebuild_on_damage
def search(index: Index, files: Files, text: str, limit: int, progress: Progress | None = None) -> Ranking:
    refresh(index, files, progress)
    query = parse_query(text)
    with index.snapshot():
        worded = _by_words(index, query, max(_CANDIDATES, 4 * limit))
        matches = _distinct([*_by_name(index, text), *worded], limit)
        landmarks = [_landmarks(index, match) for match in matches]
        return Ranking(matches, landmarks, query.terms, skipped_counts(index))


def _by_name(index: Index, text: str) -> list[Match]:
    """Find the definitions that a symbol names: `acquire`, `Pool::acquire` or `db.Pool.acquire()`."""
    symbol = _SYMBOL.fullmatch(printable(text[:500]).strip().strip("`"))
    if not symbol:
        return []
    *owners, name = _SEPARATOR.split(symbol[1])
    rows = index.rows(f"SELECT {_COLUMNS} FROM pieces JOIN files USING (path) WHERE name = ?", name)
    wanted = {owner.lower() for owner in owners}
    found = [match for match in map(Match._make, rows) if wanted <= _surroundings(match)]
    return sorted(
        found,
        key=lambda match: (
            match.name != name,
            match.is_secondary,
            match.is_local,
            match.kind == VALUE,
            match.symbol != ".".join((*owners, name)[-1 - match.symbol.count(".") :]),
            match.path.count("/"),
            match.line - match.end_line,  # the one that does the work, not a stub of it
            match.path,
            match.line,
        ),
    )


def _surroundings(match: Match) -> set[str]:
    return {*re.split(r"[./]", match.path.lower())[:-1], *match.symbol.lower().split(".")[:-1]}


def _by_words(index: Index, query: Query, wanted: int) -> list[Match]:
    terms = list(dict.fromkeys(query.terms))[:MAX_TERMS]
    if not terms:
        return []
    rows = index.rows(
        f"SELECT -bm25(words, {_COLUMN_WEIGHTS}) * iif(secondary, ?, 1) AS score, "
        f"{_COLUMNS.replace('name', 'pieces.name')} "
        "FROM words CROSS JOIN pieces ON number = words.rowid CROSS JOIN files USING (path) "
        "WHERE words MATCH ? ORDER BY score DESC, path, line LIMIT ?",
        *(_SECONDARY_WEIGHT, match_expression(terms, query=query), min(wanted, 1 << 30)),
    )
    spelled = {_SEPARATOR.split(spelling)[-1] for spelling in query.spellings}
    scores = {}
    for relevance, *columns in rows:
        match = Match._make(columns)
        bonus = _NAME_BONUS * _share_spelled_out(match.name, terms) + _SPELLING_BONUS * (
            match.name in spelled
        )
        scores[match] = relevance * _KIND_WEIGHTS[match.kind] * (1 + bonus)
    return sorted(scores, key=lambda match: -scores[match])


def _share_spelled_out(name: str, terms: list[str]) -> float:
    """Return the share of a name that the terms spell, whole or cut: `getaddrinfo` by "address info"."""
    letters = re.sub(r"[\W_]", "", name.lower())
    covered: set[int] = set()
    for term in terms:
        start = letters.find(term[:_SHORTEST_ABBREVIATION])
        while start >= 0:
            end = start
            while end < len(letters) and letters[end : end + 1] == term[end - start : end - start + 1]:
                end += 1
            covered.update(range(start, end))
            start = letters.find(term[:_SHORTEST_ABBREVIATION], start + 1)
    return len(covered) / len(letters) if letters else 0.0


def _distinct(matches: Iterable[Match], limit: int) -> list[Match]:
    """Drop overlapping matches: of a class and its method, the better one stays."""
    kept: list[Match] = []
    for match in matches:
        if len(kept) < limit and not any(map(match.overlaps, kept)):
            kept.append(match)
    return kept


def _landmarks(index: Index, match: Match) -> list[int]:
    sql = "SELECT line FROM pieces WHERE path = ? AND line > ? AND line <= ? ORDER BY is_local, line"
    return [line for (line,) in index.rows(sql, match.path, match.line, match.end_line)]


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
