"""Which sessions belong in this wiki, and under which project."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from indexer.syntax.files import lines_of
from memkit.git.repository import Repository
from memkit.machine.paths import is_same, real
from memkit.store.tombstones import Tombstones
from memkit.workspace.identity import project_name
from memkit.workspace.projects import Projects, bound_wiki, is_excluded_folder, is_excluded_project
from memkit.workspace.settings import Settings
from memkit.workspace.workspace import Workspace

ANY_PROJECT = "*"
OUTSIDE = "in no project of this shared wiki"
JOINED = "memkit-joined"  # a file in the git folder of a wiki that `init --from` made


class Verdict(NamedTuple):
    project: str
    refusal: str = ""
    elsewhere: Path | None = None  # the wiki that it is bound to


class Admission:
    """Files sessions under `chosen_project`, if given. A shared wiki also takes the project `named`."""

    def __init__(self, workspace: Workspace, chosen_project: str = "", named: str = "") -> None:
        self.projects = Projects(workspace.root)
        self._known = self.projects.names
        self._named = named or chosen_project
        self._workspace = workspace
        self._settings = workspace.settings
        self._chosen = chosen_project
        self._forgotten = Tombstones.in_wiki(workspace.root)
        self._verdicts: dict[tuple[str, str], Verdict] = {}

    @property
    def rules(self) -> str:
        """Changes when a session that was refused might now be taken."""
        excluded = [self._settings[f"capture.exclude_{what}"] for what in ("projects", "paths")]
        places = [
            [binding.get(key) for key in ("wiki", "projects", "folders")]
            for binding in self._settings.bindings
        ]
        own = [] if self._own is None else [sorted(self._own), self._named]
        return repr((excluded, places, self._workspace.named and bool(places), *own))

    @cached_property
    def _own(self) -> set[str] | None:
        """The projects of a wiki that others read, which takes no more unasked; None for any other wiki."""
        repository = Repository.find(self._workspace.root)
        if repository is None or not repository.welcomes_wiki():
            return None
        git_dir = repository.git_dir
        is_made_by_git = (git_dir / "description").exists()  # memkit's own repositories lack the file
        if not repository.is_own or (is_made_by_git and repository.source_file()):
            return {*self._known, self.projects.assign(repository.checkout.top)}
        is_clone = is_made_by_git and "\tclone: " in "".join(lines_of(git_dir / "logs" / "HEAD")[:1])
        return self._known if is_clone or (git_dir / JOINED).exists() else None

    def tell_of_outsiders(self) -> None:
        names = {verdict.project for verdict in self._verdicts.values() if verdict.refusal == OUTSIDE} - {""}
        if names and not self._named:
            self._workspace.notify(
                f"Others may read this wiki, so the sessions of {', '.join(sorted(names))} stay in the "
                "agents' logs only. `memkit import --project NAME` adds a project for good."
            )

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
        if (home := self._home_of(cwd, remote, project)) != self._workspace.root:
            return Verdict(project, f"bound for {home}", home)
        return Verdict(project, "" if self._is_welcome(cwd, remote, project) else OUTSIDE)

    def _is_welcome(self, cwd: str, remote: str, project: str) -> bool:
        if self._own is None or project in self._own or self._named == ANY_PROJECT:
            return True
        if self._named and project == self.projects.current_name(project_name(self._named)):
            return True
        bound = bound_wiki(self._settings, cwd, remote, project)
        return bound is not None and is_same(bound, self._workspace.root)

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
