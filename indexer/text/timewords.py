"""The period that a question points to: "in March 2026", "on 4 May", "last week"."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from indexer.text.dates import MONTHS, month_number, now

_MONTH = "|".join([*MONTHS, *(month[:3] for month in MONTHS), "sept"])
# Written with a capital, yet no names. German is the other common language that writes them so.
CALENDAR_WORDS = frozenset(
    [
        *_MONTH.split("|"),
        *"""monday tuesday wednesday thursday friday saturday sunday januar februar mai juni juli oktober
        dezember montag dienstag mittwoch donnerstag freitag samstag sonntag""".split(),  # noqa: SIM905
    ]
)
_DAY = r"\d\d?(?!\d)"
_ORDINAL = "(?:st|nd|rd|th)?"
_NAMED = (
    rf"\b(?:(?P<before>{_DAY}){_ORDINAL} (?:of )?|(?P<lead>in|during|of|last|since) )?"
    rf"(?P<month>{_MONTH})\b\.?"
    rf"(?: (?P<after>{_DAY}){_ORDINAL})?(?:,? ?(?:of )?(?P<year>(?:19|20)\d\d))?"
)
COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a few": 3}
UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_RELATIVE = (
    r"\b(?:(?P<day>today|yesterday)|(?P<which>last|this|past) (?P<span>week|month|year)"
    rf"|(?P<count>\d{{1,3}}|{'|'.join(COUNTS)}) (?P<unit>day|week|month|year)s? ago)\b"
)
_HINT = re.compile(rf"\b(?:{_MONTH}|today|yesterday|week|month|year|ago|20\d\d)\b")


class Period(NamedTuple):
    start: datetime
    end: datetime
    every_year: bool = False  # the question named no year
    words: tuple[str, ...] = ()  # with which it named the period

    @property
    def days(self) -> tuple[str, str]:
        """The first and last day on which a session that tells of the period is likely to start."""
        first, last = self.start - timedelta(days=1), self.end + timedelta(days=3)
        form = "%m-%d" if self.every_year else "%Y-%m-%d"
        return first.strftime(form), last.strftime(form)

    def closeness(self, began: str, ended: str) -> float:
        """Score a page 1 within the period, less outside it. Later is nearer: people tell afterwards."""
        if not began:
            return 0.0
        first, last = datetime.fromisoformat(began), datetime.fromisoformat(ended or began)
        shift = timedelta(days=round(365.2425 * (first.year - self.start.year)) if self.every_year else 0)
        late = (first - self.end - shift).total_seconds() / 86400
        early = (self.start + shift - last).total_seconds() / 86400
        return max(0.0, 1 - max(0.0, late / 10, early / 2))


def period_in(question: str) -> Period | None:
    text = question[:1000].lower()
    if not _HINT.search(text):
        return None
    try:
        period = _period(text)
    except (ValueError, OverflowError):  # the 31st of February
        return None
    words = re.findall(rf"{_HINT.pattern}|\b\d\d?{_ORDINAL}\b|\b(?:last|past|days?|weeks|months)\b", text)
    return period and period._replace(words=tuple(words))


def names_impossible_date(question: str) -> bool:
    try:
        _period(question[:1000].lower())
    except (ValueError, OverflowError):
        return True
    return False


def _period(text: str) -> Period | None:
    return _numeric(text) or _named(text) or _relative(text) or _year(text)


def _day(year: int, month: int, day: int, every_year: bool = False) -> Period:
    start = datetime(year, month, day, tzinfo=UTC)
    return Period(start, start + timedelta(days=1), every_year)


def _month(year: int, month: int, every_year: bool = False) -> Period:
    end = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC)
    return Period(datetime(year, month, 1, tzinfo=UTC), end, every_year)


def _numeric(text: str) -> Period | None:
    found = re.search(r"\b(20\d\d)[-/](\d\d?)(?:[-/](\d\d?))?\b", text)
    if found is None:
        return None
    return _day(*map(int, found.groups())) if found[3] else _month(int(found[1]), int(found[2]))  # type: ignore[arg-type]


def _named(text: str) -> Period | None:
    for found in re.finditer(_NAMED, text):
        day = found["before"] or found["after"]
        if day or found["year"] or found["lead"]:  # otherwise "may" or "march" is only a verb
            year, month = int(found["year"] or 2000), month_number(found["month"])
            every_year = not found["year"]
            return _day(year, month, int(day), every_year) if day else _month(year, month, every_year)
    return None


def _relative(text: str) -> Period | None:
    found = re.search(_RELATIVE, text)
    if found is None:
        return None
    if found["day"]:
        oldest, newest = (1.0, 0.0) if found["day"] == "today" else (2.0, 0.5)
    elif found["span"]:
        days = UNIT_DAYS[found["span"]]
        oldest, newest = (2 * days, days / 7) if found["which"] == "last" else (days, 0)
    else:
        days, count = UNIT_DAYS[found["unit"]], COUNTS.get(found["count"]) or int(found["count"])
        oldest, newest = (count + 0.5) * days, (count - 0.5) * days
    return Period(now() - timedelta(days=oldest), now() - timedelta(days=newest))


def _year(text: str) -> Period | None:
    found = re.search(r"\b(?:in|during|of) (20\d\d)\b", text)
    return Period(_month(int(found[1]), 1).start, _month(int(found[1]), 12).end) if found else None
