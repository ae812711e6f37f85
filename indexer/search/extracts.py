"""Runs of whole sentences that might answer a question, each with its odds."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile, groupby
from math import log
from typing import NamedTuple

from indexer.db.catalog import Entry, passages_at
from indexer.db.facts import Fact
from indexer.db.index import Index
from indexer.search.excerpts import excerpt_in_bytes
from indexer.search.exchanges import AnswerWeights, Place
from indexer.search.questions import Kind, Question
from indexer.syntax.passages import Passage
from indexer.text.sentences import quotable_pieces

# Takes a page and some of its passages by number, and returns what may be shown of them.
Allowed = Callable[[Entry, dict[int, Passage]], dict[int, Passage]]

_ON_THE_SUBJECT = 0.2
RUN_BYTES, _LONGEST, _PASSAGE_BYTES = 280, 440, 450
# A sentence's traits. One that leads on is a heading or ends in a colon: it says nothing without the next.
_CUED, _PROSE, _NARRATES, _ANNOUNCES, _LEADS_ON = 1, 2, 4, 8, 16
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
_NARRATION = r"let me |let's |i'll |i will |i need to |\(rewound\) "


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
    changed_by: "Extract | None" = None  # a later one that says otherwise
    fact: Fact | None = None  # if it is one
    is_long_shot: bool = False  # shown only so that its page has a line

    @property
    def text(self) -> str:
        return "".join([sentence.text for sentence in self.sentences]).strip()

    @property
    def size(self) -> int:
        return sum([sentence.size for sentence in self.sentences])


def candidates(
    index: Index,
    question: Question,
    page: Entry,
    likely: list[Place],
    allowed: Allowed | None,
    weights: AnswerWeights,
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
                    text = " " + excerpt_in_bytes(index, text, question.worth, RUN_BYTES)
                    size = len(text.encode())
                cut.append(Sentence((page.number, place.number, n), text, question.terms_in(text), size))
            for run, score in _runs(question, cut, place, source.speaker, weights):
                yield Extract(page, source, run, score)


def _runs(
    question: Question, cut: list[Sentence], place: Place, speaker: str, weights: AnswerWeights
) -> Iterator[tuple[list[Sentence], float]]:
    """Yield the run that starts with each sentence, and its score."""
    cue = re.compile(_CUES.get(question.kind, _DEED))
    traits = [_traits(sentence.text.strip().lower(), cue) for sentence in cut]
    prose = weights.prose * (question.kind is Kind.WHY)
    report = weights.report * (question.kind is Kind.WHY and speaker == "user")
    depth = _PASSAGE_BYTES * place.depth
    for start, (_, _, terms, size) in enumerate(cut):
        if traits[start] & _ANNOUNCES:
            continue
        if cut[start].text.startswith("\n#") and question.share(terms) >= _ON_THE_SUBJECT:
            depth = 0  # a section on the question's subject is as good as a message of its own
        stop, held = start + 1, traits[start]
        while stop < len(cut) and size + cut[stop].size <= (
            _LONGEST if traits[stop - 1] & _LEADS_ON else RUN_BYTES
        ):
            size, terms, held, stop = (
                size + cut[stop].size,
                terms | cut[stop].terms,
                held | traits[stop],
                stop + 1,
            )
        while stop - start > 1 and traits[stop - 1] & (_ANNOUNCES | _LEADS_ON):
            stop -= 1
            size -= cut[stop].size
        score = (
            place.score + weights.words * question.share(terms) + weights.fullness * min(1, size / RUN_BYTES)
        )
        score += (weights.cue if held & _CUED else -report) + prose * bool(held & _PROSE)
        yield (
            cut[start:stop],
            score - weights.narration * bool(held & _NARRATES) - weights.depth * log(1 + depth / 300),
        )
        depth += cut[start].size


def _traits(text: str, cue: re.Pattern[str]) -> int:
    traits = _CUED if cue.search(text) else 0
    if re.search(_NARRATION, text):
        traits |= _NARRATES | (_ANNOUNCES if re.match(_ANNOUNCEMENT, text) else 0)
    if text[0] == "#" or text.rstrip("*").endswith(":"):
        return traits | _LEADS_ON
    return traits | (_PROSE if len(text) > 40 and text[-1] in ".!。" else 0)
