"""`compact`."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command, fail_if, wants_json
from memkit.cli.common import (
    RefsArgument,
    YesOption,
    ask_to_send,
    confirm,
    open_wiki,
    progress,
    say,
    styled,
    warn,
)

if TYPE_CHECKING:
    from memkit.compaction.gate import Verdict
    from memkit.compaction.planning import Report
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

_PAGES_SHOWN, _FACTS_SHOWN = 5, 8


@command(app)
def compact(
    refs: RefsArgument = None,
    project: Annotated[str | None, typer.Option(help="Only this project's pages. Default: all.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Most pages. Default: the 50 coldest.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Save a plan and change no page.")] = False,
    yes: YesOption = False,
) -> Json:
    """Fold the transcripts of cold sessions away, and leave each one's outcome, facts and commits.

    A session that is not learned yet is learned first. Without --dry-run it applies the saved plan; if
    there is none, it makes one, shows it and asks.

    Example: memkit compact --dry-run && memkit compact
    """
    from memkit.cli.results import chosen_project
    from memkit.compaction.planning import carry_out, saved_plan
    from memkit.compaction.plans import Plan
    from memkit.store.change import commit_leftovers

    workspace, refs = open_wiki(), refs or []
    if not dry_run:
        commit_leftovers(workspace)
    workspace.refresh()
    project = chosen_project(workspace, project, False) if project else None
    pages = [] if dry_run else saved_plan(workspace, refs, limit, project)
    shown = None
    if not pages:
        shown, plan = _new_plan(workspace, refs, limit, project, yes=yes), Plan(workspace)
        if not wants_json() or not (yes or dry_run):
            _show(shown, to_stderr=wants_json())
        if dry_run or not shown.passing:
            say(f"\nThe plan is in {plan.file}\n`memkit compact` applies it." * bool(shown.passing))
            return _as_json(shown, str(plan.file) * bool(shown.passing))
        try:
            confirm(f"Compact {counted(len(shown.passing), 'page')}?", yes=yes)
        except BaseException:
            plan.discard()  # or the next `compact` would take it for approved
            raise
        pages = saved_plan(workspace)
    with progress() as step:
        done = carry_out(workspace, pages, step)
    done.verdicts.extend(verdict for verdict in (shown.verdicts if shown else ()) if verdict.reasons)
    if shown is None or len(done.passing) != len(shown.passing):
        _show(done, facts=False)
    undo = " `memkit restore-page REF` brings one back." if done.passing else ""
    say(f"\nCompacted {counted(len(done.passing), 'page')}.{undo}")
    return _as_json(done)


def _new_plan(
    workspace: "Workspace", refs: list[str], limit: int | None, project: str | None, *, yes: bool
) -> "Report":
    from memkit.compaction.planning import NO_MODEL, make_plan
    from memkit.llm import HOW_TO_SET_UP, configured_model

    model = configured_model(workspace)
    announce = partial(ask_to_send, model, yes=yes) if model else None
    with progress() as step:
        report = make_plan(workspace, model, refs, limit, project, announce=announce, progress=step)
    if any(NO_MODEL in verdict.reasons for verdict in report.verdicts):
        warn(HOW_TO_SET_UP)
    if report.failure:
        warn(report.failure)
    fail_if(report.failure)
    return report


def _doubted(verdict: "Verdict") -> dict[str, list[tuple[str, str]]]:
    """Return the statements that were dropped and the facts that are flagged, each with the reason."""
    lesson = verdict.lesson
    lines = [fact.line for fact in lesson.facts if fact.line.doubt] if lesson else []
    flagged = [(f"{line.kind}: " * bool(line.kind) + line.text, line.doubt) for line in lines]
    return {"dropped": lesson.dropped if lesson else [], "flagged": flagged}


def _as_json(report: "Report", plan: str = "") -> Json:
    pages = [
        {
            "path": verdict.full.entry.path,
            "verdict": "refused" if verdict.reasons else "pass",
            "reasons": verdict.reasons,
            "bytes_before": len(verdict.full.data),
            "bytes_after": len(verdict.full.data if verdict.reasons else verdict.short),
            **{
                key: [{"fact": fact, "reason": why} for fact, why in rows]
                for key, rows in _doubted(verdict).items()
            },
        }
        for verdict in report.verdicts
    ]
    return {"pages": pages, "recall": report.recall._asdict(), "plan": plan}


def _show(report: "Report", *, facts: bool = True, to_stderr: bool = False) -> None:
    """Print the totals, the refused pages and the first doubtful facts."""
    lines = [*report.totals, ""] if report.verdicts else []
    for verdict in report.verdicts:
        if verdict.reasons:
            lines.append(f"{styled('refused', fg='red')} {styled(verdict.full.entry.path)}")
            lines += [styled(f"        {reason}", dim=True) for reason in verdict.reasons]
        elif len(report.passing) <= _PAGES_SHOWN:
            lines.append(f"{styled('pass   ', fg='green')} {styled(verdict.full.entry.path)}")
    lines += _doubt_lines(report.passing) if facts else []
    nothing = "No cold page is left to compact. See `memkit scores`, or name a page."
    print("\n".join(lines).rstrip() or nothing, file=sys.stderr if to_stderr else sys.stdout)


def _doubt_lines(verdicts: "list[Verdict]") -> Iterator[str]:
    rows = [(v, word, *row) for v in verdicts for word, found in _doubted(v).items() for row in found]
    last = None
    for verdict, word, fact, reason in rows[:_FACTS_SHOWN]:
        if verdict is not last:
            yield "\n" + styled((last := verdict).full.entry.title, bold=True)
        yield f"  {styled(word, fg='red' if word == 'dropped' else 'yellow')} {styled(fact)}"
        yield styled(f"          {reason}", dim=True)
    if len(rows) > _FACTS_SHOWN:
        yield f"\nAnd {len(rows) - _FACTS_SHOWN:,} more in the plan."
