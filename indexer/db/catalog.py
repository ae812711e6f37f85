"""Looks pages up in the index: by ref, or by what they are."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

from indexer.db.index import AMONG, Index, rebuild_on_damage
from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.header import Fields
from indexer.syntax.names import name_key, page_name, split_ref, without_suffix
from indexer.syntax.passages import PER_CHUNK, Passage, unpack
from indexer.text.phrasing import listed

_COLUMNS = "number, path, id, title, type, project, agent, session, branch, time, ended, archived"

# The header key that says why an agent's page waits for review, and its values. Approval removes it.
TRUST = "trust"
COPIED, UNSAID, UNCHECKED = "tool-output", "not-said", "unchecked"


class Entry(NamedTuple):
    """A page's row. `number` is the index's own key, and changes when the page does."""

    number: int
    path: str
    id: str
    title: str
    type: str
    project: str
    agent: str
    session: str
    branch: str
    time: str
    ended: str
    archived: int

    @property
    def ref(self) -> str:
        return self.id or self.path


class Scope(NamedTuple):
    """Which pages a query may return. The default is all of them."""

    project: str | None = None  # that project's pages and those that have none
    types: Sequence[str] = ()
    agent: str = ""
    branch: str = ""
    since: str = ""
    days: tuple[str, str] | None = None  # from and to, as 2026-03-04, or as 03-04 in any year
    without_session: str = ""
    without_paths: Sequence[str] = ()
    # For agents and models: of the pages that memkit did not write, only those in these folders.
    shared_folders: Sequence[str] | None = None
    before: str = ""  # the page begins before this time
    siblings: Sequence[str] = ()  # more projects, beside `project`

    @property
    def projects(self) -> list[str]:
        """The projects whose pages count, with "" for those that have none; empty for all."""
        return [] if self.project is None else [self.project.lower(), "", *self.siblings]

    def where(self) -> tuple[str, list[Any]]:
        """A condition on `pages`, and its values."""
        tests: list[tuple[str, Sequence[Any]]] = [("1", ())]
        if projects := self.projects:
            tests.append((f"project IN ({', '.join('?' * len(projects))})", projects))
        if self.types:
            tests.append((f"type IN ({', '.join('?' * len(self.types))})", self.types))
        single = {"agent = ?": self.agent, "ended >= ?": self.since}
        single |= {"session != ?": self.without_session, "time < ?": self.before}
        tests += [(test, [value]) for test, value in single.items() if value]
        if self.branch:
            later = "SELECT 1 FROM ties WHERE page = number AND key IN ('branch:' || ?, 'shared:' || ?)"
            tests.append((f"(branch = ? OR EXISTS ({later}))", [self.branch] * 3))
        if self.without_paths:
            tests.append((f"path NOT {AMONG}", [list(self.without_paths)]))
        if self.days:
            day = "substr(time, 1, 10)" if len(self.days[0]) == 10 else "substr(time, 6, 5)"
            joiner = "AND" if self.days[0] <= self.days[1] else "OR"  # over the turn of the year
            tests.append((f"({day} >= ? {joiner} {day} <= ?)", self.days))
        if self.shared_folders is not None:
            tests.append(_shared_test(self.shared_folders))
        return " AND ".join(test for test, _ in tests), [value for _, values in tests for value in values]


NOTE_TYPES = ("user", "feedback", "project", "reference", "decision")
RULE_TYPES = ("user", "feedback")
PROPOSAL = "proposed-rule"  # no note, and out of every agent's reach, until a person approves it
OWN_TYPES = ("session", "topic", "handoff", "task", "correction", *NOTE_TYPES)
_OWN_FOLDERS = ("notes", "handoffs", "tasks", "topics")


def _shared_test(folders: Sequence[str]) -> tuple[str, list[str]]:
    spelled = {normalize(form, folder).replace("\\", "/") for folder in folders for form in ("NFC", "NFD")}
    prefixes = [f"{folder.strip('/')}/".removeprefix("./").lstrip("/") for folder in sorted(spelled)]
    # A vault's own notes may have a `type: project` too; memkit's have an id or stand in its folders.
    in_own_folder = " OR ".join(f"path GLOB '{folder}/*'" for folder in _OWN_FOLDERS)
    own = f"type IN {OWN_TYPES!r} AND (id != '' OR {in_own_folder})"
    named = "".join(" OR instr(lower(path), lower(?)) = 1" for _ in prefixes)
    return f"(type NOT IN ('template', '{PROPOSAL}') AND ({own}{named}))", prefixes


def select(index: Index, condition: str, *values: Any) -> list[Entry]:
    return list(map(Entry._make, index.rows(f"SELECT {_COLUMNS} FROM pages WHERE {condition}", *values)))


def select_in(index: Index, scope: Scope, condition: str, *values: Any) -> list[Entry]:
    within, own = scope.where()
    return select(index, f"{within} AND {condition}", *own, *values)


def by_number(index: Index, numbers: Iterable[int]) -> dict[int, Entry]:
    found = select(index, f"number {AMONG}", list(numbers))
    return {entry.number: entry for entry in found}


@rebuild_on_damage
def entries(index: Index, scope: Scope = Scope(), limit: int = -1) -> list[Entry]:  # noqa: B008
    """The pages in `scope`, newest first, archived originals left out."""
    return select_in(index, scope, "NOT archived ORDER BY ended DESC, path LIMIT ?", limit)


def at_path(index: Index, path: str, scope: Scope = Scope()) -> Entry | None:  # noqa: B008
    """None if there is no such page in `scope`."""
    return next(iter(select_in(index, scope, "path = ?", path)), None)


@rebuild_on_damage
def with_id(index: Index, page_id: str, *, archived: bool = False) -> list[Entry]:
    """More than one only if a person copied the page."""
    order = "ORDER BY length(path), path"
    return select(index, f"id = ? AND id != '' AND archived = ? {order}", page_id, archived)


def live_page(index: Index, entry: Entry) -> Entry | None:
    """Return the page itself, or the one that it is the archived original of."""
    return next(iter(with_id(index, entry.id)), None) if entry.archived else entry


@rebuild_on_damage
def has_sessions(index: Index) -> bool:
    return bool(index.rows("SELECT 1 FROM pages WHERE session > '' OR type = 'session' LIMIT 1"))


@rebuild_on_damage
def has_project(index: Index, name: str) -> bool:
    return bool(index.rows("SELECT 1 FROM pages WHERE project = ? AND NOT archived LIMIT 1", name))


@rebuild_on_damage
def of_session(index: Index, session: str) -> list[Entry]:
    return select(index, "session = ? AND session != '' AND NOT archived ORDER BY time, path", session)


@rebuild_on_damage
def fields_of(index: Index, pages: Iterable[Entry]) -> dict[str, dict[str, Any]]:
    """Each page's header by its path."""
    sql = f"SELECT path, fields FROM pages JOIN details ON page = number WHERE path {AMONG}"
    return {path: json.loads(fields) for path, fields in index.rows(sql, [entry.path for entry in pages])}


