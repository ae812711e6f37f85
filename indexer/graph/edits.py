"""What a session did to a repository: when it edited which file, and which commits it made."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, fields_of, live_page, passages, select_in, with_id
from indexer.db.index import AMONG, Index
from indexer.graph.mentions import EDITING_CALL
from indexer.syntax.commits import MadeCommit, commits_in
from indexer.syntax.entities import Entity, plain_path, same_file
from indexer.syntax.header import list_of, text_of
from indexer.syntax.passages import packable
from indexer.syntax.turns import TOOL
from indexer.text.dates import parse_date

# git commands that throw the working tree's changes away: those of the paths that follow, or all.
_UNDOING = re.compile(
    r"\bgit (?:-C \S+ )?(?:(?:checkout|restore(?! --staged (?!--worktree)))(?P<paths>(?: [^\s;&|`⏎]+)+)"
    r"|reset --hard|stash(?: push| -u)?(?= ?(?:[;&|`⏎]|-m|$)))"
)
_UNSTASHING = re.compile(r"\bgit (?:-C \S+ )?stash (?:pop|apply)")


class Step(NamedTuple):
    place: int | None  # among the session's passages; None where only the header tells of it
    time: datetime


class SessionWork:
    """A session's edits and commits, read from the archived original where the page was compacted."""

    def __init__(self, index: Index, page: Entry) -> None:
        self.page = page
        fields = fields_of(index, [page])[page.path]
        self.files = [plain_path(path) for path in list_of(fields, "files")]
        self._folder = plain_path(text_of(fields, "folder"))
        parts = [*with_id(index, page.id, archived=True), page]
        self.is_compacted = len(parts) > 1
        rows = [(part, *row) for part in parts for row in enumerate(passages(index, part.number))]
        self.passages = [passage for _, _, passage in rows]
        self.sources = [(part, place) for part, place, _ in rows]  # where each passage stands

    @cached_property
    def _calls(self) -> list[tuple[Step, str]]:
        """Each tool call that worked, with its pieces joined."""
        calls: dict[str, tuple[Step, str]] = {}
        for place, (turn, speaker, time, text) in enumerate(self.passages):
            if speaker != TOOL:
                continue
            if turn in calls:
                calls[turn] = calls[turn][0], f"{calls[turn][1]} {text}"
            elif moment := parse_date(time or self.page.time):
                calls[turn] = Step(place, moment), text
        return [
            (step, text) for step, text in calls.values() if not text.partition(":")[0].endswith(" failed")
        ]

    @cached_property
    def commits(self) -> list[tuple[Step, MadeCommit]]:
        return [(step, commit) for step, text in self._calls for commit in commits_in(text)]

    @cached_property
    def _edits(self) -> dict[str, list[tuple[Step, str]]]:
        """The edits and their paths, by the file's bare name."""
        edits: dict[str, list[tuple[Step, str]]] = {}
        for step, text in self._calls:
            if call := EDITING_CALL.match(text):
                for path in map(plain_path, text[call.end() :].partition("\n")[0].strip(" `").split(", ")):
                    edits.setdefault(_key(path), []).append((step, path))
        return edits

    def edits_of(self, path: str) -> list[Step]:
        """Return the edits of a file, in order. `path` is from the top of the repository."""
        steps = [step for step, edited in self._edits.get(_key(path), ()) if self._is_file(edited, path)]
        started = parse_date(self.page.time)
        if not steps and started and any(self._is_file(listed, path) for listed in self.files):
            return [Step(None, started)]
        return steps

    def standing_edits(self, path: str, time: datetime) -> list[Step]:
        """Return the edits of a file, less those that the session had undone by `time`."""
        undone = [step for step, paths in self._undoings if step.time < time and _covers(paths, path)]
        last = max((step.place or 0 for step in undone), default=-1)
        return [step for step in self.edits_of(path) if step.place is None or step.place > last]

    @cached_property
    def _undoings(self) -> list[tuple[Step, list[str]]]:
        found: list[tuple[Step, re.Match[str]]] = []
        for step, text in self._calls:
            command = text.partition("\n")[0]
            found += [(step, undoing) for undoing in _UNDOING.finditer(command)]
            if _UNSTASHING.search(command):
                found = [(then, undoing) for then, undoing in found if "stash" not in undoing[0]]
        return [(step, (undoing["paths"] or ".").split()) for step, undoing in found]

    def _is_file(self, edited: str, path: str) -> bool:
        """A relative path is whole but for the folder that the session began in: `a/x.py` is not `x.py`."""
        if edited.startswith(("/", "~")) or edited[1:3] == ":/":
            return same_file(edited, path)
        whole = f"{self._folder}/{edited}" if self._folder and len(edited) < len(path) else edited
        return len(edited) <= len(path) and same_file(whole, path)


def _key(path: str) -> str:
    return Entity("file", packable(path)).key


def _covers(arguments: list[str], path: str) -> bool:
    """Return whether a git command's arguments name the file, or a folder that holds it."""
    names = (plain_path(argument.strip("'\"")).rstrip("/") for argument in arguments)
    return any(name in (".", "") or same_file(name, path) or path.startswith(f"{name}/") for name in names)


def sessions_changing(
    index: Index, paths: Sequence[str], scope: Scope, before: str, limit: int
) -> list[Entry]:
    """Return the last sessions begun before a time that changed a file with one of these paths' names.

    Those that changed the first path itself come before those that changed a namesake in another folder.
    """
    first = paths[0] if paths else ""
    changed_it = (
        "EXISTS (SELECT 1 FROM details, json_each(fields, '$.files') WHERE page = number "
        "AND ('/' || ? LIKE '%/' || value OR value LIKE '%/' || ?))"
    )
    changing = f"number IN (SELECT page FROM entities WHERE in_session = 1 AND key {AMONG})"
    sql = f"{changing} AND time <= ? ORDER BY {changed_it} DESC, min(ended, ?) DESC, path LIMIT ?"
    pages = select_in(index, scope, sql, list(map(_key, paths)), before, first, first, before, limit)
    return list(dict.fromkeys(filter(None, (live_page(index, page) for page in pages))))


def sessions_during(index: Index, scope: Scope, start: str, end: str, limit: int) -> list[Entry]:
    """Return the sessions that were under way at some time from `start` to `end`, the last begun first."""
    begun = "time <= ? AND NOT archived ORDER BY time DESC, path LIMIT ?"
    return select_in(index, scope._replace(types=["session"], since=start), begun, end, limit)
