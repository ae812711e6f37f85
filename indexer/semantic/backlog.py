"""The text that still needs a vector: the wiki's text less the vector file, so a kill loses no place."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, select
from indexer.db.index import Index, rebuild_on_damage
from indexer.semantic.store import DamagedVectorsError, keys_in, layout_of, open_store
from indexer.semantic.windows import Window, page_windows


class LaidOut(NamedTuple):
    entry: Entry
    checksum: int
    layout: bytes


class Backlog(NamedTuple):
    pages: list[LaidOut]
    waiting: set[int]  # keys
    total: int  # windows with or without a vector, each text counted once


@rebuild_on_damage
def laid_out(index: Index, file: str, scope: Scope = Scope()) -> list[LaidOut]:  # noqa: B008
    """Return the pages in `scope` with their windows: topics, then the newest.

    Each content is cut only once.
    """
    with open_store(file) as store:
        known = store.layouts()
    condition, values = scope.where()
    new: dict[int, bytes] = {}
    pages = []
    with index.snapshot():
        checksums = dict(index.rows("SELECT number, checksum FROM pages"))
        order = "ORDER BY type != 'topic', ended DESC, path"
        for entry in select(index, f"{condition} AND type != 'template' {order}", *values):
            checksum = checksums[entry.number]
            if checksum not in known:
                known[checksum] = new[checksum] = layout_of(page_windows(index, entry))
            pages.append(LaidOut(entry, checksum, known[checksum]))
    if new:
        with open_store(file) as store:
            store.add_layouts(new)
    return pages


def backlog(index: Index, file: str, model: str, scope: Scope) -> Backlog:
    pages = laid_out(index, file, scope)
    wanted = {key for page in pages for key in keys_in(page.layout)}
    with open_store(file) as store:
        waiting = wanted - store.keys(model)
    return Backlog(
        [page for page in pages if waiting.intersection(keys_in(page.layout))], waiting, len(wanted)
    )


def waiting_windows(index: Index, file: str, work: Backlog) -> Iterator[Window]:
    """Yield each waiting text once. No snapshot is held between pages, so an import may run meanwhile."""
    waiting = set(work.waiting)
    for page in work.pages:
        for window in _current_windows(index, file, page):
            if window.key in waiting:
                waiting.remove(window.key)
                yield window


@rebuild_on_damage
def _current_windows(index: Index, file: str, page: LaidOut) -> list[Window]:
    with index.snapshot():
        same = select(index, "path = ? AND checksum = ?", page.entry.path, page.checksum)
        windows = page_windows(index, same[0]) if same else []
    if same and layout_of(windows) != page.layout:  # a note that takes its title from its name was renamed
        with open_store(file) as store:
            store.add_layouts({page.checksum: layout_of(windows)})
    return windows


def drop_unused(index: Index, file: str) -> int:
    """Overwrite the vectors whose text no page holds any more. Returns how many."""
    if not os.path.exists(file):
        return 0
    try:
        layouts = {page.checksum: page.layout for page in laid_out(index, file)}
        with open_store(file) as store:
            return store.keep_only(layouts)
    except DamagedVectorsError:
        return 0
