"""Where in a page an answer is likely, judged by word positions and speakers alone, without its text."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import partial
from heapq import nlargest
from math import log
from typing import NamedTuple

from indexer.search.candidates import Occurrences
from indexer.search.pages import Match, Question

_EXCHANGE = re.compile("u+[^u]*|[^u]+")  # a prompt and all that follows it
_MESSAGE = re.compile(r"u+|a+|p+|s+|b+|n")  # each block of a note stands alone; a tool's line answers nothing


class AnswerWeights(NamedTuple):
    """Each signal's part in a passage's log-odds."""

    page: float = 5.5  # the page's score, as a share of the best page's
    words: float = 2.7  # the share of the question that the sentences hold
    message: float = 2.5  # that the best passage of their message holds
    prompt: float = 2.7  # that the prompt which they reply to holds
    follow_up: float = 2.5  # that the exchange before holds: "do that" does not name its subject
    closing: float = 0.3  # the last message of a reply
    aside: float = 5.0  # against a short line before a tool call, which only announces it
    late: float = 1.0  # late in the session, when more has been settled
    depth: float = 0.9  # against what stands far down in its message
    fullness: float = 1.3  # against a few words alone


WEIGHTS = AnswerWeights()


class Place(NamedTuple):
    """A passage, scored by its surroundings."""

    number: int
    score: float
    depth: int = 0  # passages before it in its message
    promise: float = 0.0  # the score with what its own words will likely add
    precedes_call: bool = False


def likely_places(question: Question, match: Match, base: float, wanted: int) -> list[Place]:
    """Return the `wanted` passages of a page that most likely hold the answer, best first."""
    page = match.occurrences
    if page is None:  # found by meaning or by a link
        return [Place(match.passage, base, 0, base)]
    speakers, shares = page.speakers, _shares(question, page)
    starts = [found.start() for found in _EXCHANGE.finditer(speakers)]
    prompts, said = [0.0] * len(starts), [0.0] * (len(starts) + 1)  # the last stands before the first
    for number, share in shares.items():
        if speakers[number] != "t":
            exchange = bisect_right(starts, number) - 1
            said[exchange] = max(said[exchange], share)
            if speakers[number] == "u":
                prompts[exchange] = max(prompts[exchange], share)
    late = WEIGHTS.late / max(1, len(speakers))

    def promise(n: int) -> float:
        return 2 * said[n] + prompts[n] + said[n - 1] + late * starts[n] / 3

    places = []
    for exchange in nlargest(2 + wanted // 2, range(len(starts)), key=promise):
        span = (*starts[exchange : exchange + 2], len(speakers))[:2]
        # An exchange with none of the question's words has more likely moved on to something else.
        before = said[exchange - 1] * (1.0 if said[exchange] else 0.6)
        closing = speakers.rfind("a", *span)
        for message in _MESSAGE.finditer(speakers, *span):
            (start, stop), speaker = message.span(), message[0][0]
            own = [shares.get(number, 0.0) for number in range(start, stop)]
            score = base + late * start + WEIGHTS.follow_up * before + WEIGHTS.message * max(own)
            score += WEIGHTS.prompt * prompts[exchange] * (speaker != "u")
            score += WEIGHTS.closing * (start <= closing < stop)
            precedes_call = speakers[start : start + 2] == "at"
            for depth, share in enumerate(own):
                likely = score + WEIGHTS.words * share - WEIGHTS.depth * log(1 + 1.5 * depth)
                places.append(Place(start + depth, score, depth, likely, precedes_call))
    return nlargest(wanted, places, key=lambda place: place.promise)


def _shares(question: Question, page: Occurrences) -> dict[int, float]:
    """Return the share of the question that each passage holds, where it holds any."""
    held, passage_at = defaultdict[int, int](int), partial(bisect_left, page.passage_ends)
    for term, (own, related) in enumerate(zip(page.in_body, page.relatives_in_body, strict=True)):
        for number in set(map(passage_at, own + related)):
            held[number] |= 1 << term
    return {number: question.share(terms) for number, terms in held.items() if number < len(page.speakers)}
