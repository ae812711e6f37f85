"""Tells whether two texts say the same. One changed word can reverse a note, so any doubt keeps both."""

import re
from difflib import SequenceMatcher

from indexer.text.analysis import STOP_WORDS, searchable
from indexer.text.stemming import stem

_LOGIC_WORDS = frozenset(
    """no nor not never cannot t dont without avoid stop only except unless but if when or before after
    until over from to up out more most""".split()  # noqa: SIM905
)
_FILLER = (STOP_WORDS - _LOGIC_WORDS) | {"please", "don", "doesn"}
_MOST_ADDED = 0.25
_MOST_WORDS = 2000


def content_words(text: str) -> list[str]:
    words = re.findall(r"\w+(?:\.\w+)*[+#]*|[<>=!]=|[<>]|(?<!\w)-(?=\w)", searchable(text).casefold())
    return [_base_form(word) for word in words if word not in _FILLER]


def overlap(words: list[str], other: list[str]) -> float:
    """Return the share of `words` that `other` has too."""
    return len(set(words) & set(other)) / len(set(words)) if words else 0.0


def repeats(new: list[str], old: list[str]) -> bool:
    """Tell whether both have the same words in order, but for a few that cannot change the meaning much."""
    if not new or not old or max(len(new), len(old)) > _MOST_WORDS:
        return bool(new) and new == old
    changes = [step for step in SequenceMatcher(None, old, new, False).get_opcodes() if step[0] != "equal"]
    differing = [word for _, a, b, c, d in changes for word in (*old[a:b], *new[c:d])]
    kinds = {step[0] for step in changes}
    return (
        (kinds <= {"insert"} or kinds == {"delete"})
        and len(differing) <= min(3, _MOST_ADDED * max(len(new), len(old)))
        and all(word.isalpha() and word not in _LOGIC_WORDS for word in differing)
    )


def _base_form(word: str) -> str:
    if word == "t":  # of don't
        return "not"
    return stem(word) if word.isalpha() and word not in _LOGIC_WORDS else word
