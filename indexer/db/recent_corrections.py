"""Keeps the corrections of each project's newest sessions in the index.

Hooks quote only those. Weighing every prompt of a long history would slow each import and each hook.
"""

from contextlib import suppress
from typing import Any

from indexer.db.catalog import Scope, entries
from indexer.db.index import Index
from indexer.db.remarks import Remark, remark_on
from indexer.errors import MemkitError

_SESSIONS = 1000  # shared among the projects
_FEWEST_PER_PROJECT = 50
_TABLES = ("remarks", "remark_words", "remarked")

Rows = dict[str, list[tuple[Any, ...]]]


def sessions_to_weigh(index: Index) -> list[tuple[int, str]]:
    """Drop the corrections of sessions that are no longer among the newest; return those that lack theirs."""
    projects = index.rows("SELECT DISTINCT project FROM pages WHERE type = 'session'")
    each = max(_FEWEST_PER_PROJECT, _SESSIONS // max(1, len(projects)))
    newest = "SELECT number, path FROM pages WHERE type = 'session' AND project = ? ORDER BY ended DESC, path"
    wanted = dict(row for (project,) in projects for row in index.rows(f"{newest} LIMIT ?", project, each))
    held = {number for (number,) in index.rows("SELECT page FROM remarked")}
    with index.db:
        for table in _TABLES:
            index.db.executemany(f"DELETE FROM {table} WHERE page = ?", [(n,) for n in held - wanted.keys()])
    return [(number, path) for number, path in wanted.items() if number not in held]


def older_corrections(index: Index, scope: Scope) -> list[Remark]:
    """Return the corrections of `scope` that the index does not hold, by reading their pages."""
    held = {number for (number,) in index.rows("SELECT page FROM remarked")}
    return [
        remark_on(page, *row[1:])
        for page in entries(index, scope._replace(types=["session"]))
        if page.number not in held
        for row in weighed(index.root, page.path).get("remarks", ())
    ]


def weighed(root: str, path: str) -> Rows:
    """Return a session's rows by table; no corrections if its file cannot be read."""
    from indexer.db.remark_rows import correction_rows
    from indexer.syntax.page import read_page

    rows: Rows = {"remarked": [()]}
    with suppress(OSError, MemkitError):
        rows |= correction_rows(read_page(root, path))
    return rows
