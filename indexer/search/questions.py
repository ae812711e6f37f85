"""What kind of answer a query asks for, and which of its terms a text holds."""

import re
from enum import Enum
from functools import cache

from indexer.search.pages import Ranking
from indexer.text.stemming import indexed_stems, stem


class Kind(Enum):
    LOOK_UP = "a word or two: where does it occur?"
    TOPIC = "more words, but no question"
    WHY = "a reason or a cause"
    STATE = "what holds now"
    OUTCOME = "how something ended"
    FACT = "how, which or what"
    FIX = "what was done about an error"


# The first that matches decides.
_KINDS = {
    Kind.WHY: r"\bwhy\b|\bcaus|\bbehind\b|^what (?:made|broke|stopped|kept|w\w+ wrong)"
    r"|warum|pourquoi|por qu|почему|为什么|なぜ",
    Kind.STATE: r"\b(?:still|now|these days|currently|any ?more|today)\b|^(?:is|are|does|do|can)\b",
    Kind.OUTCOME: r"\b(?:turn\w* out|end\w* up|in the end|c[ao]me of|verdict|conclu|happened|settle|decide)"
    r"|^did\b",
}
_ASKS = r"[?？]|^(?:who|what|when|where|which|why|how|did|does|is|are|was)\b"
# These words shape a question. Its answer seldom repeats them.
_FRAMING = """actually again behind came cause conclude currently days decide didn doesn don end first get got
    go happened instead isn keep leave made manage now out rather really reject root settle still turn up use
    using verdict way went wrong
    although anymore big choose chose come every exactly finally long many much often onto pick rid solve"""
_FRAMING_SHARE = 0.3


def kind_of(text: str) -> Kind:
    text = text[:1000].strip().lower()
    if not re.search(_ASKS, text):
        return Kind.TOPIC if len(text.split()) > 2 else Kind.LOOK_UP
    return next((kind for kind, cue in _KINDS.items() if re.search(cue, text)), Kind.FACT)


@cache
def _framing_stems() -> frozenset[str]:
    return frozenset(indexed_stems(_FRAMING))


def framing_share(word_stem: str) -> float:
    """Return how much of its weight a question's word keeps."""
    return _FRAMING_SHARE if word_stem in _framing_stems() else 1.0


class Question:
    """A query's kind and terms. A set of terms is a number with a bit for each of `terms.known`."""

    def __init__(self, ranking: Ranking, kind: Kind | None = None) -> None:
        terms = ranking.terms
        self.kind = kind or kind_of(ranking.text)
        self.is_asked = self.kind not in (Kind.LOOK_UP, Kind.TOPIC)
        self.worth = {term.stem: term.passage_weight * framing_share(term.stem) for term in terms.known}
        self._bits = {stem(word): 1 << n for n, term in enumerate(terms.known) for word in term.relatives}
        self._bits |= {term.stem: 1 << n for n, term in enumerate(terms.known)}
        self._pairs = [pair for pair in self._bits if " " in pair]  # of an unspaced script
        self._shares = {0: 0.0}

    def terms_in(self, text: str) -> int:
        stems, held = indexed_stems(text), 0
        for found in self._bits.keys() & stems:
            held |= self._bits[found]
        for pair in self._pairs:
            held |= self._bits[pair] * (pair.replace(" ", "") in text)
        return held

    def share(self, held: int) -> float:
        """Return the share of the query's weight that these terms have."""
        if held not in self._shares:
            weights = self.worth.values()
            self._shares[held] = sum(w for n, w in enumerate(weights) if held >> n & 1) / sum(weights)
        return self._shares[held]
