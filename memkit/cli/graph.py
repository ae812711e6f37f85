"""`links`, `related`, `entity` and `lint`."""

import os
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from indexer.db.catalog import Entry, Scope, resolve
from memkit.cli.commands import Json, command, fail_if, wants_json
from memkit.cli.common import NoTrackOption, open_wiki, progress, refreshed_wiki, say, styled, warn
from memkit.cli.results import AllOption, ProjectOption, chosen_project
from memkit.reading.reader import Reader
from memkit.reading.viewer import Viewer

if TYPE_CHECKING:
    from indexer.graph.links import PageLinks
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

RefArgument = Annotated[str, typer.Argument(help="A ref from search, a path or a page's name.")]
_LISTED = 50


class Format(StrEnum):
    TEXT = "text"
    MERMAID = "mermaid"
    DOT = "dot"


def _page_row(page: Entry, ref: str) -> dict[str, Any]:
    return {"ref": ref, "path": page.path, "title": page.title, "type": page.type, "project": page.project}


@command(app)
def links(
    ref: RefArgument,
    form: Annotated[Format, typer.Option("--format", help="A list, or a diagram's source.")] = Format.TEXT,
    depth: Annotated[int, typer.Option(min=1, max=5, help="How many links out a diagram goes.")] = 1,
    no_track: NoTrackOption = False,
) -> Json:
    """Show what a page links to, what links to it, and its links that lead nowhere.

    Example: memkit links "Connection pool" --format mermaid
    """
    from indexer.graph.links import links_of

    if wants_json() and form != Format.TEXT:
        raise typer.BadParameter("give --json or --format, not both")
    workspace = refreshed_wiki()
    reader = Reader(Viewer(workspace), track=not no_track)
    page = reader.page(ref)
    reader.record_use("link", page)
    if form != Format.TEXT:
        _draw(workspace, page, form, depth)
        return None
    found = links_of(workspace.index, page)
    _print_links(page, found)
    return {
        "out": [p.path for p in found.outgoing],
        "in": [p.path for p in found.incoming],
        "unresolved": found.unresolved,
        "attachments": found.attachments,
        "tags": found.tags,
    }


def _draw(workspace: "Workspace", page: Entry, form: Format, depth: int) -> None:
    from indexer.graph.related import neighbourhood
    from memkit.reading import diagrams

    around = neighbourhood(workspace.index, page, depth)
    say(diagrams.mermaid(around) if form == Format.MERMAID else diagrams.dot(around))
    if around.left_out:
        warn(f"{around.left_out:,} more pages are not drawn; --json lists every direct link.")


def _print_links(page: Entry, found: "PageLinks") -> None:
    print(styled(page.path, bold=True) + "".join(styled(f" #{tag}", dim=True) for tag in found.tags))
    groups = {
        "Links to": [target.path for target in found.outgoing],
        "Linked from": [source.path for source in found.incoming],
        "Attachments": found.attachments,
        "Unresolved": found.unresolved,
    }
    for heading, names in groups.items():
        if names:
            say(f"\n{heading} ({len(names):,})" + "".join(f"\n  {name}" for name in names[:_LISTED]))
        if len(names) > _LISTED:
            say(f"  and {len(names) - _LISTED:,} more; --json lists them all")
    if not any(groups.values()):
        say("No links, in or out. `memkit related` also looks at what pages have in common.")


@command(app)
def related(
    ref: RefArgument, limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="How many pages.")] = 10
) -> Json:
    """Rank the pages that share links, tags, files or symbols with a page, and say why.

    Example: memkit related "Connection pool"
    """
    from indexer.graph import related as graph

    index = refreshed_wiki().index
    page, _ = resolve(index, ref)
    rows = graph.related(index, page, limit=limit)
    for number, row in enumerate(rows, 1):
        print(styled(f"{number}. {row.entry.title}", bold=True), styled(row.ref, fg="cyan"), sep=" · ")
        say(f"   {'; '.join(row.reasons)}")
    if not rows:
        say(f"No page shares a link, a tag or an entity with {page.path}. Try `memkit search`.")
    return [{**_page_row(r.entry, r.ref), "score": r.score, "why": "; ".join(r.reasons)} for r in rows]


@command(app)
def entity(
    name: Annotated[str, typer.Argument(help="A file, symbol, error code, commit, issue, package or #tag.")],
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="How many of the latest pages.")] = 100,
    project: ProjectOption = None,
    everywhere: AllOption = False,
) -> Json:
    """List the sessions and notes that changed or discussed something, oldest first.

    Example: memkit entity src/db/pool.py
    """
    from indexer.graph.mentions import correction_of, mentions

    workspace = refreshed_wiki()
    scope = Scope(project=chosen_project(workspace, project, everywhere))
    rows = mentions(workspace.index, _from_checkout(name), scope, limit)
    if len(rows) == limit:
        warn(f"These are the latest {limit}; a higher -n shows any earlier ones.")
    for row in rows:
        when = styled(f"{row.time[:10] or 'undated':10} {row.action:9}", dim=True)
        print(when, styled(row.entry.title, bold=True), "·", styled(row.ref, fg="cyan"))
        if row.excerpt:
            say(f"   {'' if row.speaker == 'page' else f'[{row.speaker}] '}{row.excerpt}")
        if why := correction_of(workspace.index, row):
            print(styled(f"   Retracted: {why}", fg="red"))
    if not rows:
        where = f" in project {scope.project}; --all looks in every one" if scope.project else ""
        say(f"No page names `{name}`{where}. `memkit search` also finds other spellings.")
    return [
        _page_row(row.entry, row.ref)
        | {"agent": row.entry.agent, "session": row.entry.session}
        | {key: getattr(row, key) for key in ("action", "time", "speaker", "excerpt")}
        | {"correction": correction_of(workspace.index, row)}
        for row in rows
    ]


def _from_checkout(name: str) -> str:
    """A file that is here by its path in the repository, which is how sessions name it."""
    if not os.path.isfile(name):
        return name
    from memkit.git.files import find_checkout

    checkout = find_checkout(os.path.dirname(os.path.abspath(name)))
    return os.path.relpath(os.path.realpath(name), os.path.realpath(checkout.top)) if checkout else name


@command(app)
def lint(strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False) -> Json:
    """Check headers, links, ids, conflicts and secrets. Exits with 1 on an error.

    Example: memkit lint --strict
    """
    from memkit.admin.lint import lint as find_problems

    with progress() as report_progress:
        problems = find_problems(open_wiki(), report_progress)
    errors = sum(problem.level == "error" for problem in problems)
    for path, line, level, message in problems:
        colour = "red" if level == "error" else "yellow"
        print(styled(f"{path}:{line}:"), styled(f"{level}:", fg=colour), styled(message))
    say(f"Errors: {errors:,}. Warnings: {len(problems) - errors:,}." if problems else "No problems.")
    fail_if(errors or (strict and problems))
    return [problem._asdict() for problem in problems]
