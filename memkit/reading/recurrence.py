"""Measures how often a subject comes back in a user's corrections. Most rules are known by that alone."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from indexer.db.remarks import Remark

_SESSIONS_COUNTED = 3
_FEWEST_REMARKS = 50


class Recurrence:
    """Compares sets of words by the cosine of their rarities among `remarks`."""

    def __init__(self, remarks: Sequence[Remark]) -> None:
        self._remarks = remarks
        self._holding: dict[str, list[int]] = defaultdict(list)
        for place, remark in enumerate(remarks):
            for word in remark.words:
                self._holding[word].append(place)
        self._sizes = [self._size(remark.words) for remark in remarks]

    def alike(self, words: Collection[str]) -> list[tuple[float, Remark]]:
        """Return the remarks that share two of `words`, each with its likeness from 0 to 1, closest first."""
        shared: dict[int, list[float]] = defaultdict(list)
        for word in sorted(words):
            rarity = self._rarity(word)
            for place in self._holding.get(word, ()):
                shared[place].append(rarity)
        size = self._size(words)
        found = [
            (sum(rarities) / size / self._sizes[place], self._remarks[place])
            for place, rarities in sorted(shared.items())
            if len(rarities) >= min(2, len(words))
        ]
        return sorted(found, key=lambda row: -row[0])

    def distinctness(self, word: str) -> float:
        """Return 1 for a word that one remark holds, down to 0 for one that all of many hold."""
        holding = max(1, len(self._holding.get(word, ())))
        return 1 - math.log(holding) / math.log(max(_FEWEST_REMARKS, len(self._remarks)))

    def _rarity(self, word: str) -> float:
        return math.log(2 + len(self._remarks) / (len(self._holding.get(word, ())) + 0.5))

    def _size(self, words: Collection[str]) -> float:
        return math.sqrt(sum(map(self._rarity, sorted(words))))


def across_sessions(alike: Sequence[tuple[float, Remark]]) -> float:
    """Add up the closest remark of each of the closest few sessions."""
    best: dict[str, float] = {}
    for likeness, remark in alike:
        best.setdefault(remark.page.session or remark.page.ref, likeness)
    return sum(list(best.values())[:_SESSIONS_COUNTED])
