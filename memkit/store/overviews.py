"""Writes and deletes the overviews, and saves what a person typed on one."""

import json
import os
from contextlib import suppress

from indexer.db.catalog import retractions
from indexer.db.index import Index, Progress, rebuild_on_damage
from indexer.db.outcomes import (
    Stale,
    generated_pages,
    mark_all_stale,
    mark_fresh,
    refs_under,
    stale_keys,
)
from indexer.errors import MemkitError
from indexer.syntax.escaping import escape_prose
from indexer.syntax.files import decode
from indexer.syntax.names import page_name
from memkit.format.folders import OVERVIEWS_FOLDER, OVERVIEWS_IGNORE_FILE
from memkit.format.scaffold import overview_path
from memkit.git.repository import Repository
from memkit.knowledge.accounts import Accounts
from memkit.machine.atomic import write_atomically
from memkit.overviews.folder import keep_out_of_git, note_written, typed_on, with_ticks
from memkit.overviews.updates import Update, updates_for, withdrawn_refs
from memkit.store.lock import is_locked, locked
from memkit.store.writes import EditedMeanwhileError, Writes
from memkit.workspace.workspace import FORMAT, Workspace

_LEFT_TO_THE_NEXT_READER = 10  # so few overviews are indexed in no time


def ensure_overviews(workspace: Workspace, progress: Progress | None = None) -> None:
    """Make the overviews of a wiki that has none, as after a clone. No page changes, and nothing waits."""
    if workspace.format < FORMAT or is_locked(workspace.root):
        return
    with suppress(OSError, MemkitError), locked(workspace):  # a wiki that cannot be written can still be read
        write_overviews(Writes(workspace), workspace.refresh(progress, complete=True))


def write_overviews(writes: Writes, index: Index) -> None:
    """Write the overviews that are due on the index as it is."""
    updates, stale = _outdated_overviews(index, writes.workspace, writes.commits.existing_repository)
    own = {page.path for page in generated_pages(index, inside=True)} | {each.path for each in updates}
    ignore_file = writes.target(writes.names.existing_spelling(OVERVIEWS_IGNORE_FILE))
    keep_out_of_git(ignore_file, own)
    written = sum(_put_overview(writes, *update) for update in updates)
    mark_fresh(index, stale)
    if written > _LEFT_TO_THE_NEXT_READER:
        writes.workspace.refresh(complete=True)


def delete_overviews(writes: Writes) -> None:
    """Delete the overviews before a removal, which must also see what was typed on them."""
    index = writes.workspace.refresh(complete=True)
    for page in generated_pages(index, inside=True):
        _put_overview(writes, page.path, page.project, None)
    mark_all_stale(index)
    writes.needs_deriving = True


def _put_overview(writes: Writes, path: str, project: str, text: str | None) -> bool:
    """Write or delete an overview, and return whether it changed. Typed words move to a page in git."""
    path = writes.names.existing_spelling(path)
    target, old = writes.target(path), writes.read(path)
    new = None if text is None else writes.workspace.redactor.redact(with_ticks(text, old or b"")).encode()
    if old not in (None, new):
        if typed := typed_on(writes.workspace, path, old or b"", new or b""):
            _keep_typed(writes, path, project, typed)
        if writes.read(path) != old:
            raise EditedMeanwhileError(f"{path} was saved by someone else meanwhile.")
    if new is None:
        target.unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(target.parent)  # a folder's name may be that of a forgotten project
    elif new != old:
        write_atomically(target, new, durable=False)
        writes.overviews.add(path)
    note_written(writes.workspace, path, new)
    return new != old


def _keep_typed(writes: Writes, overview: str, project: str, typed: str) -> None:
    path = writes.page_of_project(project) or writes.names.existing_spelling("notes/Typed on overviews.md")
    old = writes.read(path)
    file, name = decode(old or b""), page_name(overview)
    added = f"\n## Typed on {escape_prose(name)}\n\n{typed}\n".replace("\n", file.newline)
    if not file.text.endswith(added):  # else a killed writer got this far
        writes.commits.skip_hand_edits([path])  # so the commit looks for secrets in it
        writes.replace(path, old, file.encode(file.text + added))
    writes.workspace.notify(f"What was typed on {overview} is now at the end of {path}.")


@rebuild_on_damage
def _outdated_overviews(
    index: Index, workspace: Workspace, repository: Repository | None
) -> tuple[list[Update], Stale]:
    """Return the overviews that are due, and what to give `mark_fresh` once they are written."""
    hidden = _hidden_refs(workspace, repository)
    # Either of these can change any overview, and no tie says so.
    stale = stale_keys(index, json.dumps([hidden, retractions(index)]))
    with index.snapshot():
        existing = generated_pages(index, inside=True)
        updates = list(updates_for(workspace, Accounts(index, hidden), stale, existing))
    kept = {update.path for update in updates if update.text is not None}  # a topic may change its project
    return [update for update in updates if update.text is not None or update.path not in kept], stale


def _hidden_refs(workspace: Workspace, repository: Repository | None) -> list[str]:
    """Return the pages that no overview may quote: retracted, private to git, or excluded by the wiki."""
    index = workspace.index
    places = repository.attributes.private_places([overview_path("any")]) if repository else []
    refs = set(refs_under(index, [p for p in places if not p.lower().startswith(f"{OVERVIEWS_FOLDER}/")]))
    return sorted(refs | withdrawn_refs(workspace))
