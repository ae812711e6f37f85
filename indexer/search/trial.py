"""Ranking rewrites among the wiki's pages before they exist. The index is left as it was."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from indexer.db.catalog import Scope
from indexer.db.document import describe
from indexer.db.index import Index, rebuild_on_damage
from indexer.db.refresh import insert_documents
from indexer.search.candidates import likely_pages
from indexer.search.pages import Match, rank, score_pages
from indexer.search.query import parse_query
from indexer.search.terms import all_pages, look_up, rarity
from indexer.syntax.page import Page

# No file in a wiki has this path: folders that start with a dot are skipped.
_ON_TRIAL = ".trial/"
_KEYWORD_CANDIDATES = 16


class Place(NamedTuple):
    """One row of a ranking. A page, its archived original and its rewrite have the same `ref`."""

    ref: str
    version: str  # "live", "archived" or "rewrite"
    coverage: float


@rebuild_on_damage
def trial_rankings(
    index: Index, rewrites: Sequence[Page], searches: Iterable[str], keywords: Iterable[str] = ()
) -> dict[str, list[Place]]:
    """Return each query's ranking, best first, with the rewrites beside the pages as they are.

    `searches` are ranked as a user's would be. `keywords` were copied from a page, so they need no
    dates, spellings or related words, and only the first few pages are scored.
    """
    with index.lock:
        index.db.execute("BEGIN IMMEDIATE")
        try:
            documents = (describe(page, 0, 0, "")._replace(path=_ON_TRIAL + page.path) for page in rewrites)
            insert_documents(index, list(documents))
            matches = {query: _by_keywords(index, query) for query in set(keywords)}
            matches |= {query: rank(index, query, operators=False).matches for query in set(searches)}
        finally:
            if index.db.in_transaction:  # SQLite itself rolls back on some errors
                index.db.execute("ROLLBACK")
    return {query: list(map(_place, found)) for query, found in matches.items()}


def _by_keywords(index: Index, text: str) -> list[Match]:
    query = parse_query(text, operators=False)
    terms = look_up(index, all_pages(index), query, relatives=False)
    return score_pages(index, terms, likely_pages(index, terms.known, query, Scope(), _KEYWORD_CANDIDATES))


def _place(match: Match) -> Place:
    entry = match.entry
    version = "rewrite" if entry.path.startswith(_ON_TRIAL) else "archived" if entry.archived else "live"
    return Place(entry.ref, version, match.coverage)


@rebuild_on_damage
def rarities(index: Index, stems: Iterable[str]) -> dict[str, float]:
    """Return each stem's idf among pages."""
    pages = index.meta("pages") or 1
    holding = "SELECT doc FROM vocabulary WHERE term = ?"
    return {stem: rarity(index.db.execute(holding, (stem,)).get or 0, pages) for stem in stems}
