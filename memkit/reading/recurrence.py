"""Measures how often a subject comes back in a user's corrections. Most rules are known by that alone."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from indexer.db.remarks import Remark
from indexer.text.corrections import CLEAR
from indexer.text.practices import practices_named

_SESSIONS_COUNTED = 3
_FEWEST_REMARKS = 50
_SAME_SUBJECT = 0.5
_MOST_WORDING, _PRACTICE, _RECURRING, _COVERED = 3.0, 3.0, 2.0, 0.5
# Less than this is a weak cue that never came back.
_LEAST_SCORE = 2.0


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


def likeliest_rules(
    remarks: Sequence[Remark], recurrence: Recurrence, are_opposed: Callable[[str, str], bool] | None = None
) -> Iterator[tuple[float, list[Remark]]]:
    """Yield the best remark and its echoes, again and again. What is like an earlier one counts for less."""
    scores = {remark: score for remark in remarks if (score := _score(remark, recurrence))}
    covered: dict[Remark, float] = defaultdict(float)
    taken: set[str] = set()
    while left := {r: s * (1 - _COVERED * covered[r]) for r, s in scores.items() if r.turn not in taken}:
        best = max(left, key=left.__getitem__)
        group = {best.turn: best}
        for likeness, other in recurrence.alike(best.words):
            covered[other] = max(covered[other], likeness)
            is_echo = other.turn not in taken and _echoes(other, best, likeness)
            if is_echo and not (are_opposed and are_opposed(best.text, other.text)):
                group.setdefault(other.turn, other)
        taken.update(group)
        yield left[best], list(group.values())


def _score(remark: Remark, recurrence: Recurrence) -> float:
    """Return how likely the words are to state a rule: by wording, by subject, and by coming back."""
    elsewhere = [row for row in recurrence.alike(remark.words) if row[1].page.session != remark.page.session]
    recurring = _RECURRING * across_sessions(elsewhere)
    # A practice's word says little where it is the project's everyday word, as "commit" is in a git tool.
    practice = max((recurrence.distinctness(w) for w in remark.words if practices_named([w])), default=0)
    if remark.weight + recurring + bool(practice) < _LEAST_SCORE:
        return 0.0
    return (min(remark.weight, _MOST_WORDING) + _PRACTICE * practice) * remark.brevity + recurring


def _echoes(one: Remark, other: Remark, likeness: float) -> bool:
    """Tell whether both say the same. One shared word is too little, unless both are clear corrections."""
    first, second = ({word for word in r.words if not word.startswith("#")} for r in (one, other))
    are_twins = first == second and min(one.weight, other.weight) >= CLEAR
    return likeness >= _SAME_SUBJECT and (len(first & second) > 1 or are_twins)
