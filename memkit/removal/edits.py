"""Applies a `Cleaner` to the wiki's working files."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from indexer.syntax.files import MAX_PAGE_BYTES, SKIPPED_FOLDERS
from indexer.syntax.names import is_archived
from memkit.format.folders import BACKUPS_FOLDER
from memkit.format.relinking import with_tag
from memkit.git.objects import is_page
from memkit.machine.atomic import write_atomically
from memkit.removal.cleaning import Cleaner, Content
from memkit.store.change import Change

_VISITED_DOT_FOLDERS = frozenset({".trash", ".obsidian"})


class Edit(NamedTuple):
    path: str
    new_path: str
    old: bytes
    new: bytes | None  # None deletes


def _is_editable(path: str) -> bool:
    """Tell whether this is a page, or a file that names pages. A key elsewhere may be there on purpose."""
    if path.startswith(f"{BACKUPS_FOLDER}/"):
        return True
    if path.startswith(".obsidian/"):
        return path in (".obsidian/workspace.json", ".obsidian/bookmarks.json")
    return is_page(path) or path.endswith((".canvas", ".base")) or path.startswith("records/")


def working_files(root: Path, start: str = "") -> Iterator[Content]:
    return (Content(path, (root / path).read_bytes()) for path in editable_paths(root, start))


def editable_paths(root: Path, start: str = "") -> Iterator[str]:
    """Yield the files that a removal may edit, in the wiki or in one of its folders."""
    for folder, folders, names in os.walk(root / start):
        folders[:] = sorted(
            name
            for name in folders
            if name in _VISITED_DOT_FOLDERS or not (name.startswith(".") or name in SKIPPED_FOLDERS)
        )
        prefix = Path(folder).relative_to(root).as_posix()
        for name in sorted(names):
            path, file = name if prefix == "." else f"{prefix}/{name}", Path(folder, name)
            is_plain = _is_editable(path) and file.is_file() and not file.is_symlink()
            if is_plain and file.stat().st_size <= MAX_PAGE_BYTES:
                yield path


def planned_edits(root: Path, cleaner: Cleaner, also_survey: Iterable[Content] = ()) -> list[Edit]:
    cleaner.survey(chain(working_files(root), also_survey, working_files(root, BACKUPS_FOLDER)))
    return _edits_of(cleaner, chain(working_files(root), working_files(root, BACKUPS_FOLDER)))


def clean_backups(root: Path, cleaner: Cleaner) -> None:
    """Apply another clone's removals to this clone's backups, which no merge reaches."""
    cleaner.survey(working_files(root, BACKUPS_FOLDER))
    for edit in _edits_of(cleaner, working_files(root, BACKUPS_FOLDER)):
        _write_outside_git(root, edit, edit.new_path)
        _remove_empty_folders(root, edit.path)


def _edits_of(cleaner: Cleaner, versions: Iterable[Content]) -> list[Edit]:
    edits = []
    for version in versions:
        new, new_path = cleaner.cleaned(version), cleaner.moves.get(version.path, version.path)
        if new != version.data or new_path != version.path:
            edits.append(Edit(version.path, new_path, version.data, new))
    # What the survey learns from goes last, so that a run after a kill still finds it.
    return sorted(
        edits, key=lambda edit: (edit.new is None, is_archived(edit.path), edit.new_path != edit.path)
    )


def apply_edits(change: Change, edits: list[Edit]) -> None:
    ignored = change.ignored([edit.path for edit in edits])
    for edit in edits:
        target = edit.new_path
        if target != edit.path and change.read(target) not in (None, edit.new):
            target = with_tag(target, os.urandom(3).hex())
        if target != edit.path and not edit.path.startswith("."):
            change.keep_as_private({target: edit.path})
        if edit.path in ignored or edit.path.startswith("."):
            _write_outside_git(change.root, edit, target)
            continue
        # Or they would be committed with the text that has to go.
        change.commits.skip_hand_edits([edit.path, target])
        change.skip_backup([edit.path])
        if edit.new is not None and target != edit.path:
            change.replace(target, change.read(target), edit.new)
        change.replace(edit.path, edit.old, edit.new if target == edit.path else None)
    for edit in edits:
        _remove_empty_folders(change.root, edit.path)


def _write_outside_git(root: Path, edit: Edit, target: str) -> None:
    if edit.new is not None:
        write_atomically(root / target, edit.new)
    if edit.new is None or target != edit.path:
        (root / edit.path).unlink(missing_ok=True)


def _remove_empty_folders(root: Path, path: str) -> None:
    """Remove the folders that `path` leaves empty, as one may bear a project's name."""
    for parent in Path(path).parents[:-2]:
        try:
            (root / parent).rmdir()
        except OSError:
            return
