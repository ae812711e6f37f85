"""The words by which a prompt, a command or a file's name finds the standing rules that bear on it."""

import json
import math
from collections.abc import Collection
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, by_number
from indexer.db.index import Index
from indexer.syntax.reasons import how_of, statement_of
from indexer.text.subjects import rarity, subject_words

_SHORT_RULE = 8  # words; each of a longer rule's counts for less
_HOW_SHARE = 0.5
_FEWEST_RULES = 50  # so that among a few rules, a word that two of them hold is still rare


class Touched(NamedTuple):
    page: Entry
    words: set[str]
    shared: dict[str, float]  # each word's worth: up to 1, and less the more rules hold it


def rule_word_rows(title: str, text: str, also: list[str]) -> list[tuple[str, float]]:
    """Return each word of a rule with its share. A word that is only in its How counts half."""

    def shares(words: set[str], most: float) -> dict[str, float]:
        return dict.fromkeys(words, most * math.sqrt(_SHORT_RULE / max(_SHORT_RULE, len(words))))

    how, own = subject_words(how_of(text)), subject_words(f"{title}\n{statement_of(text)}")
    return list((shares(how, _HOW_SHARE) | shares(subject_words(" ".join(also)), 1) | shares(own, 1)).items())


def rules_touched(index: Index, scope: Scope, words: Collection[str], limit: int) -> list[Touched]:
    """Return the rules of `scope` that share most with `words`, closest first."""
    held = "SELECT word, count(*) FROM json_each(?) CROSS JOIN rule_words ON word = value GROUP BY word"
    if not (counts := index.rows(held, list(words))):
        return []
    total = max(_FEWEST_RULES, index.rows("SELECT count(DISTINCT page) FROM rule_words")[0][0])
    worth = {word: rarity(count, total) / rarity(1, total) for word, count in counts}
    condition, values = scope.where()
    rows = index.rows(
        "SELECT page, (SELECT json_group_array(word) FROM rule_words AS own WHERE own.page = found.page), "
        "json_group_object(word, share * value) FROM json_each(?) CROSS JOIN rule_words AS found "
        f"ON word = key WHERE EXISTS (SELECT 1 FROM pages WHERE number = page AND {condition}) "
        "GROUP BY page ORDER BY sum(share * value) DESC, min(key) LIMIT ?",
        json.dumps(worth),
        *values,
        limit,
    )
    pages = by_number(index, [row[0] for row in rows])
    return [Touched(pages[page], set(json.loads(own)), json.loads(shared)) for page, own, shared in rows]
