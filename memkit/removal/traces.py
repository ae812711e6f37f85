"""Erases what this machine derived from the wiki's text, and finds the logs that the text came from."""

import json
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from indexer.db.index import indexed_in
from indexer.semantic.backlog import drop_unused
from indexer.syntax.files import lines_of
from memkit.machine import local_files, places
from memkit.machine.atomic import write_atomically
from memkit.machine.paths import is_same
from memkit.reading.vectors import vector_file
from memkit.sources.registry import find_logs
from memkit.sources.seen import SeenLogs
from memkit.store.admission import Admission
from memkit.store.records import Imported
from memkit.store.tombstones import Tombstones
from memkit.workspace.workspace import Workspace

_CHUNK_BYTES = 8 << 20


def erase(workspace: Workspace) -> None:
    """Delete the index and every cache, then build the index again from the pages as they are now."""
    workspace.reload()
    _save_log_paths(workspace)
    for folder in _former_caches(workspace):
        (folder / local_files.VECTORS).unlink(missing_ok=True)
        _empty(folder)
        _empty(places.state_folder() / folder.name)
    workspace.index.discard()
    # Where another process holds them open, the index's files were emptied and are still there.
    _empty(places.cache_folder(workspace.root), but=local_files.INDEX)
    _empty(workspace.state)
    for log in places.state_folder().glob(f"{local_files.HOOK_LOG}*"):  # a fault can name a page
        log.unlink(missing_ok=True)
    drop_unused(workspace.refresh(complete=True), vector_file(workspace))


def _former_caches(workspace: Workspace) -> list[Path]:
    """Return the cache folders that the wiki had before it was moved, or under another spelling of its path.

    They are known by the pages in their index. A copy of the wiki that is still there keeps its own.
    """
    own = places.cache_folder(workspace.root)
    others = [file for file in own.parent.glob(f"*/{local_files.INDEX}") if file.parent != own]
    if not others:
        return []
    pages = indexed_in(workspace.ensure_index().file).paths.keys() | Tombstones.in_wiki(workspace.root).pages
    former = []
    for file in others:
        root, paths = indexed_in(str(file))
        shared = [os.path.join(root, paths[page]) for page in pages & paths.keys()]
        if shared and (not root or is_same(root, workspace.root) or not any(map(os.path.exists, shared))):
            former.append(file.parent)
    return former


def _empty(folder: Path, but: str = "") -> None:
    for entry in folder.iterdir() if folder.is_dir() else ():
        is_kept = entry.name in local_files.KEPT_BY_FORGET or entry.suffix == ".lock"
        if is_kept or entry.name.split("-")[0] == but:
            continue
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink(missing_ok=True)


def imported_logs(workspace: Workspace) -> dict[str, set[str]]:
    """Return the ids of the pages that this machine made of each log file."""
    seen = SeenLogs(workspace.root, Admission(workspace).rules, Imported(workspace.root).size())
    rows = [line.partition(" ")[::2] for line in lines_of(workspace.state / local_files.KNOWN_LOGS)]
    rows += [(sighting.page, name.partition("\n")[0]) for name, sighting in seen.logs.items()]
    logs: dict[str, set[str]] = {}
    for page_id, path in rows:
        if page_id:
            logs.setdefault(path, set()).add(page_id)
    return logs


def _save_log_paths(workspace: Workspace) -> None:
    """Save the imported logs' paths, for a later `scrub` to name. Their bookmarks can hold text, and go."""
    forgotten = Tombstones.in_wiki(workspace.root).pages
    rows = [
        f"{page_id} {path}\n"
        for path, pages in imported_logs(workspace).items()
        for page_id in sorted(pages - forgotten)
        if not workspace.redactor.findings(path)
    ]
    write_atomically(
        places.private_folder(workspace.state) / local_files.KNOWN_LOGS, "".join(rows).encode(), durable=False
    )


def logs_holding(workspace: Workspace, texts: Collection[str]) -> list[str]:
    """Return the agents' logs on this machine in which one of `texts` stands, plain or as JSON."""
    if not texts:
        return []
    as_json = (json.dumps(text, ensure_ascii=only)[1:-1] for text in texts for only in (True, False))
    needles = {form.encode(errors="replace").lower() for form in (*texts, *as_json)}
    paths = {*imported_logs(workspace), *(log.path for log in find_logs(()).logs)}
    return [path for path in sorted(paths) if _holds(path, needles) or _holds(f"{path}-wal", needles)]


def _holds(path: str, needles: Iterable[bytes]) -> bool:
    overlap, tail = max(map(len, needles)), b""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                data = tail + chunk.lower()
                if any(needle in data for needle in needles):
                    return True
                tail = data[-overlap:]
    return False
