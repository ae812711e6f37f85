"""Applies one side's removals to the other's files before a merge: what was forgotten, and what was deleted.

The base of the merge has never seen turns that both sides imported since they last met, so only the record
of imports tells one that a person deleted from a new one.
"""

from collections import defaultdict
from functools import partial
from itertools import pairwise

from indexer.syntax.names import is_archived
from indexer.syntax.page import Page, parse_page
from memkit.format.folders import IMPORTED_FOLDER
from memkit.git.objects import Objects, Tree, differing, is_page
from memkit.merge.tree import changed_pages, page_id
from memkit.removal.cleaning import versions_in
from memkit.store.page_text import with_fields, without_turns
from memkit.store.records import text_check
from memkit.store.tombstones import Tombstones

# Well below the size at which a session goes on over several pages, which two machines may cut differently.
_WHOLE_SESSION_CHARACTERS = 1 << 20


def without_forgotten(objects: Objects, side: Tree, base: Tree, other: Tree, binding: Tombstones) -> Tree:
    """Leave out the files that were forgotten by path, and keep copies from going with a forgotten id."""
    changed = differing(base, side)
    gone = {each.path for each in versions_in(objects, base, changed) if binding.has_version(*each)}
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
        if (known := page_id(objects, path, side[path])) in binding.pages:
            holders[known].append(path)
    originals = changed_pages(objects, base, touched) if holders else {}
    copies = {}
    for known, group in holders.items():
        was = originals.get((known, False))
        original = was and next((path for path in group if path == was.path or side[path] == was.file), None)
        for path in set(group) - {original} if original else ():
            copies[path] = objects.edited(side[path], lambda text: with_fields(text, {"id": None}))
    return copies


def without_deleted(objects: Objects, base: Tree, ours: Tree, theirs: Tree) -> tuple[Tree, Tree]:
    if base in (ours, theirs):
        return ours, theirs
    return _less_deletions(objects, base, ours, theirs), _less_deletions(objects, base, theirs, ours)


def _less_deletions(objects: Objects, base: Tree, side: Tree, other: Tree) -> Tree:
    """Remove from `side` what `other` imported and no longer has."""
    imported = _newly_imported(objects, base, other)
    changed = differing(side, other)
    pages, others = (changed_pages(objects, tree, changed) if imported else {} for tree in (side, other))
    result = dict(side)
    for (known, archived), (path, file) in pages.items():
        page = parse_page(path, objects.read(file)) if known in imported and not archived else None
        if page is None or not _is_whole_session(page):
            continue
        deleted = _untouched(page, imported[known])
        if there := others.get((known, False)):
            remaining = parse_page(there.path, objects.read(there.file))
            deleted -= {turn.id for turn in remaining.turns}
            if deleted and _is_whole_session(remaining):
                result[path] = objects.edited(file, partial(without_turns, goes=deleted.__contains__))
        elif _holds_only(page, deleted):
            is_copy = (known, False) in changed_pages(objects, other, differing(base, other))
            if not is_copy:
                del result[path]
    return result


def _newly_imported(objects: Objects, base: Tree, side: Tree) -> dict[str, set[str]]:
    """Return the `turn:check` words that `side` added to the import records, by page id."""
    paths = [path for path in differing(base, side) if path.startswith(IMPORTED_FOLDER)]
    objects.load(tree.get(path) for tree in (base, side) for path in paths)
    imported: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        old, new = (objects.text(tree.get(path)).splitlines() for tree in (base, side))
        before = {(line.partition(" ")[0], word) for line in old for word in line.split()[1:]}
        for known, *words in filter(None, map(str.split, set(new) - set(old))):
            imported[known].update(word for word in words if (known, word) not in before)
    return imported


def _is_whole_session(page: Page) -> bool:
    """Return whether the page should hold every turn of its session, under the log's own ids."""
    is_plain = not {"compacted", "source"} & page.fields.keys()
    return page.type == "session" and is_plain and len(page.text) < _WHOLE_SESSION_CHARACTERS


def _untouched(page: Page, recorded: set[str]) -> set[str]:
    """Return the recorded turns that nobody has edited, or written a remark after."""
    remarked = {turn.id for turn, following in pairwise(page.turns) if not following.id}
    return {turn.id for turn in page.turns if f"{turn.id}:{text_check(turn.text)}" in recorded} - remarked


def _holds_only(page: Page, turns: set[str]) -> bool:
    has_bare_heading = len(page.turns) > 1 and not page.turns[0].id and "\n" not in page.turns[0].text
    return has_bare_heading and all(turn.id in turns for turn in page.turns[1:])
