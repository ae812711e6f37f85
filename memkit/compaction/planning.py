"""Makes a compaction plan, and carries one out."""

from collections.abc import Callable, Sequence

from indexer.db.catalog import with_id
from indexer.db.index import Progress
from memkit.compaction.ageing import propose_marks
from memkit.compaction.applying import CHANGED, apply_rewrites
from memkit.compaction.drafting import Cost, cost_of, draft_page
from memkit.compaction.gate import Draft, judge
from memkit.compaction.material import Material
from memkit.compaction.plans import PlanFolder, Saved
from memkit.compaction.review import Report, render_review
from memkit.compaction.selection import DEFAULT_LIMIT, Decisions, Refusal, Selector
from memkit.llm import Model, ModelError, UnusableModelError
from memkit.llm.exchange import FilteredError, RejectedError
from memkit.workspace.workspace import Workspace

NO_MODEL = "no model is configured"

_FAILURES_IN_A_ROW = 3


def make_plan(
    workspace: Workspace,
    model: Model | None,
    refs: Sequence[str] = (),
    limit: int | None = None,
    *,
    before_sending: Callable[[Cost], None] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Judge rewrites of the named pages, or of the coldest, and save them. The wiki is not changed."""
    workspace.refresh(progress, complete=True)
    folder, decisions = PlanFolder(workspace), Decisions(workspace)
    decisions.record([saved.id for saved in folder.read() if saved.rejected], "rejected")
    pages = _chosen(workspace, refs, limit)
    materials = [page for page in pages if isinstance(page, Material)]
    refusals = [page for page in pages if isinstance(page, Refusal)]
    if model is None:
        return Report([], [*(Refusal(m.entry.path, NO_MODEL, len(m.data)) for m in materials), *refusals])
    corrections = folder.corrections()
    drafts, fresh = [], []
    for material in materials:
        saved = corrections.get(material.entry.id)
        if saved and saved.digest == material.digest:
            drafts.append(saved.draft_for(material))
        else:
            fresh.append(material)
    if before_sending and (cost := cost_of(fresh, model)).calls:
        before_sending(cost)
    drafts += _draft_all(workspace, model, fresh, progress)
    workspace.refresh(progress, complete=True)  # the model may have taken an hour
    verdicts, recall = judge(workspace, drafts)
    report = Report(verdicts, refusals, recall)
    propose_marks(workspace, report.passing, model if workspace.settings["compact.verify"] else None)
    folder.write(verdicts, render_review(report, folder.file_for))
    return report


def _chosen(workspace: Workspace, refs: Sequence[str], limit: int | None) -> Sequence[Material | Refusal]:
    selector = Selector(workspace)
    if refs:
        return [selector.load(entry) for entry in selector.entries_named(refs)[:limit]]
    return selector.coldest(DEFAULT_LIMIT if limit is None else limit)


def _draft_all(
    workspace: Workspace, model: Model, materials: Sequence[Material], progress: Progress | None
) -> list[Draft]:
    drafts: list[Draft] = []
    failures = 0
    for done, material in enumerate(materials):
        if progress:
            progress("Rewriting page", done + 1, len(materials))
        try:
            drafts.append(draft_page(material, model, verified=workspace.settings["compact.verify"]))
            failures = 0
        except ModelError as error:
            # A rejection is about this page if a filter made it, or if the server took another page.
            took_another = any(not draft.failure for draft in drafts)
            failures += not isinstance(error, RejectedError if took_another else FilteredError)
            if isinstance(error, UnusableModelError) or failures == min(_FAILURES_IN_A_ROW, len(materials)):
                raise
            drafts.append(Draft(material, [], [], failure=str(error)))
    return drafts


def saved_plan(workspace: Workspace, refs: Sequence[str] = (), limit: int | None = None) -> list[Saved]:
    """Return the saved plan, or its part for the named pages; empty if it lacks one of them."""
    plan = PlanFolder(workspace).read()
    if plan and refs:
        workspace.refresh(complete=True)
        wanted = {entry.id for entry in Selector(workspace).entries_named(refs)}
        plan = [saved for saved in plan if saved.id in wanted]
        return plan[:limit] if len(plan) == len(wanted) else []
    return plan[:limit]


def carry_out(workspace: Workspace, plan: Sequence[Saved], progress: Progress | None = None) -> Report:
    """Judge the saved plan again and apply what passes. No model is called."""
    workspace.refresh(progress, complete=True)
    decisions, selector = Decisions(workspace), Selector(workspace)
    decisions.record([saved.id for saved in plan if saved.rejected], "rejected")
    pages = {saved.id: _as_draft(workspace, selector, saved) for saved in plan}
    verdicts, recall = judge(workspace, [page for page in pages.values() if isinstance(page, Draft)])
    planned = {saved.id: saved for saved in plan}
    for verdict in verdicts:  # exactly the plan, or nothing: a line is never dropped unseen
        newly = [drop for drop in verdict.draft.dropped if drop.line in planned[verdict.ref].lines]
        verdict.reasons += [
            f"a line of the plan does not hold up ({why}): {line.text}" for line, why in newly
        ]
    report = Report(verdicts, [page for page in pages.values() if isinstance(page, Refusal)], recall)
    decisions.record([v.ref for v in verdicts if v.reasons and not decisions.of(v.ref)], "refused")
    if report.passing:
        apply_rewrites(workspace, report.passing)
        workspace.refresh(progress, complete=True)
    applied = {verdict.ref for verdict in report.passing}
    decisions.record(applied, "")
    folder = PlanFolder(workspace)
    folder.remove([saved for saved in plan if saved.id in applied], keep_corrections=False)
    folder.remove([saved for saved in plan if saved.id not in applied], keep_corrections=True)
    if any(saved.edited and not saved.rejected and saved.id not in applied for saved in plan):
        workspace.notify(f"Corrections that were not applied are kept in {folder.set_aside}.")
    return report


def _as_draft(workspace: Workspace, selector: Selector, saved: Saved) -> Draft | Refusal:
    found = with_id(workspace.index, saved.id)
    if not found:
        return Refusal(saved.path, "the page was deleted after the plan was made", 0)
    page = selector.load(found[0])
    if isinstance(page, Refusal):
        return page
    if saved.rejected or page.digest != saved.digest:
        return Refusal(found[0].path, "you rejected it" if saved.rejected else CHANGED, len(page.data))
    return saved.draft_for(page)
