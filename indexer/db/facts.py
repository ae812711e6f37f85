"""The facts of compacted pages, and which later fact follows each."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from indexer.db.catalog import Entry, by_number, overrides_of
from indexer.db.index import Index
from indexer.syntax.passages import packable

if TYPE_CHECKING:
    from indexer.syntax.page import Page

_COLUMNS = "page, fact, facts.time, text, origin, cites, from_tool, relation, successor"


class Fact(NamedTuple):
    page: Entry
    id: str
    time: str
    text: str
    origin: str  # who answers for it
    cites: tuple[str, ...]  # turns
    from_tool: bool = False
    relation: str = ""  # SUPERSEDED or REPEATED, as its line says
    successor: str = ""  # the later fact's id


def fact_rows(page: "Page") -> list[tuple[Any, ...]]:
    from indexer.syntax.compacted import items_of, wording_of

    parts = [] if page.archived else [part for part in items_of(page) if part.block]
    return [
        (
            *(part.block, fact_time(part.date, page.ended), packable(wording_of(part)), part.origin),
            *(" ".join(part.cites), part.from_tool, part.relation, part.successor),
        )
        for part in {part.block: part for part in parts}.values()
    ]


def fact_time(day: str, ended: str) -> str:
    """Return when a fact of this day last held: when its session ended, or else its day did."""
    return ended if ended.startswith(day) else f"{day}T23:59:59Z"


def facts_of(index: Index, pages: Iterable[Entry]) -> list[Fact]:
    """Return the facts of these pages, or of those that they are the originals of, in page order."""
    ids = json.dumps([page.id for page in pages if page.id])
    return _read(index, "id IN (SELECT value FROM json_each(?))", ids)


def project_facts(index: Index, project: str) -> list[Fact]:
    """Return the project's facts that were not retracted."""
    return unretracted(index, _read(index, "type IN ('session', 'task') AND project = ?", project))


def successor_of(index: Index, fact: Fact) -> Fact | None:
    """Return the latest fact that supersedes this one, or its repeat. One that is gone does not count."""
    from indexer.syntax.compacted import SUPERSEDED  # too heavy for a hook that meets no fact

    seen, is_changed = {fact.id}, False
    while fact.successor and fact.successor not in seen:
        seen.add(fact.successor)
        found = _read(index, "fact = ? AND project = ?", fact.successor, fact.page.project)
        if not (later := unretracted(index, found)):
            break
        fact, is_changed = later[0], is_changed or fact.relation == SUPERSEDED
    return fact if is_changed else None


def followed_by(index: Index, facts: Iterable[str]) -> list[Entry]:
    """Return the pages with a fact that names one of these as its successor."""
    found = _read(index, "successor IN (SELECT value FROM json_each(?))", json.dumps(list(facts)))
    return list(dict.fromkeys(fact.page for fact in found))


def unretracted(index: Index, facts: list[Fact]) -> list[Fact]:
    retracted = {
        page: {override.turn for override in overrides_of(index, page) if override.kind == "retracts"}
        for page in {fact.page for fact in facts}
    }
    return [fact for fact in facts if retracted[fact.page].isdisjoint(("", fact.id))]


def _read(index: Index, condition: str, *values: str) -> list[Fact]:
    sql = f"SELECT {_COLUMNS} FROM pages JOIN facts ON page = number WHERE {condition}"
    rows = index.rows(f"{sql} ORDER BY path, facts.rowid", *values)
    pages = by_number(index, {row[0] for row in rows}) if rows else {}
    return [
        Fact(pages[page], fact, time, text, origin, tuple(cites.split()), bool(from_tool), *later)
        for page, fact, time, text, origin, cites, from_tool, *later in rows
    ]
