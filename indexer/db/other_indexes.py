"""Tells which folder another index file was built from, whatever version built it."""

import os
from contextlib import closing
from typing import NamedTuple

import apsw

# Every wiki starts with the same pages of these types.
_PAGES = (
    "SELECT iif(id = '', path || ' ' || checksum, id), path FROM pages "
    "WHERE type NOT IN ('template', 'home', 'hub') AND path != 'Home.md'"
)


class Indexed(NamedTuple):
    root: str  # empty if the index does not say
    paths: dict[str, str]  # by each page's id, or else by its path and checksum


def indexed_in(file: str) -> Indexed:
    """Return what the index at `file` holds; nothing if it cannot be read."""
    try:
        with closing(apsw.Connection(file, flags=apsw.SQLITE_OPEN_READWRITE)) as db:
            db.set_busy_timeout(2000)
            root = db.execute("SELECT value FROM meta WHERE key = 'root'").get
            return Indexed(os.fsdecode(root or ""), dict(db.execute(_PAGES).fetchall()))  # type: ignore[arg-type]
    except apsw.Error:
        return Indexed("", {})
