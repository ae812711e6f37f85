"""Picks the exchange in a session that explains a change: what was asked, and what the agent said of it."""

import re
from collections import Counter
from itertools import accumulate
from math import log

from indexer.db.catalog import overrides_of, unique_ref
from indexer.db.index import Index
from indexer.graph.edits import SessionWork, Step
from indexer.search.hits import Quote, correction
from indexer.syntax.names import join_ref, page_name
from indexer.syntax.passages import Passage
from indexer.text.phrasing import shortened
from indexer.text.sentences import sentences
from indexer.text.words import comparable_words
from memkit.reading.attribution import Attribution

_QUOTE_CHARACTERS = 400
_MOST_SENTENCES, _LATER = 60, 0.95
_FEWEST_WORDS = 5  # a shorter prompt, such as "yes, do it", carries on the one before
_MOST_PROMPTS_BACK = 3


def explain(
    index: Index, work: SessionWork, attribution: Attribution, path: str, subject: str
) -> list[Quote]:
    """Of the exchanges that edited the file, choose the one whose words best fit `subject`."""
    passages = work.passages
    runs = _exchanges(passages, attribution.steps)
    wanted = set(comparable_words(f"{subject} {page_name(path).rpartition('.')[0]}"))
    spoken = {n for run in runs for n in run if passages[n].speaker != "tool"}
    held = {number: wanted.intersection(comparable_words(passages[number].text)) for number in spoken}
    counts = Counter(word for words in held.values() for word in words)
    worth = {word: log(1 + len(held) / count) for word, count in counts.items()}

    def fit(*numbers: int) -> float:
        return sum(worth[word] for word in sorted({word for n in numbers for word in held.get(n, ())}))

    run = max(reversed(runs), key=lambda run: fit(*run))
    asked = [number for number in run[:1] if passages[number].speaker == "user"]
    asked = [number for number in run if asked and passages[number].turn == passages[run[0]].turn]
    replies = [number for number in run if passages[number].speaker in ("agent", "plan", "page")]

    def merit(number: int) -> float:
        """A reply's last message sums it up, and a short one before a call only announces that call."""
        is_last = passages[number].turn == passages[replies[-1]].turn
        return (1 + fit(number)) * (1 + is_last / 2) * min(1, len(passages[number].text) / 200)

    overrides, ref = overrides_of(index, work.page), unique_ref(index, work.page)

    def said(number: int) -> Quote:
        turn, speaker, time, _ = passages[number]
        text = (
            "\n".join(passages[n].text for n in run if passages[n].turn == turn)
            if turn
            else passages[number].text
        )
        quoted = _best_sentences(text, worth)
        return Quote(join_ref(ref, turn), speaker, time, quoted, correction(index, overrides, turn))

    return [said(max(numbers, key=key)) for numbers, key in ((asked, fit), (replies, merit)) if numbers]


def _best_sentences(text: str, worth: dict[str, float]) -> str:
    """Return the run of whole sentences that holds most of the words. An earlier one wins a near tie."""
    parts = sentences(text)[:_MOST_SENTENCES] or [text]
    words = [worth.keys() & comparable_words(part) for part in parts]

    def run_from(start: int) -> range:
        sizes = accumulate(len(part) + 1 for part in parts[start:])
        return range(start, start + max(1, sum(size <= _QUOTE_CHARACTERS for size in sizes)))

    def merit(run: range) -> float:
        return (
            sum(worth[word] for word in sorted({word for n in run for word in words[n]})) * _LATER**run.start
        )

    best = max(map(run_from, range(len(parts))), key=merit)
    return shortened(" ".join(parts[best.start : best.stop]), _QUOTE_CHARACTERS)


def line_fits(sessions: list[tuple[SessionWork, list[Step]]], line: str) -> list[int]:
    """Count, for each session, the words of a line of code that its exchanges around the steps hold.

    One shared word is chance, and counts for nothing.
    """
    wanted, fits = set(comparable_words(line)), []
    for work, steps in sessions:
        text = "\n".join(work.passages[n].text for run in _exchanges(work.passages, steps) for n in run)
        held = len(wanted.intersection(comparable_words(text)))
        fits.append(held if held > 1 else 0)
    return fits


def _exchanges(passages: list[Passage], steps: list[Step]) -> list[range]:
    places = [step.place for step in steps if step.place is not None] or [len(passages) - 1]
    return list(dict.fromkeys(_exchange_around(passages, place) for place in places))


def _exchange_around(passages: list[Passage], place: int) -> range:
    """Return the passages from the last prompt that says something up to the next prompt."""
    prompts = [
        number
        for number, passage in enumerate(passages)
        if passage.speaker == "user" and (not number or passages[number - 1].turn != passage.turn)
    ]
    before = [number for number in prompts if number <= place][-_MOST_PROMPTS_BACK:]
    telling = [
        number for number in before if len(re.findall(r"\w{1,12}", passages[number].text)) >= _FEWEST_WORDS
    ]
    end = next((number for number in prompts if number > place), len(passages))
    return range((telling or before or [0])[-1], end)
