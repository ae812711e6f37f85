"""`restore-page` and `history`."""

from typing import Annotated, Any

import typer

from memkit.cli.common import (
    JsonOption,
    RefsArgument,
    WikiOption,
    open_wiki,
    print_json,
    refreshed_wiki,
    say,
    styled,
    warn,
)

app = typer.Typer()


@app.command("restore-page")
def restore_page(
    refs: RefsArgument = None,
    everything: Annotated[bool, typer.Option("--all", help="Every compacted page.")] = False,
    to: Annotated[
        str, typer.Option(metavar="REV", help="The version in this commit; see `memkit history`.")
    ] = "",
    as_json: JsonOption = False,
    wiki: WikiOption = None,
) -> None:
    """Bring back a compacted or deleted page, or any earlier version, as a new commit.

    Example: memkit restore-page "Fix the pool timeout"
    """
    from memkit.compaction.restoring import restore_pages

    if bool(refs) == everything:
        raise typer.BadParameter("Name one or more pages, or give --all.")
    paths, failures = restore_pages(open_wiki(), None if everything else refs, to)
    if as_json:
        print_json([{"path": path} for path in paths])
    elif paths or not failures:
        say("\n".join(f"Restored {path}" for path in paths) or "No page is compacted.")
    for failure in failures:
        warn(failure)
    if failures:
        raise typer.Exit(1)


@app.command()
def history(
    ref: Annotated[
        str, typer.Argument(metavar="REF", help="A ref, path or page name, also of a deleted page.")
    ],
    as_json: JsonOption = False,
    wiki: WikiOption = None,
) -> None:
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
    if as_json:
        print_json(rows)
        return
    for row, newer in zip(rows, [{}, *rows], strict=False):
        if row["path"] != newer.get("path"):
            print(styled(row["path"], bold=True))
        when, size = row["time"][:16].replace("T", " "), f"{row['bytes'] / 1000:6.1f} kB"
        say(f"  {row['commit'][:10]}  {when}  {row['state']:9} {size}  {row['author']}: {row['message']}")
    if not rows:
        say("No version of this page has been committed yet.")
