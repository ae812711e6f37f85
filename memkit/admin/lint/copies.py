"""Finds pages that exist twice, and what file sync services leave behind."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from indexer.db.catalog import Entry
from indexer.db.index import Index
from indexer.graph.links import links_of, other_files
from indexer.syntax.markup import header_line
from indexer.syntax.names import page_name, without_suffix
from indexer.syntax.page import read_page
from memkit.admin.lint.problem import Problem

# Dropbox, Nextcloud, Obsidian Sync, Syncthing and ownCloud.
_SURE_COPY = re.compile(
    r"(?i) \([^()]*conflict(?:ed copy| \d{4})[^()]*\)$|[._]sync-conflict-\d.*|_conflict-\d.*"
)
# iCloud, Google Drive and OneDrive, whose names a person could also choose.
_LIKELY_COPY = re.compile(r"(?: [2-9]| ?\(\d\)|-(?:DESKTOP|LAPTOP)-\w+|-[\w’']*-?MacBook[\w -]*)$")


def duplicate_ids(root: Path, pages: list[Entry]) -> Iterator[Problem]:
    holders = defaultdict(list)
    for page in pages:
        if page.id:
            holders[page.id].append(page.path)
    for page_id, paths in holders.items():
        for path in paths if len(paths) > 1 else ():
            others = ", ".join(sorted(set(paths) - {path})[:3])
            message = f"duplicate id `{page_id}`, also in {others}. Delete the copy, or its `id` line."
            yield Problem(path, header_line(read_page(root, path), "id"), "error", message)


def conflict_copies(index: Index, pages: list[Entry]) -> Iterator[Problem]:
    by_stem = {without_suffix(page.path): page for page in pages}
    for stem, page in by_stem.items():
        suffix = _SURE_COPY.search(stem) or _LIKELY_COPY.search(stem)
        if suffix is None:
            continue
        first = stem[: suffix.start()]
        if suffix.re is _SURE_COPY or (
            first in by_stem and f"{first} 1" not in by_stem and _seems_copied(index, page, by_stem[first])
        ):
            message = f"looks like a conflict copy of {first}.md. Merge what differs, then delete it."
            yield Problem(page.path, 1, "warning", message)


def _seems_copied(index: Index, page: Entry, first: Entry) -> bool:
    """Tell a copy from a sequel such as `Alien 2`, which has its own id or title, or is linked to."""
    if page.id and first.id:
        return page.id == first.id
    text = read_page(index.root, page.path).text
    has_own_title = page.title == page_name(page.path) and f"# {page.title}" in text
    return not has_own_title and not links_of(index, page).incoming


def placeholders(root: Path) -> Iterator[Problem]:
    for path in other_files(str(root)):
        folder, slash, name = path.rpartition("/")
        if name.startswith(".") and name.lower().endswith(".md.icloud"):
            page = f"{folder}{slash}{name[1:].removesuffix('.icloud')}"
            yield Problem(page, 1, "warning", "is only an iCloud placeholder here. Let iCloud download it.")


def leftover_originals(originals: list[Entry], pages: list[Entry]) -> Iterator[Problem]:
    """Report each archived original whose page was deleted, since no search shows that its text is left."""
    ids = {page.id for page in pages}
    for original in originals:
        if original.id and original.id not in ids:
            message = (
                f"still holds the text of a deleted page. Run `memkit forget {original.id}`, "
                f"or `memkit restore-page {original.id}`."
            )
            yield Problem(original.path, 1, "warning", message)
