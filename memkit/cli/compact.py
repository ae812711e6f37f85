"""`compact`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from indexer.text.phrasing import counted
from memkit.cli.common import (
    JsonOption,
    RefsArgument,
    WikiOption,
    YesOption,
    confirm,
    open_wiki,
    print_json,
    progress,
    say,
    styled,
    warn,
)

if TYPE_CHECKING:
    from memkit.compaction.drafting import Cost
    from memkit.compaction.planning import Report
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

_SHOWN_PER_PAGE = 5


@app.command()
def compact(
    refs: RefsArgument = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Most pages. Default: the 50 coldest.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Save a plan and change nothing in the wiki.")
    ] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
    wiki: WikiOption = None,
) -> None:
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
            _present_plan(workspace, shown, as_json=as_json)
            return
        if not as_json or (not yes and sys.stdin.isatty()):
            _show(shown, to_stderr=as_json)
        _approve(workspace, shown, yes=yes)
        plan = saved_plan(workspace)
    with progress() as step:
        done = carry_out(workspace, plan, step)
    done.refusals.extend(shown.refusals if shown else [])
    if as_json:
        print_json(_as_json(done, None))
        return
    if shown is None or len(done.passing) != len(shown.passing):
        _show(done)
    undo = " `memkit restore-page REF` brings one back." if done.passing else ""
    say(f"\nCompacted {counted(len(done.passing), 'page')}.{undo}")


def _present_plan(workspace: "Workspace", report: "Report", *, as_json: bool) -> None:
    from memkit.compaction.plans import PlanFolder

    folder = PlanFolder(workspace).folder if report.verdicts else None
    if as_json:
        print_json(_as_json(report, folder))
        return
    _show(report)
    if folder:
        say(f"\nThe plan is in {folder}\nCorrect or reject pages there; `memkit compact` applies it.")


def _new_plan(workspace: "Workspace", refs: list[str], limit: int | None, *, yes: bool) -> "Report":
    from memkit.compaction.planning import make_plan
    from memkit.llm import HOW_TO_SET_UP, configured_model

    model = configured_model(workspace)

    def announce(cost: "Cost") -> None:
        assert model is not None
        more = ", then each fact for checking" if workspace.settings["compact.verify"] else ""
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
        return {"path": path, "verdict": verdict, "reasons": reasons, **sizes, "lost": [], "dropped": []}

    rows = [row(path, [reason], size, size) for path, reason, size in report.refusals]
    for verdict in report.verdicts:
        material = verdict.draft.material
        after = material.data if verdict.reasons else verdict.rewrite
        rows.append(row(material.entry.path, verdict.reasons, len(material.data), len(after)))
        rows[-1]["lost"] = [probe.query for probe in verdict.lost]
        rows[-1]["dropped"] = [{"fact": line.text, "reason": why} for line, why in verdict.draft.dropped]
    return rows


def _as_json(report: "Report", plan: Path | None) -> dict[str, Any]:
    return {"pages": _rows(report), "recall": report.recall._asdict(), "plan": str(plan or "")}


def _show(report: "Report", *, to_stderr: bool = False) -> None:
    from memkit.compaction.planning import NO_MODEL

    rows = _rows(report)
    lines = [] if rows else ["No cold page is left to compact. See `memkit scores`, or name a page."]
    for row in rows:
        if row["reasons"] == [NO_MODEL]:
            lines.append(styled(f"{row['bytes_before'] / 1000:7.1f} kB  {row['path']}"))
        else:
            lines += _lines_for(row)
    if report.verdicts:
        passing = [row for row in rows if not row["reasons"]]
        before, after = (sum(row[key] for row in passing) / 1000 for key in ("bytes_before", "bytes_after"))
        sizes = f", from {before:,.1f} kB to {after:,.1f} kB" if passing else ""
        lines.append(f"\nPassed: {len(passing)} of {counted(len(rows), 'page')}{sizes}.")
    if (recall := report.recall).probes:
        lines.append(
            f"Recall over {recall.probes} probes: {recall.before:.0%} before, {recall.after:.0%} after, "
            f"{recall.alone:.0%} without the originals."
        )
    print("\n".join(lines), file=sys.stderr if to_stderr else sys.stdout)


def _lines_for(row: dict[str, Any]) -> list[str]:
    verdict = styled(f"{row['verdict']:7}", fg="red" if row["reasons"] else "green")
    after = "" if row["reasons"] else f"-> {row['bytes_after'] / 1000:5.1f} kB"
    details = list(row["reasons"])
    dropped = [f"dropped, {drop['reason']}: {drop['fact'][:120]}" for drop in row["dropped"]]
    for group in ([f"lost probe: {query}" for query in row["lost"]], dropped):
        details += group[:_SHOWN_PER_PAGE]
        if len(group) > _SHOWN_PER_PAGE:
            details.append(f"and {len(group) - _SHOWN_PER_PAGE} more, in the plan")
    head = styled(f"{row['bytes_before'] / 1000:6.1f} kB {after:11}  {row['path']}")
    return [f"{verdict} {head}", *(styled(f"        {detail}", dim=True) for detail in details)]
