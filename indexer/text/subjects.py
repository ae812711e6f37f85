"""Tells the words that name a subject from empty ones, and rare words from common ones."""

import math

from indexer.text.stemming import stem
from indexer.text.words import content_words

# Small talk, and how something is asked for. The steps of a task, such as "commit", are subjects.
EMPTY_WORDS = frozenset(
    """actually again ah already alright always anything anyway anywhere aren avoid awesome before after btw
    cool didn doesn don dont double else even ever every everything everywhere fine get go going good got
    great guess hello hey hi hm hmm instead isn know let lgtm like look make maybe might must need needs never
    new nice nope now oh ok okay one out over perfect pls prefer pretty probably rather remember right said
    say see seem seems shouldn something sorry sounds still tell thank thanks think thx try unless until up
    use used uses using wait wasn way well without wonder wondering wouldn yeah yep yes yet
    """.split()  # noqa: SIM905
)
_CHARACTERS = 2000


def subject_words(text: str) -> set[str]:
    """Return the stems of the words that name a subject."""
    words = content_words(text[:_CHARACTERS])
    return {stem(word) for word in words if word not in EMPTY_WORDS and len(word) > 1 and not word.isdigit()}


def rarity(holding: float, of: float) -> float:
    """Return a word's smoothed idf. FTS5's own gives nothing to a word that half the rows have."""
    return math.log(1 + (of - min(holding, of) + 0.5) / (holding + 0.5))
