"""The SQLite file: opening it, and replacing it when it is old, damaged or gone."""

import json
import os
from collections.abc import Callable, Container, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import apsw

from indexer.db.schema import SCHEMA, VERSION
from indexer.errors import DamagedIndexError, MemkitError

if TYPE_CHECKING:
    from filelock import BaseFileLock

Progress = Callable[[str, int, int], None]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Follows a column, and takes a list for its `?`.
AMONG = "IN (SELECT value FROM json_each(?))"

CACHE_KILOBYTES = 32_000
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, DamagedIndexError, UnicodeDecodeError)
_CHECKSUM_BYTES = 8
_TROUBLE = (apsw.BusyError, apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError)

# Every wiki starts with the same pages of these types.
_TELLING_PAGES = (
    "SELECT iif(id = '', path || ' ' || checksum, id), path FROM pages "
    "WHERE type NOT IN ('template', 'home', 'hub') AND path != 'Home.md'"
)


class IndexUnavailableError(MemkitError):
    """The index cannot answer now, and this caller may not wait for it or build it."""


class Held(NamedTuple):
    """What the index held after this process's last refresh. It still does while its digest is this one."""

    stamps: dict[str, int]
    digest: str


class Index:
    """The index of the Markdown folder `root`, kept in `file`.

    With `patient=False` it never builds and hardly waits, which is what a hook needs.
    """

    schema = SCHEMA
    version = VERSION

    def __init__(self, root: str, file: str, *, patient: bool = True) -> None:
        self.root = root
        self.file = file
        self.patient = patient
        self.healing = False
        self.held = Held({}, "")
        # Returns the page, target and turn of each row of `overrides` that is to have no effect.
        self.void_overrides: Callable[[], Container[tuple[int, str, str]]] = tuple
        self._db: apsw.Connection | None = None
        self._inode = 0
        self._memo: tuple[object, dict[str, Any]] = (None, {})

    @property
    def db(self) -> apsw.Connection:
        if self._db is None:
            self._db = self._open() or self._create()
            self._db.register_fts5_function("collect_positions", _collect_positions)
            self._db.pragma("cache_size", -CACHE_KILOBYTES)
        return self._db

    def rows(self, sql: str, *values: Any) -> list[Any]:
        """Run a statement. A value that is a list is bound as JSON."""
        bound = [json.dumps(value) if isinstance(value, list) else value for value in values]
        return self.db.execute(sql, bound).fetchall()

    def memo(self) -> dict[str, Any]:
        """Return a cache for slow answers, which any change to the index empties."""
        state = (self.db, self.db.pragma("data_version"), self.db.total_changes())
        if self.db.txn_state() == apsw.SQLITE_TXN_WRITE:  # which may be rolled back
            return {}
        if self._memo[0] != state:
            self._memo = (state, {})
        return self._memo[1]

    def meta(self, key: str) -> Any:
        return self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).get

    def set_meta(self, key: str, value: int | float | str) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    @cached_property
    def lock(self) -> "BaseFileLock":
        """The lock of the one process that changes the index. Readers never need it."""
        from filelock import FileLock

        os.makedirs(os.path.dirname(self.file), mode=0o700, exist_ok=True)
        return FileLock(self.file + ".lock")

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Let several queries see one state, whatever another process writes meanwhile."""
        with self.db:
            yield

    def close(self) -> None:
        if self._db is not None:
            db, self._db = self._db, None
            with suppress(apsw.Error):
                db.close(True)

    def reopen_if_replaced(self) -> None:
        """Close a connection whose file was deleted, which a long-running process would go on reading."""
        if self._db is not None and _inode(self.file) != self._inode:
            self.close()

    def discard(self) -> None:
        """Delete the index, write-ahead log included."""
        self.close()
        with self.lock:
            try:
                for suffix in ("", "-wal", "-shm"):
                    with suppress(FileNotFoundError):
                        os.unlink(self.file + suffix)
            except PermissionError:  # Windows deletes no file that another process has open
                self._empty_in_place()

    def _empty_in_place(self) -> None:
        db = apsw.Connection(self.file, vfs=_checksumming_vfs())
        try:
            db.set_busy_timeout(30_000)
            with suppress(apsw.Error):
                db.execute("SELECT 1 FROM sqlite_schema").fetchall()  # or the reset would leave WAL mode
            db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)
            db.execute("VACUUM")
            db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 0)
            db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        except apsw.Error as error:
            raise IndexUnavailableError(
                f"The index {self.file} cannot be replaced ({error}). End other memkit runs and try again."
            ) from None
        finally:
            db.close(True)

    def recover(self) -> None:
        """Replace an index that turned out to be damaged. A subclass also fills it again."""
        self.discard()

    def _open(self) -> apsw.Connection | None:
        self._inode = _inode(self.file)
        if not self._inode:
            return None
        db = None
        with suppress(apsw.CantOpenError, *_DAMAGE), _bad_checksum_as_damage():
            db = apsw.Connection(self.file, flags=apsw.SQLITE_OPEN_READWRITE, vfs=_checksumming_vfs())
            db.set_busy_timeout(30_000 if self.patient else 300)
            if db.pragma("user_version") == self.version:
                db.execute("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0")
                return db
        if db is not None:
            db.close()
        return None

    def _create(self) -> apsw.Connection:
        if not self.patient:
            raise IndexUnavailableError("The index is missing or out of date. Run `memkit reindex`.")
        with self.lock:
            if db := self._open():  # another process was quicker
                return db
            self.discard()
            os.close(os.open(self.file, os.O_CREAT | os.O_WRONLY, 0o600))
            self._inode = _inode(self.file)
            db = apsw.Connection(self.file, vfs=_checksumming_vfs())
            if _checksumming_vfs():
                db.reserve_bytes(reserve=_CHECKSUM_BYTES)
            db.set_busy_timeout(30_000)
            db.pragma("journal_mode", "wal")
            with db:
                db.execute(f"{self.schema} PRAGMA user_version = {self.version}")
                db.execute("INSERT INTO meta VALUES ('root', ?)", (os.fsencode(self.root),))
            db.pragma("synchronous", "normal")
            return db


@cache
def _checksumming_vfs() -> str | None:
    """Load SQLite's checksum extension, if apsw has it. Without it a changed byte passes for data."""
    usual = apsw.vfs_names()[0]
    # By its path: importing `apsw.sqlite_extra` to ask for it would slow every hook.
    extension = os.path.join(os.path.dirname(apsw.__file__), "sqlite_extra_binaries", "cksumvfs")
    loader = apsw.Connection(":memory:")
    try:
        loader.enable_load_extension(True)
        loader.load_extension(extension)
    except (apsw.Error, AttributeError):
        return None
    finally:
        loader.close()
    apsw.set_default_vfs(usual)  # other databases in this process are not memkit's to change
    return "cksmvfs"


