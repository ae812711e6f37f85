"""`why`."""

import os
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from memkit.cli.commands import Json, command
from memkit.cli.common import NoTrackOption, refreshed_wiki, say, styled
from memkit.cli.results import ProjectOption, chosen_project
from memkit.reading.reader import Reader
from memkit.reading.viewer import Viewer
from memkit.reading.why import Reason, reasons_for
from memkit.workspace.workspace import working_folder

app = typer.Typer()

_INDENT = "   "


@command(app)
def why(
    place: Annotated[str, typer.Argument(metavar="FILE[:LINE]", help="A file of a git repository.")],
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository. Default: the one you are in.")
    ] = None,
    project: ProjectOption = None,
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="How many sessions.")] = 3,
    no_track: NoTrackOption = False,
) -> Json:
    """Find the session and the exchange behind a line, or behind a file's last changes.

    Example: memkit why src/db/pool.py:42
    """
    workspace = refreshed_wiki()
    folder = os.path.abspath(root.expanduser()) if root else os.path.dirname(place)
    folder = folder if os.path.isabs(folder) else working_folder()
    name = chosen_project(workspace, project, False) if project else workspace.project_at(folder)
    reasons = reasons_for(Reader(Viewer(workspace, project=name), track=not no_track), place, folder, limit)
    for number, reason in enumerate(reasons.found, 1):
        _print_reason(number, reason)
    if not reasons.found:
        say(f"{reasons.miss} `memkit import` brings in new sessions.")
    return [_row(reason) for reason in reasons.found]


def _row(reason: Reason) -> dict[str, Any]:
    return {**asdict(reason.hit), "commit": reason.commit.hash, "subject": reason.commit.subject}


def _print_reason(number: int, reason: Reason) -> None:
    print(styled(f"{number}. {reason.page.title}", bold=True))
    print(
        _INDENT
        + styled(f"{reason.commit.label} · {reason.page.agent}: {reason.attribution.evidence}", dim=True)
    )
    for said in reason.quotes:
        print(
            _INDENT + styled(f"{said.speaker} · {said.time[:10]} · ", dim=True) + styled(said.ref, fg="cyan")
        )
        say(textwrap.fill(said.text, 104, initial_indent=2 * _INDENT, subsequent_indent=2 * _INDENT))
        if said.correction:
            print(2 * _INDENT + styled(f"Retracted: {said.correction}", fg="red"))
    print()
