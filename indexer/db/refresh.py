"""Brings the index up to date with the files."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING

from indexer.db.catalog import passages
from indexer.db.facts import PLACE_BITS
from indexer.db.index import CACHE_KILOBYTES, Held, Index, IndexUnavailableError, Progress, rebuild_on_damage
from indexer.db.schema import PAGE_TABLES
from indexer.syntax.files import UNSETTLED, digest_of, is_placeholder, is_storable, scan, settled_stamp, stamp
from indexer.text.analysis import page_word

if TYPE_CHECKING:
    from indexer.db.document import Document

# Each batch is committed, so a search can run, and a kill loses little, during a long build.
_BATCH_CHARACTERS = 4 << 20
_FIRST_BATCH_CHARACTERS = 2 << 20
_BULK_PAGES = 500
_BULK_CACHE_KILOBYTES = 2000  # a long write mostly appends
_TOTALS = """
SELECT count(*), total(length), total(passages) FROM pages
WHERE passages OR EXISTS (SELECT 1 FROM details WHERE page = number AND labels != '')
"""
# The pages whose archived original came, changed or went since they were indexed, each with that original.
_REPEATS_DUE = """
SELECT live.path, original.number FROM pages live
LEFT JOIN repeats ON page = live.number
LEFT JOIN pages original ON original.number = (
    SELECT number FROM pages WHERE id = live.id AND archived ORDER BY path
)
WHERE NOT live.archived AND live.id != '' AND original.checksum IS NOT repeats.original
AND live.id IN (SELECT id FROM pages WHERE archived UNION SELECT id FROM repeats JOIN pages ON number = page)
"""
# An archived original is in the project of its page, whatever its own header still says.
_REFILE_ORIGINALS = """
UPDATE pages SET project = live.project FROM (
    SELECT id, project, min(printf('%5d', length(path)) || path) FROM pages
    WHERE NOT archived AND id IN (SELECT id FROM pages WHERE archived AND id != '') GROUP BY id
) AS live WHERE pages.archived AND pages.id = live.id AND pages.project != live.project
"""


class PageIndex(Index):
    """The index of a folder's pages."""

    def recover(self) -> None:
        rebuild(self)


@rebuild_on_damage
def refresh(
    index: Index,
    progress: Progress | None = None,
    *,
    complete: bool = False,
    written: Collection[str] = (),
    growing: Collection[str] = (),
) -> bool:
    """Index what changed. Return False if another process's long build is still under way.

    `complete` waits for that build instead. A writer that has just refreshed, and since then has only
    `written` these files, is spared a second look at all the others. Pages that are `growing` keep the
    rows that they have, until the next refresh.
    """
    index.reopen_if_replaced()
    stamps = _stamps(index, written)
    found = Held(stamps, _digest(stamps, index.held))
    if index.meta("digest") == found.digest:
        index.held = found
        return True
    if not _acquire(index, complete):
        return False
    try:
        index.reopen_if_replaced()
        if index.lock.lock_counter == 1 and index.meta("bulk"):  # a killed import left it set
            index.set_meta("bulk", 0)
        _update(index, found, progress, growing)
    finally:
        index.lock.release()
    return True


@rebuild_on_damage
def holds(index: Index, digest: str) -> bool:
    return bool(index.meta("digest") == digest)


@rebuild_on_damage
def was_built(index: Index) -> bool:
    index.reopen_if_replaced()
    return index.meta("pages") is not None


def rebuild(index: Index, progress: Progress | None = None) -> None:
    with index.lock:
        index.discard()
        refresh(index, progress)


@contextmanager
def bulk_change(index: Index) -> Iterator[None]:
    """Mark the index as being in a long write, so that readers use what it holds and do not join in."""
    with index.lock:
        _begin_bulk(index)
        try:
            yield
        finally:
            with suppress(Exception):
                index.set_meta("bulk", 0)
                index.db.pragma("cache_size", -CACHE_KILOBYTES)


@rebuild_on_damage
def _begin_bulk(index: Index) -> None:
    index.set_meta("bulk", 1)
    index.db.pragma("cache_size", -_BULK_CACHE_KILOBYTES)


