"""Finds hand edits through git, to count them as uses.

Adding or moving a page is no use of it, nor is a change that leaves its words as they were, such as a
formatter's run or Obsidian's rewriting of links.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from indexer.errors import MemkitError
from indexer.syntax.files import decode
from indexer.syntax.names import WIKILINK_PATTERN
from indexer.syntax.page import read_page
from memkit.format.ids import page_key
from memkit.git.journal import Journal, checksum
from memkit.git.log import GitLog
from memkit.git.repository import Repository
from memkit.retention.uses import Use, read_uses, utc_day
from memkit.workspace.workspace import Workspace

_RECENT_COMMITS = 100
_MOST_PAGES_BY_HAND = 100  # a commit that changes more is a program's work
_LINK = re.compile(rf"{WIKILINK_PATTERN.pattern}|\[[^\[\]\n]*\]\((?:<[^>\n]*>|[^)\n]*)\)")
_WORD = re.compile(r"(?m)^[ >]*\d+[.)] |([^\W_]+)")  # a list's numbers are no words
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
    status = ("status", "--porcelain=2", "-z", "--untracked-files=no", "--no-renames")
    changed = {}
    for row in repository.run(*status, "--", repository.prefix or ".").split("\0"):
        if found := re.fullmatch(r"(?is)1 (?:M.|.M)(?: \S+){4} (\w+) \w+ (.*\.md)", row):
            changed[found[2].removeprefix(repository.prefix)] = found[1]
    committed = _words_by_blob(repository, changed.values())
    for path, blob in changed.items():
        file = repository.root / path
        data = file.read_bytes() if file.is_file() else None
        if data and written.get(path) != checksum(data) and _words(data) != committed.get(blob):
            yield path, file.stat().st_mtime


def _committed(repository: Repository) -> Iterator[tuple[str, float]]:
    reflog = ("reflog", "--grep-reflog=^commit", f"-{_RECENT_COMMITS}", "--no-show-signature")
    hashes = _OWN_COMMIT.findall(repository.attempt(*reflog, "--format=%H %gs") or "")
    log, only_changed = GitLog(repository.checkout), ("--no-walk", "--ignore-missing", "--diff-filter=M")
    commits = log.commits(*only_changed, *hashes, paths=[repository.prefix or "."]) if hashes else []
    edits = [
        (path, commit)
        for commit in commits
        if len(commit.files) <= _MOST_PAGES_BY_HAND
        for path in commit.files
        if path.lower().endswith(".md")
    ]
    words = _words_by_blob(repository, {side[path] for path, c in edits for side in (c.before, c.files)})
    for path, commit in edits:
        if words.get(commit.before[path]) != words.get(commit.files[path]):
            yield path.removeprefix(repository.prefix), commit.authored.timestamp()


def _words_by_blob(repository: Repository, blobs: Iterable[str]) -> dict[str, int]:
    return {blob: _words(data) for blob, data in repository.read_objects([*blobs], skip_missing=True)}


def _words(data: bytes) -> int:
    """Return a hash of a page's words, whatever their order and markup. Every link counts as one word."""
    return hash(tuple(sorted(filter(None, _WORD.findall(_LINK.sub(" link ", decode(data).text))))))
