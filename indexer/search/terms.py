"""A query's terms as the index knows them: their stems, their relatives, and how much each tells."""

import re
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from indexer.db.index import Index
from indexer.search.query import MAX_TERMS, Query, match_expression
from indexer.syntax.files import decode
from indexer.syntax.page import read_bytes
from indexer.text.languages import LANGUAGE_PREFIX, languages_named, marked_stems
from indexer.text.stemming import other_forms
from indexer.text.stemming import stem as stem_of
from indexer.text.subjects import rarity

_MOST_RELATIVES = 3
_SLOW_TO_COUNT = 100  # rows
_SHARED_LETTERS = 5
_RELATIVES_UP_TO_TERMS = 16


class Corpus(NamedTuple):
    """A full-text table: the pages' or the facts'."""

    table: str
    vocabulary: str
    rows: int
    passages: int


class Term(NamedTuple):
    word: str  # as typed, in lower case
    stem: str
    pages: int  # how many hold the word itself, or its stem in their language
    # Such as `bought` for `buy` or `deduplicate` for `dedup`. They add to a page's score, but find none.
    relatives: list[str]
    page_weight: float
    passage_weight: float
    # Its stems in the wiki's other languages. They are among its relatives, but do find pages.
    foreign_stems: tuple[str, ...] = ()


class Terms(NamedTuple):
    known: list[Term]  # rarest first
    neighbours: list[tuple[int, int]]  # places in `known` of terms that were typed side by side
    total_weight: float  # of all terms, those that no page holds included
    unknown: list[str]


def all_pages(index: Index) -> Corpus:
    return Corpus("words", "vocabulary", index.meta("pages") or 1, index.meta("passages") or 1)


def look_up(index: Index, corpus: Corpus, query: Query, *, relatives: bool = True) -> Terms:
    """Count and weigh a query's terms. The words of a date do not count against a row that lacks them."""
    pages, passages = corpus.rows, corpus.passages
    typed = [(word, stem_of(word)) for word in query.terms]
    words = dict(reversed({stem: word for word, stem in reversed(typed) if stem}.items()))
    relatives = relatives and len(words) <= _RELATIVES_UP_TO_TERMS
    terms, vocabulary = [], _Vocabulary(index, corpus)
    languages = languages_named(vocabulary.between(LANGUAGE_PREFIX, LANGUAGE_PREFIX + "\uffff"))
    for stem, word in words.items():
        holding, occurrences = vocabulary.counts(stem, word)
        marked = [form for language in languages for form in marked_stems([word], language)]
        foreign = {form: counts for form in marked if (counts := vocabulary.counts(form))[0]}
        if foreign:  # they mostly stand on the pages that hold the word itself
            holding, occurrences = max((holding, occurrences), *foreign.values())
        related = _relatives(vocabulary, word, stem, words.keys()) if relatives else {}
        in_family = float(holding)
        for also_holding, also_occurring in related.values():
            in_family += also_holding * (1 - in_family / pages)
            occurrences += also_occurring
        weights = rarity(in_family, pages), rarity(occurrences, passages)
        terms.append(Term(word, stem, holding, [*related, *foreign], *weights, tuple(foreign)))
    found = [term for term in terms if term.pages or term.relatives]
    known = sorted(found, key=lambda term: term.pages)[:MAX_TERMS]
    place = {term.stem: number for number, term in enumerate(known)}
    pairs = dict.fromkeys(pairwise(place.get(stem, -1) for _, stem in typed))
    neighbours = [(left, right) for left, right in pairs if min(left, right) >= 0 and left != right]
    total = sum(term.passage_weight for term in terms if term in found or term.word not in query.date_words)
    return Terms(known, neighbours, total, [term.word for term in terms if term not in found])


class _Vocabulary:
    """Counts the rows that hold a term, and its occurrences. That reads them all, so counts are kept."""

    def __init__(self, index: Index, corpus: Corpus) -> None:
        self._index, self._corpus = index, corpus
        self._memo = index.memo().setdefault(corpus.table, {})

    def counts(self, stem: str, word: str = "") -> tuple[int, int]:
        if " " not in stem:
            return self.between(stem, stem).get(stem, (0, 0))
        # A pair of characters, which the vocabulary does not list.
        sql = f"SELECT count(*) FROM {self._corpus.table}(?)"
        [(holding,)] = self._index.rows(sql, match_expression([word]))
        return holding, 2 * holding

    def between(self, first: str, last: str) -> dict[str, tuple[int, int]]:
        if (found := self._memo.get((first, last))) is None:
            sql = (
                f"SELECT term, doc, cnt FROM {self._corpus.vocabulary} WHERE term >= ? AND term <= ? LIMIT 30"
            )
            found = {row[0]: row[1:] for row in self._index.rows(sql, first, last)}
            if any(rows > _SLOW_TO_COUNT for rows, _ in found.values()):
                self._memo[first, last] = found
        return dict(found)


def _relatives(
    vocabulary: _Vocabulary, word: str, stem: str, taken: Collection[str]
) -> dict[str, tuple[int, int]]:
    """Return irregular forms, and words that begin with this one or that it begins with, commonest first."""
    if not (stem.isascii() and stem.isalpha()):
        return {}
    others = {stem_of(form) for form in other_forms(word, stem)}
    others |= {stem[:length] for length in range(_SHARED_LETTERS, min(len(stem), 16))}
    counts = {other: vocabulary.counts(other) for other in sorted(others) if other not in taken}
    longer = vocabulary.between(stem + "a", stem + "{") if len(stem) >= _SHARED_LETTERS else {}
    counts |= {other: count for other, count in longer.items() if other not in taken}
    commonest = sorted((other for other in counts if counts[other][0]), key=lambda other: -counts[other][0])
    spelled = ((_word_for(other), counts[other]) for other in commonest[:_MOST_RELATIVES])
    return {other: count for other, count in spelled if other}


def _word_for(stem: str) -> str:
    """A query is stemmed too, and a stem is not always its own stem."""
    return next((stem + end for end in ("", "e", "ing") if stem_of(stem + end) == stem), "")


def near_spelling(index: Index, word: str) -> str:
    """The commonest word in the wiki that is one slip of the finger from `word`, or empty."""
    if not (word.isascii() and word.isalpha() and 3 < len(word) < 24):
        return ""
    cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
    slips = {head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts}
    for letter in ("", *"abcdefghijklmnopqrstuvwxyz"):
        slips |= {head + letter + tail[skipped:] for head, tail in cuts for skipped in (0, 1)}
    vocabulary = _Vocabulary(index, all_pages(index))
    held = {slip: vocabulary.counts(stem_of(slip))[0] for slip in sorted(slips, key=lambda s: (len(s), s))}
    # The index holds only stems, which non-words share: a page must have the very spelling.
    sql = "SELECT path FROM pages WHERE number IN (SELECT rowid FROM words(?) LIMIT 20)"
    for slip in sorted(filter(held.get, held), key=lambda slip: -held[slip]):
        for (path,) in index.rows(sql, match_expression([slip])):
            with suppress(OSError):
                if re.search(rf"(?i)(?<![a-z]){slip}(?![a-z])", decode(read_bytes(index.root, path)).text):
                    return slip
    return ""
