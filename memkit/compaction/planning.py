"""Makes a compaction plan, and carries one out."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from indexer.db.catalog import with_id
from indexer.db.index import Progress
from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.compaction.applying import CHANGED, apply_plan
from memkit.compaction.gate import Recall, Verdict, judge
from memkit.compaction.plans import Plan, Planned
from memkit.compaction.rendering import short_page
from memkit.compaction.selection import Selector
from memkit.learning.filing import Filing
from memkit.learning.material import withheld
from memkit.learning.record import unlearned
from memkit.learning.run import Announce, learn_sessions
from memkit.llm import Model
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace

NO_MODEL = "it is not learned yet, and no model is configured"

_DEFAULT_LIMIT = 50


class Report(NamedTuple):
    verdicts: list[Verdict]
    recall: Recall = Recall()
    failure: str = ""  # why the model did not get through all the sessions

    @property
    def passing(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if not verdict.reasons]

    @property
    def totals(self) -> list[str]:
        """A line each on the pages, the new facts and the recall."""
        passing, recall = self.passing, self.recall
        before, after = sum(len(v.full.data) for v in passing), sum(len(v.short) for v in passing)
        sizes = f", from {before / 1000:,.1f} kB to {after / 1000:,.1f} kB" * bool(passing)
        lines = [f"Passed: {len(passing)} of {counted(len(self.verdicts), 'page')}{sizes}."]
        if lessons := [verdict.lesson for verdict in passing if verdict.lesson]:
            doubts = [fact.line.doubt for lesson in lessons for fact in lesson.facts]
            dropped = sum(len(lesson.dropped) for lesson in lessons)
            lines.append(
                f"Facts: {len(doubts):,} new; {sum(map(bool, doubts))} flagged; {dropped} more dropped."
            )
        if recall.probes:
            lines.append(
                f"Recall over {recall.probes} probes: {recall.before:.1%} before, {recall.after:.1%} after."
            )
        return lines


def make_plan(
    workspace: Workspace,
    model: Model | None,
    refs: Sequence[str] = (),
    limit: int | None = None,
    project: str | None = None,
    *,
    announce: Announce | None = None,
    progress: Progress = lambda what, done, total: None,
) -> Report:
    """Judge the short pages of the named or the coldest pages, and save the plan. The wiki is not changed."""
    workspace.refresh(progress, complete=True)
    plan, selector = Plan(workspace), Selector(workspace)
    plan.decide([page.id for page in plan.pages() if page.is_rejected], "rejected")
    if refs:
        named = [entry for entry in selector.entries_named(refs) if project in (None, entry.project)]
        pages = list(map(selector.load, named[:limit]))
    else:  # a page that was refused comes last, or such pages would fill every run
        cold = selector.coldest(project, plan.decided("rejected"), plan.decided("refused"))
        pages = list(islice(cold, limit or _DEFAULT_LIMIT))
    verdicts = [Verdict(full, reasons=[full.refusal] * bool(full.refusal)) for full in pages]
    sessions = {v.full.entry: v for v in verdicts if not v.reasons and v.full.entry.type == "session"}
    barred = withheld(workspace, list(sessions))  # no model may read these, so they are folded without facts
    readable = sorted(sessions.keys() - barred.keys(), key=lambda page: (page.time, page.path))
    new = [sessions[page] for page in unlearned(workspace, readable)]
    failure = _learn(workspace, model, new, announce, progress) if model and new else ""
    for verdict in () if model else new:
        verdict.reasons.append(NO_MODEL)
    report = _judged(workspace, verdicts, progress)._replace(failure=failure)
    plan.decide([verdict.ref for verdict in verdicts if verdict.reasons and not failure], "refused")
    plan.save(verdicts, report.totals)
    return report


def _learn(
    workspace: Workspace, model: Model, verdicts: list[Verdict], announce: Announce | None, progress: Progress
) -> str:
    """Give each verdict its session's lesson, which is not filed yet. Return the model's failure, if any."""
    sessions = [verdict.full.entry for verdict in verdicts]
    run = learn_sessions(
        workspace, sessions, model, rules=False, dry_run=True, announce=announce, progress=progress
    )
    if run.report.failure and not run.lessons:
        raise MemkitError(run.report.failure)
    lessons = {lesson.page.id: lesson for lesson in run.lessons}
    left = unlearned(workspace, [page for page in sessions if page.id not in lessons])
    for verdict in verdicts:
        verdict.lesson = lesson = lessons.get(verdict.ref)
        if lesson and lesson.refusal:
            verdict.reasons.append(lesson.refusal)
        elif verdict.full.entry in left:
            verdict.reasons.append(run.report.failure or "it changed while the model was reading")
    workspace.refresh(progress, complete=True)  # the model may have taken an hour
    return run.report.failure


def _judged(workspace: Workspace, verdicts: list[Verdict], progress: Progress) -> Report:
    passing = [verdict for verdict in verdicts if not verdict.reasons]
    filing = Filing(workspace, [verdict.lesson for verdict in passing if verdict.lesson])
    placed = {lesson.page.id: lesson for lesson in filing.lessons}
    for done, verdict in enumerate(passing):
        progress("Folding", done, len(passing))
        verdict.short = short_page(workspace, verdict.full, placed.get(verdict.ref))
    return Report(verdicts, judge(workspace, verdicts, progress))


def saved_plan(
    workspace: Workspace, refs: Sequence[str] = (), limit: int | None = None, project: str | None = None
) -> list[Planned]:
    """Return the saved plan, or its part for the named pages or project; empty if it lacks a named page."""
    pages = Plan(workspace).pages()
    index = workspace.refresh(complete=True)
    if project is not None:
        pages = [page for page in pages if any(e.project == project for e in with_id(index, page.id))]
    if pages and refs:
        wanted = {entry.id for entry in Selector(workspace).entries_named(refs)}
        pages = [page for page in pages if page.id in wanted]
        return pages[:limit] if len(pages) == len(wanted) else []
    return pages[:limit]


def carry_out(
    workspace: Workspace, pages: Sequence[Planned], progress: Progress = lambda what, done, total: None
) -> Report:
    """Judge these pages of the saved plan again, and apply what passes. No model is called."""
    index = workspace.refresh(progress, complete=True)
    plan, selector, verdicts = Plan(workspace), Selector(workspace), []
    for page in pages:
        if not (found := with_id(index, page.id)):
            workspace.notify(f"{page.path} was deleted after the plan was made.")
            continue
        full = selector.load(found[0])
        reason = (
            "you rejected it" if page.is_rejected else full.refusal or CHANGED * (full.digest != page.digest)
        )
        verdicts.append(Verdict(full, page.lesson, reasons=[reason] * bool(reason)))
    report = _judged(workspace, verdicts, progress)
    plan.decide([page.id for page in pages if page.is_rejected], "rejected")
    with writing(workspace, "Compact pages") as change:
        apply_plan(change, report.passing, progress)
        plan.remove([page.id for page in pages])  # before the commit, which lists what waits for review
    plan.decide([verdict.ref for verdict in report.passing], "")
    workspace.refresh(progress, complete=True)
    return report
