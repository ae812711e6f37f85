"""Decides which pages and passages a caller may see. No other module does."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING

from indexer.db.catalog import (
    NOTE_TYPES,
    UNCHECKED,
    Entry,
    Scope,
    at_path,
    citations_of,
    doubted_pages,
    fields_of,
    live_page,
    of_session,
    overrides_of,
    passages,
)
from indexer.db.facts import Fact
from indexer.db.injection import is_current, retracted_turns
from indexer.syntax.header import is_true, text_of
from indexer.syntax.passages import Passage
from memkit.format.work_fields import state_named
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memkit.trust.standing import Note


# The project of what an agent notes down outside any project, as in a chat app. Only such agents see it.
NO_PROJECT = "no-project"


class Level(IntEnum):
    """Each level sees a part of what the one before it sees."""

    PERSON = 0  # every page
    ASKING = 1  # an agent or a model: memkit's pages and shared folders, without held notes
    UNASKED = 2  # injected text: only what is in force, and never a tool's output


class Viewer:
    """Someone who reads `project` and the pages that have none; with no project, all of them.

    An agent outside any project passes "", and so sees only the pages that have none, and NO_PROJECT's.
    """

    def __init__(
        self,
        workspace: Workspace,
        level: Level = Level.PERSON,
        project: str | None = None,
        *,
        cwd: str = "",
        agent: str = "",
        session: str = "",
        siblings: Sequence[str] = (),
        hidden: Sequence[str] = (),  # paths
    ) -> None:
        self._hidden = tuple(hidden)
        self.workspace = workspace
        self.index = workspace.index
        self.level = level
        self.project = project
        self.siblings = tuple(siblings)  # projects that it reads as well
        self.cwd = cwd
        self.agent = agent
        self.session = session.encode(errors="replace").decode()
        self.met_stale_page = False
        self._notes_read: dict[str, Note] = {}

    @cached_property
    def scope(self) -> Scope:
        """The pages that a query may return."""
        if self.level == Level.PERSON:
            return self.scope_with_held_notes
        held = [
            path for path, doubt in self._doubts.items() if doubt != UNCHECKED or self.level > Level.ASKING
        ]
        if self.workspace.holds_agent_notes:
            held += [path for path, note in self.notes.items() if note.state == "held"]
        return self.scope_with_held_notes._replace(without_paths=tuple(held))

    @cached_property
    def _doubts(self) -> dict[str, str]:
        return doubted_pages(self.index) | dict.fromkeys(self._hidden, "hidden")

    @property
    def unchecked(self) -> list[Entry]:
        """The notes and open work of agents whose sessions could not be seen, newest first.

        An agent may ask for one. Unasked, it is told only the kind, author, date and ref.
        """
        paths = (path for path, doubt in self._doubts.items() if doubt == UNCHECKED)
        pages = [page for path in paths if (page := at_path(self.index, path, self.scope_with_held_notes))]
        headers, notes = fields_of(self.index, pages), self.notes_among(pages)
        return [
            page
            for page in pages
            if (page.path in notes and notes[page.path].state == UNCHECKED)
            or (page.type not in NOTE_TYPES and state_named(text_of(headers[page.path], "status")) == "open")
        ]

    @property
    def scope_with_held_notes(self) -> Scope:
        folders = None if self.level == Level.PERSON else self.workspace.settings["context.folders"]
        project = NO_PROJECT if self.project == "" else self.project
        return Scope(
            project,
            shared_folders=folders,
            without_session=self.session,
            siblings=self.siblings,
            without_paths=self._hidden,
        )

    @cached_property
    def notes(self) -> "dict[str, Note]":
        """The notes by path, newest first, each with its state."""
        from memkit.trust.standing import read_notes

        return {note.entry.path: note for note in read_notes(self.workspace, self.scope_with_held_notes)}

    def notes_among(self, pages: Sequence[Entry]) -> "dict[str, Note]":
        """Return these notes by path, and perhaps others. A prompt cannot afford to read them all."""
        if "notes" in vars(self):
            return self.notes
        if unread := [page for page in pages if page.path not in self._notes_read]:
            from memkit.trust.standing import read_notes

            found = read_notes(self.workspace, self.scope_with_held_notes, only=unread)
            self._notes_read = {note.entry.path: note for note in found} | self._notes_read
        return self._notes_read

    @property
    def notes_in_force(self) -> "list[Note]":
        """The notes that are not expired, withdrawn or waiting for approval: standing rules first."""
        return sorted((n for n in self.notes.values() if not n.state), key=lambda note: not note.is_rule)

    def is_in_force(self, page: Entry) -> bool:
        """Tell whether this is a note that still holds, whatever another page says of it."""
        note = self.notes_among([page]).get(page.path) if page.type in NOTE_TYPES else None
        return bool(note and not note.state)

    def reset(self) -> None:
        """Drop what was read from the index, after it has changed."""
        self.met_stale_page = False
        self._notes_read = {}
        for name in ("scope", "notes", "_doubts", "_silenced_turns"):
            vars(self).pop(name, None)

    def injectable_page(self, entry: Entry) -> Entry | None:
        """Return the page, or the one that it is the archived original of, if its text may be injected."""
        live = live_page(self.index, entry)
        if live is None or live.path in self._doubts:
            return None
        if not all(is_current(self.index, page) for page in {entry, live}):
            self.met_stale_page = True
            return None
        if live.type in NOTE_TYPES:
            note = self.notes_among([live]).get(live.path)
            return live if note and not note.state else None
        is_withdrawn = any(not override.turn for override in overrides_of(self.index, live))
        return None if is_withdrawn or live.type == "correction" else live

    def injectable_passages(self, page: Entry, found: list[Passage]) -> list[Passage]:
        """Drop tool calls and their output, retracted turns and this session's own turns."""
        overridden = {override.turn for override in overrides_of(self.index, page)}
        silenced = overridden | self._silenced_turns
        cited = citations_of(self.index, page) if silenced else []
        # A fact that was retracted by itself takes along the turns that it repeats.
        following = {fact for fact, turn in cited if turn in silenced}
        silenced |= following | {turn for fact, turn in cited if fact in overridden - following}
        return [p for p in found if p.speaker != "tool" and p.turn not in silenced]

    def visible_facts(self, facts: Iterable[Fact]) -> list[Fact]:
        """Return the facts that this viewer may see, in their order.

        A person sees all of the project's. An agent that asks sees none that is retracted, comes from its own
        session or stands on a page out of its reach. Injected facts are also current, and rest neither
        on a tool's output nor on a teammate's session or an unattended run.
        """
        projects = self.scope_with_held_notes.projects
        found = [fact for fact in facts if not projects or fact.project in projects]
        if self.level == Level.PERSON:
            return found
        homes = {page for page in {fact.page for fact in found} if at_path(self.index, page.path, self.scope)}
        found = [fact for fact in found if fact.page in homes and not fact.is_retracted]
        found = [f for f in found if not (self.session and f.source and f.source.session == self.session)]
        if self.level == Level.ASKING:
            return found
        found = [f for f in found if f.is_current and not f.from_tool]
        found = [f for f in found if self._silenced_turns.isdisjoint(f.cites)]
        pages = {page for fact in found for page in (fact.page, fact.source) if page}
        barred = {page for page in pages if not self.injectable_page(page)}
        if sessions := {fact.source for fact in found if fact.source}:
            from memkit.trust.authorship import once_own_pages

            barred |= sessions - once_own_pages(self.workspace, sessions)
            headers = fields_of(self.index, list(sessions))
            barred |= {page for page in sessions if is_true(headers[page.path], "unattended")}
        return [fact for fact in found if barred.isdisjoint((fact.page, fact.source))]

    @cached_property
    def _silenced_turns(self) -> set[str]:
        own = of_session(self.index, self.session)
        headers = fields_of(self.index, own)
        # A fork repeats the turns of the session that it came from.
        forked = [page for page in own if "parent" in headers[page.path]]
        repeated = {passage.turn for page in forked for passage in passages(self.index, page.number)}
        return (retracted_turns(self.index) | repeated) - {""}
