"""Picks the passages that answer a question. Search, `ask`, MCP and the hooks all pick here."""

from collections.abc import Mapping
from heapq import nlargest
from typing import NamedTuple

from indexer.db.catalog import Entry, passages
from indexer.db.index import Index
from indexer.search.excerpts import EXCERPT_CHARACTERS, excerpt_in_bytes
from indexer.search.exchanges import AnswerWeights, Place, likely_places
from indexer.search.extracts import Allowed, Extract, Sentence, candidates
from indexer.search.pages import Match
from indexer.search.questions import Question
from indexer.syntax.passages import Passage

_READ_FIRST = 6
_READ_ANYWHERE, _READ_FOR_A_CARD = 10, 3  # a hook has less room, and less time
_CONTENDING = 0.55  # of the first page's score
_LEAST_NEW = 0.6
_WEIGHTS = AnswerWeights()

# Each page's passages, in the order to show them.
Picked = dict[Entry, list[Extract]]


class Budget(NamedTuple):
    """Bytes of text to show."""

    total: int = 3650
    first: int = 1130  # for the first page, before the others compete for the rest
    line: int = 120  # for a long shot; with 0 it is left out
    label: int = 10  # what each passage costs besides its text
    look_up: int = EXCERPT_CHARACTERS  # for each page, when the query is a word or two
    floor: float = 4.5  # log-odds below the best, past which more text is not worth reading

    def for_pages(self, count: int) -> "Budget":
        """Return this budget for five pages, fitted to `count` of them."""
        return self._replace(total=self.total + (count - 5) * (self.line if count > 5 else self.total // 8))


def pick_passages(
    index: Index,
    question: Question,
    matches: list[Match],
    budget: Budget,
    allowed: Allowed | None = None,
    weights: AnswerWeights = _WEIGHTS,
    places: Mapping[Entry, list[Place]] | None = None,
) -> Picked:
    """Return the passages of each match, the likeliest answer first. Call it in the ranking's snapshot.

    Words that are no question are first shown where they stand, unless there is a budget for answers only.
    A caller that knows where to look, as after an error, gives the `places`.
    """
    if not matches or (question.is_look_up and budget.line):
        return {match.entry: [_matched(index, question, match, budget.look_up)] for match in matches}
    further = _READ_ANYWHERE if budget.line else _READ_FOR_A_CARD
    ranked = [
        extract
        for page, likely in (places or _places(question, matches, further, weights)).items()
        for extract in candidates(index, question, page, likely, allowed, weights)
    ]
    ranked.sort(key=lambda extract: -extract.score)
    best = {extract.page: extract for extract in reversed(ranked)}
    picked: Picked = {match.entry: [] for match in matches}
    for match in matches:
        if budget.line and not (question.is_asked and match.entry in best):
            picked[match.entry].append(_matched(index, question, match, budget.line))
    _spend(ranked, picked, budget, question.is_asked)
    for page, chosen in picked.items():
        if not chosen and budget.line:
            chosen.append(_shortened(best[page], budget.line))
    return {page: chosen for page, chosen in picked.items() if chosen}


def _places(
    question: Question, matches: list[Match], further: int, weights: AnswerWeights
) -> dict[Entry, list[Place]]:
    """Return the passages worth reading: the first page's best few, each page's best, and `further` ones."""
    found = {}
    for order, match in enumerate(matches):
        share = match.score / (matches[0].score or 1)
        wanted = _READ_FIRST + further if not order else further if share > _CONTENDING else 1
        found[match.entry] = likely_places(question, match, weights.page * share, wanted, weights)
    kept = {page: likely[: 1 if order else _READ_FIRST] for order, (page, likely) in enumerate(found.items())}
    rest = [(place, page) for page, likely in found.items() for place in likely[len(kept[page]) :]]
    for place, page in nlargest(further, rest, key=lambda pair: pair[0].promise):
        kept[page].append(place)
    return kept


def _matched(index: Index, question: Question, match: Match, size: int) -> Extract:
    """Return the part of the page that holds most of the query's words."""
    found = passages(index, match.entry.number, match.passage, match.passage + 1)
    source = found[0] if found else Passage("", "page", "", match.entry.title)
    text = excerpt_in_bytes(index, source.text, question.worth, size)
    sentence = Sentence(
        (match.entry.number, match.passage, -2), text, question.terms_in(text), len(text.encode())
    )
    return Extract(match.entry, source, [sentence], 0.0)


def _spend(ranked: list[Extract], picked: Picked, budget: Budget, is_asked: bool) -> None:
    """Fill the first page's share, then give the rest to the likeliest passages of any page."""
    likely = [extract for extract in ranked if extract.score >= ranked[0].score - budget.floor]
    spent = {page: sum(e.size + budget.label for e in chosen) for page, chosen in picked.items()}
    first = next(iter(picked))
    for extract in likely:
        if extract.page == first:
            spent[first] += _add(picked[first], extract, budget.first - spent[first], budget.label)
    if not (budget.line or is_asked):  # a task has no one answer, so each page that bears on it gets its best
        best = {extract.page: extract for extract in reversed(ranked) if extract.page != first}
        likely[:0] = [best[page] for page in picked if page in best]
    for extract in likely:
        waiting = sum(not chosen and page != extract.page for page, chosen in picked.items())
        room = budget.total - sum(spent.values()) - waiting * budget.line
        spent[extract.page] += _add(picked[extract.page], extract, room, budget.label)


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
    return extract._replace(is_long_shot=True)
