"""Which sessions belong in this wiki, and under which project."""

from pathlib import Path
from typing import NamedTuple

from memkit.machine.paths import is_same, real
from memkit.store.records import Forgotten
from memkit.workspace.identity import project_name
from memkit.workspace.projects import Projects, bound_wiki, is_excluded_folder, is_excluded_project
from memkit.workspace.settings import Settings
from memkit.workspace.workspace import Workspace


class Verdict(NamedTuple):
    project: str
    refusal: str = ""
    elsewhere: Path | None = None  # the wiki that it is bound to


class Admission:
    def __init__(self, workspace: Workspace, chosen_project: str = "") -> None:
        self.projects = Projects(workspace.root)
        self._workspace = workspace
        self._settings = workspace.settings
        self._chosen = chosen_project
        self._forgotten = Forgotten(workspace.root)
        self._verdicts: dict[tuple[str, str], Verdict] = {}

    @property
    def rules(self) -> str:
        """Changes when a session that was refused might now be taken."""
        excluded = [self._settings[f"capture.exclude_{what}"] for what in ("projects", "paths")]
        places = [
            [binding.get(key) for key in ("wiki", "projects", "folders")]
            for binding in self._settings.bindings
        ]
        return repr((excluded, places, self._workspace.named and bool(places)))

    def judge(self, cwd: str, remote: str) -> Verdict:
        if (cwd, remote) not in self._verdicts:
            self._verdicts[cwd, remote] = self._judge(cwd, remote)
        return self._verdicts[cwd, remote]

    def lines_to_record(self) -> list[str]:
        """Of admitted projects only: the wiki holds not even the name of one that was left out."""
        admitted = {verdict.project for verdict in self._verdicts.values() if not verdict.refusal}
        lines = [line for line in self.projects.new_lines if line.partition("\t")[0] in admitted]
        return [self._workspace.redactor.redact(line) for line in lines]

    def _judge(self, cwd: str, remote: str) -> Verdict:
        if is_excluded_folder(self._settings, cwd):
            return Verdict("", "in an excluded folder")
        project = self.projects.assign(self._workspace.redactor.redact(cwd), remote, self._chosen)
        project = project_name(self._workspace.redactor.redact(project))  # a scrubbed word may be its name
        if is_excluded_project(self._settings, project, cwd, remote):
            return Verdict(project, "in an excluded project")
        if self._forgotten.has_project(project):
            return Verdict(project, "in a forgotten project")
        home = self._home_of(cwd, remote, project)
        return (
            Verdict(project) if home == self._workspace.root else Verdict(project, f"bound for {home}", home)
        )

    def _home_of(self, cwd: str, remote: str, project: str) -> Path:
        """A bound wiki takes only its own projects. One that the user names outright takes everything."""
        root = self._workspace.root
        if not self._settings.bindings:
            return root
        bound = {real(binding["wiki"]) for binding in self._settings.bindings}
        default = real(Settings()["wiki"])
        if not any(is_same(root, known) for known in (default, *bound)):
            return root
        home = bound_wiki(self._settings, cwd, remote, project) or default
        return root if is_same(home, root) else home
