"""The ways in which logs write a moment."""

from contextlib import suppress
from datetime import UTC, datetime

_YEAR_5000 = 1e11  # in seconds; a larger number counts in a smaller unit


def parse_time(value: object) -> datetime | None:
    """ISO 8601, or seconds, milliseconds or finer since the epoch, as UTC. Anything else is None."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < 1e20:
            seconds = float(value)
            while seconds > _YEAR_5000:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def local_time(text: str) -> datetime | None:
    """ISO 8601 that is on this machine's clock unless it names a zone, as UTC."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(text).astimezone(UTC)
    return None
