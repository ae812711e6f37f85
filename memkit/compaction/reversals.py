"""Tells by their words whether a later fact repeats or reverses an earlier one."""

import re

from indexer.syntax.compacted import CAUSE, split_kind
from indexer.text.changes import changes
from memkit.llm.faithfulness import is_negated, missing_names, telling_words, why_turned_round

_SAME_WORDS, _SAME_SUBJECT = 0.8, 0.6
_CLAUSE_END = re.compile(r"[,;:.] | (?:because|since|but|so|as) ")
_ENDED = re.compile(r"(?i)\bno longer\b|\bany ?more\b")
_CHANGED = re.compile(r"(?i)\b(?:now|changed|switched|turned)\b")
_SWITCH = re.compile(r"(?i) (?:(enabled|on(?= by default|\W*$))|disabled|off(?= by default|\W*$))\b")
_ORDER = re.compile(r"(?i)\b(?:before|after|on|off|above|below|more|less)\b")


def repeats(earlier: str, later: str) -> bool:
    old, new = split_kind(earlier)[1], split_kind(later)[1]
    left, right = telling_words(old).keys(), telling_words(new).keys()
    return (
        len(left & right) >= _SAME_WORDS * max(1, len(left | right))
        and is_negated(old) == is_negated(new)
        and _ORDER.findall(old.lower()) == _ORDER.findall(new.lower())
        and not any(missing_names(old, [new]))
        and not (why_turned_round(new, [old]) or reverses(earlier, later))
    )


def reverses(earlier: str, later: str) -> bool:
    """Tell whether `later` changes `earlier`. A fact's main clause comes first, and its reasons after."""
    (kind, old), new = split_kind(earlier), split_kind(later)[1]
    if kind == CAUSE:  # it stays true after the fix
        return False
    main = _CLAUSE_END.split(new)[0]
    words = telling_words(old).keys()
    # Across sessions no question ties the two together, and one shared clause is often chance.
    if 2 * len(words & telling_words(new).keys()) >= len(words) and changes(old, new):
        return True
    return _ends(old, main) or _switches(_CLAUSE_END.split(old)[0], main)


def _ends(old: str, clause: str) -> bool:
    """Tell whether the clause says that what `old` describes no longer happens."""
    if not _ENDED.search(clause) or _ENDED.search(old):
        return False
    subject, deed = (telling_words(part).keys() for part in _ENDED.split(clause, maxsplit=1))
    held = telling_words(old).keys()
    shared = len((subject | deed) & held)
    return bool(deed & held or not deed) and shared >= max(2, _SAME_SUBJECT * len(subject | deed))


def _switches(old: str, new: str) -> bool:
    """Tell whether `old` says that something is on and `new` that it now is off, or the reverse."""
    before, after = _SWITCH.search(old), _SWITCH.search(new)
    if not (before and after and _CHANGED.search(new)) or is_negated(old) or is_negated(new):
        return False
    subject = telling_words(old[: before.start()]).keys()
    return bool(before[1]) != bool(after[1]) and bool(subject) and subject <= telling_words(new).keys()
