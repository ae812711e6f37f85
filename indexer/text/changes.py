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
_UNSPACED_DENIAL = "不要|不再|禁止|[不没别]|ない|ません"
# What follows one of these is given up; so is what precedes it, as in "the flag was removed".
_ENDED = _words("removed dropped deleted reverted replaced renamed abandoned retired deprecated gone")
_END = _words("remove drop delete revert replace rename abandon removing dropping replacing")  # as an order
_ORDERING = _words("s let lets please just completely now will ll we i so then and")
_COMPARISONS = {("instead", "of"), ("rather", "than"), ("no", "longer")}
_MOVES = _words("switched changed migrated moved raised increased lowered reduced")  # from one to another
_PHRASE_ENDS = _words("with to by and but because since so for from in as that which when")
_GUESSES = _words("if could might would maybe perhaps whether option alternatively vs")
_VALUES = _words(
    """two three four five six seven eight nine ten twelve twenty thirty forty fifty hundred
    monday tuesday wednesday thursday friday saturday sunday hourly daily nightly weekly monthly"""
)
_LINKS = _words("is are in on at to with by use uses using prefer")
_CONDITIONS = _words("for in on when")
# These say that something holds or has changed, not what.
_EMPTY = (STOP_WORDS | _DENIALS | _ENDED | _MOVES) | _words(
    """always now still anymore longer instead rather must true enable enabled enables allow allowed don
    doesn didn isn aren won use uses used using set every completely"""
)
_CLAUSE_END = r"[,;:](?:\*\*)? | [-–—] |[，；]| but | because "
_ASIDE = r" \([^()]*\)"
_ARROW = r"(?<!\S)(?:from )?(`[^`]+`) → (?=`)"
# A name is one word, so that `--no-cache` denies nothing and `ENT-53` is no number.
_TOKEN = r"#?\w+(?:[-./=]\w+)*"
_POSITION = r"^\W*\d+\. |:\d[\d,-]*|\blines? \d[\d-]*|\]\([^()\s]*\)"
_SAME_SUBJECT = 0.6


class _Clause(NamedTuple):
    words: list[str]
    subject: set[str]  # stems, without values
    head: set[str]  # of those, the ones before the first value
    values: set[str]
    measured: set[str]  # the stems next to a value
    condition: set[str]  # as in "for staging"
    is_denied: bool
    ended: set[str]  # the stems and values of what it gives up
    successor: set[str]  # in "A instead of B", the stems of A
    is_alone: bool  # in its sentence


def changes(earlier: str, later: str) -> bool:
    """Tell whether `later` gives up, denies or gives another value to something that `earlier` states.

    Either may be several sentences. Questions, guesses, headings, tables and code state nothing. Only the
    words count, so a change that is worded quite differently is missed.
    """
    before, after = _clauses(earlier), _clauses(later)
    return any(
        _gives_up(old, new, before) if new.ended else not old.ended and _contradicts(old, new)
        for old in before
        for new in after
        if not old.subject.isdisjoint(new.subject) and new not in before and old not in after
    )


def _gives_up(old: _Clause, new: _Clause, before: list[_Clause]) -> bool:
    held = new.ended & (old.subject | old.values)
    if len(held) <= _SAME_SUBJECT * len(new.ended) or len(held | (old.subject & new.subject)) < 2:
        return False
    agreed = any(
        held & clause.ended or (new.successor and new.successor <= clause.subject) for clause in before
    )
    return not (agreed or old.is_denied) or bool(new.successor & old.ended and not held & old.ended)


def _contradicts(old: _Clause, new: _Clause) -> bool:
    shared = old.subject & new.subject
    if old.condition and new.condition and not old.condition & new.condition:
        return _swaps_a_word(old, new)
    if old.values - new.values and new.values - old.values:
        is_same = any(head and head <= shared for head in (old.head, new.head))
        is_same &= len(shared) > 1 or old.subject == new.subject
        return is_same and bool(old.measured & new.measured) and not (old.is_denied or new.is_denied)
    if old.is_denied != new.is_denied:
        least = max(
            _SAME_SUBJECT * max(len(old.subject), len(new.subject)), 2 - (old.is_alone and new.is_alone)
        )
        return shared in (old.subject, new.subject) and len(shared) >= least
    return _swaps_a_word(old, new)


