"""Picks the passages that answer a question. Search, `ask`, MCP and the hooks all pick here."""

from heapq import nlargest
from typing import NamedTuple

from indexer.db.catalog import Entry
from indexer.db.index import Index
from indexer.search.excerpts import EXCERPT_CHARACTERS, excerpt
from indexer.search.exchanges import WEIGHTS, Place, likely_places
from indexer.search.extracts import Allowed, Extract, Sentence, extracts_at
from indexer.search.pages import Match, Question

_READ_FIRST, _READ_ANYWHERE, _READ_FOR_A_CARD = 6, 10, 9  # passages
_CONTENDING = 0.55  # of the first page's score
# The log-odds below the best past which more text is not worth reading. Nobody asked for a card.
_FLOOR, _FLOOR_FOR_A_CARD = 4.5, 2.5
_LABEL, _LABEL_ON_A_CARD = 10, 40  # the bytes that a passage costs besides its text
_LEAST_NEW = 0.6


class Budget(NamedTuple):
    """Bytes of text to show."""

    total: int = 3650
    first: int = 1130  # for the first page, before the others compete for the rest
    line: int = 120  # for a page that is a long shot
    look_up: int = EXCERPT_CHARACTERS  # for each page, when the query is a word or two

    def for_pages(self, count: int) -> "Budget":
        """Return this budget for five pages, fitted to `count` of them."""
        return self._replace(total=self.total + (count - 5) * (self.line if count > 5 else self.total // 8))


def pick_passages(
    index: Index, question: Question, matches: list[Match], budget: Budget
) -> list[list[Extract]]:
    """Return the passages of each match, the likeliest answer first. Call it in the ranking's snapshot.

    Words that are no question are first shown where they stand.
    """
    if not matches or question.is_look_up:
        return [[_matched(index, question, match, budget.look_up)] for match in matches]
    places = _places(question, matches)
    ranked = _ranked([each for page in places for each in extracts_at(index, question, page, places[page])])
    best = {extract.page: extract for extract in reversed(ranked)}
    picked = {
        match.entry: []
        if question.is_asked and match.entry in best
        else [_matched(index, question, match, budget.line)]
        for match in matches
    }
    _spend([extract for extract in ranked if extract.score >= ranked[0].score - _FLOOR], picked, budget)
    return [chosen or [_shortened(best[page], budget.line)] for page, chosen in picked.items()]


def card_passages(
    index: Index, question: Question, match: Match, room: int, allowed: Allowed
) -> list[Extract]:
    """Return the likeliest of one page's `allowed` passages, as many as fit in `room` bytes."""
    places = likely_places(question, match, 0.0, _READ_FOR_A_CARD)
    ranked = _ranked(list(extracts_at(index, question, match.entry, places, allowed)))
    chosen: list[Extract] = []
    for extract in ranked:
        if extract.score >= ranked[0].score - _FLOOR_FOR_A_CARD:
            room -= _add(chosen, extract, room, _LABEL_ON_A_CARD)
    return chosen


def _ranked(extracts: list[Extract]) -> list[Extract]:
    return sorted(extracts, key=lambda extract: -extract.score)


def _places(question: Question, matches: list[Match]) -> dict[Entry, list[Place]]:
    """Return the passages worth reading: the first page's best few, each page's best, and a few more."""
    found = {}
    for order, match in enumerate(matches):
        share = match.score / (matches[0].score or 1)
        wanted = _READ_FIRST * (not order) + (_READ_ANYWHERE if share > _CONTENDING else 1)
        found[match.entry] = likely_places(question, match, WEIGHTS.page * share, wanted)
    kept = {page: likely[: 1 if order else _READ_FIRST] for order, (page, likely) in enumerate(found.items())}
    rest = [(place, page) for page, likely in found.items() for place in likely[len(kept[page]) :]]
    for place, page in nlargest(_READ_ANYWHERE, rest, key=lambda pair: pair[0].promise):
        kept[page].append(place)
    return kept


def _matched(index: Index, question: Question, match: Match, size: int) -> Extract:
    """Return the part of the page that holds most of the query's words."""
    source = match.best_passage(index)
    text = excerpt(source.text, question.worth, size)
    sentence = Sentence((match.entry.number, match.passage, -2), text, 0, len(text.encode()))
    return Extract(match.entry, source, [sentence], 0.0)


def _spend(likely: list[Extract], picked: dict[Entry, list[Extract]], budget: Budget) -> None:
    """Fill the first page's share, then give the rest to the likeliest passages of any page."""
    spent = {page: sum(extract.size + _LABEL for extract in chosen) for page, chosen in picked.items()}
    first = next(iter(picked))
    for extract in likely:
        if extract.page == first:
            spent[first] += _add(picked[first], extract, budget.first - spent[first], _LABEL)
    for extract in likely:
        waiting = sum(not chosen and page != extract.page for page, chosen in picked.items())
        room = budget.total - sum(spent.values()) - waiting * budget.line
        spent[extract.page] += _add(picked[extract.page], extract, room, _LABEL)


def _add(chosen: list[Extract], extract: Extract, room: int, label: int) -> int:
    """Add what is new in `extract`, if that is most of it and fits. Return the bytes used."""
    size = extract.size
    if _LEAST_NEW * size + label > room:
        return 0
    shown = "".join([sentence.text for earlier in chosen for sentence in earlier.sentences])
    new = [place for place, sentence in enumerate(extract.sentences) if sentence.text.strip() not in shown]
    if sum([extract.sentences[place].size for place in new]) < _LEAST_NEW * size:
        return 0
    extract = extract._replace(sentences=extract.sentences[new[0] : new[-1] + 1])
    if extract.size + label > room:
        return 0
    for place, other in enumerate(chosen):
        if _follows(other, extract) or _follows(extract, other):
            chosen[place] = other._replace(sentences=sorted(other.sentences + extract.sentences))
            return extract.size
    chosen.append(extract)
    return extract.size + label


def _follows(before: Extract, after: Extract) -> bool:
    page, passage, place = before.sentences[-1].key
    return after.sentences[0].key == (page, passage, place + 1)


def _shortened(extract: Extract, size: int) -> Extract:
    while len(extract.sentences) > 1 and extract.size > size:
        extract = extract._replace(sentences=extract.sentences[:-1])
    return extract
