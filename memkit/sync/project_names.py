"""Renames the projects that this clone named since it last met the remote, where the remote differs.

Each machine names a new project by itself, so two may give one name to two repositories, or two to one.
The remote's names stay, since other clones already have them.
"""

from collections import defaultdict
from contextlib import suppress
from functools import partial

from indexer.errors import MemkitError
from indexer.syntax.page import parse_page
from memkit.format.scaffold import project_page, project_path
from memkit.git.objects import Objects, Tree, differing, is_page
from memkit.store.page_text import in_project
from memkit.workspace.identity import comparable, name_choices
from memkit.workspace.projects import RECORD, rows_in

_Rows = list[tuple[str, str]]


def with_projects_renamed(
    objects: Objects, base: Tree, ours: Tree, theirs: Tree
) -> tuple[Tree, dict[str, str]]:
    """Return `ours` with the new names, and the new name for each old one."""
    if base.get(RECORD) in (ours.get(RECORD), theirs.get(RECORD)):
        return ours, {}
    texts = [objects.text(side.get(RECORD)) for side in (base, ours, theirs)]
    renames = _renames(*(rows_in(text.splitlines()) for text in texts))
    if not renames:
        return ours, {}
    lines = (line.partition("\t") for line in texts[1].splitlines(keepends=True))
    record = "".join(renames.get(name, name) + tab + key for name, tab, key in lines)
    tree = ours | {RECORD: objects.add(record.encode())}
    pages = [path for path in differing(base, ours) if is_page(path) and path in ours]
    objects.load(ours[path] for path in pages)
    for path in pages:
        old = parse_page(path, objects.read(ours[path])).project
        if old in renames and path != project_path(old):
            with suppress(MemkitError):  # a header that a person broke stays as it is
                tree[path] = objects.edited(ours[path], partial(in_project, old=old, new=renames[old]))
    for old in renames:
        if objects.read(ours.get(project_path(old))) == project_page(old).encode():
            del tree[project_path(old)]
    for new in renames.values():
        tree.setdefault(project_path(new), objects.add(project_page(new).encode()))
    return tree, renames


def _renames(base: _Rows, ours: _Rows, theirs: _Rows) -> dict[str, str]:
    own, other = _named_by_remote(ours), _named_by_remote(theirs)
    their_names = {comparable(key): name for name, key in reversed(theirs) if key.startswith("remote:")}
    # A name that a person merged, or merged another into, was meant.
    merged = {part for name, key in ours if key.startswith("merged:") for part in (name, key[7:])}
    taken = {name for name, _ in (*ours, *theirs)}
    renames = {}
    for name in sorted(own.keys() - {name for name, _ in base} - merged):
        new = next((their_names[key] for key in map(comparable, own[name]) if key in their_names), "")
        if not new and name in other:
            new = next((choice for choice in name_choices(own[name][0]) if choice not in taken), "")
        if new and new != name:
            renames[name] = new
            taken.add(new)
    return renames


def _named_by_remote(rows: _Rows) -> dict[str, list[str]]:
    """Return the remotes of each project whose name memkit made of its remote, and no person chose."""
    remotes = defaultdict(list)
    for name, key in rows:
        if key.startswith("remote:"):
            remotes[name].append(key)
    return {name: keys for name, keys in remotes.items() if name in name_choices(keys[0])}
