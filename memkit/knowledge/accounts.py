"""Each session with its outcome, less what was retracted, and whether or not its page was compacted."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from indexer.db.catalog import Entry, retractions
from indexer.db.index import Index
from indexer.db.outcomes import keys_of, outcomes_of, sessions_named
from indexer.syntax.outcome import BY_MODEL, ENDING, Outcome, OutcomeQuote
from indexer.syntax.ties import BRANCH, kind_of


class Account(NamedTuple):
    page: Entry
    outcome: Outcome
    original: Entry | None = None  # of a compacted page
    summary: int | None = None  # the checksum of its summary, if that is memkit's to rewrite
    branches: tuple[str, ...] = ()  # those that it worked on, other than the shared ones such as main

    def page_of(self, quote: OutcomeQuote) -> Entry:
        """Return the page on which the quoted turn stands."""
        return self.original if self.original and quote.time <= self.original.ended else self.page


class Accounts:
    """Reads accounts from the index, each once. The sessions whose refs are `hidden` have none."""

    def __init__(self, index: Index, hidden: Collection[str] = (), *, for_git: bool = False) -> None:
        self.index = index
        self.hidden = frozenset(hidden)
        # What is committed must be the same in every clone, whatever its user has approved.
        self._retracted = {turn: page for page, turn in retractions(index, void_too=for_git) if turn}
        self._known: dict[str, Account | None] = {}

    def of(self, refs: Iterable[str]) -> list[Account]:
        """Return the accounts of those of `refs` that are sessions, in the same order."""
        wanted = dict.fromkeys(ref for ref in refs if ref not in self.hidden)
        if unknown := [ref for ref in wanted if ref not in self._known]:
            self._known |= dict.fromkeys(unknown) | self._read(unknown)
        return [account for ref in wanted if (account := self._known[ref])]

    def drop_read(self) -> None:
        """Let go of the accounts read so far. Those of a whole wiki would take much memory."""
        self._known = {}

    def standing(self, quotes: Iterable[OutcomeQuote]) -> list[OutcomeQuote]:
        return [quote for quote in quotes if quote.turn not in self._retracted]

    def _read(self, refs: Collection[str]) -> dict[str, Account]:
        # Of a page that a person copied, the one with the shortest path is the last to be entered.
        pages = sorted(sessions_named(self.index, refs), key=lambda p: (len(p.path), p.path), reverse=True)
        outcomes = outcomes_of(self.index, pages)
        originals = {page.ref: page for page in pages if page.archived}
        branches: dict[str, dict[str, None]] = {}
        for ref, key in keys_of(self.index, pages):
            if kind_of(key) == BRANCH:
                branches.setdefault(ref, {})[key.partition(":")[2]] = None
        accounts = {}
        for page in (page for page in pages if not page.archived):
            (outcome, summary), original = outcomes[page.number], originals.get(page.ref)
            quotes = outcome.quotes
            if original:
                later = [quote for quote in quotes if quote.time > original.ended]
                goes_on = any(quote.kind in ENDING for quote in later)
                earlier = outcomes[original.number][0].quotes
                quotes = [*(q for q in earlier if not (goes_on and q.kind in ENDING)), *later]
            if page.ref in self._retracted.values():  # a model may have retold the retracted turn
                quotes = [quote for quote in quotes if quote.by != BY_MODEL]
            outcome = outcome._replace(quotes=self.standing(quotes))
            accounts[page.ref] = Account(page, outcome, original, summary, tuple(branches.get(page.ref, ())))
        return accounts
