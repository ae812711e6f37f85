"""`project`."""

from typing import Annotated

import typer

from memkit.cli.commands import Json, command, group
from memkit.cli.common import open_wiki, refreshed_wiki, say, styled

app = typer.Typer()


def list_() -> Json:
    """List projects, with the remotes and folders that each is known by.

    Example: memkit project list --json
    """
    from memkit.admin.projects import list_projects

    workspace = refreshed_wiki()
    rows = list_projects(workspace)
    here = workspace.project_at()
    for row in rows:
        facts = [f"sessions {row.sessions:,}", f"notes {row.notes:,}", row.last and f"last {row.last[:10]}"]
        facts.append("you are here" if row.name == here else "")
        print(f"{styled(row.name, bold=True)}  {' · '.join(filter(None, facts))}")
        for place in (*row.remotes, *row.folders, *(f"was also {name}" for name in row.merged)):
            print("  " + styled(place, dim=True))
    if not rows:
        say("The wiki has no projects yet. `memkit import` finds them in your agents' logs.")
    return [row._asdict() for row in rows]


project = group(
    "List the wiki's projects, or merge two.\n\nExample: memkit project merge shop-worktree shop", list_
)
app.add_typer(project, name="project")
command(project, "list")(list_)


@command(project)
def merge(
    source: Annotated[str, typer.Argument(help="The project that goes.")],
    target: Annotated[str, typer.Argument(help="The project that stays, or a new name.")],
) -> Json:
    """Fold one project into another, for its pages and for later imports.

    Example: memkit project merge shop-worktree shop
    """
    from memkit.admin.projects import merge_projects

    done = merge_projects(open_wiki(), source, target)
    deed = f"Renamed {done.source} to" if done.renamed else f"Merged {done.source} into"
    say(f"{deed} {done.target}. Pages changed: {done.pages:,}.")
    return done._asdict()
