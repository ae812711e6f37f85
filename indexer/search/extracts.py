"""Runs of whole sentences that might answer a question, each with its odds."""

from collections.abc import Callable, Iterator
from itertools import dropwhile, groupby
from math import log
from typing import NamedTuple

from indexer.db.catalog import Entry, passages_at
from indexer.db.index import Index
from indexer.search.excerpts import excerpt
from indexer.search.exchanges import WEIGHTS, Place
from indexer.search.pages import Question
from indexer.syntax.passages import Passage
from indexer.text.sentences import quotable_pieces

# Takes a page and some of its passages by number, and returns what may be shown of them.
Allowed = Callable[[Entry, dict[int, Passage]], dict[int, Passage]]

_ON_THE_SUBJECT = 0.2
_ASIDE_BYTES = 120
_RUN_BYTES, _LONGEST, _PASSAGE_BYTES = 280, 440, 450


class Sentence(NamedTuple):
    key: tuple[int, int, int]  # its page, the passage that its stretch of text starts with, its place there
    text: str  # with the space or line break before it
    terms: int  # see `Question`
    size: int  # in bytes


class Extract(NamedTuple):
    """Consecutive sentences of one turn."""

    page: Entry  # the archived original, if the words are from there
    source: Passage
    sentences: list[Sentence]
    score: float  # log-odds, comparable within one search

    @property
    def text(self) -> str:
        return "".join([sentence.text for sentence in self.sentences]).strip()

    @property
    def size(self) -> int:
        return sum([sentence.size for sentence in self.sentences])


def extracts_at(
    index: Index, question: Question, page: Entry, likely: list[Place], allowed: Allowed | None = None
) -> Iterator[Extract]:
    """Yield the runs of sentences that start at these places of a page. They overlap."""
    places = {place.number: place for place in likely}
    # A list or a code block may go on in the next passage of its turn.
    found = passages_at(index, page.number, {number + step for number in places for step in (0, 1)})
    found = allowed(page, found) if allowed else found
    for _, group in groupby(enumerate(sorted(found)), lambda at: (at[1] - at[0], found[at[1]][:3])):
        if numbers := list(dropwhile(lambda number: number not in places, (number for _, number in group))):
            source, place = found[numbers[0]], places[numbers[0]]
            cut = []
            for n, text in enumerate(quotable_pieces("\n".join([found[number].text for number in numbers]))):
                if (size := len(text.encode())) > _LONGEST:
                    text = " " + excerpt(text, question.worth, _RUN_BYTES)
                    size = len(text.encode())
                cut.append(Sentence((page.number, place.number, n), text, question.terms_in(text), size))
            for run, score in _runs(question, cut, place):
                yield Extract(page, source, run, score)


def _runs(question: Question, cut: list[Sentence], place: Place) -> Iterator[tuple[list[Sentence], float]]:
    """Yield the run that starts with each sentence, and its score."""
    # A heading, or a line that ends in a colon, says nothing without the next.
    leads_on = [text.startswith("\n#") or text.rstrip("*").endswith(":") for _, text, _, _ in cut]
    is_aside = place.precedes_call and sum(sentence.size for sentence in cut) < _ASIDE_BYTES
    depth = _PASSAGE_BYTES * place.depth
    for start, (_, text, terms, size) in enumerate(cut):
        if text.startswith("\n#") and question.share(terms) >= _ON_THE_SUBJECT:
            depth = 0  # a section on the question's subject is as good as a message of its own
        stop = start + 1
        while stop < len(cut) and size + cut[stop].size <= (_LONGEST if leads_on[stop - 1] else _RUN_BYTES):
            size, terms, stop = size + cut[stop].size, terms | cut[stop].terms, stop + 1
        while stop - start > 1 and leads_on[stop - 1]:
            stop -= 1
            size -= cut[stop].size
        score = WEIGHTS.words * question.share(terms) + WEIGHTS.fullness * min(1, size / _RUN_BYTES)
        score -= WEIGHTS.aside * is_aside
        yield cut[start:stop], place.score + score - WEIGHTS.depth * log(1 + depth / 300)
        depth += cut[start].size