class Intake:
    """Takes the rows of pages that a writer has just made, so that the next refresh need not read them."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._documents: list[Document] = []
        self._characters = 0

    def add(self, document: "Document") -> None:
        self._documents.append(document)
        self._characters += len(document.body)
        if self._characters > _BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        if self._documents:
            _store_written(self._index, self._documents)
            self._documents, self._characters = [], 0


@rebuild_on_damage
def _store_written(index: Index, documents: list["Document"]) -> None:
    _acquire(index, complete=True)
    try:
        index.reopen_if_replaced()
        with index.db:
            index.set_meta("digest", "")
            index.set_meta("taken", (index.meta("taken") or 0) + len(documents))
            _store_batch(index, [each._replace(stamp=_stamp_if_kept(index.root, each)) for each in documents])
    finally:
        index.lock.release()


def _stamp_if_kept(root: str, document: "Document") -> int:
    """Return the document's stamp if its file has not changed since, and is old enough to tell."""
    with suppress(OSError):
        if settled_stamp(os.stat(os.path.join(root, document.path))) == document.stamp:
            return document.stamp
    return UNSETTLED


def _stamps(index: Index, written: Collection[str]) -> dict[str, int]:
    if written and (held := index.held.stamps):
        fresh = [path for path, seen in held.items() if seen == UNSETTLED]
        pages = (path for path in (*written, *fresh) if path.endswith(".md"))
        with suppress(FileNotFoundError):
            return held | {path: stamp(os.stat(os.path.join(index.root, path))) for path in pages}
    return scan(index.root)


def _digest(stamps: dict[str, int], held: Held) -> str:
    return digest_of(stamps, held.digest if stamps.keys() == held.stamps.keys() else "")


def _acquire(index: Index, complete: bool) -> bool:
    from filelock import Timeout

    while True:
        try:
            index.lock.acquire(timeout=0.3, poll_interval=0.02)
            return True
        except Timeout:
            if not index.patient:
                raise IndexUnavailableError("The index is being written. Try again shortly.") from None
            index.reopen_if_replaced()
            if not complete and index.meta("bulk") and index.rows("SELECT 1 FROM pages LIMIT 1"):
                return False


def _update(index: Index, found: Held, progress: Progress | None, growing: Collection[str]) -> None:
    is_as_left = index.held.digest and index.held.digest == index.meta("digest")
    known = index.held.stamps if is_as_left else dict(index.rows("SELECT path, stamp FROM pages"))
    index.held = Held({}, "")
    stamps = found.stamps
    stamps |= {path: known[path] for path in growing if path in known and path in stamps}
    changed = [path for path, seen in stamps.items() if known.get(path) != seen and is_storable(path)]
    # Files that another process added and indexed after the scan are not gone.
    missing = known.keys() - stamps.keys()
    gone = [path for path in missing if not _exists(index.root, path)]
    with index.db:
        index.set_meta("digest", "")
        for path in gone:
            _remove(index, path)
    if len(changed) < _BULK_PAGES:
        stamps |= _store_all(index, changed, progress)
    else:
        with bulk_change(index):
            stamps |= _store_all(index, changed, progress)
    _join_originals(index)
    is_bulk = len(changed) + (index.meta("taken") or 0) >= _BULK_PAGES
    with index.db:
        index.set_meta("taken", 0)
        _count_totals(index)
        digest = _digest(stamps, found) if len(missing) == len(gone) else ""
        index.set_meta("digest", digest)
    index.held = Held(stamps, digest)
    if is_bulk:
        index.rows("INSERT INTO words(words) VALUES ('optimize')")  # one segment is the quickest to search
        index.db.pragma("wal_checkpoint", "truncate")


def _join_originals(index: Index, unwritten: "Collection[Document]" = ()) -> None:
    """Index each compacted page and its archived original as one text, in one project."""
    for path, original in index.rows(_REPEATS_DUE):
        from indexer.db.document import load_document, without_repeats

        given = next((document for document in unwritten if document.path == path), None)
        if document := given or load_document(index.root, path, None):
            _store_batch(index, [without_repeats(index, document, original) if original else document])
    index.rows(_REFILE_ORIGINALS)


def _count_totals(index: Index) -> None:
    for key, value in zip(("pages", "length", "passages"), index.rows(_TOTALS)[0], strict=True):
        index.set_meta(key, value)


@contextmanager
def on_trial(index: Index, documents: list["Document"]) -> Iterator[None]:
    """Let the block search the index as if these files had been written. It is then left as it was."""
    with index.lock:
        index.db.execute("BEGIN IMMEDIATE")
        try:
            _store_batch(index, documents)
            _join_originals(index, documents)
            _count_totals(index)
            yield
        finally:
            if index.db.in_transaction:  # SQLite itself rolls back on some errors
                index.db.execute("ROLLBACK")


