"""Dates in headers and logs, and the one form in which memkit stores a moment."""

import re
from contextlib import suppress
from datetime import UTC, datetime

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_YEAR_FIRST = r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_DAY_MONTH = r"(?:[a-z]+,? )?(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<month>[a-z]+)[.,]?[ -](?P<year>\d{4})"
_MONTH_DAY = r"(?:[a-z]+,? )?(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})"


def now() -> datetime:
    return datetime.now(UTC)


def iso(moment: datetime) -> str:
    """Format as 2026-03-04T10:00:00Z, which sorts as text."""
    return (moment if moment.tzinfo is UTC else moment.astimezone(UTC)).isoformat()[:19] + "Z"


def local_day(time: str) -> str:
    """Return the day of a stored moment in this machine's zone. Midnight stands for a date with no time."""
    if len(time) <= len("2026-03-04") or time.endswith("T00:00:00Z"):
        return time[:10]
    with suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d}"
    return time[:10]


def month_number(name: str) -> int:
    """Return 1 to 12 for a month's name or the start of one, else 0."""
    return next((n for n, month in enumerate(MONTHS, 1) if len(name) > 2 and month.startswith(name)), 0)


def is_ambiguous(text: str) -> bool:
    """Whether day and month could be either way round, as in 03/04/2026."""
    found = re.match(_YEAR_LAST, text.strip())
    return bool(found and int(found[1]) != int(found[2]) and max(int(found[1]), int(found[2])) <= 12)


def parse_date(text: str) -> datetime | None:
    """Parse a date, or return None if it is not clearly one. Without a zone it is UTC."""
    text = text.strip().strip("[]")
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    parts = _year_month_day(" ".join(text.lower().split()))
    try:
        return datetime(*parts, tzinfo=UTC) if parts else None
    except ValueError:
        return None


def _year_month_day(text: str) -> tuple[int, int, int] | None:
    if found := re.match(_YEAR_FIRST, text):
        return int(found[1]), int(found[2]), int(found[3])
    if (found := re.match(_YEAR_LAST, text)) and not is_ambiguous(text):
        month, day = sorted((int(found[1]), int(found[2])))
        return int(found[3]), month, day
    if found := re.match(_DAY_MONTH, text) or re.match(_MONTH_DAY, text):
        return int(found["year"]), month_number(found["month"]), int(found["day"])
    return None
