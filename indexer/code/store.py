"""A repository's index: where each definition is and which words it has, but not its text."""

import unicodedata
import zlib
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from indexer.code.definitions import pieces_of
from indexer.code.grammars import GRAMMARS
from indexer.code.sources import Redact, is_secondary, read_source
from indexer.db.index import Index, Progress
from indexer.db.schema import TOKENIZE
from indexer.syntax.files import UNSETTLED
from indexer.text.analysis import searchable

# Raise this when the same file would be indexed differently.
_ANALYSIS = 2
_BATCH_FILES = 200

_SCHEMA = f"""
CREATE TABLE meta(key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE files(
    path TEXT PRIMARY KEY,
    stamp INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    secondary INTEGER NOT NULL,
    skipped TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE pieces(
    number INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    kind TEXT NOT NULL,
    line INTEGER NOT NULL,
    first_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    name TEXT NOT NULL COLLATE NOCASE,
    symbol TEXT NOT NULL,
    is_local INTEGER NOT NULL
);
CREATE INDEX pieces_by_path ON pieces(path);
CREATE INDEX pieces_by_name ON pieces(name);

CREATE VIRTUAL TABLE words USING fts5(
    name, place, body, content='', contentless_delete=1, tokenize="{TOKENIZE}"
);
INSERT INTO words(words, rank) VALUES ('hashsize', 33554432);
"""


class CodeIndex(Index):
    schema = _SCHEMA
    version = zlib.crc32(f"{_SCHEMA}{_ANALYSIS}{GRAMMARS}{unicodedata.unidata_version}".encode()) >> 1


class Files(NamedTuple):
    """What is to be indexed."""

    stamps: dict[str, int]  # by path
    redact: Redact
    rules: str  # differs whenever `redact` would act differently


class _Loaded(NamedTuple):
    checksum: int
    secondary: bool = False
    skipped: str = ""
    # A row of `pieces` and one of `words` for each; None if the index has this content already.
    rows: list[tuple[tuple[Any, ...], tuple[str, str, str]]] | None = None


def refresh(index: Index, files: Files, progress: Progress | None = None) -> None:
    index.reopen_if_replaced()
    if index.meta("rules") == files.rules and not any(_differences(index, files.stamps)):
        return
    with index.lock:
        index.reopen_if_replaced()
        if index.meta("rules") not in (None, files.rules):
            index.discard()  # what has become a secret must not stay behind in free pages
        index.set_meta("rules", files.rules)
        changed, gone = _differences(index, files.stamps)
        with index.db:
            for path in gone:
                _remove(index, path)
        _store_all(index, files, changed, progress)


def skipped_counts(index: Index) -> dict[str, int]:
    """Count the files left out for each reason; under "", those that are searched."""
    return dict(index.rows("SELECT skipped, count(*) FROM files GROUP BY 1 ORDER BY 1"))


def _differences(index: Index, stamps: dict[str, int]) -> tuple[list[str], set[str]]:
    known = dict(index.rows("SELECT path, stamp FROM files"))
    changed = [path for path, stamp in stamps.items() if stamp == UNSETTLED or known.get(path) != stamp]
    return changed, known.keys() - stamps.keys()


def _store_all(index: Index, files: Files, paths: list[str], progress: Progress | None) -> None:
    """Index these files. Each batch is committed, so a build that was killed goes on where it stopped."""
    from indexer.db.parallel import map_files

    checksums = dict(index.rows("SELECT path, checksum FROM files WHERE skipped = ''"))
    jobs = [(path, checksums.get(path)) for path in paths]
    loaded = map_files(partial(_load, index.root, files.redact), index.root, jobs)
    results = enumerate(zip(paths, loaded, strict=True), 1)
    for _ in range(0, len(paths), _BATCH_FILES):
        with index.db:
            for done, (path, file) in islice(results, _BATCH_FILES):
                _store(index, path, files.stamps[path], file)
                if progress:
                    progress("Indexing code", done, len(paths))


def _load(root: str, redact: Redact, path: str, known_checksum: int | None) -> _Loaded:
    source = read_source(root, path)
    if source.skipped:
        return _Loaded(0, skipped=source.skipped, rows=[])
    if source.checksum == known_checksum:
        return _Loaded(source.checksum)
    # A mark in the place of a secret could break the syntax, so the structure is the original's.
    redacted = redact(source.text)
    lines = redacted.split("\n")
    rows = []
    for piece, own in pieces_of(path, source.text):
        if redacted != source.text and not all(name in redacted for name in (*piece.owners, piece.name)):
            piece = piece._replace(name="", owners=())
        row = (*piece[:5], piece.symbol, piece.is_local)
        place = " ".join((path.rpartition(".")[0] or path, *piece.owners))
        body = "\n".join([lines[number - 1] for number in own])
        rows.append((row, (searchable(piece.name), searchable(place), searchable(body))))
    return _Loaded(source.checksum, is_secondary(path, source.text), rows=rows)


def _store(index: Index, path: str, stamp: int, file: _Loaded) -> None:
    if file.rows is None:
        index.rows("UPDATE files SET stamp = ? WHERE path = ?", stamp, path)
        return
    _remove(index, path)
    index.rows("INSERT INTO files VALUES (?, ?, ?, ?, ?)", path, stamp, *file[:3])
    for piece, words in file.rows:
        index.rows("INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", path, *piece)
        number = index.db.last_insert_rowid()
        index.rows("INSERT INTO words(rowid, name, place, body) VALUES (?, ?, ?, ?)", number, *words)


def _remove(index: Index, path: str) -> None:
    # By single rows: a statement that could delete several makes FTS5 write out its buffer first.
    for (number,) in index.rows("SELECT number FROM pieces WHERE path = ?", path):
        index.rows("DELETE FROM words WHERE rowid = ?", number)
    index.rows("DELETE FROM pieces WHERE path = ?", path)
    index.rows("DELETE FROM files WHERE path = ?", path)
