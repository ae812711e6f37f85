"""Puts the absolute date beside a relative one, which would mean something else when read later."""

import re
from calendar import monthrange
from datetime import date, timedelta

from indexer.syntax.link_syntax import WIKILINK_PATTERN

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DAYS_AWAY = {"yesterday": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_STEPS = {"last": -1, "this": 0, "next": 1}
_COUNT = rf"(?:\d{{1,3}}|an?|{'|'.join(_NUMBERS)}) (?:day|week|month|year)s?"
_RELATIVE = re.compile(
    rf"""(?ix) ```[\s\S]*?``` | `[^`\n]*` | {WIKILINK_PATTERN.pattern}
    | (?<![\w/.=-]) (?P<phrase>
        (?:day[ ](?:after|before)[ ])? (?:{"|".join(_DAYS_AWAY)})
      | (?:(?:last|this|next)[ ])? (?:{"|".join(_WEEKDAYS)}) (?:[ ](?:last|this|next)[ ]week)?+
      | (?:last|this|next)[ ](?:week|month|year)
      | end[ ]of[ ](?:the[ ]|this[ ]|next[ ])?(?:month|year)
      | (?:in[ ]{_COUNT.replace(" ", "[ ]")}) | {_COUNT.replace(" ", "[ ]")}[ ](?:ago|from[ ]now)
    ) (?![\w/('’-]|\.\w|[ ]of\b|,?[ ]\(?(?:week[ ]of[ ])?\d{{4}}\b|,?[ ](?:the[ ])?\d\d?(?:st|nd|rd|th)\b)"""
)
_HABIT = re.compile(r"(?i)\b(?:every|each|always|never|weekly|usually)\b")
_PAST = re.compile(r"(?i)\b(?:was|were|did|had|since|went|broke|\w{2,}[^\We]ed)\b")
_AHEAD = re.compile(r"(?i)\b(?:by|until|till|due|before|starting|will)\b")


def with_dates(text: str, today: date, *, timeless: bool = False) -> str:
    """Add the date after each relative one. In a `timeless` text, such as a rule, "on Friday" is any."""

    def annotate(found: re.Match[str]) -> str:
        before = re.split(r"[.;!?]\s|\n", text[max(0, found.start() - 200) : found.start()])[-1]
        meant = found["phrase"] and _meaning(found["phrase"].lower().split(), before, today, timeless)
        return f"{found[0]} ({meant})" if meant else found[0]

    return _RELATIVE.sub(annotate, text)


def _meaning(words: list[str], before: str, today: date, timeless: bool) -> str:
    """Return the date that the phrase means; empty where it names no one date."""
    if words[-1] in _DAYS_AWAY:
        return str(today + timedelta(_DAYS_AWAY[words[-1]] * (2 if len(words) > 1 else 1)))
    if words[0] in ("last", "next") and before.lower().endswith("the "):
        return ""  # "the last week" is a span
    if words[0] in _WEEKDAYS and len(words) == 3:
        return str(today + timedelta(_WEEKDAYS.index(words[0]) - today.weekday() + 7 * _STEPS[words[1]]))
    if words[-1] in _WEEKDAYS:
        return _weekday(words, before, today, timeless)
    if words[0] in _STEPS:
        return _period(words[-1], _shifted(today, words[-1], _STEPS[words[0]]))
    if _HABIT.search(before):
        return ""
    if words[0] == "end":
        day = _shifted(today, words[-1], int("next" in words))
        month = day.month if words[-1] == "month" else 12
        return str(date(day.year, month, monthrange(day.year, month)[1]))
    if words[0] == "in" and _PAST.search(before) and not _AHEAD.search(before):
        return ""  # "ported in two days" is how long it took
    number, unit = words[1:3] if words[0] == "in" else words[:2]
    count = int(number) if number.isdigit() else _NUMBERS.index(number) + 1 if number in _NUMBERS else 1
    return str(_shifted(today, unit.rstrip("s"), -count if words[-1] == "ago" else count))


def _weekday(words: list[str], before: str, today: date, timeless: bool) -> str:
    ahead = (_WEEKDAYS.index(words[-1]) - today.weekday()) % 7
    if words[0] in ("last", "next"):
        return str(today + timedelta(ahead - 7 if words[0] == "last" else ahead or 7))
    is_deadline = bool(_AHEAD.search(before))
    if len(words) == 1 and (_HABIT.search(before) or (timeless and not is_deadline)):
        return ""
    # "Shipped on Monday" is past and "planned for Monday" is not: no date is better than a wrong one.
    return "" if _PAST.search(before) and not is_deadline else str(today + timedelta(ahead))


def _period(unit: str, day: date) -> str:
    if unit == "week":
        return f"week of {day - timedelta(day.weekday())}"
    return f"{day:%Y-%m}" if unit == "month" else str(day.year)


def _shifted(day: date, unit: str, count: int) -> date:
    if unit in ("day", "week"):
        return day + timedelta(count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 + count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
