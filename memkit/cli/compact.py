"""`compact`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command, wants_json
from memkit.cli.common import RefsArgument, YesOption, confirm, open_wiki, progress, say, styled, warn

if TYPE_CHECKING:
    from memkit.compaction.drafting import Cost
    from memkit.compaction.gate import Verdict
    from memkit.compaction.plans import PlanFolder
    from memkit.compaction.review import Report
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

_PAGES_SHOWN, _ITEMS_SHOWN = 5, 8


@command(app)
def compact(
    refs: RefsArgument = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Most pages. Default: the 50 coldest.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Save a plan and change nothing in the wiki.")
    ] = False,
    yes: YesOption = False,
) -> Json:
    """Rewrite cold pages as facts that cite their turns, if a gate finds them faithful and findable.

    Without --dry-run it applies the saved plan; if there is none, it makes one, shows it and asks.

    Example: memkit compact --dry-run && memkit compact
    """
    from memkit.compaction.planning import carry_out, saved_plan
    from memkit.store.change import commit_leftovers

    workspace, refs = open_wiki(), refs or []
    if not dry_run:
        commit_leftovers(workspace)
    plan = [] if dry_run else saved_plan(workspace, refs, limit)
    shown = None
    if not plan:
        shown = _new_plan(workspace, refs, limit, yes=yes)
        if dry_run or not shown.verdicts:
            return _present_plan(workspace, shown)
        if not wants_json() or (not yes and sys.stdin.isatty()):
            _show(shown, to_stderr=wants_json())
        _approve(workspace, shown, yes=yes)
        plan = saved_plan(workspace)
    with progress() as step:
        done = carry_out(workspace, plan, step)
    done.refusals.extend(shown.refusals if shown else [])
    if shown is None or len(done.passing) != len(shown.passing):
        _show(done, items=False)
    undo = " `memkit restore-page REF` brings one back." if done.passing else ""
    say(f"\nCompacted {counted(len(done.passing), 'page')}.{undo}")
    return _as_json(done, None)


def _present_plan(workspace: "Workspace", report: "Report") -> Json:
    from memkit.compaction.plans import PlanFolder

    folder = PlanFolder(workspace) if report.verdicts else None
    _show(report)
    if folder:
        say(f"\nKeep, drop or correct these in {folder.review}\nThe plan is in {folder.folder}")
        say("`memkit compact` applies it.")
    return _as_json(report, folder)


def _new_plan(workspace: "Workspace", refs: list[str], limit: int | None, *, yes: bool) -> "Report":
    from memkit.compaction.planning import make_plan
    from memkit.llm import HOW_TO_SET_UP, configured_model

    model = configured_model(workspace)

    def announce(cost: "Cost") -> None:
        assert model is not None
        more = ", then again to verify the facts" if workspace.settings["compact.verify"] else ""
        calls = counted(cost.calls, "call")
        warn(f"About {cost.tokens:,} tokens of redacted text go to {model.destination} in {calls}{more}.")
        if sys.stdin.isatty():
            confirm("Send them?", yes=yes)

    with progress() as step:
        report = make_plan(workspace, model, refs, limit, before_sending=announce, progress=step)
    if model is None:
        warn(HOW_TO_SET_UP)
    return report


def _approve(workspace: "Workspace", report: "Report", *, yes: bool) -> None:
    from memkit.compaction.plans import PlanFolder

    try:
        confirm(f"Compact {counted(len(report.passing), 'page')}?", yes=yes or not report.passing)
    except BaseException:
        PlanFolder(workspace).discard()  # or the next `compact` would take it for approved
        raise


def _rows(report: "Report") -> list[dict[str, Any]]:
    def row(path: str, reasons: list[str], before: int, after: int) -> dict[str, Any]:
        verdict = "refused" if reasons else "pass"
        sizes = {"bytes_before": before, "bytes_after": after}
        return {
            "path": path,
            "verdict": verdict,
            "reasons": reasons,
            **sizes,
            "lost": [],
            "dropped": [],
            "flagged": [],
        }

    rows = [row(path, [reason], size, size) for path, reason, size in report.refusals]
    for verdict in report.verdicts:
        material = verdict.draft.material
        after = material.data if verdict.reasons else verdict.rewrite
        rows.append(row(material.entry.path, verdict.reasons, len(material.data), len(after)))
        rows[-1]["lost"] = [probe.query for probe in verdict.lost]
        for key, findings in (("dropped", verdict.draft.dropped), ("flagged", verdict.draft.flagged)):
            rows[-1][key] = [{"fact": line.text, "reason": why} for line, why in findings]
    return rows


def _as_json(report: "Report", plan: "PlanFolder | None") -> dict[str, Any]:
    files = {"plan": str(plan.folder if plan else ""), "review": str(plan.review if plan else "")}
    return {"pages": _rows(report), "recall": report.recall._asdict(), **files}


def _show(report: "Report", *, items: bool = True, to_stderr: bool = False) -> None:
    """Print the totals, the refused pages and the start of the review."""
    from memkit.compaction.planning import NO_MODEL
    from memkit.compaction.review import totals

    rows = _rows(report)
    lines = [] if rows else ["No cold page is left to compact. See `memkit scores`, or name a page."]
    lines += [*totals(report), ""] if report.verdicts else []
    for row in rows:
        size = f"{row['bytes_before'] / 1000:7.1f} kB"
        if row["reasons"] == [NO_MODEL]:
            lines.append(styled(f"{size}  {row['path']}"))
        elif row["reasons"]:
            lines.append(f"{styled('refused', fg='red')} {styled(row['path'])}")
            lines += [styled(f"        {reason}", dim=True) for reason in row["reasons"]]
        elif len(report.passing) <= _PAGES_SHOWN:
            lines.append(f"{styled('pass   ', fg='green')} {styled(row['path'])}")
    lines += _review_lines(report.passing) if items else []
    print("\n".join(lines).rstrip(), file=sys.stderr if to_stderr else sys.stdout)


def _review_lines(verdicts: "list[Verdict]") -> Iterator[str]:
    from memkit.compaction.review import items_to_review

    rows = [(verdict, *row) for verdict in verdicts for row in items_to_review(verdict)]
    last = None
    for verdict, item, quoted in rows[:_ITEMS_SHOWN]:
        if verdict is not last:
            yield "\n" + styled((last := verdict).draft.material.entry.title, bold=True)
        word = styled(item.word, fg="red" if item.word == "dropped" else "yellow")
        yield f"  {word} {styled(item.line.text)}"
        yield from (styled(f"          {text}", dim=True) for text in [*quoted, item.reason] if text)
    if len(rows) > _ITEMS_SHOWN:
        yield f"\nAnd {len(rows) - _ITEMS_SHOWN:,} more in the review."
