"""Whether a page speaks of what a question asks, or only shares its subject."""

import re
from bisect import bisect_left

from indexer.db.index import Index
from indexer.search.pages import Match, Ranking
from indexer.search.terms import rarity
from indexer.text.analysis import STOP_WORDS

_NAME = r"(?<=[\w,] )[A-Z]\w+"
_NAME_WEIGHT = 2.0  # other words may be the asker's paraphrase, but a name is not


def names_in(question: str) -> list[str]:
    """Return the words that are capitalised inside a sentence, such as Sentry or LFS."""
    names = dict.fromkeys(re.findall(_NAME, question)) if not question.istitle() else {}
    return [name for name in names if name.lower() not in STOP_WORDS]


def support(index: Index, ranking: Ranking, match: Match) -> float:
    """Return the share of the question that the match's best stretch holds, with its title.

    Unlike `coverage`, it hardly counts the words that only frame a question, and misses a name doubly.
    """
    page, terms = match.occurrences, ranking.terms
    if page is None:
        return match.coverage
    held, missed = 0.0, {}
    for term, own, related, labelled in zip(
        terms.known, page.in_body, page.relatives_in_body, page.in_labels, strict=True
    ):
        if labelled or any(
            match.first <= bisect_left(page.passage_ends, at) <= match.last for at in own + related
        ):
            held += term.passage_weight
        else:
            missed[term.word] = term.passage_weight
    # A young wiki lacks most words, so one that it lacks counts no more than one that it has once.
    missed |= dict.fromkeys(terms.unknown, rarity(1, index.meta("passages") or 1))
    names = {name.lower() for name in names_in(ranking.text)}
    lacking = sum(
        weight * (_NAME_WEIGHT if word in names else 1)
        for word, weight in missed.items()
        if word not in ranking.query.date_words
    )
    return held / (held + lacking) if held else 0.0