@contextmanager
def _bad_checksum_as_damage() -> Iterator[None]:
    try:
        yield
    except apsw.IOError as error:
        if error.extendedresult == apsw.SQLITE_IOERR_DATA:  # type: ignore[attr-defined]
            raise apsw.CorruptError from error
        raise


def _collect_positions(api: apsw.FTS5ExtensionApi, /, *arguments: Any) -> None:
    """An SQL function that puts into a dict the row's positions, by column, of the first so many phrases."""
    found, phrases = arguments
    found[api.rowid] = [api.phrase_locations(phrase) for phrase in range(phrases)]


def _inode(file: str) -> int:
    try:
        return os.stat(file).st_ino or 1
    except (FileNotFoundError, NotADirectoryError):
        return 0


def rebuild_on_damage(
    query: Callable[Concatenate[Index, Arguments], Result],
) -> Callable[Concatenate[Index, Arguments], Result]:
    """Rebuild a damaged index and retry once. For functions that enter the index from outside."""

    @wraps(query)
    def healing(index: Index, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if index.healing:
            return query(index, *args, **kwargs)
        index.healing = True
        try:
            try:
                with _bad_checksum_as_damage():
                    return query(index, *args, **kwargs)
            except _DAMAGE:
                if not index.patient:
                    raise IndexUnavailableError("The index is damaged. Run `memkit reindex`.") from None
                index.recover()
                return query(index, *args, **kwargs)
        except _TROUBLE as error:
            raise IndexUnavailableError(
                f"The index {index.file} cannot be used ({error}). "
                "Check that its disk has space and is writable, then try again."
            ) from None
        finally:
            index.healing = False

    return healing


class Indexed(NamedTuple):
    root: str  # empty if the index does not say
    paths: dict[str, str]  # by each page's id, or else by its path and checksum


def indexed_in(file: str) -> Indexed:
    """Return what another index holds, whatever version built it; nothing if it cannot be read."""
    try:
        with closing(apsw.Connection(file, flags=apsw.SQLITE_OPEN_READWRITE)) as db:
            db.set_busy_timeout(2000)
            root = db.execute("SELECT value FROM meta WHERE key = 'root'").get
            return Indexed(os.fsdecode(root or ""), dict(db.execute(_TELLING_PAGES).fetchall()))  # type: ignore[arg-type]
    except apsw.Error:
        return Indexed("", {})
