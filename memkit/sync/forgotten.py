"""Applies one side's tombstones to the files that the other side edited, moved or copied meanwhile."""

from collections import defaultdict

from indexer.syntax.files import decode
from indexer.syntax.names import is_archived
from memkit.git.objects import Objects, Tree, differing, is_page
from memkit.merge.tree import changed_pages, page_id
from memkit.removal.cleaning import versions_in
from memkit.removal.tombstones import Tombstones, page_line, version_line
from memkit.store.page_text import with_fields


def without_forgotten(objects: Objects, side: Tree, base: Tree, other: Tree, binding: Tombstones) -> Tree:
    """Leave out the files that were forgotten by path, and keep copies from going with a forgotten id."""
    changed = differing(base, side)
    gone = {each.path for each in versions_in(objects, base, changed) if version_line(*each) in binding}
    moved = {base[path] for path in gone - side.keys()}
    gone |= {path for path in changed - base.keys() if side[path] in moved}
    side = {path: file for path, file in side.items() if path not in gone}
    return side | _copies_without_id(objects, side, base, other, binding)


def _copies_without_id(objects: Objects, side: Tree, base: Tree, other: Tree, binding: Tombstones) -> Tree:
    """Take the id off each new copy of a page that `other` forgot. The copy is a page of its own."""
    touched = differing(base, side) | differing(base, other)
    paths = sorted(path for path in touched & side.keys() if is_page(path) and not is_archived(path))
    objects.load(side[path] for path in paths)
    holders = defaultdict(list)
    for path in paths:
        if page_line(known := page_id(objects, path, side[path])) in binding:
            holders[known].append(path)
    originals = changed_pages(objects, base, touched) if holders else {}
    copies = {}
    for known, group in holders.items():
        was = originals.get((known, False))
        original = was and next((path for path in group if path == was.path or side[path] == was.file), None)
        for path in set(group) - {original} if original else ():
            decoded = decode(objects.read(side[path]))
            copies[path] = objects.add(
                decoded.encode(with_fields(decoded.text, {"id": None})), side[path].mode
            )
    return copies
