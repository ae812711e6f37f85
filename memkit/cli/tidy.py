"""`tidy`."""

from collections import Counter
from typing import Annotated

import typer

from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command
from memkit.cli.common import YesOption, confirm, open_wiki, progress, say

app = typer.Typer()


@command(app)
def tidy(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the changes, and make none.")] = False,
    yes: YesOption = False,
) -> Json:
    """Bring an older wiki's titles, summaries and overviews up to date, in one commit.

    Example: memkit tidy --dry-run
    """
    from memkit.admin import tidying

    workspace = open_wiki()
    with progress() as report:
        rows = tidying.plan_tidying(workspace, report) if dry_run or not yes else []
    if not dry_run and (rows or yes):
        confirm(f"Change {counted(len(rows), 'page')}?", yes=yes)
        with progress() as report:
            rows = tidying.tidy(workspace, report)
    if not rows:
        say("Every page is up to date.")
    else:
        for row in rows if dry_run else ():
            say(f"{row.path}: {', '.join(row.changes)}")
        counts = Counter(change for row in rows for change in row.changes)
        totals = ", ".join(f"{change} ({count:,})" for change, count in counts.items())
        say(f"{'Would change' if dry_run else 'Changed'} {counted(len(rows), 'page')}: {totals}.")
        say("Run it without --dry-run to do so." if dry_run else f'To review: git -C "{workspace.root}" show')
    return [row._asdict() for row in rows]
