"""Merges a page that one side compacted while the other changed it.

The page and its archived original are then merged as one thing: the original gets every turn and edit
of both sides, and the page stays compacted, showing the turns that its summary does not cover.
"""

from typing import NamedTuple

from indexer.syntax.compacted import COMPACTED
from indexer.syntax.header import read_header, text_of
from indexer.syntax.names import is_archived
from indexer.syntax.page import parse_page
from memkit.git.objects import Objects, Tree, differing, is_page
from memkit.merge.lines import Merged, united
from memkit.merge.page import merge_page
from memkit.merge.tree import changed_pages
from memkit.store.originals import is_compacted, with_later_turns
from memkit.store.page_text import with_fields, without_turns


class _State(NamedTuple):
    """One side's texts; empty where it has no such file."""

    page: str
    original: str

    @property
    def is_compacted(self) -> bool:
        return bool(self.original) and is_compacted(self.page.encode())

    @property
    def full(self) -> str:
        if not self.is_compacted:
            return self.page
        return with_later_turns(self.original.encode(), [self.page.encode()]).decode()


def with_compactions_settled(
    objects: Objects, base: Tree, ours: Tree, theirs: Tree
) -> tuple[Tree, Tree, list[str]]:
    """Return both sides with such pages merged, and the paths that hold a conflict."""
    if base in (ours, theirs):
        return ours, theirs, []
    changed = differing(base, ours) | differing(base, theirs)
    trees = (base, ours, theirs)
    sides = [changed_pages(objects, tree, changed) for tree in trees]
    # Of a page and a person's copy of it, the original in archive/ belongs to the one that is compacted.
    pages = set(filter(is_page, changed)) if any(map(is_archived, changed)) else set()
    short = {path for path in pages for tree in trees if is_compacted(objects.read(tree.get(path)))}
    sides = [side | changed_pages(objects, tree, short) for side, tree in zip(sides, trees, strict=True)]
    results, conflicts = (dict(ours), dict(theirs)), []
    for page_id in sorted({page_id for side in sides for page_id, archived in side if archived}):
        places = [[side.get((page_id, archived)) for archived in (False, True)] for side in sides]
        merged = _merged(*(_State(*(objects.text(at.file) if at else "" for at in pair)) for pair in places))
        for kind, text in enumerate(merged or ()):
            present = [at for pair in places[1:] if (at := pair[kind])]
            file = objects.with_text(present[0].file, text.text)
            conflicts += [present[-1].path] if text.conflict else []
            for result, pair in zip(results, places[1:], strict=True):
                result[(pair[kind] or present[0]).path] = file
    return *results, conflicts


def _merged(base: _State, ours: _State, theirs: _State) -> tuple[Merged, Merged] | None:
    """Merge the page and its original; None where merging each file alone is right."""
    anew = [side for side in (theirs, ours) if side.is_compacted and side.original != base.original]
    if not anew or base in (ours, theirs) or not (ours.page and theirs.page):
        return None
    original = merge_page(base.full or None, ours.full, theirs.full)
    summary = anew[0]
    pages = [_beside(summary, side, base) for side in (ours, theirs)]
    if len(anew) == 2:  # a person may have edited either summary, so every line of both stays
        lead = united(_lead(ours.page), _lead(theirs.page))
        pages = [_with_lead(page, lead) for page in pages]
    page = merge_page(base.page or None, *pages)
    stamp = text_of(read_header(summary.page).fields, COMPACTED)
    text = page.text if is_compacted(page.text.encode()) else with_fields(page.text, {COMPACTED: stamp})
    return Merged(text, page.conflict), original


def _beside(summary: _State, side: _State, base: _State) -> str:
    """Return `side`'s page less what `summary` archived. Its changes are in the merged original."""
    if side is summary:
        return side.page
    shown, archived, present = (
        {turn.id: turn.text for turn in parse_page("", text.encode()).turns}
        for text in (summary.page, summary.original, side.page)
    )
    text = without_turns(side.page, lambda turn: turn not in shown and archived.get(turn) == present[turn])
    was_restored = base.is_compacted and not side.is_compacted
    return _with_lead(text, _lead(base.page)) if was_restored else text


def _lead_span(text: str) -> tuple[int, int]:
    page = parse_page("", text.encode())
    return page.header.body, next((turn.start for turn in page.turns if turn.id), len(text))


def _lead(text: str) -> str:
    """Return the text between the header and the first turn."""
    return text[slice(*_lead_span(text))].rstrip("\n")


def _with_lead(text: str, lead: str) -> str:
    start, end = _lead_span(text)
    return text[:start] + lead + ("\n\n" if text[end:] else "\n") + text[end:]
