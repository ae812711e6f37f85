"""Lists what pages claim to retract or supersede, and whose words those are."""

from collections.abc import Collection
from typing import NamedTuple

from indexer.db.catalog import Entry, by_number, ref_keys, select
from indexer.db.index import AMONG, Index


class Claim(NamedTuple):
    page: int  # the number of the page that makes it
    target: str
    turn: str  # or fact; empty for the whole page


def claims(index: Index) -> dict[Claim, Entry]:
    """Return every claim, void ones too, with the page that makes it."""
    rows = index.rows("SELECT page, target, turn FROM overrides ORDER BY page, target, turn")
    pages = by_number(index, {row[0] for row in rows})
    return {Claim._make(row): pages[row[0]] for row in rows}


def targets_of(index: Index, made: Collection[Claim]) -> dict[Claim, list[Entry]]:
    """Return the pages that each claim names."""
    named: dict[str, list[Entry]] = {claim.target: [] for claim in made}
    condition = f"NOT archived AND (lower(id) {AMONG} OR name {AMONG})"
    files = [name.rpartition("/")[2] for name in named]
    for page in select(index, condition, [*named], files) if made else ():
        for key in named.keys() & ref_keys(page):
            named[key].append(page)
    return {claim: named[claim.target] for claim in made}


def fact_sources(index: Index, pages: list[Entry], turn: str) -> list[Entry]:
    """Return the sessions of the facts that are or cite `turn`; with no turn, of those on the pages."""
    test = f"iif(?1 = '', page {AMONG}, instr(' ' || fact || ' ' || cites || ' ', ' ' || ?1 || ' '))"
    rows = index.rows(f"SELECT session FROM facts WHERE {test}", turn, [page.number for page in pages])
    names = [name for (name,) in rows if name]
    return select(index, f"NOT archived AND (id {AMONG} OR name {AMONG})", names, names)
