"""Reading another program's SQLite database while that program may be writing it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from indexer.errors import MemkitError
from memkit.sources.model import Log, fingerprint
from memkit.sources.shapes import Record, parse_time

_HEADER = b"SQLite format 3\0"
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


def is_store_with(path: str, head: bytes, table: str, *columns: str) -> bool:
    """Whether the file is a SQLite database with this table, and these columns in it."""
    if not head.startswith(_HEADER):
        return False
    with read_only(path) as store:
        return has_table(store, table, *columns)


def store_logs(source: str, path: str, sessions: Iterable[Record]) -> list[Log]:
    """Describe a store's sessions, from rows with an `id`, a `size` and perhaps a `time`.

    Every value goes into the stamp. A session may have several rows.
    """
    parts: dict[str, list[Record]] = {}
    for row in sessions:
        parts.setdefault(str(row["id"]), []).append(row)
    saved = max(os.path.getmtime(file) for file in (path, f"{path}-wal") if os.path.exists(file))
    logs = []
    for key, own in parts.items():
        times = [time.timestamp() for row in own if (time := parse_time(row.get("time")))]
        size = int(sum(row["size"] for row in own))
        logs.append(Log(source, path, fingerprint(str(own)), max(times, default=saved), size, key))
    return logs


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