def _exists(root: str, path: str) -> bool:
    full = os.path.join(root, path)
    # The exact spelling counts: on a case-insensitive disk a renamed file still answers to its old name.
    is_there = os.path.isfile(full) and os.path.realpath(full) == os.path.normpath(full)
    return (is_there and _is_spelled(root, path)) or is_placeholder(root, path)


def _is_spelled(root: str, path: str) -> bool:
    parts = path.split("/")
    return all(name in os.listdir(os.path.join(root, *parts[:depth])) for depth, name in enumerate(parts))


def _store_all(index: Index, paths: list[str], progress: Progress | None) -> dict[str, int]:
    """Index these files, newest first. Return the stamps at which they were read."""
    if not paths:
        return {}
    from indexer.db.document import load_document
    from indexer.db.parallel import map_files

    paths.sort(key=lambda path: path.rpartition("/")[2], reverse=True)
    checksum = "SELECT checksum FROM pages WHERE path = ?"
    jobs = [(path, index.db.execute(checksum, (path,)).get) for path in paths]
    batch: list[Document] = []
    room, stamps = _FIRST_BATCH_CHARACTERS, {}
    load = partial(load_document, index.root)
    documents = starmap(load, jobs) if len(jobs) < _BULK_PAGES else map_files(load, index.root, jobs)
    for done, (path, document) in enumerate(zip(paths, documents, strict=True), 1):
        stamps[path] = document.stamp if document else UNSETTLED
        if document is None:
            with index.db:
                _remove(index, path)
            continue
        batch.append(document)
        room -= len(document.body)
        if room < 0:
            _store_batch(index, batch)
            batch, room = [], _BATCH_CHARACTERS
        if progress:
            progress("Indexing", done, len(paths))
    _store_batch(index, batch)
    return stamps


def _store_batch(index: Index, batch: list["Document"]) -> None:
    with index.db:
        for document in batch:
            if document.columns:
                _remove(index, document.path)
            else:
                index.rows("UPDATE pages SET stamp = ? WHERE path = ?", document.stamp, document.path)
        if changed := [document for document in batch if document.columns]:
            _insert_documents(index, changed)


def _insert_documents(index: Index, documents: list["Document"]) -> None:
    """Insert the rows, the words last: at each insert that has a trigger, FTS5 would write a segment."""
    first = index.rows("SELECT coalesce(max(number), 0) + 1 FROM pages")[0][0]
    numbered = list(enumerate(documents, first))
    names = ["number", "path", "stamp", "checksum", *documents[0].columns]
    index.db.executemany(
        f"INSERT INTO pages({', '.join(names)}) VALUES ({_marks(len(names))})",
        [(n, each.path, each.stamp, each.checksum, *each.columns.values()) for n, each in numbered],
    )
    widths = {table: len(rows[0]) for each in documents for table, rows in each.rows.items() if rows}
    for table, width in widths.items():
        values = ((number, *row) for number, each in numbered for row in each.rows.get(table, ()))
        index.db.executemany(f"INSERT INTO {table} VALUES ({_marks(width + 1)})", values)
    index.db.executemany(
        "INSERT INTO words(rowid, labels, body) VALUES (?, ?, ?)",
        [
            (number, f"{document.labels} {page_word(number)}", document.body)
            for number, document in numbered
            if document.labels or document.body
        ],
    )
    index.db.executemany(
        "INSERT INTO fact_words(rowid, text, topic, also, files) VALUES (?, ?, ?, ?, ?)",
        [(n << PLACE_BITS | place, *words) for n, each in numbered for place, *words in each.fact_words],
    )


def _marks(count: int) -> str:
    return ", ".join("?" * count)


def _remove(index: Index, path: str) -> None:
    from indexer.db.body import body_text

    for number, labels in index.rows(
        "SELECT number, labels FROM pages JOIN details ON page = number WHERE path = ?", path
    ):
        # Deleting by content, not by tombstone, keeps word counts equal to those of a fresh build.
        delete = "INSERT INTO words(words, rowid, labels, body) VALUES ('delete', ?, ?, ?)"
        if (body := body_text(passages(index, number))) or labels:
            index.rows(delete, number, f"{labels} {page_word(number)}", body)
        keys = (number << PLACE_BITS, (number + 1) << PLACE_BITS)
        index.rows("DELETE FROM fact_words WHERE rowid >= ? AND rowid < ?", *keys)
        for table in PAGE_TABLES:
            index.rows(f"DELETE FROM {table} WHERE page = ?", number)
        index.rows("DELETE FROM pages WHERE number = ?", number)
