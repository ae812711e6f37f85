"""Runs of whole sentences that might answer a question, each with its odds."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile, groupby
from math import log
from typing import NamedTuple

from indexer.db.catalog import Entry, passages_at
from indexer.db.index import Index
from indexer.search.excerpts import excerpt_in_bytes
from indexer.search.exchanges import AnswerWeights, Place
from indexer.search.questions import Kind, Question
from indexer.syntax.passages import Passage
from indexer.text.sentences import sentences

# Takes a page and some of its passages by number, and returns what may be shown of them.
Allowed = Callable[[Entry, dict[int, Passage]], dict[int, Passage]]

RUN_BYTES, _LONGEST = 280, 450
_REASON = (
    r"\b(?:because|since|reason|cause|due to|so that|otherwise|why|the (?:issue|problem|bug) (?:is|was)"
    r"|found (?:it|the)|would|avoid|prevent)"
)
_DEED = r"\b(?:fixed|added|removed|changed|replaced|updated|increased|renamed|moved|now|instead|no longer)\b"
_VERDICT = r"\b(?:summary|verdict|recommend|conclusion|result|overall)"
_CUES = {Kind.WHY: _REASON, Kind.OUTCOME: _VERDICT, Kind.FIX: f"{_REASON}|{_DEED}"}
_ANNOUNCEMENT = (
    r"(?:now,? |ok,? )?(?:let me|let's|i'll|i will) (?:now |also |first )?"
    r"(?:check|look|read|search|see|run|verify|examine|investigate|start|fix th|update th).{0,120}$"
)
_NARRATION = ("let me ", "let's ", "i'll ", "i will ", "i need to ", "(rewound) ")
_ASSENT = (
    r"\W*(?:you're (?:absolutely )?right|good (?:point|catch|question|idea|call)|yes|no|right|exactly"
    r"|got it|agreed)\b"
)


class Sentence(NamedTuple):
    key: tuple[int, int, int]  # its page, the passage that its stretch of text starts with, its place there
    text: str
    terms: int  # see `Question`
    size: int  # in bytes, with a space


class Extract(NamedTuple):
    """Consecutive sentences of one turn."""

    page: Entry  # the archived original, if the words are from there
    source: Passage
    sentences: list[Sentence]
    score: float  # log-odds, comparable within one search
    changed_by: "Extract | None" = None  # a later one that says otherwise

    @property
    def text(self) -> str:
        return " ".join([sentence.text for sentence in self.sentences])

    @property
    def size(self) -> int:
        return sum([sentence.size for sentence in self.sentences])


def candidates(
    index: Index,
    question: Question,
    page: Entry,
    likely: list[Place],
    lift: float,
    allowed: Allowed | None,
    weights: AnswerWeights,
) -> Iterator[Extract]:
    """Yield the runs of sentences at these places of a page, each score raised by `lift`. They overlap."""
    places = {place.number: place for place in likely}
    # A list or a code block may go on in the next passage of its turn.
    found = passages_at(index, page.number, {number + step for number in places for step in (0, 1)})
    found = allowed(page, found) if allowed else found
    for _, group in groupby(enumerate(sorted(found)), lambda at: (at[1] - at[0], found[at[1]][:3])):
        if numbers := list(dropwhile(lambda number: number not in places, (number for _, number in group))):
            source, place = found[numbers[0]], places[numbers[0]]
            pieces = sentences("\n".join([found[number].text for number in numbers]))
            cut = [
                _sentence(index, question, (page.number, place.number, n), text)
                for n, text in enumerate(pieces)
            ]
            for run, score in _runs(question, cut, place, weights):
                yield Extract(page, source, run, lift + score)


def _sentence(index: Index, question: Question, key: tuple[int, int, int], text: str) -> Sentence:
    """A sentence too long to quote is cut to the part that matches."""
    if len(text.encode()) > _LONGEST:
        text = excerpt_in_bytes(index, text, question.worth, RUN_BYTES)
    return Sentence(key, text, question.terms_in(text), len(text.encode()) + 1)


def _runs(
    question: Question, cut: list[Sentence], place: Place, weights: AnswerWeights
) -> Iterator[tuple[list[Sentence], float]]:
    lowered = [sentence.text.lower() for sentence in cut]
    cue = re.compile(_CUES.get(question.kind, _DEED))
    cued = [bool(cue.search(text)) for text in lowered]
    narrates = [any(map(text.__contains__, _NARRATION)) for text in lowered]
    is_prose = [question.kind is Kind.WHY and len(text) > 40 and text[-1] in ".!。" for text in lowered]
    assents = bool(cut and not place.depth and re.match(_ASSENT, lowered[0]))
    announces = [
        told and bool(re.match(_ANNOUNCEMENT, text)) for told, text in zip(narrates, lowered, strict=True)
    ]
    depth = 450 * place.depth
    for start, first in enumerate(cut):
        if announces[start]:
            continue
        stop, size, terms = start + 1, first.size, first.terms
        while stop < len(cut) and size + cut[stop].size <= RUN_BYTES * (
            1.5 if _leads_on(cut[stop - 1]) else 1
        ):
            size, terms, stop = size + cut[stop].size, terms | cut[stop].terms, stop + 1
        while stop - start > 1 and (announces[stop - 1] or _leads_on(cut[stop - 1])):
            stop -= 1
            size -= cut[stop].size
        score = place.score + weights.words * question.share(terms) + weights.assent * assents
        score += weights.fullness * min(1, size / RUN_BYTES) - weights.depth * log(1 + depth / 300)
        score += weights.cue * any(cued[start:stop]) + weights.prose * any(is_prose[start:stop])
        yield cut[start:stop], score - weights.narration * any(narrates[start:stop])
        depth += first.size


def _leads_on(sentence: Sentence) -> bool:
    """Tell whether this is a heading, or ends in a colon: it says nothing without what follows."""
    return sentence.text.startswith("#") or sentence.text.rstrip("*").endswith(":")
