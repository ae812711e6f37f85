"""`log`."""

from collections.abc import Sequence
from math import inf
from typing import Annotated, Any

import typer

from indexer.db.catalog import NOTE_TYPES, Scope, entries
from indexer.syntax.outcome import ASKED, BY_GIT, COMMIT, FAILING, OPEN, PLAN, PULL, RESULT, UNFINISHED
from indexer.text.dates import iso, local_day
from indexer.text.periods import parse_moment
from indexer.text.phrasing import shortened
from memkit.cli.commands import Json, command
from memkit.cli.common import refreshed_wiki, say, styled
from memkit.cli.results import AllOption, FullOption, ProjectOption, chosen_project, chosen_value, screen
from memkit.reading.timeline import Done, timeline
from memkit.workspace.workspace import Workspace

app = typer.Typer()

_SHOWN = (ASKED, PLAN, RESULT, OPEN, UNFINISHED, FAILING, COMMIT, PULL)
_LABELS = ("type", "agent", "project", "branch")
_USUAL_LIMIT = 20


@command(app)
def log(
    project: ProjectOption = None,
    everywhere: AllOption = False,
    since: Annotated[str | None, typer.Option(help="Only since a date or a span, such as 7d.")] = None,
    branch: Annotated[str, typer.Option(help="Only sessions on this branch.")] = "",
    page_type: Annotated[
        list[str] | None,
        typer.Option("--type", help="List this type in place of sessions; `note` is any note."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option("-n", "--limit", min=1, help="How many. Default: what fits the screen.")
    ] = None,
    full: FullOption = False,
) -> Json:
    """List what was done, newest first.

    Example: memkit log --since 7d
    """
    workspace = refreshed_wiki()
    types = [name for typed in page_type or () for name in _types_called(workspace, typed)]
    start = iso(parse_moment(since)) if since else ""
    scope = Scope(chosen_project(workspace, project, everywhere), types, branch=branch, since=start)
    rows = timeline(workspace.index, scope, limit or (-1 if since else _USUAL_LIMIT))
    room, shown, day = inf if full or limit else screen().lines - 2, 0, None
    # What every row shares tells nothing, and the titles need the room.
    labels = [key for key in _LABELS if full or len({getattr(row.page, key) for row in rows}) > 1]
    for row in rows:
        lines = _lines(row, labels, full=full)
        if day != (day := local_day(row.page.ended)):
            lines.insert(0, styled(day or "No date", bold=True))
        if (room := room - len(lines)) < 0:
            break
        print("\n".join(lines))
        shown += 1
    if more := len(entries(workspace.index, scope._replace(types=types or ["session"]))) - shown:
        hint = "" if full else " --full tells more of each."
        print(styled(f"{more:,} more: -n {shown + more} lists all.{hint}", dim=True))
    if not rows:
        say("Nothing to list. Try it with no options; `memkit import` brings in new sessions.")
    if scope.project:
        print(styled(f"Project {scope.project}; --all lists every one.", dim=True))
    return [_as_json(row) for row in rows]


def _types_called(workspace: Workspace, typed: str) -> Sequence[str]:
    return NOTE_TYPES if typed.lower() in ("note", "notes") else [chosen_value(workspace, "type", typed)]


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


def _lines(row: Done, labels: list[str], *, full: bool) -> list[str]:
    """Return a row's title and how it ended, or with `full` all that its summary quotes."""
    page, width = row.page, screen().columns - 6
    about = "".join(f" · {label}" for key in labels if (label := getattr(page, key)) not in ("", "session"))
    title = page.title if full else shortened(page.title, width - len(row.ref) - 2)
    about = about if full or len(title + about + row.ref) <= width else ""
    said = [row.result]
    if full:
        quotes = [quote for quote in row.outcome.all(*_SHOWN) if quote.by != BY_GIT]
        said = [f"{quote.kind}: {quote.text}" for quote in quotes if quote.text != page.title] + [row.words]
    lines = [f"  {styled(title)}{styled(about + ' · ', dim=True)}{styled(row.ref, fg='cyan')}"]
    said = [text for text in said if text.rstrip(".") not in ("", page.title)]
    lines += [styled(f"    {text if full else shortened(text, width, ' …')}") for text in said]
    if row.correction:
        lines.append(styled(f"    Retracted: {row.correction}", fg="red"))
    if row.superseded_by:
        lines.append(styled(f"    Superseded by {row.superseded_by}", fg="yellow"))
    return lines
