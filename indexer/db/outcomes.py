"""The sessions' outcomes and ties as the index holds them, so that overviews need read no page."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from indexer.db.catalog import Entry, select
from indexer.db.index import Index, rebuild_on_damage
from indexer.syntax.outcome import Outcome, Quote

_AMONG = "IN (SELECT value FROM json_each(?))"
_DERIVED = "derived"  # the key in `meta` without which `stale` records nothing


class Tie(NamedTuple):
    key: str
    session: str  # its page's ref
    quotes: list[Quote]


class Stale(NamedTuple):
    keys: dict[str, set[str]]  # by project
    last: int  # the log's last row
    state: str


def _quotes(packed: str) -> list[Quote]:
    return list(map(Quote._make, json.loads(packed))) if packed else []


def _list(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def outcomes_of(index: Index, pages: Iterable[Entry]) -> dict[int, tuple[Outcome, int | None]]:
    """Return by page number its outcome, and the checksum of its summary if that is memkit's to rewrite."""
    sql = f"SELECT page, quotes, is_short, summary FROM outcomes WHERE page {_AMONG}"
    rows = index.rows(sql, _list(page.number for page in pages))
    return {page: (Outcome(_quotes(quotes), bool(short)), summary) for page, quotes, short, summary in rows}


def sessions_named(index: Index, refs: Collection[str]) -> list[Entry]:
    """Return the session pages with these ids or paths, and their archived originals."""
    found = f"SELECT number FROM pages WHERE id {_AMONG} UNION SELECT number FROM pages WHERE path {_AMONG}"
    return select(index, f"number IN ({found}) AND +type = 'session'", _list(refs), _list(refs))


def newest(
    index: Index, page_type: str, project: str | None, hidden: Collection[str], limit: int
) -> list[Entry]:
    """Return the newest pages of exactly this project, or of any, whose refs are not `hidden`."""
    where, values = ("", []) if project is None else ("AND project = ?", [project])
    condition = f"type = ? {where} AND NOT archived AND iif(id = '', path, id) NOT {_AMONG}"
    return select(
        index, f"{condition} ORDER BY ended DESC, path LIMIT ?", page_type, *values, _list(hidden), limit
    )


def session_months(index: Index, project: str, hidden: Collection[str]) -> dict[str, int]:
    """Return how many sessions the project has in each month, the latest first."""
    sql = (
        "SELECT substr(ended, 1, 7), count(*) FROM pages WHERE type = 'session' AND project = ? "
        f"AND NOT archived AND iif(id = '', path, id) NOT {_AMONG} GROUP BY 1 ORDER BY 1 DESC"
    )
    return dict(index.rows(sql, project, _list(hidden)))


def session_counts(index: Index, hidden: Collection[str]) -> dict[str, tuple[int, str]]:
    """Return by project the number of its sessions, and when the last ended."""
    sql = (
        "SELECT project, count(*), max(ended) FROM pages WHERE type = 'session' AND NOT archived "
        f"AND iif(id = '', path, id) NOT {_AMONG} GROUP BY 1"
    )
    return {project: (count, last) for project, count, last in index.rows(sql, _list(hidden))}


def ties_with(index: Index, project: str, keys: Collection[str]) -> list[Tie]:
    sql = f"SELECT key, session, quotes FROM ties WHERE project = ? AND key {_AMONG} AND session != ''"
    return [Tie(key, ref, _quotes(quotes)) for key, ref, quotes in index.rows(sql, project, _list(keys))]


def keys_of(index: Index, pages: Iterable[Entry]) -> list[tuple[str, str]]:
    """Return each of these pages' refs with each of its keys."""
    sql = f"SELECT session, key FROM ties WHERE page {_AMONG}"
    return index.rows(sql, _list(page.number for page in pages))


def commonest(
    index: Index, project: str, kind: str, hidden: Collection[str], fewest: int, limit: int
) -> dict[str, int]:
    """Return the keys of one kind that most sessions have, with how many do."""
    sql = (
        "SELECT key, count(DISTINCT session) AS n FROM ties WHERE project = ? AND key > ? AND key < ? "
        f"AND session != '' AND session NOT {_AMONG} GROUP BY key HAVING n >= ? ORDER BY n DESC, key LIMIT ?"
    )
    return dict(index.rows(sql, project, f"{kind}:", f"{kind};", _list(hidden), fewest, limit))


def overview_paths(index: Index, project: str) -> dict[str, list[str]]:
    """Return the paths of a project's overviews by the key that each is about."""
    sql = (
        "SELECT key, path FROM pages CROSS JOIN ties ON page = number "
        "WHERE type = 'overview' AND pages.project = ? ORDER BY path"
    )
    paths: dict[str, list[str]] = {}
    for key, path in index.rows(sql, project):
        paths.setdefault(key, []).append(path)
    return paths


def retractions(index: Index) -> list[tuple[str, str]]:
    """Return each retracted page, as its correction names it, with the turn; empty for all of it."""
    return index.rows("SELECT DISTINCT target, turn FROM overrides WHERE kind = 'retracts' ORDER BY 1, 2")


def refs_under(index: Index, places: Collection[str]) -> list[str]:
    """Return the refs of the pages at these paths, or in these folders, which end in a slash."""
    sql = (
        "SELECT DISTINCT iif(pages.id = '', pages.path, pages.id) FROM json_each(?) CROSS JOIN pages "
        "ON pages.path BETWEEN value AND iif(value LIKE '%/', value || char(1114111), value) ORDER BY 1"
    )
    return [ref for (ref,) in index.rows(sql, _list(places))]


def stale_keys(index: Index, state: str) -> Stale:
    """Return the keys of the pages that changed since `mark_fresh`; all keys if `state` differs from then."""
    is_known = bool(state) and index.meta(_DERIVED) == state
    with index.db:
        if not is_known:
            mark_all_stale(index)
        keys: dict[str, set[str]] = {}
        for project, key in index.rows(
            f"SELECT DISTINCT project, key FROM {'stale' if is_known else 'ties'}"
        ):
            keys.setdefault(project, set()).add(key)
        last = index.rows("SELECT max(rowid) FROM stale")[0][0] or 0
    return Stale(keys, last, state)


def mark_all_stale(index: Index) -> None:
    index.set_meta(_DERIVED, "")


@rebuild_on_damage
def mark_fresh(index: Index, stale: Stale) -> None:
    with index.db:
        index.rows("DELETE FROM stale WHERE rowid <= ?", stale.last)
        # An index that was rebuilt meanwhile has no such row, and has recorded nothing.
        index.rows("UPDATE meta SET value = ? WHERE key = ?", stale.state, _DERIVED)
