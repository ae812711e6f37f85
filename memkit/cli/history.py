"""`restore-page` and `history`."""

from typing import Annotated, Any

import typer

from memkit.cli.commands import Json, command, fail_if
from memkit.cli.common import RefsArgument, open_wiki, refreshed_wiki, say, styled, warn

app = typer.Typer()


@command(app, "restore-page")
def restore_page(
    refs: RefsArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="Every compacted page.")] = False,
    to: Annotated[
        str, typer.Option(metavar="REV", help="The version in this commit; see `memkit history`.")
    ] = "",
) -> Json:
    """Bring back a compacted or deleted page, or any earlier version, as a new commit.

    Example: memkit restore-page "Fix the pool timeout"
    """
    from memkit.compaction.restoring import restore_pages

    if bool(refs) == everything:
        raise typer.BadParameter("Name one or more pages, or give --all.")
    paths, failures = restore_pages(open_wiki(), None if everything else refs, to)
    if paths or not failures:
        say("\n".join(f"Restored {path}" for path in paths) or "No page is compacted.")
    for failure in failures:
        warn(failure)
    fail_if(failures)
    return [{"path": path} for path in paths]


@command(app)
def history(
    ref: Annotated[
        str, typer.Argument(metavar="REF", help="A ref, path or page name, also of a deleted page.")
    ],
) -> Json:
    """List a page's versions, newest first, through renames and compactions.

    Example: memkit history "Fix the pool timeout"
    """
    from memkit.store.originals import is_compacted
    from memkit.store.versions import History

    past = History(refreshed_wiki())
    rows: list[dict[str, Any]] = [
        {key: getattr(version, key) for key in ("commit", "time", "author", "message", "path")}
        | {"state": "deleted" if data is None else "compacted" if is_compacted(data) else "full"}
        | {"bytes": len(data or b"")}
        for version, data in past.versions(past.find(ref))
    ]
    for row, newer in zip(rows, [{}, *rows], strict=False):
        if row["path"] != newer.get("path"):
            print(styled(row["path"], bold=True))
        when, size = row["time"][:16].replace("T", " "), f"{row['bytes'] / 1000:6.1f} kB"
        say(f"  {row['commit'][:10]}  {when}  {row['state']:9} {size}  {row['author']}: {row['message']}")
    if not rows:
        say("No version of this page has been committed yet.")
    return rows
