"""Looks up the sessions' outcomes and ties, and which overviews are stale, without reading a page."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from indexer.db.catalog import Entry, select
from indexer.db.index import AMONG, Index, rebuild_on_damage
from indexer.syntax.names import DERIVED
from indexer.syntax.outcome import Outcome, OutcomeQuote

_STATE = "derived"  # the key in `meta` without which `stale` records nothing


class Tie(NamedTuple):
    key: str
    session: str  # its page's ref
    quotes: list[OutcomeQuote]


class Stale(NamedTuple):
    keys: dict[str, set[str]]  # by project
    last: int  # the log's last row
    state: str
    is_all: bool  # nothing is known of what changed


class Generated(NamedTuple):
    """A page that is an overview, or holds one."""

    path: str
    project: str
    about: str
    is_typed_on: bool


def _quotes(packed: str) -> list[OutcomeQuote]:
    return list(map(OutcomeQuote._make, json.loads(packed))) if packed else []


def outcomes_of(index: Index, pages: Iterable[Entry]) -> dict[int, tuple[Outcome, int | None]]:
    """Return by page number its outcome, and the checksum of its summary if that is memkit's to rewrite."""
    sql = f"SELECT page, quotes, is_short, summary FROM outcomes WHERE page {AMONG}"
    rows = index.rows(sql, [page.number for page in pages])
    return {page: (Outcome(_quotes(quotes), bool(short)), summary) for page, quotes, short, summary in rows}


def sessions_named(index: Index, refs: Collection[str]) -> list[Entry]:
    """Return the session pages with these ids or paths, and their archived originals."""
    found = f"SELECT number FROM pages WHERE id {AMONG} UNION SELECT number FROM pages WHERE path {AMONG}"
    return select(index, f"number IN ({found}) AND +type = 'session'", list(refs), list(refs))


def newest(
    index: Index,
    page_type: str,
    project: str | None,
    hidden: Collection[str],
    limit: int,
    *,
    attended: bool = False,
) -> list[Entry]:
    """Return the newest pages of exactly this project, or of any, whose refs are not `hidden`."""
    where, values = ("", []) if project is None else ("AND project = ?", [project])
    condition = f"type = ? {where} AND NOT archived AND iif(id = '', path, id) NOT {AMONG}"
    if attended:
        by_script = "lower(fields ->> 'unattended') = 'true'"
        condition += f" AND NOT EXISTS (SELECT 1 FROM details WHERE page = number AND {by_script})"
    return select(
        index, f"{condition} ORDER BY ended DESC, path LIMIT ?", page_type, *values, list(hidden), limit
    )


def session_counts(index: Index, hidden: Collection[str], project: str = "") -> dict[str, tuple[int, str]]:
    """Return by project, or only for this one, the number of its sessions and when the last ended."""
    where, values = ("AND project = ?", [project]) if project else ("", [])
    sql = (
        f"SELECT project, count(*), max(ended) FROM pages WHERE type = 'session' {where} AND NOT archived "
        f"AND iif(id = '', path, id) NOT {AMONG} GROUP BY 1"
    )
    return {name: (count, last) for name, count, last in index.rows(sql, *values, list(hidden))}


def known_projects(index: Index) -> set[str]:
    """Return the projects that have a page of their own, a session, or another page of memkit's."""
    sql = (
        "WITH RECURSIVE names(name) AS (SELECT '' UNION ALL "
        "SELECT (SELECT min(project) FROM ties WHERE project > name) FROM names WHERE name IS NOT NULL) "
        "SELECT name FROM names WHERE name > ''"
    )
    return {name for (name,) in index.rows(sql)}


def topic_sizes(index: Index, topics: Iterable[Entry]) -> dict[int, tuple[int, str]]:
    """Return by page number how many of its facts are not replaced, and the day of the latest."""
    sql = f"SELECT page, count(*), max(day) FROM facts WHERE page {AMONG} AND NOT replaced GROUP BY 1"
    return {page: (count, day) for page, count, day in index.rows(sql, [page.number for page in topics])}


def ties_with(index: Index, project: str, keys: Collection[str]) -> list[Tie]:
    sql = f"SELECT key, session, quotes FROM ties WHERE project = ? AND key {AMONG} AND session != ''"
    return [Tie(key, ref, _quotes(quotes)) for key, ref, quotes in index.rows(sql, project, list(keys))]


