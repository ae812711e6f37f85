"""Prepares what a caller gives for a new page: its text and its project."""

from indexer.errors import MemkitError
from indexer.syntax.files import unix_lines
from indexer.text.printable import printable
from memkit.git.files import find_checkout
from memkit.machine.paths import is_same
from memkit.store.admission import OUTSIDE, Admission
from memkit.store.change import Change
from memkit.workspace.identity import project_name
from memkit.workspace.projects import RECORD, Projects
from memkit.workspace.workspace import Workspace, working_folder


def clean(workspace: Workspace, text: str) -> str:
    """Remove secrets, and invisible characters, which could hide one."""
    return workspace.redactor.redact(printable(unix_lines(text))).strip()


def one_line(workspace: Workspace, text: str) -> str:
    return " ".join(clean(workspace, text).split())


def project_named(workspace: Workspace, name: str) -> str:
    if name and not project_name(name):
        raise MemkitError(f"`{name}` cannot name a project. Use letters or digits; see `memkit project`.")
    return Projects(workspace.root).current_name(project_name(clean(workspace, name)))


def project_for(change: Change, named: str | None, cwd: str = "") -> str:
    """Return `named`, else the project of `cwd`. A folder that is new to the wiki becomes a project."""
    workspace = change.workspace
    if named is not None:
        return project_named(workspace, named)
    if known := workspace.project_at(cwd):
        return known
    if not is_project_folder(workspace, cwd):
        return ""
    admission = Admission(workspace)
    verdict = admission.judge(cwd or working_folder(), "")
    if verdict.refusal and (cwd or verdict.refusal != OUTSIDE):  # a person chooses to share this one page
        raise MemkitError(
            f"Nothing was saved: this folder is {verdict.refusal}. Name a project with --project."
        )
    change.append_lines(RECORD, admission.lines_to_record())
    return verdict.project


def is_project_folder(workspace: Workspace, cwd: str) -> bool:
    """Return whether a folder is a project's: an agent's always, a person's in a code repository."""
    if cwd:
        return True
    checkout = find_checkout(working_folder())
    return checkout is not None and not any(is_same(checkout.top, top) for top in (workspace.root, "~"))
