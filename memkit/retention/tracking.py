"""Counts uses, and keeps past searches on this machine. Nothing here takes the wiki's lock, or fails."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from indexer.db.catalog import Entry
from memkit.format.ids import page_key
from memkit.machine import local_files
from memkit.machine.places import private_folder
from memkit.retention.obsidian import RecentFiles
from memkit.retention.uses import Kind, Use, utc_day, write_uses
from memkit.workspace.workspace import Workspace

_FILES = ("older.jsonl", "recent.jsonl")
_FILE_BYTES = 512 * 1024
_QUERY_CHARACTERS = 300
_PAGES_PER_QUERY = 5
_MAY_HOLD_A_SECRET = r"(?i)[^a-z ,?]|[a-z]{16}|pass|pw|secret|token|key|credential|bearer"


def record_use(workspace: Workspace, kind: Kind, pages: Iterable[Entry] = ()) -> None:
    """Count a use of each page, and what was opened in Obsidian, whose list holds only a few files."""
    if not workspace.initialised:
        return
    recent = RecentFiles(workspace)
    uses = [Use(page_key(page.id, page.path), kind, utc_day()) for page in pages] + recent.unrecorded()
    if uses and write_uses(workspace, uses):
        recent.mark_recorded()


def record_search(workspace: Workspace, query: str, pages: Sequence[Entry]) -> None:
    if pages and workspace.initialised:
        record_use(workspace, "hit", pages)
        keep_query(workspace, query, pages)


def record_edits(workspace: Workspace) -> None:
    """Count hand edits, through git. Call it before they are committed and look like memkit's own."""
    from memkit.retention.edits import unrecorded_edits

    if uses := unrecorded_edits(workspace):
        write_uses(workspace, uses)


def record_outside_uses(workspace: Workspace) -> None:
    """Count what was done in an editor, so that it reaches the wiki's other copies."""
    record_edits(workspace)
    record_use(workspace, "obsidian")


def is_plain_words(query: str) -> bool:
    """Tell whether no built-in secret rule can match. Loading the rules takes longer than a search."""
    return not re.search(_MAY_HOLD_A_SECRET, query)


def keep_query(workspace: Workspace, query: str, pages: Sequence[Entry]) -> None:
    if any(workspace.redaction_rules) or not is_plain_words(query):
        query = workspace.redactor.redact(query)
    text = " ".join(query.split())[:_QUERY_CHARACTERS]
    line = json.dumps([text, [page_key(page.id, page.path) for page in pages[:_PAGES_PER_QUERY]]])
    with suppress(OSError):
        folder = private_folder(private_folder(workspace.state) / local_files.QUERIES)
        older, recent = (folder / name for name in _FILES)
        with open(recent, "ab", buffering=0) as file:  # one append, so processes do not interleave
            file.write(f"{line}\n".encode())
            is_full = file.tell() > _FILE_BYTES
        if is_full:
            os.replace(recent, older)


def past_queries(workspace: Workspace, pages: Iterable[Entry], most: int = 20) -> dict[str, list[str]]:
    """Return, by each page's path, the distinct searches that returned it, newest first."""
    paths = {page_key(page.id, page.path): page.path for page in pages}
    found: dict[str, list[str]] = {path: [] for path in paths.values()}
    for line in reversed(_lines(workspace)):
        with suppress(ValueError, TypeError):  # torn by a full disk
            text, keys = json.loads(line)
            for queries in (found[paths[key]] for key in keys if key in paths):
                if len(queries) < most and text not in queries:
                    queries.append(text)
    return found


def _lines(workspace: Workspace) -> list[bytes]:
    lines = []
    for name in _FILES:
        with suppress(OSError):
            lines += (workspace.state / local_files.QUERIES / name).read_bytes().splitlines()
    return lines
