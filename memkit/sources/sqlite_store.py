"""Reading another program's SQLite database while that program may be writing it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from indexer.errors import MemkitError
from memkit.sources.shapes import Record

SQLITE_HEADER = b"SQLite format 3\0"
_BUSY_MILLISECONDS = 5000


@contextmanager
def read_only(path: str) -> Iterator[apsw.Connection]:
    """Open one consistent view of the database. A SQLite error inside becomes a MemkitError."""
    address = Path(os.path.abspath(path)).as_uri()
    # A database in WAL mode needs files beside it, which a read-only folder cannot take.
    frozen = not os.access(os.path.dirname(path) or ".", os.W_OK) and not os.path.exists(f"{path}-wal")
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(f"{address}?immutable=1" if frozen else address, flags)) as database:
            database.set_busy_timeout(_BUSY_MILLISECONDS)
            database.execute("PRAGMA trusted_schema = OFF; BEGIN")
            yield database
    except (apsw.Error, UnicodeDecodeError) as error:
        raise MemkitError(f"{path} cannot be read ({error}). Close its agent and import again.") from error


def is_store_with(path: str, head: bytes, *names: str) -> bool:
    """Whether the file is a SQLite database with all these tables."""
    if not head.startswith(SQLITE_HEADER):
        return False
    with read_only(path) as database:
        return set(names) <= {row[0] for row in database.execute("SELECT name FROM sqlite_schema")}


def rows(store: apsw.Connection, query: str, *values: str) -> Iterator[Record]:
    """Yield each row by its column names."""
    cursor = store.cursor()
    for row in cursor.execute(query, values):
        yield {name: value for (name, _), value in zip(cursor.get_description(), row, strict=True)}


def first_row(store: apsw.Connection, query: str, *values: str) -> Record:
    return next(iter(list(rows(store, f"{query} LIMIT 1", *values))), {})


def has_table(store: apsw.Connection, table: str, *columns: str) -> bool:
    """Whether the table exists with these columns, which differ between versions of its owner."""
    present = {row["name"] for row in rows(store, "SELECT name FROM pragma_table_info(?)", table)}
    return bool(present) and present.issuperset(columns)
