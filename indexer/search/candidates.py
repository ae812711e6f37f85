"""The first stage of a search: a few dozen likely pages, and where each holds the terms."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, chain
from operator import mul
from typing import NamedTuple

import apsw

from indexer.db.catalog import Scope
from indexer.db.facts import PLACE_BITS
from indexer.db.index import AMONG, Index
from indexer.search.query import Query, match_expression, phrase_expression
from indexer.search.terms import Term
from indexer.text.analysis import PASSAGE_END, page_word

# A query costs by the rows that it scores, so only the rarest terms, up to this many rows, nominate pages.
_ROW_BUDGET = 2000
_TIED = 4


class Occurrences(NamedTuple):
    """Word positions in one page."""

    number: int
    length: int
    speakers: str  # a letter per passage
    passage_ends: list[int]
    in_body: list[list[int]]  # per term
    relatives_in_body: list[list[int]]  # per term
    in_labels: list[int]  # per term, how often


def likely_pages(index: Index, terms: list[Term], query: Query, scope: Scope, wanted: int) -> list[int]:
    """Return the numbers of up to `wanted` pages worth scoring. `terms` are in order of rarity."""
    found: dict[int, None] = {}
    held = [term for term in terms if term.pages]
    forms = [[term.word, *term.foreign_stems] for term in held]
    for groups in word_groups(held, forms, index.meta("pages") or 1):
        found |= dict.fromkeys(_top_by_bm25(index, match_expression(*groups, query=query), scope, wanted))
        if len(found) >= wanted:
            break
    return list(found)[:wanted]


def without_absent_phrases(index: Index, query: Query, scope: Scope) -> Query:
    """Stop requiring the quoted phrases that nothing in `scope` has. Their words are terms already."""
    condition, values = scope.where()
    sql = (
        f"SELECT 1 FROM pages WHERE {condition} AND number IN "
        f"(SELECT rowid FROM words(?) UNION SELECT rowid >> {PLACE_BITS} FROM fact_words(?)) LIMIT 1"
    )
    held = [phrase for phrase in query.phrases if index.rows(sql, *values, *[phrase_expression(phrase)] * 2)]
    return query._replace(phrases=held, absent_phrases=tuple(p for p in query.phrases if p not in held))


def word_groups(terms: list[Term], forms: list[list[str]], pages: int) -> Iterator[list[list[str]]]:
    """Yield groups of the terms' `forms` that find rows, the cheapest first. A row needs a word of each."""
    words = list(chain(*forms))
    rare = bisect_right(list(accumulate(term.pages for term in terms)), _ROW_BUDGET)
    if 0 < rare < len(terms):
        # The second group lets commoner words count in the order. To FTS5, one in half the pages is nothing.
        rarest = list(chain(*forms[:rare]))
        telling = list(chain(*forms[: sum(2 * term.pages < pages for term in terms)]))
        yield [rarest, telling] if len(telling) > len(rarest) else [rarest]
    elif rare == 0 and len(terms) > 1:
        # Every word is common, so ask for as many together as leaves about the budget.
        expected = accumulate((term.pages / pages for term in terms), mul, initial=pages)
        together = sum(rows > _ROW_BUDGET for rows in expected)
        yield forms[:together]
    if words:
        yield [words]


def _top_by_bm25(index: Index, expression: str, scope: Scope, wanted: int) -> list[int]:
    condition, values = scope.where()
    scored = "SELECT rowid AS found, bm25(words, 3, 1) AS score FROM words(?)"
    if scope == Scope():  # only the best few need their paths, which break ties
        scored += f" ORDER BY score LIMIT {_TIED * wanted}"
    sql = f"SELECT number FROM ({scored}) CROSS JOIN pages ON number = found WHERE {condition}"
    rows = index.rows(f"{sql} ORDER BY score, path LIMIT ?", expression, *values, wanted)
    return [number for (number,) in rows]


def occurrences(index: Index, terms: list[Term], numbers: list[int]) -> list[Occurrences]:
    found: dict[int, list[list[list[int]]]] = {}
    owners = [place for place, term in enumerate(terms) for _ in term.relatives]
    words = [
        PASSAGE_END,
        *(term.word for term in terms),
        *(word for term in terms for word in term.relatives),
    ]
    expression = match_expression(words, map(page_word, numbers))
    collect = "SELECT collect_positions(words, ?, ?) FROM words WHERE words MATCH ?"
    index.rows(collect, apsw.pyobject(found), len(words), expression)
    sql = f"SELECT number, length, speakers FROM pages JOIN details ON page = number WHERE number {AMONG}"
    pages = []
    for number, length, speakers in index.rows(sql, numbers):
        if number in found:
            (_, ends), *places = found[number]
            own = places[: len(terms)]
            related: list[list[int]] = [[] for _ in terms]
            for owner, (_, body) in zip(owners, places[len(terms) :], strict=True):
                related[owner] += body
            in_body, in_labels = [body for _, body in own], [len(labels) for labels, _ in own]
            pages.append(Occurrences(number, length, speakers, ends, in_body, related, in_labels))
    return pages
