"""`code search`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from indexer.db.catalog import Scope
from memkit.cli.commands import Json, command, group
from memkit.cli.common import open_wiki, progress, say, warn
from memkit.reading.code_search import (
    DEFAULT_BUDGET,
    SMALLEST_BUDGET,
    code_root,
    render,
    require_extra,
    search_code,
)
from memkit.workspace.identity import project_name
from memkit.workspace.workspace import working_folder

app = typer.Typer()
code = group('Search a repository\'s source.\n\nExample: memkit code search "retry with backoff"')
app.add_typer(code, name="code")


@command(code)
def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A symbol, or what the code does.")],
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder. Default: the repository you are in.")
    ] = None,
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="How many definitions.")] = 5,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="TOKENS", min=SMALLEST_BUDGET, help="Most tokens. Default: 400 a hit, and at least 2000."
        ),
    ] = None,
) -> Json:
    """Find whole definitions, with the sessions and notes that touched their files.

    Example: memkit code search Pool.acquire
    """
    require_extra()
    workspace = open_wiki(must_exist=False)
    folder = code_root(root)
    # A clone that the wiki has not seen is taken for the project of the same name.
    scope = Scope(project=workspace.project_at(str(folder)) or project_name(folder.name))
    with progress() as report_progress:
        results = search_code(
            workspace,
            " ".join(query),
            root=folder,
            limit=limit,
            budget=budget or max(DEFAULT_BUDGET, 400 * limit),
            scope=scope,
            progress=report_progress,
        )
    say(render(results))
    if results.hits and not root and folder != Path(working_folder()):
        warn(f"Paths are relative to {folder}.")
    return [asdict(hit) for hit in results.hits]
