"""Finds hand edits through git, to count them as uses. Adding or moving a page is no use of it."""

import re
from collections.abc import Iterator
from contextlib import suppress

from indexer.errors import MemkitError
from indexer.syntax.page import read_page
from memkit.git.journal import Journal, checksum
from memkit.git.repository import Repository
from memkit.retention.uses import Use, page_key, read_uses, utc_day
from memkit.workspace.workspace import Workspace

_RECENT_COMMITS = 100
# The reflog tells a person's `git commit` in this clone from memkit's commits and from pulled ones.
_OWN_COMMIT = re.compile(r"(?m)^(\w+) commit(?: \(amend\))?: ")


def unrecorded_edits(workspace: Workspace) -> list[Use]:
    """Return the hand edits that are not counted yet. A page's edits count once a day."""
    if not workspace.initialised or not workspace.settings["git.commit"]:
        return []  # git cannot tell memkit's writes from a person's then
    edited: list[tuple[str, float]] = []
    with suppress(MemkitError, OSError):
        if repository := Repository.find(workspace.root):
            edited += _uncommitted(repository)
            edited += _committed(repository)
    days = {}
    for path, moment in dict(sorted(edited)).items():
        with suppress(MemkitError, OSError):
            days[page_key(read_page(workspace.root, path).id, path)] = min(utc_day(moment), utc_day())
    known = read_uses(workspace.root, days)
    counted = {key: tallies["edit"].last for key, tallies in known.items() if "edit" in tallies}
    return [Use(key, "edit", day) for key, day in days.items() if day > counted.get(key, "")]


def _uncommitted(repository: Repository) -> Iterator[tuple[str, float]]:
    written = Journal(repository.root).checksums
    status = ("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
    for row in repository.run(*status, "--", repository.prefix or ".").split("\0"):
        path = row[3 + len(repository.prefix) :]
        if "M" in row[:2] and path.lower().endswith(".md"):
            file = repository.root / path
            if file.is_file() and written.get(path) != checksum(file.read_bytes()):
                yield path, file.stat().st_mtime


def _committed(repository: Repository) -> Iterator[tuple[str, float]]:
    reflog = (
        "reflog",
        "--grep-reflog=^commit",
        f"-{_RECENT_COMMITS}",
        "--no-show-signature",
        "--format=%H %gs",
    )
    commits = _OWN_COMMIT.findall(repository.attempt(*reflog) or "")
    if not commits:
        return
    log = ("log", "--no-walk", "--ignore-missing", "--stdin", "--diff-filter=M", "--name-only", "-z")
    listing = repository.run(
        *log, "--no-show-signature", "--format=%x01%at", stdin="\n".join(commits).encode()
    )
    for commit in listing.split("\x01")[1:]:
        moment, *paths = (word.strip("\n") for word in commit.split("\0"))
        for path in paths:
            if path.startswith(repository.prefix) and path.lower().endswith(".md") and moment.isdigit():
                yield path.removeprefix(repository.prefix), int(moment)
