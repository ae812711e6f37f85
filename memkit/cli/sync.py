"""`sync`."""

from dataclasses import asdict
from typing import Annotated

import typer

from memkit.cli.commands import Json, command
from memkit.cli.common import open_wiki, say, warn

app = typer.Typer()


@command(app)
def sync(
    clean: Annotated[
        bool, typer.Option("--clean", help="First take secrets out of the pages and the unpushed commits.")
    ] = False,
) -> Json:
    """Commit hand edits, merge with the wiki's remote, scan for secrets, and push.

    Example: memkit sync
    """
    from memkit.sync import run

    report = run.sync(open_wiki(), clean=clean)
    report_conflicts(report.conflicts)
    if report.remote and (report.pulled or report.pushed):
        say(f"Synced with {report.remote}. Files in: {report.pulled:,}. Commits out: {report.pushed:,}.")
    elif report.remote:
        say(f"Already in step with {report.remote}.")
    else:
        say("Committed. This wiki is a subfolder of a larger repository, so pushing is left to you.")
    return asdict(report)


def report_conflicts(paths: list[str]) -> None:
    for path in paths:
        warn(f"Conflict in {path}: both texts are kept. Choose between them; `memkit lint` shows where.")
