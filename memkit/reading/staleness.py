"""Checks hits against the project's repository: which files changed since, and what was merged."""

import re
from functools import partial
from typing import Literal, NamedTuple

from indexer.db.catalog import Entry, fields_of
from indexer.git import ask_git
from indexer.search.hits import Found
from indexer.syntax.header import text_of
from memkit.git.files import Checkout, find_checkout
from memkit.workspace.workspace import Workspace, working_folder

_SECONDS = 1.0  # for each question to git; a slow repository goes without the mark
_MOST_HITS = 10

State = Literal["", "merged", "branch", "unknown"]


class WorkState(NamedTuple):
    state: State = ""  # empty where the question does not arise
    branch: str = ""  # the default branch, or the one that the work is still on

    @property
    def sentence(self) -> str:
        return {
            "": "",
            "merged": f"Its work reached {self.branch}.",
            "branch": f"Its work is still on branch {self.branch}.",
            "unknown": f"Whether {self.branch} has its work cannot be told.",
        }[self.state]


def work_states(workspace: Workspace, pages: list[Entry], cwd: str = "") -> list[WorkState]:
    """Return a state for each page. Only sessions of the project at `cwd` that changed files have one."""
    checkout = find_checkout(cwd or working_folder())
    project = workspace.project_at(cwd) if checkout else None
    own = [page for page in pages[:_MOST_HITS] if page.project == project and page.type == "session"]
    headers, states = fields_of(workspace.index, own), {}
    if checkout and (changing := [page for page in own if headers[page.path].get("files")]):
        from memkit.reading.branches import branches_holding

        default, branches = branches_holding(workspace.index, checkout, changing)
        for page, branch in branches.items():
            state: State = "merged" if branch == default else "branch" if branch else "unknown"
            states[page] = WorkState(state, branch or default)
    return [states.get(page, WorkState()) for page in pages]


def changed_files(workspace: Workspace, hits: list[Found], cwd: str = "") -> list[list[str]]:
    """A list for each hit. Empty outside the repository of the hit's project."""
    changed: list[list[str]] = [[] for _ in hits]
    checkout = find_checkout(cwd or working_folder())
    project = workspace.project_at(cwd) if checkout else None
    if not checkout or not project:
        return changed
    from indexer.syntax.entities import entities_in, same_file

    for number, hit in enumerate(hits[:_MOST_HITS]):
        named = [name for kind, name in entities_in(hit.excerpt) if kind == "file"]
        if named and hit.entry.project == project:
            header = fields_of(workspace.index, [hit.entry]).get(hit.entry.path, {})
            since = _changed_since(checkout, text_of(header, "commit"), hit.entry.ended)
            changed[number] = [file for file in since if any(same_file(file, name) for name in named)][:5]
    return changed


def _changed_since(checkout: Checkout, commit: str, time: str) -> list[str]:
    """Since the session's commit, or if the log named none that is here, the last one before its end."""
    ask = partial(ask_git, checkout.top, git_dir=checkout.git_dir, seconds=_SECONDS)

    def differences(base: str) -> str | None:
        if not re.fullmatch(r"[0-9a-f]{7,64}", base):
            return None
        return ask("diff", "--name-only", "--no-renames", "-z", base, "--")

    listing = differences(commit)
    if listing is None and time:
        before = ask("rev-list", "-1", f"--before={time}", "HEAD")
        listing = differences((before or "").strip())
    return (listing or "").split("\0")[:-1]
