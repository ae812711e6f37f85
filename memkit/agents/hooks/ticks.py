"""Carries out the user's decisions, and among them the boxes ticked on the review page."""

import os
import re
import sys
from functools import partial
from pathlib import Path

from indexer.errors import MemkitError
from memkit.agents.hooks.live import recent_logs
from memkit.agents.hooks.log import log_fault
from memkit.format.folders import OVERVIEWS_FOLDER, REVIEW_PAGE
from memkit.notes.reviewing import Decided, Decisions, decide
from memkit.overviews.folder import ticked
from memkit.overviews.review import APPROVE, DISMISS, key_file, seal
from memkit.reading.waiting import PLAN, waiting
from memkit.sources.model import Session
from memkit.sources.registry import SOURCES
from memkit.store.overviews import ensure_overviews
from memkit.workspace.workspace import Workspace


def apply_decisions(workspace: Workspace, decisions: Decisions, project: str | None = None) -> list[Decided]:
    """Decide on notes, facts and the compaction plan, and bring the review page up to date."""
    from memkit.compaction.planning import carry_out as compact
    from memkit.compaction.planning import saved_plan
    from memkit.compaction.plans import Plan

    approve, dismiss = ([ref for ref in refs if ref != PLAN] for refs in decisions[:2])
    wording = {ref: text for ref, text in decisions.wording.items() if ref != PLAN}
    done = decide(workspace, Decisions(approve, dismiss, wording), project)
    if PLAN in decisions.dismiss:
        Plan(workspace).discard()
        done.append(Decided(PLAN, "the compaction plan", "dismissed"))
    elif PLAN in decisions.approve:
        if not (plan := saved_plan(workspace)):
            raise MemkitError("No compaction plan is waiting. `memkit compact --dry-run` makes one.")
        compact(workspace, plan)
        done.append(Decided(PLAN, "the compaction plan", "applied"))
    ensure_overviews(workspace)
    return done


def take_ticks(workspace: Workspace) -> list[Decided]:
    """Carry out what is ticked. A failure is only reported: the ticks stay, and the caller has other work."""
    try:
        return apply_decisions(workspace, _ticked_decisions(workspace))
    except (MemkitError, OSError) as error:
        workspace.notify(f"The ticks on {REVIEW_PAGE} were not carried out: {error}")
        return []


def _ticked_decisions(workspace: Workspace) -> Decisions:
    """An item with both boxes ticked waits, and keeps its ticks."""
    seals = ticked((workspace.root / REVIEW_PAGE).read_bytes())
    workspace.refresh(complete=True)
    rows = waiting(workspace)
    approve, dismiss = (
        [due.note.entry.ref for due in rows if seal(workspace, due, verb) in seals]
        for verb in (APPROVE, DISMISS)
    )
    if len(approve) + len(dismiss) < len(seals):
        workspace.notify(f"A tick on {REVIEW_PAGE} is void: its item has changed, or was decided already.")
    if (approve or dismiss) and _was_edited_by_an_agent(workspace):
        key_file(workspace).unlink()  # which breaks every seal
        workspace.notify(f"An agent edited {REVIEW_PAGE}, so its ticks are void. Tick your own again.")
        approve, dismiss = [], []
    both = set(approve) & set(dismiss)
    if both:
        workspace.notify(f"On {REVIEW_PAGE}, both boxes are ticked for {', '.join(sorted(both))}. Clear one.")
    return Decisions([ref for ref in approve if ref not in both], [ref for ref in dismiss if ref not in both])


def _was_edited_by_an_agent(workspace: Workspace) -> bool:
    """Tell whether a connected agent's call, since the key was made, changed the page or wrote a tick."""
    since = os.path.getmtime(key_file(workspace))
    for log in (log for log in recent_logs(workspace) if log.modified >= since):
        for said in SOURCES[log.source].read(log, Session(log.source)):
            is_edit = said.tool and (said.changed or re.search(r"\[\\?[xX]", said.text))
            is_old = said.time and said.time.timestamp() < since
            if is_edit and not is_old and re.search(rf"(?i){OVERVIEWS_FOLDER}[/\\]|review\W+md", said.text):
                return True
    return False


if __name__ == "__main__":
    take_ticks(Workspace(Path(sys.argv[1]), notify=partial(log_fault, "review")))
