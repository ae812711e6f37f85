"""The agent at the other end, and the part of the wiki that it may see."""

from functools import cached_property

from indexer.db.catalog import Entry, Scope, at_path, resolve
from indexer.errors import MemkitError, NotFoundError
from memkit.machine import pauses
from memkit.reading.standing import Note, read_notes
from memkit.workspace.workspace import Workspace


class Caller:
    """For one call. `cwd` is empty where the project was named, or there is none."""

    def __init__(self, workspace: Workspace, agent: str, project: str | None, cwd: str) -> None:
        self.workspace = workspace
        self.agent = agent
        self.project = project
        self.cwd = cwd
        self.is_recorded = not pauses.is_off()

    @property
    def scope(self) -> Scope:
        return self.workspace.agent_scope(self.project)

    @property
    def named_project(self) -> str | None:
        """For a writer. None lets it work the project out from `cwd`, and record it if it is new."""
        return None if self.cwd else self.project or ""

    @cached_property
    def _notes(self) -> dict[str, Note]:
        return {note.entry.path: note for note in read_notes(self.workspace, self.scope)}

    @property
    def held_notes(self) -> set[str]:
        """The paths of agents' notes that wait for the user's approval."""
        if not self.workspace.settings["trust.hold_agent_notes"]:
            return set()
        return {path for path, note in self._notes.items() if note.state == "held"}

    def source_of(self, page: Entry) -> str:
        """The agent of a session; the kind, writer and state of any other page."""
        if page.type == "session":
            return page.agent or page.type
        if (note := self._notes.get(page.path)) is None:
            return page.type or "page"
        state = "" if note.state in ("", "superseded", "retracted") else f"({note.state})"
        return " ".join(filter(None, (f"{page.type} note", note.label, state)))

    def page_at(self, ref: str) -> Entry:
        """A page that is out of reach is refused in the same words as one that does not exist."""
        unknown = NotFoundError(
            f"No page of this project is called `{ref[:200]}`. Call search to find a ref."
        )
        try:
            page = resolve(self.workspace.index, ref)[0]
        except NotFoundError:
            raise unknown from None
        except MemkitError:  # its message lists paths, perhaps of other projects
            raise MemkitError(
                f"`{ref[:200]}` names several pages. Call search, and use a ref from it."
            ) from None
        if not at_path(self.workspace.index, page.path, self.scope) or page.path in self.held_notes:
            raise unknown
        return page

    def require_recording(self) -> None:
        if not self.is_recorded:
            raise MemkitError(
                "Nothing was saved: the user has turned memory off for now. Carry on without it."
            )
