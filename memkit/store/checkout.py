"""Moves the working files, and then the branch, to a finished merge.

The two commits are noted first. After a kill the next writer finishes the move, so git is never left
mid-merge and a half-written merge is never taken for hand edits.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from indexer.errors import MemkitError
from indexer.syntax.names import name_key
from memkit.format.folders import LOCAL_FOLDER
from memkit.git.attributes import is_attributes_file
from memkit.git.locks import clear_stale_locks
from memkit.git.objects import EXECUTABLE_MODE, File, Objects, Tree, differing
from memkit.git.repository import Repository
from memkit.machine.atomic import TEMPORARY_SUFFIX, write_atomically
from memkit.merge.tree import case_twins, merge_trees
from memkit.workspace.settings import WIKI_FILE

_UNDER_WAY = f"{LOCAL_FOLDER}/checkout"
_DURABLE_ONE_BY_ONE = 50


def check_out(objects: Objects, old: str | None, new: str) -> None:
    """Move the files and the branch from `old` to `new`. Call it under the wiki's lock."""
    repository = objects.repository
    before, after = objects.tree(old), objects.tree(new)
    for path in differing(before, after) & after.keys():
        _check_way(repository.root, path, before, after)
    if repository.ignores_case:
        for twins in case_twins(before):
            if not differing(before, after).isdisjoint(twins):
                raise MemkitError(
                    f"This disk cannot hold both {' and '.join(twins)}. Rename one with `git mv`."
                )
    # A filter that is missing or fails must stop this before anything is written.
    incoming = (after[path] for path in differing(before, after) & after.keys())
    objects.load(file for file in incoming if objects.is_filtered(file))
    write_atomically(repository.root / _UNDER_WAY, f"{new} {old or ''}".encode())
    _move(objects, old, new, before, after)


def finish_checkout(repository: Repository) -> None:
    """Finish a checkout that was killed. Call it under the wiki's lock, before any commit."""
    note = repository.root / _UNDER_WAY
    if not note.exists():
        return
    new, _, old = note.read_text("ascii", "replace").partition(" ")
    is_known = new.isalnum() and repository.attempt("cat-file", "-e", f"{new}^{{commit}}") is not None
    if is_known and (repository.head() or "") == old:
        objects = Objects(repository)
        before, after = objects.tree(old), objects.tree(new)
        for folder in {(repository.root / path).parent for path in differing(before, after)}:
            for leftover in folder.glob(f".*{TEMPORARY_SUFFIX}"):
                leftover.unlink()
        _move(objects, old, new, before, after)
    note.unlink(missing_ok=True)


def _check_way(root: Path, path: str, before: Tree, after: Tree) -> None:
    """Refuse a path that a local file or folder blocks, before anything is written."""
    if after[path].is_regular and (root / path).is_dir() and not (root / path).is_symlink():
        inside = {file.relative_to(root).as_posix() for file in (root / path).rglob("*") if not file.is_dir()}
        if not inside or inside - before.keys():
            raise MemkitError(f"The remote has a file {path}, where there is a folder here. Move it away.")
    for parent in map(str, Path(path).parents[:-1]):
        place, name = root / parent, parent.replace(os.sep, "/")
        goes = name in before and name not in after
        if not goes and (place.is_symlink() or place.is_file()):
            raise MemkitError(f"The remote has {path}, but {name} is not a plain folder here. Move it away.")


def _move(objects: Objects, old: str | None, new: str, before: Tree, after: Tree) -> None:
    repository, paths = objects.repository, differing(before, after)
    while not _write_files(objects, paths, before, after):
        continue  # a person saved one of the files meanwhile
    clear_stale_locks(repository.checkout)
    repository.run("update-index", "-z", "--index-info", stdin=objects.index_rows(after, paths))
    # A link could lead out of the wiki, so it stays in git and off the disk.
    if links := [path for path in paths if path in after and not after[path].is_regular]:
        repository.run(
            "update-index", "-z", "--skip-worktree", "--stdin", stdin=os.fsencode("\0".join(links))
        )
    repository.attempt("update-index", "-q", "--refresh")
    repository.run("update-ref", "-m", "memkit", "HEAD", new, old or "")
    (repository.root / _UNDER_WAY).unlink()


