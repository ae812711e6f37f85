"""Keeps a hook's answers current, without ever making the agent wait for a long build."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from indexer.db.index import Index, IndexUnavailableError, rebuild_on_damage
from indexer.db.injection import count_changes
from memkit.reading.viewer import Viewer
from memkit.workspace.workspace import Workspace

Answer = TypeVar("Answer")

_FEW_PAGES = 20


def answer_from_current_pages(
    viewer: Viewer, compose: Callable[[], Answer], *, whole_wiki: bool = False, patience: float = 0.0
) -> Answer:
    """Return `compose()` once the notes, or the `whole_wiki`, and each page that it quotes are indexed.

    Larger work goes to a detached process, and is waited for at most `patience` seconds.
    """
    workspace = viewer.workspace
    try:
        if count_changes(workspace.index) if whole_wiki else _notes_changed(workspace):
            _catch_up(workspace)
        answer = _in_snapshot(workspace.index, compose)
        if not viewer.met_stale_page:
            return answer
        _catch_up(workspace)
    except IndexUnavailableError:
        _start_repair(viewer, patience)
        workspace.index.close()
        # An index that is behind can still answer, unless it may have missed a retraction.
        if _notes_changed(workspace):
            raise
    viewer.reset()
    return _in_snapshot(workspace.index, compose)


def _notes_changed(workspace: Workspace) -> bool:
    """Tell whether a note has changed. A vault may spell the folder in its own way."""
    with os.scandir(workspace.root) as found:
        names = [f.name for f in found if f.name.lower() == "notes" and f.is_dir(follow_symlinks=False)]
    return any(count_changes(workspace.index, f"{name}/") for name in names or ["notes"])


@rebuild_on_damage
def _in_snapshot(index: Index, compose: Callable[[], Answer]) -> Answer:
    with index.snapshot():
        return compose()


def _catch_up(workspace: Workspace) -> None:
    if count_changes(workspace.index, "", _FEW_PAGES) >= _FEW_PAGES:
        raise IndexUnavailableError("Many pages have changed. They are being indexed in the background.")
    workspace.refresh()


def _start_repair(viewer: Viewer, seconds: float) -> None:
    from subprocess import TimeoutExpired

    from memkit.agents.hooks import background

    repair = background.start(background.Job(str(viewer.workspace.root), viewer.agent))
    with suppress(TimeoutExpired):
        repair.wait(seconds)
