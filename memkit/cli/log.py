"""`log`."""

import shutil
from itertools import groupby
from typing import Annotated, Any

import typer

from indexer.db.catalog import NOTE_TYPES, Scope
from indexer.syntax.outcome import ASKED, BY_GIT, COMMIT, FAILING, OPEN, PLAN, PULL, RESULT, UNFINISHED
from indexer.text.dates import iso
from indexer.text.periods import parse_moment
from indexer.text.phrasing import shortened
from memkit.cli.commands import Json, command
from memkit.cli.common import refreshed_wiki, say, styled
from memkit.cli.results import AllOption, ProjectOption, chosen_project, chosen_value
from memkit.reading.timeline import Done, timeline

app = typer.Typer()

_SHOWN = (ASKED, PLAN, RESULT, OPEN, UNFINISHED, FAILING, COMMIT, PULL)
_USUAL_LIMIT = 20


@command(app)
def log(
    project: ProjectOption = None,
    everywhere: AllOption = False,
    since: Annotated[str | None, typer.Option(help="Only since a date, or 7d, 2w.")] = None,
    branch: Annotated[str, typer.Option(help="Only sessions on this branch.")] = "",
    page_type: Annotated[
        list[str] | None,
        typer.Option("--type", help="List this type in place of sessions; `note` is any note."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option("-n", "--limit", min=1, help="How many. Default: 20, or all with --since.")
    ] = None,
) -> Json:
    """List what was done, newest first.

    Example: memkit log --since 7d
    """
    workspace = refreshed_wiki()
    types = [
        name
        for typed in page_type or ()
        for name in (
            NOTE_TYPES if typed.lower() in ("note", "notes") else [chosen_value(workspace, "type", typed)]
        )
    ]
    start = iso(parse_moment(since)) if since else ""
    scope = Scope(chosen_project(workspace, project, everywhere), types, branch=branch, since=start)
    rows = timeline(workspace.index, scope, limit or (-1 if since else _USUAL_LIMIT))
    for day, of_the_day in groupby(rows, lambda row: row.page.ended[:10]):
        print(styled(day or "No date", bold=True))
        for row in of_the_day:
            _print(row, with_project=not scope.project)
    if not rows:
        say("Nothing to list. Try it with no options; `memkit import` brings in new sessions.")
    if scope.project:
        print(styled(f"Project {scope.project}; --all lists every one.", dim=True))
    return [_as_json(row) for row in rows]


def _as_json(row: Done) -> dict[str, Any]:
    page = row.page
    return {
        "ref": row.ref,
        **{key: getattr(page, key) for key in ("path", "title", "type", "project", "branch")},
        "time": page.ended,
        "asked": row.asked,
        "outcome": row.result,
        "commits": [quote.text for quote in row.outcome.all(COMMIT)],
        "superseded_by": row.superseded_by,
        "correction": row.correction,
    }


def _print(row: Done, *, with_project: bool) -> None:
    page = row.page
    about = [page.agent if page.type == "session" else page.type, page.project * with_project, page.branch]
    print(f"  {styled(page.title)}{styled(''.join(f' · {x}' for x in about if x) + ' · ', dim=True)}", end="")
    print(styled(row.ref, fg="cyan"))
    lines = [
        f"{quote.kind}: {quote.text}"
        for quote in row.outcome.all(*_SHOWN)
        if quote.text != page.title and quote.by != BY_GIT
    ]
    lines += [row.words] if row.words.rstrip(".") not in ("", page.title) else []
    width = max(shutil.get_terminal_size((160, 24)).columns, 60) - 6
    for line in lines:
        say(f"    {shortened(line, width, ' …')}")
    if row.correction:
        print(styled(f"    Retracted: {row.correction}", fg="red"))
    if row.superseded_by:
        print(styled(f"    Superseded by {row.superseded_by}", fg="yellow"))
    print()
