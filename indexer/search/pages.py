"""Ranks pages for a query, and tells how much of that query a text holds."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from indexer.db.catalog import Entry, Scope, by_number, passages, summary_words
from indexer.db.index import Index
from indexer.search.candidates import Occurrences, likely_pages, occurrences, without_absent_phrases
from indexer.search.query import Query, parse_query
from indexer.search.ranking import Weights, score_all
from indexer.search.terms import Terms, all_pages, look_up
from indexer.search.times import closeness, likely_days
from indexer.syntax.passages import Passage
from indexer.text.periods import mention_in
from indexer.text.stemming import indexed_stems, stem
from indexer.text.words import words_in

if TYPE_CHECKING:
    from indexer.search.facts import FactMatch

_CANDIDATES = 50
_SPELLING_CHECKED, _SUMMARIES_CHECKED = 12, 5
# These pages are mostly boilerplate, but people write on them too.
_SCAFFOLD_TYPES, _SCAFFOLD_SHARE = ("home", "hub", "template"), 0.3
_WEIGHTS = Weights()


class Match(NamedTuple):
    """A page that answers, and where."""

    entry: Entry
    signals: dict[str, float]  # what each part of the ranking gave; their sum is the score
    coverage: float  # the share of the query's weight that the best run of words holds
    passage: int  # the best one
    first: int  # the passages of that run
    last: int
    occurrences: Occurrences | None = None  # none if it was not found by its words

    @property
    def score(self) -> float:
        return sum(self.signals.values())

    def best_passage(self, index: Index) -> Passage:
        """Return the best passage, or the title of a page that has no text."""
        found = passages(index, self.entry.number, self.passage, self.passage + 1)
        return found[0] if found else Passage("", "page", "", self.entry.title)


class Ranking(NamedTuple):
    query: Query
    terms: Terms
    matches: list[Match]  # best first; an archived original is still a match of its own
    text: str  # as it was asked
    facts: Sequence["FactMatch"] = ()  # best first; only a search adds them


def in_order(matches: list[Match]) -> list[Match]:
    """Sort best first. Ties go to the newer page, then by path, so every copy of a wiki agrees."""
    matches = sorted(matches, key=lambda match: match.entry.path)
    return sorted(matches, key=lambda match: (round(match.score, 9), match.entry.time), reverse=True)


def rank(
    index: Index,
    text: str,
    scope: Scope = Scope(),  # noqa: B008
    *,
    wanted: int = 0,
    candidates: int = _CANDIDATES,
    operators: bool = True,
    weights: Weights = _WEIGHTS,
) -> Ranking:
    """Rank the pages in `scope` for a query. To read their passages later, call it in a snapshot."""
    query = without_absent_phrases(index, parse_query(text, operators=operators), scope)
    mention = mention_in(text)
    query = query._replace(date_words=tuple(words_in(mention.phrase)) if mention else ())
    period = mention.period if mention and not mention.is_vague else None
    terms = look_up(index, all_pages(index), query, relatives=bool(weights.relatives))
    wanted = max(candidates, 2 * wanted)
    numbers = likely_pages(index, terms.known, query, scope, wanted)
    if period and weights.date and len(numbers) == wanted:
        numbers += likely_pages(
            index, terms.known, query, scope._replace(days=likely_days(period)), wanted // 2
        )
    matches = score_pages(index, terms, numbers, weights)
    _reward_spelling(index, query, terms, matches[:_SPELLING_CHECKED], weights)
    _reward_summary(index, terms, matches[:_SUMMARIES_CHECKED], weights)
    _reward_title(query, matches)
    if period:
        worth = weights.date * max((match.score for match in matches), default=0.0)
        for match in matches:
            match.signals["date"] = worth * closeness(index, match.entry, period)
    return Ranking(query, terms, in_order(matches), text)


def score_pages(index: Index, terms: Terms, numbers: list[int], weights: Weights = _WEIGHTS) -> list[Match]:
    """Score these pages by their words alone, best first."""
    if not numbers or not terms.known:
        return []
    found, pages = by_number(index, numbers), occurrences(index, terms.known, numbers)
    average_length = max(1.0, (index.meta("length") or 0) / (index.meta("pages") or 1))
    matches = []
    for page, scored in zip(pages, score_all(pages, terms, average_length, weights), strict=True):
        in_labels = sum(t.passage_weight for t, held in zip(terms.known, page.in_labels, strict=True) if held)
        coverage = max(scored.covered, in_labels) / terms.total_weight
        entry = found[page.number]
        share = _SCAFFOLD_SHARE if entry.type in _SCAFFOLD_TYPES else 1.0
        signals = {name: share * value for name, value in scored.signals.items()}
        matches.append(Match(entry, signals, coverage, scored.passage, scored.first, scored.last, page))
    return in_order(matches)


def _reward_summary(index: Index, terms: Terms, matches: list[Match], weights: Weights) -> None:
    """Prefer the session that was about the subject to one that met it on the way."""
    summaries = summary_words(index, [match.entry for match in matches]) if weights.summary else {}
    for match in matches:
        held = indexed_stems(summaries.get(match.entry.number, ""))
        match.signals["summary"] = weights.summary * sum(t.page_weight for t in terms.known if t.stem in held)


def _reward_title(query: Query, matches: list[Match]) -> None:
    """Put first a note whose whole title was typed, ahead of the pages that speak of it."""
    for match in matches:
        entry = match.entry
        could_be = not entry.session and entry.type not in _SCAFFOLD_TYPES and match.coverage > 0.99
        if could_be and parse_query(entry.title, operators=False).terms == query.terms:
            match.signals["title"] = matches[0].score


def _reward_spelling(
    index: Index, query: Query, terms: Terms, matches: list[Match], weights: Weights
) -> None:
    """Reward the spelling that was typed: to the index, `get_user` and `getUser` are the same words."""
    worth = {
        spelling: sum(term.passage_weight for term in terms.known if term.word in spelling.lower())
        for spelling in query.spellings
    }
    for match in matches if worth else ():
        spelled = spelled_in(index, match.entry, worth, max(0, match.first - 1), match.last + 2)
        match.signals["spelling"] = weights.spelling * sum(worth[spelling] for spelling in spelled)


def spelled_in(index: Index, page: Entry, names: Iterable[str], *span: int) -> list[str]:
    """Return the `names` that the page's title, or its passages in `span`, spell exactly as typed."""
    text = "\n".join([page.title, *(passage.text for passage in passages(index, page.number, *span))])
    return [name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.ASCII)]


class Question:
    """A ranked query. A set of its terms is a number with a bit for each of `terms.known`."""

    def __init__(self, ranking: Ranking) -> None:
        terms = ranking.terms.known
        self.is_asked = ranking.query.is_question
        self.is_look_up = not self.is_asked and len(ranking.text.split()) < 3
        self.worth = {term.stem: term.passage_weight for term in terms}
        self._bits = {stem(word): 1 << n for n, term in enumerate(terms) for word in term.relatives}
        self._bits |= {term.stem: 1 << n for n, term in enumerate(terms)}
        self._pairs = [pair for pair in self._bits if " " in pair]  # of an unspaced script
        self._shares = {0: 0.0}

    def terms_in(self, text: str) -> int:
        stems, held = indexed_stems(text), 0
        for found in self._bits.keys() & stems:
            held |= self._bits[found]
        for pair in self._pairs:
            held |= self._bits[pair] * (pair.replace(" ", "") in text)
        return held

    def share(self, held: int) -> float:
        """Return the share of the query's weight that these terms have."""
        if held not in self._shares:
            weights = self.worth.values()
            self._shares[held] = sum(w for n, w in enumerate(weights) if held >> n & 1) / sum(weights)
        return self._shares[held]