def keys_of(index: Index, pages: Iterable[Entry]) -> list[tuple[str, str]]:
    """Return each of these pages' refs with each of its keys."""
    sql = f"SELECT session, key FROM ties WHERE page {AMONG}"
    return index.rows(sql, [page.number for page in pages])


def commonest(index: Index, project: str, kinds: Iterable[str], hidden: Collection[str]) -> dict[str, int]:
    """Return the keys of these kinds that several sessions have, with how many do; the commonest first."""
    sql = (
        "SELECT ties.key, count(DISTINCT session) AS n FROM json_each(?) CROSS JOIN ties "
        "ON project = ? AND ties.key > value || ':' AND ties.key < value || ';' "
        f"WHERE session != '' AND session NOT {AMONG} GROUP BY 1 HAVING n > 1 ORDER BY n DESC, 1"
    )
    return dict(index.rows(sql, list(kinds), project, list(hidden)))


def generated_pages(index: Index, *, inside: bool) -> list[Generated]:
    """Return the overviews in their folder, or else the pages outside it that hold one."""
    where = "path LIKE 'overviews/%'" if inside else "path NOT LIKE 'overviews/%' AND has_block"
    sql = "SELECT path, project, about, is_typed_on FROM generated CROSS JOIN pages ON page = number"
    return sorted(map(Generated._make, index.rows(f"{sql} WHERE {where}")))


def linking_summaries(index: Index) -> list[str]:
    """Return the paths of the sessions whose summary links to another page."""
    sql = "SELECT DISTINCT path FROM links JOIN pages ON page = number WHERE kind = ? AND type = 'session'"
    return [path for (path,) in index.rows(f"{sql} AND NOT archived", DERIVED)]


def changed_sessions(index: Index, paths: Collection[str]) -> list[str]:
    """Return the refs of the sessions whose summary may be outdated: those at `paths`, and see `changed`."""
    sql = (
        f"SELECT iif(id = '', path, id) FROM pages WHERE path {AMONG} UNION SELECT ref FROM changed "
        "UNION SELECT iif(id = '', path, id) FROM outcomes CROSS JOIN pages ON page = number "
        "WHERE summary = 0 AND NOT is_short "  # a removal emptied it
        "UNION SELECT iif(id = '', path, id) FROM changed CROSS JOIN outcomes "
        "CROSS JOIN pages ON page = number WHERE turn != '' AND instr(quotes, turn)"
    )
    return [ref for (ref,) in index.rows(sql, list(paths))]


def mark_summarised(index: Index) -> None:
    index.rows("DELETE FROM changed")


def refs_under(index: Index, places: Collection[str]) -> list[str]:
    """Return the refs of the pages at these paths, or in these folders, which end in a slash."""
    sql = (
        "SELECT DISTINCT iif(pages.id = '', pages.path, pages.id) FROM json_each(?) CROSS JOIN pages "
        "ON pages.path BETWEEN value AND iif(value LIKE '%/', value || char(1114111), value) ORDER BY 1"
    )
    return [ref for (ref,) in index.rows(sql, list(places))]


def stale_keys(index: Index, state: str) -> Stale:
    """Return the keys of the pages that changed since `mark_fresh`, unless `state` differs from then."""
    is_known = index.meta(_STATE) == state
    keys: dict[str, set[str]] = {}
    with index.db:
        if not is_known:
            mark_all_stale(index)
        for project, key in index.rows("SELECT DISTINCT project, key FROM stale") if is_known else ():
            keys.setdefault(project, set()).add(key)
        last = index.rows("SELECT max(rowid) FROM stale")[0][0] or 0
    return Stale(keys, last, state, not is_known)


def mark_all_stale(index: Index) -> None:
    index.set_meta(_STATE, "")


@rebuild_on_damage
def mark_fresh(index: Index, stale: Stale) -> None:
    with index.db:
        index.rows("DELETE FROM stale WHERE rowid <= ?", stale.last)
        # An index that was rebuilt meanwhile has no such row, and has recorded nothing.
        index.rows("UPDATE meta SET value = ? WHERE key = ?", stale.state, _STATE)
