"""Tells whether two rules ask for the same thing or for opposites, however each is worded."""

import re
from functools import lru_cache

from indexer.text.changes import changes
from indexer.text.subjects import subject_words

_NEGATION = r"\b(?:never|not|no|don'?t|\w+n't|avoid|stop|instead of|rather than)\b"
_CONDITION = r"\b(?:unless|without|until|except|only (?:if|when|after))\b"
# They carry meaning, but no subject.
_EXACT = r"\b(?:before|after|from|over|under|more|less|\d+)\b"
_ADDRESSEES = subject_words("user agent explicitly first")
_SAME, _CLOSE = 0.7, 0.6


@lru_cache(maxsize=4096)
def _demands(rule: str) -> dict[str, bool]:
    """Return each subject word, and whether the rule asks for it. A negation reaches to its clause's end."""
    found: dict[str, bool] = {}
    for clause in re.split(r"[.;:,!?](?:\s|$)|\bbut\b", rule.replace("’", "'")):
        demand, *conditions = re.split(f"(?i){_CONDITION}", clause)
        wanted, *unwanted = re.split(f"(?i){_NEGATION}", demand)
        if re.search(r"(?i)\bonly (?:if|when|after)\b", clause):  # the same as "never, unless"
            wanted, unwanted = "", [demand]
        for text, is_wanted in ((" ".join([wanted, *conditions]), True), (" ".join(unwanted), False)):
            found = dict.fromkeys(subject_words(text) - _ADDRESSEES, is_wanted) | found
    return found


def same_rule(one: str, other: str) -> bool:
    """Tell whether one has all the other's demands and few more. One swapped word makes another rule."""
    fewer, more = sorted((_demands(one).items(), _demands(other).items()), key=len)
    if not fewer or not fewer <= more or len(fewer) < _SAME * len(more):
        return one.casefold().split() == other.casefold().split()
    return _around_exact_words(one) == _around_exact_words(other)


def _around_exact_words(rule: str) -> list[object]:
    """Return each such word with the subjects after it: "lint before tests" is not "tests before lint"."""
    parts = re.split(f"({_EXACT})", rule.lower())[1:]
    return [subject_words(part) - _ADDRESSEES if place % 2 else part for place, part in enumerate(parts)]


def contradicts(one: str, other: str) -> bool:
    """Tell whether both are about one subject, and one forbids or replaces something that the other wants."""
    first, second = _demands(one), _demands(other)
    shared = first.keys() & second.keys()
    if not shared or same_rule(one, other):
        return False
    is_close = len(shared) >= _CLOSE * min(len(first), len(second))
    is_close &= len(shared) > 1 or max(len(first), len(second)) <= 2
    return (is_close and any(first[word] != second[word] for word in shared)) or changes(other, one)
