"""Chooses the wiki that connected agents use, and imports their history into it."""

import difflib
import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from indexer.db.index import Progress
from indexer.errors import MemkitError
from memkit.importing.report import ImportReport, ImportRequest
from memkit.importing.run import import_everywhere
from memkit.machine.paths import absolute, is_same
from memkit.sources.registry import SOURCES
from memkit.store.change import writing
from memkit.store.settings_edit import SettingsDocument, editing_own
from memkit.workspace.identity import project_name
from memkit.workspace.settings import SETTINGS, Settings
from memkit.workspace.workspace import Notify, Workspace


def general_wiki(named: Path | None, notify: Notify) -> Workspace:
    """Return the wiki for all that no binding claims, wherever `connect` is run."""
    workspace = Workspace(absolute(named or Settings()["wiki"]), notify=notify)
    workspace.named = False
    if os.path.isfile(workspace.root):
        raise MemkitError(f"{workspace.root} is a file, and a wiki is a folder. Name another with --wiki.")
    return workspace


def is_saved(workspace: Workspace) -> bool:
    """Tell whether a hook finds this wiki with no flag and no variable."""
    saved = SettingsDocument().values().get("wiki", SETTINGS["wiki"].default)
    return is_same(saved, workspace.root)


def save_choices(workspace: Workspace, left_out: Sequence[str]) -> None:
    """Save the wiki and the exclusions. Call it before any hook can capture an excluded project."""
    if not workspace.initialised:
        with writing(workspace, "Start the wiki"):
            pass
    with editing_own() as document:
        document.extend("capture.exclude_projects", left_out)
        if not is_saved(workspace):
            document.set("wiki", str(workspace.root))
    workspace.reload()


def import_history(
    workspace: Workspace, agents: Collection[str] | None, progress: Progress, *, dry_run: bool = False
) -> list[dict[Path, ImportReport]]:
    """Import the logs of each of `agents`; with None, every log on the machine."""
    names = [None] if agents is None else [agent for agent in agents if agent in SOURCES]
    requests = [ImportRequest(agent=name, dry_run=dry_run) for name in names]
    return [import_everywhere(workspace, request, progress) for request in requests]


def waiting_projects(
    workspace: Workspace, agents: Collection[str] | None, progress: Progress
) -> Counter[str]:
    """Count the sessions of each project that an import would bring."""
    projects: Counter[str] = Counter()
    for reports in import_history(workspace, agents, progress, dry_run=True):
        # Until the wiki is saved as the general one, it also counts what is bound for the others.
        projects += Counter({name: n for report in reports.values() for name, n in report.projects.items()})
    return projects


def checked_exclusions(names: Sequence[str], projects: Collection[str]) -> list[str]:
    """Return the projects' names. A likely typo is refused: it would import what was meant to stay out."""
    chosen = [project_name(name) for name in names]
    for name in chosen:
        close = set(difflib.get_close_matches(name, projects, cutoff=0.75)) - set(chosen)
        if name not in projects and close:
            raise MemkitError(
                f"No project to import is called `{name}`; did you mean `{min(close)}`? Nothing was changed. "
                f"To exclude it anyway: memkit config set --add capture.exclude_projects {name}"
            )
    return chosen
