"""Lists what was done, newest first: for `log`, and for a search that is only about time."""

from datetime import timedelta
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, entries, overrides_of, passages, unique_ref
from indexer.db.index import Index, rebuild_on_damage
from indexer.search.hits import Found, Quote, correction, successor_ref
from indexer.search.pages import Match, Ranking
from indexer.search.query import parse_query
from indexer.search.terms import Terms
from indexer.search.times import was_idle
from indexer.syntax.names import join_ref
from indexer.syntax.outcome import ASKED, LAST_REPLY, PLAN, RESULT, Outcome
from indexer.syntax.reasons import statement_of
from indexer.syntax.turns import PAGE
from indexer.text.dates import iso
from indexer.text.gist import opening_of
from indexer.text.periods import Period
from indexer.text.phrasing import counted
from memkit.knowledge.accounts import Accounts

_NOTE_SIZE = 320
_SPEAKERS = {ASKED: "user", PLAN: "plan", RESULT: "agent", LAST_REPLY: "agent"}


class Done(NamedTuple):
    """A session with its outcome, or another page with its first words."""

    page: Entry
    ref: str
    outcome: Outcome
    words: str  # empty for a session
    correction: str  # why the whole page was retracted
    superseded_by: str

    @property
    def asked(self) -> str:
        return self.outcome.text(ASKED, PLAN)

    @property
    def result(self) -> str:
        return self.outcome.text(RESULT) or self.words


@rebuild_on_damage
def timeline(index: Index, scope: Scope, limit: int = -1) -> list[Done]:
    """Return the pages of `scope` by when they ended. With no type given, those are the sessions."""
    with index.snapshot():
        return _rows(index, entries(index, scope._replace(types=scope.types or ["session"]), limit))


def _rows(index: Index, pages: list[Entry]) -> list[Done]:
    accounts = Accounts(index).of(page.ref for page in pages if page.type == "session")
    outcomes = {account.page.ref: account.outcome for account in accounts}
    return [_done(index, page, outcomes.get(page.ref)) for page in pages]


def _done(index: Index, page: Entry, outcome: Outcome | None) -> Done:
    overrides = overrides_of(index, page)
    retracted = {found.turn for found in overrides if found.kind == "retracts"} - {""}
    own = [] if outcome else [p.text for p in passages(index, page.number, 0, 1) if p.turn not in retracted]
    words = opening_of(statement_of("".join(own)), _NOTE_SIZE)
    why = correction(index, overrides, "")
    return Done(
        page, unique_ref(index, page), outcome or Outcome(), words, why, successor_ref(index, overrides)
    )


def listed_as_hits(
    index: Index, text: str, period: Period | None, scope: Scope, limit: int
) -> tuple[list[Found], Ranking]:
    """Return what was done in a period, in the form of a search's results."""
    found, listing = [], "The calendar has no such day."
    if period:
        scope = scope._replace(since=max(scope.since, iso(period.start)), before=iso(period.end))
        pages = entries(index, scope._replace(types=scope.types or ["session"]))
        pages = [page for page in pages if not was_idle(index, page, period)]
        found = [_as_found(row, limit - place) for place, row in enumerate(_rows(index, pages[:limit]))]
        first, last = (
            f"{day.astimezone():%Y-%m-%d}" for day in (period.start, period.end - timedelta.resolution)
        )
        days = first if first == last else f"{first} to {last}"
        shown = f"; these are the last {limit}" if len(pages) > limit else ""
        count = counted(len(pages), "page" if scope.types else "session")
        listing = f"{count} in the time asked about ({days}){shown}."
    query = parse_query(text)._replace(listing=listing)
    return found, Ranking(query, Terms([], [], 0.0, []), [each.match for each in found], text)


def _as_found(done: Done, score: int) -> Found:
    said = done.outcome.all(*_SPEAKERS)
    quotes = [
        Quote(join_ref(done.ref, q.turn), _SPEAKERS[q.kind], q.time, q.text, done.correction) for q in said
    ] or [Quote(done.ref, PAGE, done.page.time, done.words or done.page.title, done.correction)]
    match = Match(done.page, {"newest first": score}, 1.0, 0, 0, 0)
    return Found(done.page, match, quotes, [(place,) for place in range(len(quotes))], done.superseded_by)
