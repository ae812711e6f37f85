"""The queries behind injected context, which must be current without a look at the whole wiki."""

import os
import zlib

import apsw

from indexer.db.catalog import Entry, Scope, retractions, select_in
from indexer.db.index import Index, rebuild_on_damage
from indexer.syntax.files import is_placeholder, scan, stamp
from indexer.syntax.names import name_key


def _matches_file(index: Index, path: str, indexed_stamp: int, checksum: int) -> bool:
    """Whether the file holds what was indexed. A fresh or touched file has another stamp all the same."""
    try:
        file = os.path.join(index.root, path)
        status = os.lstat(file)
        if stamp(status) == indexed_stamp:
            return True
        if status.st_size != checksum >> 32:
            return False
        with open(file, "rb") as page:
            return zlib.crc32(page.read()) == checksum & 0xFFFFFFFF
    except OSError:
        return is_placeholder(index.root, path)


def is_current(index: Index, entry: Entry) -> bool:
    """Whether the page's file still holds what was indexed."""
    rows = index.rows("SELECT stamp, checksum FROM pages WHERE path = ?", entry.path)
    return bool(rows) and _matches_file(index, entry.path, *rows[0])


@rebuild_on_damage
def count_changes(index: Index, folder: str = "", at_most: int = 1) -> int:
    """How many pages under `folder` (with its `/`) were added, edited or deleted since they were indexed."""
    stamps = scan(os.path.join(index.root, folder))
    sql = "SELECT path, stamp, checksum FROM pages WHERE path >= ? AND path < ?"
    changes = 0
    for path, indexed_stamp, checksum in index.rows(sql, folder, folder + "\U0010ffff"):
        if stamps.pop(path[len(folder) :], None) != indexed_stamp:
            changes += not _matches_file(index, path, indexed_stamp, checksum)
            if changes >= at_most:
                break
    added = [path for path in stamps if path.isprintable()]  # any other may be a name that is never indexed
    return min(changes + len(added), at_most)


def retracted_turns(index: Index) -> set[str]:
    """Return the retracted turns of all pages: a forked session repeats a turn under the same id."""
    return {turn for _, turn in retractions(index) if turn}


def topics_with_facts(index: Index, scope: Scope) -> list[Entry]:
    """Return the topic pages that hold a current fact, the one with the latest first."""
    latest = "(SELECT max(day) FROM facts WHERE page = number AND NOT replaced AND doubt = '')"
    return select_in(index, scope, f"type = 'topic' AND {latest} IS NOT NULL ORDER BY {latest} DESC, path")


def notes_naming(index: Index, file: str, scope: Scope) -> list[Entry]:
    """Return the pages other than sessions that name a file of this name, in any folder, newest first."""
    naming = "number IN (SELECT page FROM entities WHERE in_session = 0 AND key = ?)"
    return select_in(index, scope, f"{naming} ORDER BY time DESC", name_key(file.rpartition("/")[2]))


def is_sound(index: Index) -> bool:
    """Check the whole file for damage. Slow, so it is for a process that nobody waits for."""
    try:
        return index.rows("PRAGMA quick_check(1)") == [("ok",)]
    except apsw.Error:
        return False