@rebuild_on_damage
def counts_by(index: Index, column: str) -> dict[str, int]:
    """How many pages have each `type`, `project` or `agent`."""
    return dict(index.rows(f"SELECT {column}, count(*) FROM pages WHERE NOT archived GROUP BY 1 ORDER BY 1"))


def passage_counts(index: Index) -> dict[str, int]:
    """Return by id how many passages a session's page and its archived original have together."""
    return dict(index.rows("SELECT id, sum(passages) FROM pages WHERE type = 'session' GROUP BY id"))


@rebuild_on_damage
def skipped_files(index: Index) -> dict[str, str]:
    """Why each file that could not be indexed was skipped."""
    return dict(index.rows("SELECT path, problem FROM pages WHERE problem != '' ORDER BY path"))


def summary_words(index: Index, pages: Iterable[Entry]) -> dict[int, str]:
    """Return by page number the words that a session's summary quotes."""
    sql = (
        "SELECT page, group_concat(quote.value ->> 3, ' ') FROM outcomes, json_each(quotes) AS quote "
        f"WHERE page {AMONG} GROUP BY page"
    )
    return dict(index.rows(sql, [page.number for page in pages]))


def passages(index: Index, number: int, start: int = 0, stop: int = 1 << 40) -> list[Passage]:
    """A page's passages from `start` up to `stop`."""
    if stop - start < PER_CHUNK:
        return [found for _, found in sorted(passages_at(index, number, set(range(start, stop))).items())]
    first, last = start // PER_CHUNK, (stop - 1) // PER_CHUNK
    sql = "SELECT packed FROM chunks WHERE page = ? AND part BETWEEN ? AND ? ORDER BY part"
    unpacked = [passage for (chunk,) in index.rows(sql, number, first, last) for passage in unpack(chunk)]
    return unpacked[start - first * PER_CHUNK : stop - first * PER_CHUNK]