def _write_files(objects: Objects, paths: set[str], before: Tree, after: Tree) -> bool:
    """Write the files, merging in uncommitted edits. False if a person saved one meanwhile."""
    root = objects.repository.root
    leaving = {name_key(path): path for path in paths - after.keys()}
    found = {path: _on_disk(objects, path, leaving.get(name_key(path), path)) for path in paths}
    edited = {
        path: file
        for path, file in found.items()
        if file and not any(_is_checkout_of(objects, path, file, side.get(path)) for side in (before, after))
    }
    wanted = merge_trees(objects, before, before | edited, after).tree
    changes = differing(wanted, after) | paths
    durable = len(changes) < _DURABLE_ONE_BY_ONE or not hasattr(os, "sync")
    # Removals come first, to make room, with the attributes, which say how to write the rest.
    first = {path for path in changes if path not in wanted or is_attributes_file(path)}
    for group in (first, changes - first):
        whole = {path: after[path] for path in group & after.keys() if wanted.get(path) == after[path]}
        with _checked_out(objects, whole) as converted:
            # The settings come last, since they hold the epoch.
            for path in sorted(group, key=lambda path: (path in wanted, path == WIKI_FILE, path)):
                file, there = wanted.get(path), _on_disk(objects, path, path)
                if path in found and there != found[path] and there is not None:
                    return False
                if file is None or not file.is_regular:
                    _remove(root, path)
                elif there is None or there.blob != file.blob or file.mode != before.get(path, file).mode:
                    data = converted[path].read_bytes() if path in converted else objects.read(file)
                    _write(root / path, data, file.mode, durable=durable or path in edited)
    if not durable:
        os.sync()
    return True


def _is_checkout_of(objects: Objects, path: str, found: File, stored: File | None) -> bool:
    if stored is None or not stored.is_regular or found.blob == stored.blob:
        return stored is not None and found.blob == stored.blob
    data = objects.read(found)
    return data == objects.read(stored) or objects.repository.stores_as(path, data, stored.blob)


@contextmanager
def _checked_out(objects: Objects, tree: Tree) -> Iterator[dict[str, Path]]:
    """Yield a temporary copy of each unfiltered file, with the line ends and encoding that git gives it."""
    repository = objects.repository
    paths = [path for path, file in tree.items() if file.is_regular and not objects.is_filtered(file)]
    with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
        if paths:
            with repository.scratch_index(objects.index_rows(tree, paths)) as env:
                repository.run("checkout-index", "--all", "--force", f"--prefix={folder}/", **env)
        yield {path: Path(folder, path) for path in paths}


def _on_disk(objects: Objects, path: str, respelled: str) -> File | None:
    """Read a working file. `respelled` is a path being removed that may differ from it only by case."""
    place = objects.repository.root / path
    if place.is_symlink() or not place.is_file() or place.parent.resolve() != place.parent:
        return None
    if respelled != path and place.name not in os.listdir(place.parent):
        return None
    return objects.add(place.read_bytes())


def _write(place: Path, data: bytes, mode: str, *, durable: bool) -> None:
    if place.is_symlink():
        place.unlink()
    write_atomically(place, data, durable=durable)
    permissions = place.stat().st_mode & 0o7777
    if bool(permissions & 0o100) != (mode == EXECUTABLE_MODE):
        place.chmod(permissions | 0o100 if mode == EXECUTABLE_MODE else permissions & ~0o111)


def _remove(root: Path, path: str) -> None:
    place = root / path
    if place.parent.resolve() == place.parent and (place.is_file() or place.is_symlink()):
        place.unlink()
        with suppress(OSError):  # stops at the first folder that is not empty
            os.removedirs(place.parent)
