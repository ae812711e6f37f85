"""Drops turns that both sides imported since they last met, and that a person then deleted on one.

The base of the merge has never seen them, so only the record of imports tells them from new turns.
"""

from collections import defaultdict
from itertools import pairwise

from indexer.syntax.files import decode
from indexer.syntax.page import Page, parse_page
from memkit.format.folders import IMPORTED_FOLDER
from memkit.git.objects import Objects, Tree, differing
from memkit.merge.tree import changed_pages
from memkit.store.page_text import without_turns
from memkit.store.records import text_check

# Well below the size at which a session goes on over several pages, which two machines may cut differently.
_WHOLE_SESSION_CHARACTERS = 1 << 20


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
    for (page_id, archived), (path, file) in pages.items():
        page = parse_page(path, objects.read(file)) if page_id in imported and not archived else None
        if page is None or not _is_whole_session(page):
            continue
        deleted = _untouched(page, imported[page_id])
        if there := others.get((page_id, False)):
            remaining = parse_page(there.path, objects.read(there.file))
            deleted -= {turn.id for turn in remaining.turns}
            if deleted and _is_whole_session(remaining):
                decoded = decode(objects.read(file))
                text = without_turns(decoded.text, deleted.__contains__)
                result[path] = objects.add(decoded.encode(text), file.mode)
        elif _holds_only(page, deleted) and not _has_page(objects, other, differing(base, other), page_id):
            del result[path]
    return result


def _newly_imported(objects: Objects, base: Tree, side: Tree) -> dict[str, set[str]]:
    """Return the `turn:check` words that `side` added to the import records, by page id."""
    paths = [path for path in differing(base, side) if path.startswith(IMPORTED_FOLDER)]
    objects.load(tree.get(path) for tree in (base, side) for path in paths)
    imported: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        old, new = (decode(objects.read(tree.get(path))).text.splitlines() for tree in (base, side))
        before = {(line.partition(" ")[0], word) for line in old for word in line.split()[1:]}
        for page_id, *words in filter(None, map(str.split, set(new) - set(old))):
            imported[page_id].update(word for word in words if (page_id, word) not in before)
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


def _has_page(objects: Objects, tree: Tree, paths: set[str], page_id: str) -> bool:
    """Return whether these paths hold a page with this id, so that another is a person's copy."""
    return (page_id, False) in changed_pages(objects, tree, paths)
