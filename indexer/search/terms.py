"""A query's terms as the index knows them: their stems, their relatives, and how much each tells."""

import math
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from indexer.db.index import Index
from indexer.search.query import MAX_TERMS, Query, match_expression
from indexer.text.languages import LANGUAGE_PREFIX, languages_named, marked_stems
from indexer.text.stemming import stem as stem_of
from indexer.text.word_forms import other_forms

_MOST_RELATIVES = 3
_SLOW_TO_COUNT = 500  # pages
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


def rarity(holding: float, of: float) -> float:
    """Smoothed idf. FTS5's own gives nothing to a word that half the pages have."""
    return math.log(1 + (of - min(holding, of) + 0.5) / (holding + 0.5))


def all_pages(index: Index) -> Corpus:
    return Corpus("words", "vocabulary", index.meta("pages") or 1, index.meta("passages") or 1)


def look_up(index: Index, corpus: Corpus, query: Query, *, relatives: bool = True) -> Terms:
    """Count and weigh a query's terms. The words of a date do not count against a row that lacks them."""
    pages, passages = corpus.rows, corpus.passages
    typed = [(word, stem_of(word)) for word in query.terms]
    words = dict(reversed({stem: word for word, stem in reversed(typed) if stem}.items()))
    relatives = relatives and len(words) <= _RELATIVES_UP_TO_TERMS
    terms, memo, languages = [], index.memo().setdefault(corpus.table, {}), _languages(index, corpus)
    for stem, word in words.items():
        holding, occurrences = memo.get(stem) or _counts(index, corpus, word, stem)
        if holding > _SLOW_TO_COUNT:
            memo[stem] = holding, occurrences
        foreign = _foreign_stems(index, corpus, word, languages)
        if foreign:  # they mostly stand on the pages that hold the word itself
            holding, occurrences = max((holding, occurrences), *foreign.values())
        related = _relatives(index, corpus, word, stem, words.keys()) if relatives else {}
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


def _counts(index: Index, corpus: Corpus, word: str, stem: str) -> tuple[int, int]:
    """The pages that hold a term, and its occurrences."""
    if " " in stem:  # a pair of characters, which the vocabulary does not list
        holding = index.rows(f"SELECT count(*) FROM {corpus.table}(?)", match_expression([word]))[0][0]
        return holding, 2 * holding
    rows = index.rows(f"SELECT doc, cnt FROM {corpus.vocabulary} WHERE term = ?", stem)
    return rows[0] if rows else (0, 0)


def _languages(index: Index, corpus: Corpus) -> list[str]:
    """Return the languages in Latin letters, English aside, that some page is in."""
    sql = f"SELECT term FROM {corpus.vocabulary} WHERE term > ? AND term < ?"
    return languages_named([word for (word,) in index.rows(sql, LANGUAGE_PREFIX, LANGUAGE_PREFIX + "\uffff")])


def _foreign_stems(
    index: Index, corpus: Corpus, word: str, languages: list[str]
) -> dict[str, tuple[int, int]]:
    marked = (stem for language in languages for stem in marked_stems([word], language))
    return {stem: counts for stem in marked if (counts := _counts(index, corpus, stem, stem))[0]}


def _relatives(
    index: Index, corpus: Corpus, word: str, stem: str, taken: Collection[str]
) -> dict[str, tuple[int, int]]:
    """Irregular forms, and words that begin with this one or that it begins with. The commonest first."""
    if not (stem.isascii() and stem.isalpha()):
        return {}
    others = {stem_of(form) for form in other_forms(word, stem)}
    others |= {stem[:length] for length in range(_SHARED_LETTERS, min(len(stem), 16))}
    counts = {other: _counts(index, corpus, other, other) for other in sorted(others) if other not in taken}
    if len(stem) >= _SHARED_LETTERS:
        longer = f"SELECT term, doc, cnt FROM {corpus.vocabulary} WHERE term >= ? AND term <= ? LIMIT 30"
        counts |= {
            row[0]: row[1:] for row in index.rows(longer, stem + "a", stem + "{") if row[0] not in taken
        }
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
    corpus = all_pages(index)
    held = {
        slip: _counts(index, corpus, slip, stem_of(slip))[0]
        for slip in sorted(slips, key=lambda s: (len(s), s))
    }
    best = max(held, key=lambda slip: held[slip])
    return best if held[best] else ""
