"""Where in a page an answer is likely, judged by word positions and speakers alone, without its text."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from heapq import nlargest
from math import log
from typing import NamedTuple

from indexer.search.pages import Match
from indexer.search.questions import Kind, Question

_EXCHANGES = 8
_EXCHANGE = re.compile("u+[^u]*|[^u]+")  # a prompt and all that follows it
_MESSAGE = re.compile(r"u+|a+|p+|s+|b+|.")  # each tool call and each block of a note stands alone


class AnswerWeights(NamedTuple):
    """Each signal's part in a passage's log-odds. `python -m evals.answers --ablate` shows what it earns."""

    page: float = 5.5  # the page's score, as a share of the best page's
    crowding: float = 0.5  # per doubling or so of the page's length
    words: float = 2.7  # the share of the question that the sentences hold
    message: float = 2.5  # that the best passage of their message holds
    prompt: float = 3.5  # that the prompt which they reply to holds
    follow_up: float = 2.5  # that the exchange before holds: "do that" does not name its subject
    closing: float = 0.3  # the last message of a reply
    late: float = 3.0  # late in the session, when asked what holds now or how it ended
    delegated: float = 0.7  # against a sub-agent's words
    tool: float = 3.0  # against a tool's line
    depth: float = 0.9  # against what stands far down in its message
    fullness: float = 1.3  # against a few words alone
    cue: float = 1.2  # words such as "because" that fit the kind of question
    prose: float = 1.0  # a reason is given in full sentences
    assent: float = 1.0  # a message that opens with "you're right" or "no" settles something
    narration: float = 1.0  # against "let me check"


class Place(NamedTuple):
    """A passage, scored by its surroundings."""

    number: int
    score: float
    share: float  # of the question, in the passage itself
    depth: int  # passages before it in its message


def likely_places(question: Question, match: Match, wanted: int, weights: AnswerWeights) -> list[Place]:
    """Return the `wanted` passages of a page that most likely hold the answer, best first."""
    page = match.occurrences
    if page is None:  # found by meaning or by a link
        return [Place(match.passage, 0.0, 0.0, 0)]
    speakers, shares = page.speakers, _shares(question, match)
    spans = [found.span() for found in _EXCHANGE.finditer(speakers)]
    starts = [start for start, _ in spans]
    prompts, said = [0.0] * len(spans), [0.0] * (len(spans) + 1)  # the last stands before the first
    for number, share in shares.items():
        exchange = bisect_right(starts, number) - 1
        if speakers[number] == "u":
            prompts[exchange] = max(prompts[exchange], share)
        if speakers[number] != "t":
            said[exchange] = max(said[exchange], share)
    late = weights.late / max(1, len(speakers)) * (question.kind in (Kind.STATE, Kind.OUTCOME))
    base = -weights.crowding * log(len(speakers) + 1)

    def promise(n: int) -> float:
        return 2 * said[n] + prompts[n] + said[n - 1] + late * starts[n] / 3

    places = []
    for exchange in nlargest(_EXCHANGES, range(len(spans)), key=promise):
        closing = speakers.rfind("a", *spans[exchange])
        for message in _MESSAGE.finditer(speakers, *spans[exchange]):
            (start, stop), speaker = message.span(), message[0][0]
            if speaker == "t" and start not in shares:
                continue
            score = base + late * start + weights.follow_up * said[exchange - 1]
            score += weights.message * max(shares.get(number, 0.0) for number in range(start, stop))
            score += weights.prompt * prompts[exchange] * (speaker != "u")
            score += weights.closing * (start <= closing < stop)
            score -= weights.delegated * (speaker in "sb") + weights.tool * (speaker == "t")
            places += [Place(n, score, shares.get(n, 0.0), n - start) for n in range(start, stop)]

    def estimate(place: Place) -> float:
        return place.score + weights.words * place.share - weights.depth * log(1 + 1.5 * place.depth)

    return nlargest(wanted, places, key=estimate)


def _shares(question: Question, match: Match) -> dict[int, float]:
    """Return the share of the question that each passage holds, where it holds any."""
    page, held = match.occurrences, defaultdict[int, int](int)
    assert page
    for term, (own, related) in enumerate(zip(page.in_body, page.relatives_in_body, strict=True)):
        for position in own + related:
            held[bisect_left(page.passage_ends, position)] |= 1 << term
    return {number: question.share(terms) for number, terms in held.items() if number < len(page.speakers)}
