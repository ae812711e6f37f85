"""Starts a wiki, and reports its status."""

import re
from collections import Counter
from dataclasses import dataclass

from indexer.db.catalog import counts_by, fields_of, skipped_files
from indexer.db.index import Progress
from memkit.git.files import find_checkout
from memkit.workspace.workspace import Workspace

_SYNCED_FOLDER = re.compile(r"(?i)dropbox|mobile documents|icloud|onedrive|google ?drive|cloudstorage")

COLD = "cold page"


def initialise(workspace: Workspace) -> list[str]:
    """Write whichever starting files are missing, and return their paths."""
    from memkit.format.scaffold import starting_files
    from memkit.store.change import writing

    with writing(workspace, "Start the wiki") as change:
        for path, text in starting_files().items():
            change.create_if_missing(path, text)
        created = list(change.journal.checksums)
    if any(map(_SYNCED_FOLDER.match, workspace.root.parts)):
        workspace.notify(
            "This folder seems to be synced by a file service, which can damage .git. "
            "Exclude .git from that service, or keep the wiki elsewhere and use `memkit sync`."
        )
    return created


@dataclass(frozen=True)
class Status:
    wiki: str
    index: str
    pages: int
    types: dict[str, int]
    projects: dict[str, int]
    agents: dict[str, int]
    unpushed: int | None  # commits; None without a remote
    needs: dict[str, int]  # as `needs_of` counts


def status_of(workspace: Workspace, progress: Progress | None = None) -> Status:
    index = workspace.refresh(progress)
    for problem in skipped_files(index).values():
        workspace.notify(problem)
    types, projects, agents = (counts_by(index, column) for column in ("type", "project", "agent"))
    pages = sum(types.values()) - types.get("template", 0)
    projects.pop("", None)
    agents.pop("", None)
    return Status(
        str(workspace.root),
        index.file,
        pages,
        types,
        projects,
        agents,
        _unpushed(workspace),
        needs_of(workspace),
    )


def needs_of(workspace: Workspace) -> dict[str, int]:
    """Count what needs the user, by kind: what waits in `review`, then cold sessions. Refresh first."""
    from memkit.reading.waiting import waiting
    from memkit.retention.scores import cold_pages

    cold = [score.entry for score in cold_pages(workspace, types=["session"])]
    whole = sum("compacted" not in fields for fields in fields_of(workspace.index, cold).values())
    return dict(Counter(due.kind for due in waiting(workspace)) + Counter({COLD: whole}))


def _unpushed(workspace: Workspace) -> int | None:
    checkout = find_checkout(workspace.root)
    if not checkout or not checkout.remote:
        return None
    from memkit.sync.run import unpushed

    return unpushed(workspace)
