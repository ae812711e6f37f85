"""`import`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memkit.cli.commands import Json, command, fail_if, wants_json
from memkit.cli.common import open_wiki, progress, say, warn
from memkit.cli.guide import print_next_step

if TYPE_CHECKING:
    from memkit.importing.report import ImportReport

app = typer.Typer()


@command(app, "import")
def import_(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[PATH]...", help="Files or folders. Default: every agent.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Only this agent's logs.")] = None,
    project: Annotated[
        str, typer.Option(help="With a PATH, the project to file it under. Without, only this project.")
    ] = "",
    since: Annotated[str | None, typer.Option(help="Only since a date or a span, such as 7d.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and write nothing.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Bring back what was deleted by hand.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep importing as the logs grow.")] = False,
) -> Json:
    """Turn agents' logs into pages. Safe to repeat.

    Example: memkit import ~/.claude/projects --since 30d
    """
    from indexer.text.periods import parse_moment
    from memkit.importing.report import ImportRequest
    from memkit.importing.run import import_everywhere
    from memkit.reading.vectors import embed_in_background

    workspace = open_wiki(must_exist=False)
    start = parse_moment(since) if since else None
    request = ImportRequest(paths or (), agent, project, start, dry_run, again)
    if watch:
        from memkit.importing.watch import watch_logs

        if dry_run or again or wants_json():
            raise typer.BadParameter("--watch does not go with --dry-run, --again or --json")
        warn("Watching for new turns. Ctrl-C commits them and stops.")
        watch_logs(workspace, request, render_reports)
        return None
    with progress() as report_progress:
        reports = import_everywhere(workspace, request, report_progress)
    render_reports(reports, dry_run=dry_run)
    for root, report in reports.items():
        if (report.new or report.updated) and not dry_run:
            embed_in_background(workspace if root == workspace.root else workspace.at(root))
    if dry_run:
        say("Next: run it without --dry-run.")
    elif any(vars(report := reports[workspace.root]).values()):
        print_next_step(workspace, after="import" if report.new else "")
    fail_if(_failures(reports))
    return _totals(reports)


def render_reports(reports: "dict[Path, ImportReport]", *, dry_run: bool = False) -> None:
    for failure in _failures(reports):
        warn(failure)
    for root, report in reports.items():
        _print_report(root, report, dry_run)


def _failures(reports: "dict[Path, ImportReport]") -> list[str]:
    return list(dict.fromkeys(failure for report in reports.values() for failure in report.failures))


def _totals(reports: "dict[Path, ImportReport]") -> Json:
    totals: dict[str, object] = {"failed": len(_failures(reports))}
    for key in ("new", "updated", "unchanged"):
        totals[key] = sum(getattr(report, key) for report in reports.values())
    for key in ("left_out", "skipped_records", "notes", "tasks"):
        totals[key] = sum((getattr(report, key) for report in reports.values()), Counter[str]())
    return totals


def _print_report(root: Path, report: "ImportReport", dry_run: bool) -> None:
    counts = f"{report.new:,} new, {report.updated:,} updated, {report.unchanged:,} unchanged"
    failed = f", {len(report.failures):,} failed" if report.failures else ""
    say(f"{'Would import' if dry_run else 'Imported'} sessions into {root}: {counts}{failed}.")
    if projects := (+report.projects).most_common():
        named = ", ".join(f"{name or 'no project'} ({count:,})" for name, count in projects[:12])
        say(f"  Projects: {named}" + (f", and {len(projects) - 12} more" if len(projects) > 12 else ""))
    for label, outcomes in (("Notes from Claude Code's memory", report.notes), ("Tasks", report.tasks)):
        if outcomes:
            say(f"  {label}: " + ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items()))
    for reason, count in report.left_out.most_common():
        say(f"  Sessions left out, {reason}: {count:,}")
    for reason, count in report.skipped_records.most_common():
        say(f"  Records skipped, {reason}: {count:,}")
    if unknown := report.unknown_files:
        say(f"  Files in no known format: {len(unknown):,}, such as {unknown[0]}")
    if not any(vars(report).values()):
        say("  No sessions were found. If your logs are elsewhere, name them: memkit import PATH")
