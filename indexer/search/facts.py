"""Ranks facts for a query."""

from typing import NamedTuple

from indexer.db.facts import PLACE_BITS, Fact, facts_with_keys
from indexer.db.index import Index
from indexer.search.query import MAX_TERMS, match_expression, parse_query

_REPLACED_SHARE = 0.6


class FactMatch(NamedTuple):
    fact: Fact
    score: float


def rank_facts(
    index: Index, text: str, project: str | None = None, *, wanted: int = 30, operators: bool = True
) -> list[FactMatch]:
    """Return the best facts by BM25 over their text, topic, `also` words and files.

    With a `project`, only its own facts and those that have none. The caller passes them through its viewer.
    """
    query = parse_query(text, operators=operators)
    if not query.terms:
        return []
    expression = match_expression(list(dict.fromkeys(query.terms))[:MAX_TERMS], query=query)
    home = f"SELECT project FROM pages WHERE number = fact_words.rowid >> {PLACE_BITS}"
    sql = (
        "SELECT rowid, -bm25(fact_words) AS score FROM fact_words WHERE fact_words MATCH ?1 "
        f"AND (?2 IS NULL OR ({home}) IN (?2, '')) ORDER BY score DESC LIMIT ?3"
    )
    scores = dict(index.rows(sql, expression, project, 2 * wanted))
    matches = [
        FactMatch(fact, scores[fact.key] * (_REPLACED_SHARE if fact.is_replaced else 1.0))
        for fact in facts_with_keys(index, scores)
        if project is None or fact.project in (project, "")
    ]
    return sorted(matches, key=lambda match: (round(match.score, 9), match.fact.time), reverse=True)[:wanted]
