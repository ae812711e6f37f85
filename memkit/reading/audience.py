"""Who is being told, and so which pages and passages may be injected unasked."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from indexer.db.catalog import (
    NOTE_TYPES,
    Entry,
    Scope,
    fields_of,
    of_session,
    overrides_of,
    passages,
    with_id,
)
from indexer.db.injection import is_current, retracted_turns
from indexer.syntax.passages import Passage
from memkit.format.quoting import quoted
from memkit.workspace.projects import Projects, is_excluded_folder, is_excluded_project
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memkit.reading.standing import Note


def project_of(workspace: Workspace, cwd: str) -> str | None:
    """Also for a folder that is new to the wiki: the name that its first capture will give it."""
    projects = Projects(workspace.root)
    if cwd in ("", os.path.expanduser("~"), os.path.dirname(cwd)):
        return projects.known_name(cwd)
    return projects.assign(cwd) or None


def is_excluded(workspace: Workspace, cwd: str, project: str | None) -> bool:
    """Nothing is captured there, and nothing is injected."""
    settings = workspace.settings
    return is_excluded_folder(settings, cwd) or is_excluded_project(settings, project or "", cwd)


class Audience:
    """An agent's session in `project`. Without `session`, one that has not begun."""

    def __init__(
        self, workspace: Workspace, project: str | None, cwd: str = "", agent: str = "", session: str = ""
    ) -> None:
        self.workspace = workspace
        self.index = workspace.index
        self.project = project
        self.cwd = cwd
        self.agent = agent
        self.session = session.encode(errors="replace").decode()
        self.met_stale_page = False

    @property
    def scope(self) -> Scope:
        return self.workspace.agent_scope(self.project)._replace(without_session=self.session)

    def live_page(self, entry: Entry) -> Entry | None:
        """The page, or the one that it is the archived original of, if its text may be injected."""
        live = next(iter(with_id(self.index, entry.id)), None) if entry.archived else entry
        if live is None:
            return None
        if not all(is_current(self.index, page) for page in {entry, live}):
            self.met_stale_page = True
            return None
        if live.type in NOTE_TYPES:
            return live if live.path in self.notes else None
        is_withdrawn = any(not override.turn for override in overrides_of(self.index, live))
        return None if is_withdrawn or live.type == "correction" else live

    @cached_property
    def notes(self) -> "dict[str, Note]":
        """Those in force, by path: not expired, held back or waiting for approval."""
        from memkit.reading.standing import injectable_notes

        return {note.entry.path: note for note in injectable_notes(self.workspace, self.project)}

    def label(self, page: Entry) -> str:
        """What kind of page it is, and who wrote it unless that was this user."""
        if page.type not in NOTE_TYPES:
            return page.type or "page"
        note = self.notes[page.path]
        is_own = not page.agent and note.author == self.workspace.user
        return f"{page.type} note {'' if is_own else note.label}".strip()

    def start_afresh(self) -> None:
        """After the index has changed."""
        self.met_stale_page = False
        for name in ("notes", "_silenced_turns"):
            vars(self).pop(name, None)

    def sayable(self, page: Entry, found: list[Passage]) -> list[Passage]:
        """Without tool calls and their output, what was retracted, and this session's own turns."""
        overridden = {override.turn for override in overrides_of(self.index, page)}
        # A summary's fact and the turn behind it have different ids, so retracting one silences the other.
        if overridden and page.type == "session" and with_id(self.index, page.id, archived=True):
            return []
        silenced = overridden | self._silenced_turns
        return [p for p in found if p.speaker != "tool" and p.turn not in silenced]

    @cached_property
    def _silenced_turns(self) -> set[str]:
        own = of_session(self.index, self.session)
        headers = fields_of(self.index, own)
        # A fork repeats the turns of the session that it came from.
        forked = [page for page in own if "parent" in headers[page.path]]
        repeated = {passage.turn for page in forked for passage in passages(self.index, page.number)}
        return (retracted_turns(self.index) | repeated) - {""}

    def quote(self, passage: Passage, text: str, size: int) -> str:
        """Turns were redacted when they were imported; other text may have been typed by hand."""
        return quoted(self.workspace.redactor.redact(text) if passage.speaker == "page" else text, size)
