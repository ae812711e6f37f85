"""`scores`."""

from typing import Annotated

import typer

from memkit.cli.commands import Json, command
from memkit.cli.common import refreshed_wiki, say, styled

app = typer.Typer()

_ROWS_SHOWN = 40


@command(app)
def scores(
    at: Annotated[
        str | None, typer.Option(metavar="DATE", help="As of a date, or of a span ahead such as 90d.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option("-n", "--limit", min=1, help="How many pages. Default: 40; with --json, all."),
    ] = None,
) -> Json:
    """List pages, coldest first, with the reason for each score.

    Example: memkit scores --at 90d
    """
    from indexer.text.dates import now
    from indexer.text.periods import parse_moment
    from memkit.retention.scores import page_scores
    from memkit.retention.tracking import record_outside_uses

    day = (parse_moment(at, ahead=True) if at and at.lower() != "today" else now()).date()
    workspace = refreshed_wiki()
    record_outside_uses(workspace)
    rows = page_scores(workspace, day)
    shown = rows[: limit or _ROWS_SHOWN]
    for row in shown:
        mark = styled("cold", fg="blue") if row.cold else "    "
        print(f"{row.score:.2f} {mark}  {styled(row.entry.path)}  {styled(f'({row.why})', dim=True)}")
    more = f" The coldest {len(shown):,} are shown; -n shows more." if len(shown) < len(rows) else ""
    say(f"On {day}, cold pages: {sum(row.cold for row in rows):,} of {len(rows):,}.{more}")
    return [
        {
            "path": row.entry.path,
            "score": float(f"{row.score:.6g}"),
            "cold": row.cold,
            "uses": row.uses,
            "last_used": row.last_used or None,
            "why": row.why,
        }
        for row in rows[:limit]
    ]
