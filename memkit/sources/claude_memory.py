"""Finding the notes that Claude Code keeps for itself, in `projects/<folder>/memory/`."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.header import list_of, text_of
from indexer.syntax.page import Page, read_page

AGENT = "claude-code"

_TYPES = ("user", "feedback", "project", "reference")
_INDEX = "memory.md"
_LOGS_ASKED, _LINES_READ, _LINE_BYTES = 5, 50, 1 << 20


class MemoryFile(NamedTuple):
    path: Path
    slug: str  # Claude Code's name for the project's folder; empty for a file that is elsewhere
    type: str
    name: str
    description: str
    text: str
    modified: float


def find_memory_files(files: Iterable[Path], agent: str | None = None) -> list[MemoryFile]:
    """Read those of the Markdown files that are Claude Code's memories."""
    if not AGENT.startswith(agent or ""):
        return []
    return [found for file in sorted(set(files)) if (found := _read(file))]


def slug_of(folder: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", folder)


def working_folder_of(file: MemoryFile, known_folders: Iterable[str], known_names: Iterable[str]) -> str:
    """Find the folder behind a slug, whose dashes may be slashes: in the logs, the known ones, the disk."""
    slug = file.slug
    if not slug:
        return ""
    known = sorted(known_folders, key=len, reverse=True)
    for folder in (*_logged_folders(file.path.parent.parent), *known):
        if slug_of(folder) == slug:
            return folder
    if found := next(_on_disk(file.path.anchor, slug), ""):
        return found
    start = next((folder for folder in known if slug.startswith(slug_of(folder) + "-")), "")
    rest = slug[len(start) :]
    end = max(
        (name for name in known_names if rest.lower().endswith("-" + slug_of(name))), key=len, default=""
    )
    return start + rest[: len(rest) - len(end)].replace("-", "/") + end


def _read(file: Path) -> MemoryFile | None:
    if file.name.lower() == _INDEX or not file.is_file():
        return None
    try:
        page, modified = read_page(file.parent, file.name), file.stat().st_mtime
    except (OSError, MemkitError):
        return None
    owner = file.parent.parent
    in_place = file.parent.name == "memory" and bool(re.match("-|[A-Za-z]--", owner.name))
    name, description, kind = text_of(page.fields, "name"), text_of(page.fields, "description"), _type(page)
    if not (in_place or (name and description and kind)):
        return None
    text = page.body.strip() or description
    slug = owner.name if in_place else ""
    return (
        MemoryFile(file, slug, kind or "project", name or file.stem, description, text, modified)
        if text
        else None
    )


def _type(page: Page) -> str:
    """Return the note's type, which later versions nest under `metadata`."""
    named = (word.lower() for key in ("type", "metadata") for word in list_of(page.fields, key))
    return next((word for word in named if word in _TYPES), "")


def _logged_folders(folder: Path) -> Iterator[str]:
    for log in islice(folder.glob("*.jsonl"), _LOGS_ASKED):
        with suppress(OSError, ValueError), log.open("rb") as file:
            for _ in range(_LINES_READ):
                if found := re.search(rb'"cwd": ?("(?:[^"\\]|\\.)*")', file.readline(_LINE_BYTES)):
                    yield json.loads(found[1])
                    break


def _on_disk(folder: str, slug: str) -> Iterator[str]:
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            below = os.path.join(folder, name)
            if slug_of(below) == slug:
                yield below
            elif slug.startswith(slug_of(below) + "-"):
                yield from _on_disk(below, slug)
