"""The vector file. It stands beside the index and outlives it, as vectors are slow to compute."""

import json
import os
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import apsw

from indexer.db.schema import VERSION as INDEX_VERSION
from indexer.errors import MemkitError
from indexer.semantic.windows import CUTTING, Window

_VERSION = 1
_SCHEMA = f"""
-- `stamp` changes whenever the model's vectors do.
CREATE TABLE IF NOT EXISTS models(
    number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, size INTEGER NOT NULL, stamp INTEGER NOT NULL
);
-- A signed byte per dimension; times `scale` they are a vector of length one.
CREATE TABLE IF NOT EXISTS vectors(
    model INTEGER, key INTEGER, scale REAL NOT NULL, code BLOB NOT NULL, PRIMARY KEY(model, key)
) WITHOUT ROWID;
-- The windows of the page that has this checksum.
CREATE TABLE IF NOT EXISTS layouts(checksum INTEGER PRIMARY KEY, cutting TEXT NOT NULL, packed BLOB NOT NULL);
PRAGMA user_version = {_VERSION};
"""
_CUTTING = f"{INDEX_VERSION}.{CUTTING}"
# A layout holds these 64-bit numbers for each window.
LAYOUT_FIELDS = ("key", "first", "longest", "last")


class DamagedVectorsError(MemkitError):
    """The file was of no use and has been deleted."""


def layout_of(windows: Iterable[Window]) -> bytes:
    return array("q", [getattr(window, field) for window in windows for field in LAYOUT_FIELDS]).tobytes()


def keys_in(layout: bytes) -> list[int]:
    return array("q", layout)[:: len(LAYOUT_FIELDS)].tolist()


def discard(file: str) -> None:
    for suffix in ("", "-journal"):
        with suppress(FileNotFoundError):
            os.unlink(file + suffix)


@contextmanager
def open_store(file: str) -> Iterator["Store"]:
    """Open or create the vector file. Hold it briefly: no SQLite error of the index may pass through."""
    os.makedirs(os.path.dirname(file), mode=0o700, exist_ok=True)
    if not os.path.exists(file):
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    try:
        db = apsw.Connection(file)
        try:
            _prepare(db)
            yield Store(db)
        finally:
            db.close(True)
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError):
        discard(file)
        raise DamagedVectorsError("The vectors were damaged. Run `memkit embed` to make them anew.") from None
    except apsw.Error as error:
        raise MemkitError(
            f"{file} cannot be used ({error}). Check that its disk has space and is writable, then try again."
        ) from None


def _prepare(db: apsw.Connection) -> None:
    db.set_busy_timeout(30_000)
    # A vector gives away much of its text, so one that is dropped is overwritten.
    db.execute("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA page_size = 16384").fetchall()
    version = db.pragma("user_version")
    if version == 0:
        db.execute(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT")
    elif version != _VERSION:
        raise apsw.CorruptError


class Store:
    def __init__(self, db: apsw.Connection) -> None:
        self.db = db

    def stamp(self, model: str) -> int | None:
        """Return a number that changes with the model's vectors, or None if it has none."""
        return self.db.execute("SELECT stamp FROM models WHERE name = ?", (model,)).get  # type: ignore[no-any-return]

    def keys(self, model: str) -> set[int]:
        sql = "SELECT key FROM vectors WHERE model = (SELECT number FROM models WHERE name = ?)"
        return {key for (key,) in self.db.execute(sql, (model,))}

    def vectors(self, model: str) -> tuple[bytes, bytes, bytearray]:
        """Return keys in ascending order, scales and codes, each as the bytes of an array."""
        keys, scales, codes = array("q"), array("f"), bytearray()
        sql = "SELECT key, scale, code FROM vectors WHERE model = (SELECT number FROM models WHERE name = ?)"
        for key, scale, code in self.db.execute(f"{sql} ORDER BY key", (model,)):
            keys.append(key)
            scales.append(scale)
            codes += code
        if keys and len(codes) % len(keys):
            raise apsw.CorruptError
        return keys.tobytes(), scales.tobytes(), codes

    def add(self, model: str, vectors: list[tuple[int, float, bytes]]) -> None:
        size = len(vectors[0][2])
        with self.db:
            number, known_size = self.db.execute(
                "INSERT INTO models(name, size, stamp) VALUES (?, ?, random()) "
                "ON CONFLICT DO UPDATE SET stamp = random() RETURNING number, size",
                (model, size),
            ).get
            check_size(size, known_size)
            rows = [(number, *vector) for vector in vectors]
            self.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", rows)

    def layouts(self) -> dict[int, bytes]:
        return dict(self.db.execute("SELECT checksum, packed FROM layouts WHERE cutting = ?", (_CUTTING,)))

    def add_layouts(self, layouts: dict[int, bytes]) -> None:
        rows = [(checksum, _CUTTING, packed) for checksum, packed in layouts.items()]
        with self.db:
            self.db.executemany("INSERT OR REPLACE INTO layouts VALUES (?, ?, ?)", rows)

    def keep_only(self, layouts: dict[int, bytes]) -> int:
        """Drop what these layouts do not name, whatever the model. Returns how many vectors went."""
        keys = [key for layout in layouts.values() for key in keys_in(layout)]
        among = "(SELECT value FROM json_each(?))"
        with self.db:
            self.db.execute(f"DELETE FROM layouts WHERE checksum NOT IN {among}", (json.dumps([*layouts]),))
            self.db.execute(f"DELETE FROM vectors WHERE key NOT IN {among}", (json.dumps(keys),))
            if dropped := self.db.changes():
                self.db.execute("UPDATE models SET stamp = random()")
                self.db.execute(
                    "DELETE FROM models WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE model = number)"
                )
        return dropped


def check_size(size: int, stored: int) -> None:
    if size != stored:
        raise MemkitError(
            f"The model now gives vectors of {size} numbers, and those stored have {stored}. "
            "Run `memkit embed --clear`, then `memkit embed`."
        )
