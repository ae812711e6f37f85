"""Picks the exchange in a session that explains a change: what was asked, and what the agent said of it."""

import re

from indexer.db.catalog import overrides_of, unique_ref
from indexer.db.index import Index
from indexer.graph.edits import SessionWork, Step
from indexer.search.exchanges import WEIGHTS, Place
from indexer.search.extracts import Extract, extracts_at
from indexer.search.hits import Quote, correction
from indexer.search.pages import Ranking
from indexer.search.query import parse_query
from indexer.search.questions import Question
from indexer.search.terms import all_pages, look_up
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from indexer.text.words import comparable_words

_FEWEST_WORDS = 5  # a shorter prompt, such as "yes, do it", carries on the one before
_MOST_PROMPTS_BACK, _MOST_EXCHANGES = 3, 12


def explain(index: Index, work: SessionWork, steps: list[Step], subject: str) -> list[Quote]:
    """Return the prompt and the reply that best fit `subject`, of the exchanges that hold these steps."""
    passages, query = work.passages, parse_query(subject, operators=False)
    question = Question(Ranking(query, look_up(index, all_pages(index), query), [], subject))

    def best(numbers: list[int]) -> list[Extract]:
        """Pick as a search does. A reply's last message sums it up."""
        extracts: list[Extract] = []
        for number in numbers:
            (page, place), turn = work.sources[number], passages[number].turn
            closing = WEIGHTS.message * (turn == passages[numbers[-1]].turn) / 2
            depth = sum(passages[n].turn == turn for n in numbers if n < number)
            extracts += extracts_at(index, question, page, [Place(place, closing, depth)])
        return sorted(extracts, key=lambda extract: -extract.score)[:1]

    def exchange(run: range) -> list[Extract]:
        prompt = [n for n in run if passages[n][:2] == (passages[run[0]].turn, "user")]
        return best(prompt) + best([n for n in run if passages[n].speaker in ("agent", "plan", "page")])

    runs = _exchanges(passages, steps)[-_MOST_EXCHANGES:]
    chosen = max(map(exchange, reversed(runs)), key=lambda found: sum(extract.score for extract in found))
    overrides, ref = overrides_of(index, work.page), unique_ref(index, work.page)
    return [
        Quote(join_ref(ref, turn), speaker, time, text, correction(index, overrides, turn))
        for (turn, speaker, time, _), text in ((extract.source, extract.text) for extract in chosen)
    ]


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
