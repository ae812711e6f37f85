"""Tells a question that is only about time, such as "what did I do last week", and the days that it means."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from indexer.text.analysis import STOP_WORDS
from indexer.text.dates import now
from indexer.text.timewords import CALENDAR_WORDS, COUNTS, UNIT_DAYS, names_impossible_date, period_in

_LONGEST = 120
_ABOUT_ANY_WORK = frozenset(
    """accomplish accomplished achieved activity anything changed during everything finish finished get give
    going got happen happened list made over progress recap remind session sessions ship shipped show since
    summarise summarize summary tell up went work worked working""".split()  # noqa: SIM905
)
_ASKS_FOR_A_LIST = frozenset(
    "what which activity list progress recap sessions summarise summarize summary".split()  # noqa: SIM905
)
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNT = rf"\d{{1,3}}|{'|'.join(COUNTS)}|few|couple of"
_BY_THE_CALENDAR = (
    rf"\b(?:(?P<day>today|this (?:morning|afternoon)|yesterday|last night)|(?P<lately>recently|lately)"
    rf"|(?:last )?(?P<weekday>{'|'.join(_WEEKDAYS)})"
    rf"|(?:the (?:last|past)|past|last(?= (?:{_COUNT}) )) (?:(?P<count>{_COUNT}) )?"
    r"(?P<unit>day|week|month|year)s?"
    r"|(?P<which>last|this) (?P<span>week|month|year))\b"
)


class Span(NamedTuple):
    start: datetime
    end: datetime


def span_asked(question: str) -> Span | None:
    """Return the time that a question asks about; None if it names none, or names a subject too."""
    text = " ".join(question.lower().split())
    if len(text) > _LONGEST or '"' in text or not text.isascii():
        return None
    if found := re.search(_BY_THE_CALENDAR, text):
        span, rest = _by_the_calendar(found), set(re.findall(r"\w+", text.replace(found[0], " ")))
    elif period := period_in(text):
        span, rest = Span(period.start, period.end), set(re.findall(r"\w+", text)) - {*period.words, *COUNTS}
        span = _latest(span) if period.every_year else span
        rest -= {"few"}
    else:
        return None
    if not _is_about_any_work(rest):
        return None
    return span._replace(end=now()) if "since" in rest else span


def impossible_date_asked(question: str) -> bool:
    """Tell a question that is only about a day which does not exist, such as the 30th of February."""
    rest = set(re.findall(r"\b[^\W\d]\w*", question.lower())) - CALENDAR_WORDS
    return _is_about_any_work(rest) and names_impossible_date(question)


def _is_about_any_work(words: set[str]) -> bool:
    # A bare "yesterday" or "since Sunday" may be words to look for.
    return bool(words & _ASKS_FOR_A_LIST) and not words - STOP_WORDS - _ABOUT_ANY_WORK


def _latest(span: Span) -> Span:
    """Move a span that names no year to the last year in which it began."""
    year = now().year - ((span.start.month, span.start.day) > (now().month, now().day))
    shift = span.start.replace(year=year, day=1) - span.start.replace(day=1)
    return Span(span.start + shift, span.end + shift)


def _by_the_calendar(found: re.Match[str]) -> Span:
    """Days begin at this machine's midnight. "Last week" runs from that week's Monday until today begins."""
    present = now()
    today = present.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    if found["day"] or found["weekday"]:
        back = int(found["day"] in ("yesterday", "last night"))
        back = (today.weekday() - _WEEKDAYS.index(found["weekday"])) % 7 or 7 if found["weekday"] else back
        return Span(today - timedelta(days=back), today - timedelta(days=back - 1))
    if not found["span"]:
        count = found["count"] or "1"
        days = (int(count) if count.isdigit() else COUNTS.get(count, 3)) * UNIT_DAYS[found["unit"] or "week"]
        return Span(present - timedelta(days=min(days, 36_500)), present)
    start = _start_of(found["span"], today)
    if found["which"] == "this":
        return Span(start, present)
    return Span(
        _start_of(found["span"], start - timedelta(days=1)), today if found["span"] == "week" else start
    )


def _start_of(unit: str, day: datetime) -> datetime:
    if unit == "week":
        return day - timedelta(days=day.weekday())
    return day.replace(day=1, month=day.month if unit == "month" else 1)
