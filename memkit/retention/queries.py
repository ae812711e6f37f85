"""Keeps past searches and the pages that they led to. They stay on this machine, outside the wiki."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from indexer.db.catalog import Entry
from memkit.format.ids import page_key
from memkit.machine import local_files
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

_FILES = ("older.jsonl", "recent.jsonl")
_FILE_BYTES = 512 * 1024
_QUERY_CHARACTERS = 300
_PAGES_PER_QUERY = 5
_MAY_HOLD_A_SECRET = r"(?i)[^a-z ,?]|[a-z]{16}|pass|pw|secret|token|key|credential|bearer"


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
