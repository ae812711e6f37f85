"""Lists pages by their type or their header, in one query."""

import json
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, Scope
from indexer.db.index import Index, rebuild_on_damage
from indexer.syntax.header import Fields

# The header key that says why an agent's page waits for review, and its values. Approval removes it.
TRUST = "trust"
COPIED, UNSAID, UNCHECKED = "tool-output", "not-said", "unchecked"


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
