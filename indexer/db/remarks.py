"""The index's rows for users' corrections and for rules, and the queries that find them by subject."""

import json
import math
from collections.abc import Collection
from typing import Any, NamedTuple

from indexer.db.catalog import Entry, Scope, by_number
from indexer.db.index import Index

# How much of a word's worth a row gets when the word is only in the request that led to it.
OCCASION_SHARE = 0.5
SETTLED = -1  # the place of rows whose word is a turn that a rule or a dismissed proposal cites
_BRIEF = 100  # characters
_SHORT_ROW = 8  # words; each of a longer row's counts for less


class Remark(NamedTuple):
    """Words that a user typed, or with no `turn` a rule."""

    page: Entry
    turn: str
    time: str
    weight: float  # how much it reads like a correction
    text: str
    words: frozenset[str]  # its subject words and practices

    @property
    def brevity(self) -> float:
        """1, or less for a long text, which holds some cues by chance."""
        return math.pow(_BRIEF / max(_BRIEF, len(self.text)), 0.25)


def word_rows(place: int, words: Collection[str], occasion: Collection[str] = ()) -> list[tuple[Any, ...]]:
    def share(among: Collection[str]) -> float:
        return math.sqrt(_SHORT_ROW / max(_SHORT_ROW, len(among)))

    shares = dict.fromkeys(occasion, OCCASION_SHARE * share(occasion)) | dict.fromkeys(words, share(words))
    return [(place, word, value) for word, value in shares.items()]


def corrections(index: Index, scope: Scope, limit: int = -1) -> list[Remark]:
    """Return what users typed in the newest sessions of `scope` that may be a correction, newest first."""
    condition, values = scope.where()
    pages = f"SELECT number FROM pages WHERE {condition}"
    return _select(index, f"turn != '' AND page IN ({pages}) ORDER BY time DESC LIMIT ?", *values, limit)


def touched(
    index: Index, scope: Scope, words: Collection[str], *, rules: bool, limit: int
) -> list[tuple[Remark, dict[str, float]]]:
    """Return the rules, or the corrections, that share most with `words`, and each shared word's worth.

    A word is worth up to 1, and less the more of the rules, or of the corrections, hold it.
    """
    kind = "place = 0" if rules else "place > 0"
    held = f"FROM remark_words WHERE {kind} AND word IN (SELECT value FROM json_each(?))"
    counts = index.rows(f"SELECT word, count(*) {held} GROUP BY word", json.dumps(list(words)))
    if not counts:
        return []
    total = max(50, index.rows(f"SELECT count(*) FROM remarks WHERE {kind}")[0][0])
    worth = {word: math.log(1 + total / count) / math.log(1 + total) for word, count in counts}
    condition, values = scope.where()
    rows = index.rows(
        "SELECT page, place, json_group_object(word, share * value) FROM json_each(?) "
        f"CROSS JOIN remark_words ON word = key WHERE {kind} "
        f"AND EXISTS (SELECT 1 FROM pages WHERE number = page AND {condition}) "
        "GROUP BY page, place ORDER BY sum(share * value) DESC, min(key) LIMIT ?",
        json.dumps(worth),
        *values,
        limit,
    )
    pages = by_number(index, {row[0] for row in rows})
    sql = "SELECT turn, time, weight, text, words FROM remarks WHERE page = ? AND place = ?"
    return [
        (remark_on(pages[page], *index.rows(sql, page, place)[0]), json.loads(shared))
        for page, place, shared in rows
    ]


def count_corrections(index: Index, scope: Scope, at_most: int) -> int:
    condition, values = scope.where()
    held = f"SELECT 1 FROM remarks WHERE place > 0 AND page IN (SELECT number FROM pages WHERE {condition})"
    return len(index.rows(f"{held} LIMIT ?", *values, at_most))


def settled_turns(index: Index, turns: Collection[str]) -> set[str]:
    """Return those of `turns` that the user has made a rule of, or has dismissed as one."""
    sql = "SELECT word FROM remark_words WHERE place = ? AND word IN (SELECT value FROM json_each(?))"
    return {turn for (turn,) in index.rows(sql, SETTLED, json.dumps(list(turns)))}


def _select(index: Index, condition: str, *values: Any) -> list[Remark]:
    rows = index.rows(f"SELECT page, turn, time, weight, text, words FROM remarks WHERE {condition}", *values)
    pages = by_number(index, {row[0] for row in rows})
    return [remark_on(pages[row[0]], *row[1:]) for row in rows]


def remark_on(page: Entry, turn: str, time: str, weight: float, text: str, words: str) -> Remark:
    return Remark(page, turn, time, weight, text, frozenset(words.split("\t")))
