"""Looks facts up, wherever their lines stand. `Viewer.visible_facts` says which a caller may see."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from indexer.db.catalog import Entry, by_number, ref_keys, retractions
from indexer.db.index import AMONG, Index

# A fact's key, which is also its row in `fact_words`, is its page's number and then its place there.
PLACE_BITS = 24

# The live page of the session that a fact came from. Without its comment, its link's name tells.
_SOURCE = """(
    SELECT number FROM pages WHERE (id = facts.session OR name = facts.session)
    AND facts.session != '' AND NOT archived ORDER BY length(path), path
)"""


class Fact(NamedTuple):
    page: Entry  # its home: a topic page, a page that a person moved it to, or a compacted page
    id: str
    time: str  # when it last held: when its session ended, or else its day did
    text: str
    cites: tuple[str, ...]  # turns of `source`
    from_tool: bool = False
    successor: str = ""  # the later fact's id
    kind: str = ""
    files: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    doubt: str = ""  # why it is unconfirmed, if it is
    is_replaced: bool = False
    is_retracted: bool = False  # itself, a turn that it cites, its session or its home
    is_unfiled: bool = False  # a release before topic pages left it on its compacted page
    source: Entry | None = None  # its session's page; None if a person wrote it, or the page is gone
    key: int = 0  # the index's own, which changes when its page does

    @property
    def ref(self) -> str:
        return f"{self.page.ref}#{self.id}"

    @property
    def said(self) -> list[str]:
        """The refs of the turns that it rests on."""
        return [f"{self.source.ref}#{turn}" for turn in self.cites] if self.source else []

    @property
    def topic(self) -> str:
        return self.page.title if self.page.type == "topic" else ""

    @property
    def project(self) -> str:
        """Its home's project. Moved to a page that has none, it stays in its session's."""
        return self.page.project or (self.source.project if self.source else "")

    @property
    def is_current(self) -> bool:
        return not (self.is_replaced or self.doubt or self.is_retracted)


def fact_time(day: str, ended: str) -> str:
    """Return when a fact of this day last held: when its session ended, or else its day did."""
    return ended if ended.startswith(day) else f"{day}T23:59:59Z"


def facts_with_ids(index: Index, ids: Iterable[str]) -> list[Fact]:
    return _read(index, f"fact {AMONG}", list(ids))


def facts_with_keys(index: Index, keys: Iterable[int]) -> list[Fact]:
    pairs = f"SELECT value >> {PLACE_BITS}, value & {(1 << PLACE_BITS) - 1} FROM json_each(?)"
    return _read(index, f"(page, place) IN ({pairs})", list(keys))


def facts_on(index: Index, pages: Iterable[Entry]) -> list[Fact]:
    """Return the facts whose lines stand on these pages, in page order."""
    return _read(index, f"page {AMONG}", [page.number for page in pages])


def facts_of(index: Index, sessions: Iterable[Entry]) -> list[Fact]:
    """Return the facts that came from these sessions, or from those that they are the originals of."""
    keys = [key for page in sessions for key in (page.id, ref_keys(page)[1]) if key]
    return _read(index, f"facts.session {AMONG}", keys)


def facts_about(index: Index, file: str) -> list[Fact]:
    """Return the facts that list this file, given by its path in the repository."""
    return _read(index, "(page, place) IN (SELECT page, place FROM fact_files WHERE file = ?)", file)


def project_facts(index: Index, project: str) -> list[Fact]:
    """Return the project's facts that were not retracted."""
    found = _read(index, "page IN (SELECT number FROM pages WHERE project IN (?, ''))", project)
    return [fact for fact in found if fact.project == project and not fact.is_retracted]


def unconfirmed_facts(index: Index) -> list[Fact]:
    """Return the facts that wait for a person's word."""
    return [fact for fact in _read(index, "doubt != '' AND NOT replaced") if not fact.is_retracted]


def successor_of(index: Index, fact: Fact) -> Fact | None:
    """Return the latest fact that replaces this one, or its repeat. One that is gone does not count."""
    seen, is_changed = {fact.id}, False
    while fact.successor and fact.successor not in seen:
        seen.add(fact.successor)
        found = [later for later in facts_with_ids(index, [fact.successor]) if not later.is_retracted]
        if not found or found[0].project != fact.project:
            break
        fact, is_changed = found[0], is_changed or fact.is_replaced
    return fact if is_changed else None


def _read(index: Index, condition: str, *values: Any) -> list[Fact]:
    """Return the facts by path and place. One whose successor was retracted holds again."""
    facts = _as_written(index, condition, *values)
    names = [fact.successor for fact in facts if fact.successor]
    later = _as_written(index, f"fact {AMONG}", names) if names else []
    void = {fact.id for fact in later if fact.is_retracted and not fact.is_replaced}
    return [
        fact._replace(is_replaced=False, successor="") if fact.successor in void else fact for fact in facts
    ]


def _as_written(index: Index, condition: str, *values: Any) -> list[Fact]:
    """Return the facts as they are written. Of a line that a person copied, one on a topic page counts."""
    rows = index.rows(f"SELECT {_SOURCE}, * FROM facts WHERE {condition}", *values)
    if not rows:
        return []
    pages = by_number(index, {number for row in rows for number in row[:2] if number})
    retracted = retractions(index)
    turns, names = {turn for _, turn in retracted}, {target for target, turn in retracted if not turn}
    withdrawn = {number for number, page in pages.items() if names and not names.isdisjoint(ref_keys(page))}
    found: dict[str, Fact] = {}
    for row in sorted(rows, key=lambda row: (pages[row[1]].path, row[2])):
        fact = _fact(pages, *row)
        if not (withdrawn.isdisjoint(row[:2]) and turns.isdisjoint((fact.id, *fact.cites))):
            fact = fact._replace(is_retracted=True)
        name = fact.id if fact.source else fact.ref  # ids that people type may repeat from page to page
        if name not in found or (fact.topic and not found[name].topic):
            found[name] = fact
    return list(found.values())


def _fact(pages: dict[int, Entry], source: int | None, page: int, place: int, *columns: Any) -> Fact:
    name, _, day, text, kind, cites, files, also, doubt, from_tool, replaced, successor, unfiled = columns
    home, session = pages[page], pages.get(source or 0)
    return Fact(
        *(home, name, fact_time(day, (session or home).ended), text, tuple(cites.split()), bool(from_tool)),
        *(successor, kind, tuple(files.splitlines()), tuple(also.splitlines()), doubt, bool(replaced)),
        is_unfiled=bool(unfiled),
        source=session,
        key=page << PLACE_BITS | place,
    )
