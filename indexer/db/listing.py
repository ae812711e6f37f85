"""All the pages of one type with their headers, in one query."""

import json
from typing import NamedTuple

from indexer.db.catalog import Scope
from indexer.db.index import Index, rebuild_on_damage
from indexer.syntax.header import Fields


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