def passages_at(index: Index, number: int, places: set[int]) -> dict[int, Passage]:
    """Return those of a page's passages that stand at these places."""
    sql = f"SELECT part, packed FROM chunks WHERE page = ? AND part {AMONG}"
    chunks = index.rows(sql, number, list({place // PER_CHUNK for place in places}))
    placed = (row for part, chunk in chunks for row in enumerate(unpack(chunk), part * PER_CHUNK))
    return {place: passage for place, passage in placed if place in places}


def unique_ref(index: Index, entry: Entry) -> str:
    """The page's id, or its path where it has none or shares it with a copy."""
    return entry.id if entry.id and len(with_id(index, entry.id)) == 1 else entry.path


@rebuild_on_damage
def resolve(index: Index, ref: str) -> tuple[Entry, str]:
    """The page that an id, path, name, title, alias or agent's session id means, and the turn after `#`."""
    ref = ref.encode(errors="replace").decode()
    before, mark, after = ref.rpartition("#")
    for name, turn in dict.fromkeys([(ref.strip(), ""), split_ref(ref), (before, after if mark else "")]):
        found = _named(index, name) if name else []
        if len(found) < 2 and (homes := _homes_of(index, turn)) and set(found).isdisjoint(homes):
            found = homes[:1]  # a fact keeps its ref when it moves, even if the page that it left is gone
        if len(found) == 1:
            return found[0], turn
        if found:
            paths = listed(sorted(entry.path for entry in found), 8)
            raise MemkitError(f"`{name}` could be {len(found)} pages: {paths}. Give one of these paths.")
    raise NotFoundError(f"No page is called `{ref}`. Find its ref with `memkit search`.")


def _homes_of(index: Index, fact: str) -> list[Entry]:
    holding = "number IN (SELECT page FROM facts WHERE fact = ? AND session != '') ORDER BY path"
    return select(index, holding, fact) if fact else []


def _named(index: Index, name: str) -> list[Entry]:
    if os.path.isabs(name) or name.startswith(("./", "../")):
        inside = os.path.relpath(os.path.realpath(name), index.root)
        name = name.removeprefix("./") if inside.startswith("..") else inside
    name = name.replace(os.sep, "/")
    if found := with_id(index, name) or select(index, "path = ?", name):
        return found
    key = "/" + name_key(without_suffix(name))
    same_name = select(index, "name = ?", name_key(page_name(name)))
    keys = {entry: "/" + name_key(without_suffix(entry.path)) for entry in same_name}
    return (
        [entry for entry in same_name if keys[entry] == key and "/" in name]
        or [entry for entry in same_name if keys[entry].endswith(key)]
        or of_session(index, name)[:1]
        or select(index, "number IN (SELECT page FROM aliases WHERE name = ?) AND NOT archived", key[1:])
        or select(index, "title = ? COLLATE NOCASE AND NOT archived", name)
    )


class Override(NamedTuple):
    kind: str  # "supersedes" or "retracts"
    turn: str  # empty for the whole page
    note: Entry


def ref_keys(entry: Entry) -> tuple[str, str, str]:
    """Return the page's ref, name and path, as `overrides.target` may hold them."""
    return name_key(entry.ref), name_key(page_name(entry.path)), name_key(without_suffix(entry.path))


def overrides_of(index: Index, entry: Entry) -> list[Override]:
    """Return the notes that supersede or retract this page, or one of its turns. Newest last.

    A retracted turn is also retracted on a fork that repeats it, and in each fact that cites it.
    """
    names = ref_keys(entry)
    rows = _valid_overrides(index, "target IN (?, ?, ?)", *names)
    rows |= _retracted_on_forks(index, entry) if entry.type == "session" else set()
    if not rows:
        return []
    cited = citations_of(index, entry)
    rows |= {(kind, fact, page) for kind, turn, page in rows for fact, source in cited if source == turn}
    notes = by_number(index, (page for _, _, page in rows))
    found = [Override(kind, turn, notes[page]) for kind, turn, page in rows if notes[page].path != entry.path]
    return sorted(found, key=lambda override: (override.note.time, override.note.path, override.turn))


def _valid_overrides(index: Index, condition: str, *values: Any) -> set[tuple[str, str, int]]:
    rows = index.rows(f"SELECT kind, page, target, turn FROM overrides WHERE {condition}", *values)
    void = index.void_overrides() if rows else ()
    return {(kind, turn, page) for kind, page, target, turn in rows if (page, target, turn) not in void}


def _retracted_on_forks(index: Index, entry: Entry) -> set[tuple[str, str, int]]:
    """Return the retractions, made on other pages, of turns that this one holds too."""
    rows = _valid_overrides(
        index,
        "kind = 'retracts' AND turn != '' AND EXISTS ("
        "SELECT 1 FROM pages JOIN details ON details.page = number "
        "WHERE id IN (target, ?) AND project = ? AND fields ->> 'parent' IS NOT NULL)",
        entry.id,
        entry.project,
    )
    parts = [entry, *with_id(index, entry.id, archived=True)] if rows else []
    held = {passage.turn for part in parts for passage in passages(index, part.number)}
    return {row for row in rows if row[1] in held}


def citations_of(index: Index, entry: Entry) -> list[tuple[str, str]]:
    """Return each fact of a compacted page with each turn that it cites. An original stands for its page."""
    sql = "SELECT fact, cites FROM pages JOIN facts ON page = number WHERE id = ? AND id != '' AND unfiled"
    return [(fact, turn) for fact, cites in index.rows(sql, entry.id) for turn in sorted(set(cites.split()))]


def retractions(index: Index, *, void_too: bool = False) -> list[tuple[str, str]]:
    """Return each retracted page, as its correction names it, with the turn; empty for all of it."""
    rows = index.rows("SELECT page, target, turn FROM overrides WHERE kind = 'retracts'")
    void = index.void_overrides() if rows and not void_too else ()
    return sorted({row[1:] for row in rows if row not in void})


class Listed(NamedTuple):
    path: str
    id: str
    name: str  # the file's name as links match it
    title: str
    project: str
    time: str
    in_scope: int
    fields: Fields


@rebuild_on_damage
def pages_of_type(index: Index, page_type: str, scope: Scope) -> list[Listed]:
    """List the pages of a type. Those outside `scope` come too, marked: the others can depend on them."""
    condition, values = scope.where()
    rows = index.rows(
        f"SELECT path, id, name, title, project, time, {condition}, fields "
        "FROM pages JOIN details ON page = number WHERE type = ? AND NOT archived",
        *values,
        page_type,
    )
    headers = json.loads(f"[{','.join([row[-1] for row in rows])}]")  # one call is twice as fast as many
    return [Listed._make((*row[:-1], fields)) for row, fields in zip(rows, headers, strict=True)]


@rebuild_on_damage
def doubted_pages(index: Index) -> dict[str, str]:
    """Return by path the TRUST of each note, handoff and task that has one, newest first."""
    sql = (
        f"SELECT path, fields ->> '{TRUST}' AS doubt FROM pages JOIN details ON page = number "
        f"WHERE type IN {(*NOTE_TYPES, 'handoff', 'task')!r} AND instr(fields, '\"{TRUST}\"') "
        "AND doubt IN (?, ?, ?) ORDER BY ended DESC, path"
    )
    return dict(index.rows(sql, COPIED, UNSAID, UNCHECKED))
