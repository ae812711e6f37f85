"""`learn`."""

import sys
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.text.phrasing import counted, shortened
from memkit.cli.commands import Json, command, fail_if, tell
from memkit.cli.common import YesOption, confirm, progress, refreshed_wiki, say, styled, warn

if TYPE_CHECKING:
    from memkit.learning.history import History
    from memkit.learning.proposing import Proposed, Report

app = typer.Typer()


@command(app)
def learn(
    project: Annotated[str | None, typer.Option(help="Default: the one you are in, else every one.")] = None,
    since: Annotated[str, typer.Option(help="Only sessions since a date, or 7d, 2w.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the rules, and write nothing.")] = False,
    yes: YesOption = False,
) -> Json:
    """Propose rules from what you told your agents. With no model set, only those you said outright.

    Example: memkit learn && memkit review --edit
    """
    from indexer.text.dates import iso
    from indexer.text.periods import parse_moment
    from memkit.cli.results import chosen_project
    from memkit.learning.history import History

    start, workspace = iso(parse_moment(since)) if since else "", refreshed_wiki()
    history = History(workspace, chosen_project(workspace, project, False), start)
    if history.by_others:
        warn(f"Left out {counted(history.by_others, 'session')} that someone else imported or changed.")
    report = _run(history, dry_run=dry_run, yes=yes)
    for row in report.outcome.proposed:
        _print_proposed(row)
    tell(_summary(report, dry_run=dry_run))
    if report.failure:
        warn(f"{report.failure} Run `memkit learn` again for the rest.")
    fail_if(report.failure)
    return [_as_row(row) for row in report.outcome.proposed]


def _run(history: "History", *, dry_run: bool, yes: bool) -> "Report":
    from memkit.learning.ranking import learn_by_ranking
    from memkit.learning.run import learn_with_model
    from memkit.llm import configured_model

    model = configured_model(history.workspace)
    if model is None:
        warn(
            "With no model, only what you stated to last or asked for in several sessions is found. "
            "For the rest, set `llm.model`, or ask your agent to call memkit's learn tool."
        )
        return learn_by_ranking(history, dry_run=dry_run)

    def announce(calls: int, tokens: int) -> None:
        warn(
            f"About {tokens:,} tokens of redacted text go to {model.destination} in {counted(calls, 'call')}."
        )
        if sys.stdin.isatty():
            confirm("Send them?", yes=yes)

    with progress() as step:
        return learn_with_model(history, model, dry_run=dry_run, before_sending=announce, progress=step)


def _as_row(row: "Proposed") -> dict[str, object]:
    finding = row.finding
    return {
        "ref": row.ref,
        "path": row.path or finding.said[0].page.path,
        "project": finding.project,
        "text": finding.text,
        "said": [said.ref for said in finding.said],
        "times": finding.times,
        "contradicts": [page.ref for page in row.contradicts],
    }


def _print_proposed(row: "Proposed") -> None:
    finding = row.finding
    when = f"said in {finding.times} sessions" if finding.times > 1 else f"said {finding.said[0].time[:10]}"
    facts = " · ".join(filter(None, (finding.project, when)))
    print(f"{styled(row.ref, fg='cyan')}  {styled(facts, dim=True)}")
    say(textwrap.fill(finding.text, 110, initial_indent="  ", subsequent_indent="  "))
    for said in [said for said in finding.said if said.text != finding.text][:3]:
        print(styled(f"    {said.time[:10]} “{shortened(' '.join(said.text.split()), 92)}”", dim=True))
    for page in row.contradicts:
        print(styled(f"  Contradicts the standing rule {page.ref}: {page.title}", fg="yellow"))
    print()


def _summary(report: "Report", *, dry_run: bool) -> str:
    if not report.read:
        return (
            "Nothing new to learn from. `memkit import` brings in sessions; `memkit review` lists proposals."
        )
    outcome = report.outcome
    parts = [f"{'Would propose' if dry_run else 'Proposed'} {counted(len(outcome.proposed), 'rule')}"]
    counts = {
        "known and said again": len(outcome.repeated),
        "dismissed before": outcome.dismissed,
        "dropped for resting on no words of yours": report.unsupported,
    }
    parts += [f"{count:,} {what}" for what, count in counts.items() if count]
    onward = " None stands until you approve it: memkit review --edit" * bool(
        outcome.proposed and not dry_run
    )
    return f"{'; '.join(parts)}.{onward}"