def _swaps_a_word(old: _Clause, new: _Clause) -> bool:
    """Tell whether the two differ only in one slot, as "use yarn for installs" and "use npm for installs"."""
    start = _common_start(old.words, new.words)
    end = _common_start(old.words[start:][::-1], new.words[start:][::-1])
    slots = [set(map(stem, clause.words[start : len(clause.words) - end])) for clause in (old, new)]
    return (
        start > 0
        and start + end > 2
        and (old.words[start - 1] in _LINKS or slots[0] | slots[1] == {stem("before"), stem("after")})
        and all(0 < len(slot) < 3 and slot & (old.subject ^ new.subject) for slot in slots)
        and not (old.is_denied or new.is_denied or old.values != new.values)
    )


def _common_start(left: list[str], right: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False))))


@lru_cache(maxsize=4096)
def _clauses(text: str) -> list[_Clause]:
    clauses = []
    for sentence in sentences(text):
        if sentence.rstrip("*").endswith(("?", "？")) or sentence.startswith(("#", "|", "```")):
            continue
        sentence = re.sub(_POSITION, "", sentence)
        main = re.sub(_ARROW, r"changed from \1 to ", re.sub(_ASIDE, "", sentence))
        parts = [*re.split(_CLAUSE_END, main), *re.findall(_ASIDE, sentence)]
        worded = list(filter(None, map(_tokens, parts)))
        if all(map(_GUESSES.isdisjoint, worded)):
            clauses += [_clause(words, len(worded) == 1) for words in worded]
    return clauses


def _tokens(text: str) -> list[str]:
    if text.isascii():
        return [word for word in re.findall(_TOKEN, text.lower()) if word not in ("a", "an", "the")]
    text, denials = re.subn(_UNSPACED_DENIAL, "", text)
    runs = re.findall(_TOKEN, text)
    return [word for run in runs for word in (_tokens if run.isascii() else words_in)(run)] + [
        "not"
    ] * denials


def _clause(words: list[str], is_alone: bool) -> _Clause:
    values = [place for place, word in enumerate(words) if _is_value(word)]
    condition = next((place for place, word in enumerate(words) if word in _CONDITIONS), len(words))
    ended, successor = _ended(words)
    measured = [word for at in values for word in (*_telling(words[:at])[-1:], *words[at + 1 : at + 2])]
    denials = sum(word in _DENIALS for word in words)
    return _Clause(
        words,
        _subject(words),
        _subject(words[: values[0]] if values else words),
        {words[place] for place in values},
        _subject(measured),
        _subject(words[condition:]),
        denials % 2 == 1 and _END.isdisjoint(words) and _ENDED.isdisjoint(words),  # "do not remove it"
        _subject(ended) | set(filter(_is_value, ended)),
        _subject(successor),
        is_alone,
    )


def _ended(words: list[str]) -> tuple[list[str], list[str]]:
    """Return the words for what a clause gives up, and for what takes its place."""
    for place, word in enumerate(words):
        before, following = words[:place], words[place + 1 :]
        phrase = list(takewhile(lambda next_word: next_word not in _PHRASE_ENDS, following))[:5]
        if (words[place - 1], word) in _COMPARISONS:
            return phrase, _telling(before)[-1:] if word != "longer" else []
        if word == "from" and "to" in following and not _MOVES.isdisjoint(before):
            return phrase, following[following.index("to") + 1 :][:1]
        if "from" in following[:5] and "to" in following and "changed" in following:
            continue  # as in "renamed the flag A → B"
        if (word in _ENDED and _DENIALS.isdisjoint(before)) or (
            word in _END and _ORDERING.issuperset(before)
        ):
            return phrase if _telling(phrase) else _telling(before)[-4:], []
    return [], []


def _is_value(word: str) -> bool:
    return word[0].isdigit() or word in _VALUES


def _telling(words: list[str]) -> list[str]:
    return [word for word in words if word not in _EMPTY]


def _subject(words: list[str]) -> set[str]:
    return {stem(word) for word in _telling(words) if not _is_value(word)}
