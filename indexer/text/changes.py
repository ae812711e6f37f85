"""Telling by their words whether a later statement changes an earlier one."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from indexer.text.analysis import STOP_WORDS
from indexer.text.sentences import sentences
from indexer.text.stemming import stem
from indexer.text.words import words_in


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DENIALS = _words(
    """not no never t cannot without avoid stop off false disable disabled disables forbid forbidden skip
    skips skipped nicht kein keine nie niemals pas jamais nunca não non не нет никогда"""
)
_UNSPACED_DENIAL = re.compile("不要|不再|禁止|[不没别]|ない|ません")
# What follows one of these is given up; so is what precedes it, as in "the flag was removed".
_ENDINGS = _words(
    """remove removed removes removing drop dropped delete deleted revert reverted replace replaced replaces
    renamed abandon abandoned retired deprecated gone"""
)
_COMPARISONS = {("instead", "of"), ("rather", "than"), ("no", "longer"), ("moved", "from")}
_COMPARISONS |= {(verb, "from") for verb in ("switched", "changed", "migrated", "away")}
_PHRASE_ENDS = _words("with to by and but because since so for from in as that which when")
_GUESSES = _words("if could might would maybe perhaps whether option alternatively")
_VALUES = _words(
    """two three four five six seven eight nine ten twelve twenty thirty forty fifty hundred before after
    monday tuesday wednesday thursday friday saturday sunday hourly daily nightly weekly monthly"""
)
_LINKS = _words("is are in on at to with by use uses using prefer")
_CONDITIONS = _words("for in on when")
# These say that something holds or has changed, not what.
_EMPTY = (STOP_WORDS | _DENIALS | _ENDINGS) | _words(
    """always now still anymore longer instead rather must true enable enabled enables allow allowed don
    doesn didn isn aren won use uses used using set raised lowered increased reduced changed switched"""
)
_CLAUSE_END = re.compile(r"[,;:] | [-–—] |[()，；]| but | because ")
_POSITION = re.compile(r"^\W*\d+\. |:\d[\d,-]*|\blines? \d[\d-]*")
_SAME_SUBJECT = 0.6


class _Clause(NamedTuple):
    words: list[str]
    subject: set[str]  # stems, without values
    head: set[str]  # of those, the ones before the first value
    values: set[str]
    condition: set[str]  # as in "for staging"
    is_denied: bool
    ended: set[str]  # the stems and values of what it gives up


def changes(earlier: str, later: str) -> bool:
    """Tell whether `later` gives up, denies or gives another value to something that `earlier` states.

    Either may be several sentences. A question or a guess changes nothing. Only the words count, so a
    change that is worded quite differently is missed.
    """
    before, after = _clauses(earlier), _clauses(later)
    given_up = set().union(*(clause.ended for clause in before))
    return any(
        _ends(old, new, given_up) or _contradicts(old, new)
        for old in before
        if not any(old.words == new.words for new in after)
        for new in after
        if not old.subject.isdisjoint(new.subject) and new not in before
    )


def _ends(old: _Clause, new: _Clause, given_up: set[str]) -> bool:
    held = new.ended & (old.subject | old.values)
    is_named = len(held) > _SAME_SUBJECT * len(new.ended) and len(held | (old.subject & new.subject)) > 1
    return is_named and not old.is_denied and not held & given_up


def _contradicts(old: _Clause, new: _Clause) -> bool:
    if old.ended or new.ended or (old.condition and new.condition and not old.condition & new.condition):
        return not (old.ended or new.ended) and _swaps_a_word(old, new)
    shared = old.subject & new.subject
    if old.values - new.values and new.values - old.values:
        is_same = any(head and head <= shared for head in (old.head, new.head))
        is_same &= len(shared) > 1 or old.subject == new.subject
        return is_same and not (old.is_denied or new.is_denied)
    if old.is_denied != new.is_denied:
        larger = max(len(old.subject), len(new.subject))
        return shared in (old.subject, new.subject) and len(shared) >= _SAME_SUBJECT * larger
    return _swaps_a_word(old, new)


def _swaps_a_word(old: _Clause, new: _Clause) -> bool:
    """Tell whether the two differ only in one slot, as "use yarn for installs" and "use npm for installs"."""
    start = _common_start(old.words, new.words)
    end = _common_start(old.words[start:][::-1], new.words[start:][::-1])
    slots = [set(map(stem, clause.words[start : len(clause.words) - end])) for clause in (old, new)]
    return (
        start > 0
        and start + end > 2
        and old.words[start - 1] in _LINKS
        and all(0 < len(slot) < 3 and slot & (old.subject ^ new.subject) for slot in slots)
        and not (old.is_denied or old.values != new.values)
    )


def _common_start(left: list[str], right: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False))))


@lru_cache(maxsize=4096)
def _clauses(text: str) -> list[_Clause]:
    clauses = []
    for sentence in sentences(text):
        if sentence.rstrip("*").endswith(("?", "？")):
            continue
        parts = _CLAUSE_END.split(_POSITION.sub("", sentence))
        if not sentence.isascii():
            parts = [_UNSPACED_DENIAL.sub("", p) + " not" * len(_UNSPACED_DENIAL.findall(p)) for p in parts]
        worded = [[word for word in words_in(part) if word not in ("a", "an", "the")] for part in parts]
        if all(map(_GUESSES.isdisjoint, worded)):
            clauses += [_clause(words) for words in worded if words]
    return clauses


def _clause(words: list[str]) -> _Clause:
    values = [place for place, word in enumerate(words) if _is_value(word)]
    condition = next((place for place, word in enumerate(words) if word in _CONDITIONS), len(words))
    ended = _ended(words)
    return _Clause(
        words,
        _subject(words),
        _subject(words[: values[0]] if values else words),
        {words[place] for place in values},
        _subject(words[condition:]),
        # "Do not remove it" keeps it.
        sum(word in _DENIALS or (word in _ENDINGS and not ended) for word in words) % 2 == 1,
        _subject(ended) | set(filter(_is_value, ended)),
    )


def _ended(words: list[str]) -> list[str]:
    """Return the words for what a clause gives up."""
    for place, word in enumerate(words):
        is_comparison = (words[place - 1], word) in _COMPARISONS
        if is_comparison or (word in _ENDINGS and _DENIALS.isdisjoint(words[:place])):
            following = list(takewhile(lambda next_: next_ not in _PHRASE_ENDS, words[place + 1 :]))
            return following[:4] if any(w not in _EMPTY for w in following) else words[:place][-6:]
    return []


def _is_value(word: str) -> bool:
    return word[0].isdigit() or word in _VALUES


def _subject(words: list[str]) -> set[str]:
    return {stem(word) for word in words if word not in _EMPTY and not _is_value(word)}
