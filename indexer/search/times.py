"""What a time in a query means for a search: the pages to prefer, or the days to list."""

import re
from datetime import datetime, timedelta

from indexer.db.catalog import Entry, passages, with_id
from indexer.db.index import Index
from indexer.text.analysis import STOP_WORDS
from indexer.text.dates import iso, now
from indexer.text.periods import Mention, Period, mention_in
from indexer.text.subjects import EMPTY_WORDS

_ASKS_FOR_A_LIST = frozenset(
    "what which activity list progress recap sessions summarise summarize summary".split()  # noqa: SIM905
)
_ABOUT_ANY_WORK = frozenset(
    """accomplish accomplished achieved changed during finish finished give happen happened last made remind
    session ship shipped show since went work worked working""".split()  # noqa: SIM905
)


def time_asked(question: str) -> Mention | None:
    """Return the time of a question that is about nothing else, such as "what did I do last week"."""
    if '"' in question or not (mention := mention_in(question)):
        return None
    rest = set(re.findall(r"\w+", " ".join(question.lower().split()).replace(mention.phrase, " ")))
    # A bare "yesterday" or "since Sunday" may be words to look for.
    if not rest & _ASKS_FOR_A_LIST or rest - _ASKS_FOR_A_LIST - _ABOUT_ANY_WORK - STOP_WORDS - EMPTY_WORDS:
        return None
    if mention.period and "since" in rest:
        return mention._replace(period=Period(mention.period.start, now()))
    return mention


def was_idle(index: Index, page: Entry, period: Period) -> bool:
    """Tell whether a session began before the period and was resumed after it, with no turn in it."""
    start, end = iso(period.start), iso(period.end)
    if not (page.session and page.time < start and end <= page.ended):
        return False
    parts = [page, *with_id(index, page.id, archived=not page.archived)]
    return not any(start <= passage.time < end for part in parts for passage in passages(index, part.number))


def likely_days(period: Period) -> tuple[str, str]:
    """Return the first and last day on which a session that tells of the period is likely to start."""
    form = "%m-%d" if period.every_year else "%Y-%m-%d"
    return (period.start - timedelta(1)).strftime(form), (period.end + timedelta(3)).strftime(form)


def closeness(index: Index, page: Entry, period: Period) -> float:
    """Score a page 1 within the period, less outside it. Later is nearer: people tell afterwards."""
    if not page.time or was_idle(index, page, period):
        return 0.0
    first, last = datetime.fromisoformat(page.time), datetime.fromisoformat(page.ended or page.time)
    shift = timedelta(round(365.2425 * (first.year - period.start.year)) if period.every_year else 0)
    late = (first - period.end - shift) / timedelta(10)
    early = (period.start - last + shift) / timedelta(2)
    return max(0.0, 1 - max(0.0, late, early))
