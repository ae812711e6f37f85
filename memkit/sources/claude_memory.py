"""Finds the notes that Claude Code keeps for itself, usually in `projects/<folder>/memory/`."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.header import list_of, text_of, without_broken_header
from indexer.syntax.page import Page, read_page
from memkit.machine.paths import folders_called
from memkit.sources.claude_code import SOURCE

AGENT = "claude-code"

_TYPES = ("user", "feedback", "project", "reference")
_INDEX = "memory.md"
# A line of the index that only points to another memory file, and a heading with nothing left below it.
_POINTER = r"(?m)^[ \t]*(?:[-*+] +)?\**(?:\[[^\]\n]*\]\((?!\w+://)[^)\n]*\.md\)|`?[\w./-]+\.md\b).*\n?"
_EMPTY_HEADING = r"(?m)^(#+) .*\n*(?=\Z|^(?!\1#)#+ )"
_LOGS_ASKED, _LINES_READ, _LINE_BYTES = 5, 50, 1 << 20
_LOGS_SEARCHED = 20


class MemoryFile(NamedTuple):
    path: Path
    folder: Path  # the memory folder that it is in, at any depth
    slug: str  # Claude Code's name for the project's folder; empty for a file of no one project
    type: str
    name: str
    description: str
    text: str
    modified: float


def find_memory_files(files: Iterable[Path], moved: dict[Path, str]) -> list[MemoryFile]:
    """Read those of the Markdown files that are Claude Code's memories. `moved` is from `moved_folders`."""
    return [found for file in sorted(set(files)) if (found := _read(file, moved))]


def moved_folders(projects: Iterable[Path]) -> dict[Path, str]:
    """Return the memory folders that the user's settings name, each with the slug of its project, if any.

    A project's shared settings do not count: they come with a clone.
    """
    settings = {home.parent / "settings.json": "" for home in SOURCE.homes()}
    settings |= {folder / ".claude" / "settings.local.json": slug_of(str(folder)) for folder in projects}
    moved: dict[Path, str] = {}
    for file, slug in settings.items():
        with suppress(OSError, ValueError, LookupError, TypeError, RuntimeError):
            folder = Path(json.loads(file.read_bytes())["autoMemoryDirectory"]).expanduser()
            if folder.is_absolute() and not Path.home().is_relative_to(folder):
                moved.setdefault(folder, slug)
    return moved


def slug_of(folder: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", folder)


def logs_near(file: MemoryFile) -> list[Path]:
    """Return the logs that may have written the file, the nearest in time first."""
    is_in_place = file.folder.parent.name == file.slug
    folders = [file.folder.parent] if is_in_place else [home / (file.slug or "*") for home in SOURCE.homes()]
    logs = [
        log for folder in folders for log in folder.parent.glob(f"{folder.name}/*.jsonl") if log.is_file()
    ]
    return sorted(logs, key=lambda log: abs(log.stat().st_mtime - file.modified))[:_LOGS_SEARCHED]


def writing_logs(file: MemoryFile) -> list[Path]:
    """Return the logs in which a tool call wrote the file."""
    return [log for log in logs_near(file) if file.path in _written(log, log.stat().st_size)]


@lru_cache(maxsize=256)
def _written(log: Path, size: int) -> set[Path]:
    """Return the Markdown files that a log's calls wrote. The size tells a longer log from the cached one."""
    call = rb'"name": ?"(?:Write|Edit|MultiEdit)".*?"file_path": ?("(?:[^"\\]|\\.)*\.md")'
    with suppress(OSError, ValueError), log.open("rb") as lines:
        return {Path(json.loads(path)) for line in lines for path in re.findall(call, line)}
    return set()


def working_folder_of(file: MemoryFile, known_folders: Iterable[str], known_names: Iterable[str]) -> str:
    """Find the folder behind a slug, whose dashes may be slashes: in the logs, the known ones, the disk."""
    slug = file.slug
    if not slug:  # in a folder that all projects share, only what is true of the user holds for all
        return "" if file.type == "user" else next(_logged_folders(writing_logs(file)), "")
    known = sorted(known_folders, key=len, reverse=True)
    for folder in (*_logged_folders(logs_near(file)), *known):
        if slug_of(folder) == slug:
            return folder
    if found := next(folders_called(slug, slug_of, file.path.anchor), ""):
        return found
    start = next((folder for folder in known if slug.startswith(slug_of(folder) + "-")), "")
    rest = slug[len(start) :]
    end = max(
        (name for name in known_names if rest.lower().endswith("-" + slug_of(name))), key=len, default=""
    )
    return start + rest[: len(rest) - len(end)].replace("-", "/") + end


def _read(file: Path, moved: dict[Path, str]) -> MemoryFile | None:
    if not file.is_file():
        return None
    try:
        page, modified = read_page(file.parent, file.name), file.stat().st_mtime
    except (OSError, MemkitError):
        return None
    slugs = {up: up.parent.name for up in file.parents if up.name == "memory" and _is_slug(up.parent.name)}
    folder = next((up for up in file.parents if up in slugs | moved), None)
    name, description, kind = text_of(page.fields, "name"), text_of(page.fields, "description"), _type(page)
    text = without_broken_header(page.body).strip() or description
    if file.name.lower() == _INDEX:
        name, text = name or "Claude Code's memory", _without_pointers(text)
    if not text or not (folder or (name and description and kind)):
        return None
    slug = (slugs | moved)[folder] if folder else ""
    about = (kind or "project", name or file.stem, description)
    return MemoryFile(file, folder or file.parent, slug, *about, text, modified)


def _is_slug(name: str) -> bool:
    return bool(re.match("-|[A-Za-z]--", name))


def _without_pointers(index: str) -> str:
    """Return what `MEMORY.md` says itself."""
    text = re.sub(_POINTER, "", index)
    while text != (shorter := re.sub(_EMPTY_HEADING, "", text)):
        text = shorter
    return text.strip()


def _type(page: Page) -> str:
    """Return the note's type, which later versions nest under `metadata`."""
    named = (word.lower() for key in ("type", "metadata") for word in list_of(page.fields, key))
    return next((word for word in named if word in _TYPES), "")


def _logged_folders(logs: Iterable[Path]) -> Iterator[str]:
    for log in islice(logs, _LOGS_ASKED):
        with suppress(OSError, ValueError), log.open("rb") as file:
            for _ in range(_LINES_READ):
                if found := re.search(rb'"cwd": ?("(?:[^"\\]|\\.)*")', file.readline(_LINE_BYTES)):
                    yield json.loads(found[1])
                    break
