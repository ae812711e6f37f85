"""The agent at the other end of one MCP call."""

import re

from indexer.db.catalog import NOTE_TYPES, Entry, Scope
from indexer.errors import MemkitError
from memkit.agents.hooks.live import live_writer
from memkit.machine import pauses
from memkit.notes.evidence import Writer
from memkit.reading.reader import Reader
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.identity import project_name
from memkit.workspace.projects import Projects
from memkit.workspace.workspace import Workspace


class Caller(Reader):
    """Reads as that agent. `cwd` is empty where the project was named, or there is none."""

    def __init__(self, workspace: Workspace, agent: str, project: str | None, cwd: str) -> None:
        viewer = Viewer(workspace, Level.ASKING, project or "", siblings=_grouped_with(workspace, project))
        super().__init__(viewer, track=not pauses.is_off())
        self.agent = agent
        self.project = project
        self.cwd = cwd
        self.hides_folder = False  # the client has roots, and did not give them

    @property
    def named_project(self) -> str | None:
        """The project for a writer. None lets it work one out from `cwd`, and record it if it is new."""
        return None if self.cwd else self.project or ""

    @property
    def own_scope(self) -> Scope:
        """The pages that it works on: it may only read those of the other projects in its group."""
        return self.viewer.scope._replace(siblings=())

    def writer(self, *, hearing: bool = False) -> Writer:
        return live_writer(self.workspace, self.agent, self.project or "", hearing=hearing)

    def source_of(self, page: Entry) -> str:
        """Return the agent of a session, or the kind, writer and state of a page, and any other project."""
        return self._kind_of(page) + (f" in {page.project}" if page.project in self.viewer.siblings else "")

    def _kind_of(self, page: Entry) -> str:
        if page.type == "session":
            return page.agent or page.type
        if page.type not in NOTE_TYPES or (note := self.viewer.notes.get(page.path)) is None:
            return page.type or "page"
        state = "" if note.state in ("", "superseded", "retracted") else f"({note.state})"
        return " ".join(filter(None, (f"{page.type} note", note.label, state)))

    def require_recording(self, *, is_about_user: bool = False) -> None:
        """Refuse to write while memory is off, or if the words may come from a project that is excluded."""
        if not self.track:
            raise MemkitError(
                "Nothing was saved: the user has turned memory off for now. Carry on without it."
            )
        settings = self.workspace.settings
        excludes = settings["capture.exclude_projects"] or settings["capture.exclude_paths"]
        if self.hides_folder or (excludes and not self.project and not is_about_user):
            raise MemkitError(
                "Nothing was saved: this client does not say which project is open. "
                "Tell the user to add `--project NAME` to `memkit mcp` in its settings."
            )


def _grouped_with(workspace: Workspace, project: str | None) -> list[str]:
    """Return the other projects of each group that `project` is in, less the excluded ones."""
    named = (map(project_name, re.split("[+,]", group)) for group in workspace.settings["context.groups"])
    groups = [set(map(Projects(workspace.root).current_name, filter(None, names))) for names in named]
    others = {name for group in groups if project in group for name in group} - {project}
    return sorted(name for name in others if not workspace.is_excluded("", name))
