"""Reads the times that people type, such as "last week" or "4 May", in this machine's time zone."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.text.dates import MONTHS, month_number, now, parse_date

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AWAY = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}
_DAYS_AWAY |= dict.fromkeys(("today", "tonight", "this morning", "this afternoon"), 0)
_DAYS_AWAY |= {"day after tomorrow": 2}
_STEPS = {"last": -1, "this": 0, "next": 1}
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {"few": 3, "couple of": 2} | {word: count for count, word in enumerate(_NUMBERS, 1)} | {"a": 1}
_UNIT_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
_MONTH = "|".join([*MONTHS, "sept", *(month[:3] for month in MONTHS)])
_COUNT, _UNIT, _STEP = rf"\d{{1,3}}|{'|'.join(_COUNTS)}", "day|week|month|year", "|".join(_STEPS)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"

# Each of these would mean another time if it were read later.
RELATIVE = (
    rf"(?P<near>{'|'.join(_DAYS_AWAY)})"
    rf"|(?:(?P<which>{_STEP}) )?(?P<weekday>{'|'.join(_WEEKDAYS)})(?: (?P<week>{_STEP}) week)?+"
    rf"|(?:the (?:last|past)|past|last(?= (?:{_COUNT}) )) (?:(?P<back>{_COUNT}) )?(?P<span>{_UNIT})s?"
    rf"|(?:(?P<step>{_STEP})|(?P<count>{_COUNT})(?= \w+ (?:ago|from now))) (?P<unit>{_UNIT})s?"
    r"(?: (?P<way>ago|from now))?"
)
_PHRASE = (
    rf"\b(?:{RELATIVE}|(?P<lately>recently|lately)|(?P<digits>20\d\d[-/]\d\d?(?:[-/]\d\d?)?)"
    rf"|(?:(?P<before>{_DAY}) (?:of )?)?(?P<month>{_MONTH})\b\.?(?: (?P<after>{_DAY}))?"
    r"(?:,? ?(?:of )?(?P<year>(?:19|20)\d\d))?|(?P<whole_year>20\d\d))(?!\w)"
)
# A text without one of these names no time, which spares most searches the pattern above.
_HINT = rf"\b(?:{_MONTH}|20\d\d)\b|day|night|morning|noon|tomorrow|week|month|year|recently|lately"


class Period(NamedTuple):
    start: datetime
    end: datetime  # the first moment after it
    unit: str = ""  # day, week, month or year, if it is one of the calendar's
    every_year: bool = False  # the phrase named no year


class Mention(NamedTuple):
    """A phrase in a text that names a time."""

    phrase: str
    period: Period | None  # none for a day that does not exist, such as the 30th of February
    is_vague: bool  # such as "recently" or "Friday", which need not mean one time


def period(phrase: str, present: datetime, *, ahead: bool = False) -> Period | None:
    """Return the time that a phrase names, if it names one.

    "Last week" and "two months ago" are the calendar's; "the last 7 days" end now. A weekday, or a date
    without a year, is the latest one, or with `ahead` the next.
    """
    found = re.fullmatch(_PHRASE, " ".join(phrase.lower().split()))
    with suppress(ValueError, OverflowError):
        if found and (found["span"] or found["lately"]):
            days = _count(found["back"]) * _UNIT_DAYS[(found["span"] or "week")[0]]
            return Period(present - timedelta(days), present)
        if found:
            today = present.astimezone().date()
            return _relative(found, today, ahead) or _dated(found, today, ahead)
        if moment := parse_date(phrase):
            return _calendar("day", moment.date())
    return None


def mention_in(text: str) -> Mention | None:
    """Return the time that a text names. Of several, a date counts before a relative one."""
    text = " ".join(text[:1000].lower().split())
    mentions = []
    for found in re.finditer(_PHRASE, text) if re.search(_HINT, text) else ():
        # Alone, "may" is a verb and 2048 a size.
        is_bare = found["whole_year"] or found[0].rstrip(".") == found["month"]
        if not is_bare or re.search(r"\b(?:in|during|of|last|since) $", text[: found.start()]):
            is_vague = bool(found["lately"]) or found[0] == found["weekday"]
            order = (is_vague, not (found["digits"] or found["month"]))
            mentions.append((order, Mention(found[0], period(found[0], now()), is_vague)))
    return min(mentions, key=lambda pair: pair[0])[1] if mentions else None


def parse_moment(text: str, *, ahead: bool = False) -> datetime:
    """Return when an option's time starts. It may also be a span such as `7d`, back or `ahead`."""
    if found := re.fullmatch(r"(\d{1,4}) ?([hdwmy])", text.strip().lower()):
        span = timedelta(days=min(int(found[1]) * _UNIT_DAYS[found[2]], 365_000))
        return now() + span if ahead else now() - span
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.strip()).astimezone()
    if named := period(text, now(), ahead=ahead):
        return named.start
    raise MemkitError(f"`{text}` is not a date that memkit can be sure of. Use 2026-03-04, 7d or yesterday.")


def _relative(found: re.Match[str], today: date, ahead: bool) -> Period | None:
    if found["near"]:
        return _calendar("day", today, _DAYS_AWAY[found["near"]])
    if found["unit"]:
        count = _count(found["count"]) * (-1 if found["way"] == "ago" else 1)
        return _calendar(found["unit"], today, _STEPS.get(found["step"], count))
    if not found["weekday"]:
        return None
    away = _WEEKDAYS.index(found["weekday"]) - today.weekday()
    if found["week"] or found["which"] == "this":
        return _calendar("day", today, away + 7 * _STEPS[found["week"] or "this"])
    is_ahead = found["which"] == "next" if found["which"] else ahead
    return _calendar("day", today, (away % 7 or 7) if is_ahead else away % 7 - 7)


def _dated(found: re.Match[str], today: date, ahead: bool) -> Period:
    if not found["month"]:
        numbers = list(map(int, re.findall(r"\d+", found[0])))
        return _calendar(("year", "month", "day")[len(numbers) - 1], date(*[*numbers, 1, 1][:3]))
    typed = found["before"] or found["after"]
    month, day = month_number(found["month"]), int(re.sub(r"\D", "", typed or "1"))
    if ahead:
        year = today.year + ((month, day if typed else 31) < (today.month, today.day))
    else:
        year = today.year - ((month, day) > (today.month, today.day))
    year -= year % 4 * ((month, day) == (2, 29))
    named = _calendar("day" if typed else "month", date(int(found["year"] or year), month, day))
    return named._replace(every_year=not found["year"])


def _count(typed: str | None) -> int:
    return _COUNTS.get(typed or "a") or int(typed or 1)


def _calendar(unit: str, day: date, steps: int = 0) -> Period:
    """Return the day, week, month or year that is `steps` of them after the one with `day` in it."""

    def start(step: int) -> datetime:
        if unit in ("day", "week"):
            first = day + timedelta(step if unit == "day" else 7 * step - day.weekday())
        else:
            months = 12 * day.year + (12 * step if unit == "year" else day.month - 1 + step)
            first = date(months // 12, months % 12 + 1, 1)
        return datetime.combine(first, time()).astimezone()

    return Period(start(steps), start(steps + 1), unit)
