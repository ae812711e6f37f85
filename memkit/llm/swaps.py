"""Finds two words that stand the other way round in a claim than in its source."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from indexer.text.analysis import STOP_WORDS
from indexer.text.sentences import sentences
from indexer.text.stemming import stem

_TOKEN = re.compile(r"\d+(?:\.\d+)*|[^\W\d]\w*(?:[.#]\w+)*")
_NAME = re.compile(r"[._#\d]|.[A-Z]")
_CONTRAST = re.compile(r"(?i)\b(?:instead of|rather than|in place of)\b|n['’]t\b")
_KEPT = frozenset({"not", "no", "from", "to", "with"})  # they give a direction
_REACH = 4
# In units of one pair of neighbours that the source has too.
_CLEAR_GAIN = 0.9

Pair = tuple[str, str]


def swapped(claim: str, evidence: Iterable[str]) -> Pair | None:
    """Return two words of one kind, if exchanging them brings the claim clearly closer to `evidence`."""
    spelled = _tokens(claim)
    keys = list(map(_key, spelled))
    near: dict[Pair, float] = {}
    for text in evidence:
        near |= {pair: max(weight, near.get(pair, 0)) for pair, weight in _neighbours_in(text).items()}
    known = {key for pair in near for key in pair} - _KEPT

    def fit(order: Sequence[str]) -> float:
        return sum(weight * near.get(pair, 0) for pair, weight in _pairs(order))

    best, found = fit(keys) + _CLEAR_GAIN, None
    words = {key: word for key, word in zip(keys, spelled, strict=True) if key in known}
    for (left, one), (right, other) in combinations(list(words.items())[:40], 2):
        if _kind(one) == _kind(other) != "":
            exchange = {left: right, right: left}
            if (changed := fit([exchange.get(key, key) for key in keys])) >= best:
                best, found = changed, (one, other)
    return found


def _kind(word: str) -> str:
    """Return what a word could be mistaken for: a number, a name, or a state such as "enabled"."""
    if word[0].isdigit():
        return "number"
    if word.isalpha() and word.isupper():  # an acronym qualifies its neighbour, and moves with the wording
        return ""
    return "name" if _NAME.search(word) or word[0].isupper() else "state" if word.endswith("ed") else ""


def _tokens(text: str) -> list[str]:
    words = _TOKEN.findall(_CONTRAST.sub(" not", text))
    return [word for word in words if word.lower() not in STOP_WORDS - _KEPT]


def _key(word: str) -> str:
    return stem(word) if word.isalpha() else word.lower()


def _pairs(keys: Sequence[str]) -> Iterator[tuple[Pair, float]]:
    for gap in range(1, _REACH + 1):
        yield from ((pair, gap**-0.5) for pair in zip(keys, keys[gap:], strict=False))


@lru_cache(maxsize=256)
def _neighbours_in(text: str) -> dict[Pair, float]:
    """Return how close each two words stand in a sentence. The other order counts half, as in a passive."""
    near: dict[Pair, float] = {}
    for sentence in sentences(text):
        for pair, weight in _pairs(list(map(_key, _tokens(sentence)))):
            near[pair] = max(weight, near.get(pair, 0))
            near[pair[::-1]] = max(weight / 2, near.get(pair[::-1], 0))
    return near
