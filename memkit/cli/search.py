"""`search` and `show`."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from indexer.db.catalog import Scope
from indexer.search.hits import Found
from indexer.text.dates import iso
from indexer.text.periods import parse_moment
from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command
from memkit.cli.common import NoTrackOption, refreshed_wiki, say, styled, warn
from memkit.cli.results import (
    AllOption,
    FullOption,
    ProjectOption,
    chosen_project,
    chosen_value,
    print_results,
)
from memkit.reading import retrieval
from memkit.reading.reader import Reader
from memkit.reading.staleness import WorkState, changed_files, work_states
from memkit.reading.vectors import embed_if_behind
from memkit.reading.viewer import Viewer

app = typer.Typer()


class Mode(StrEnum):
    LEXICAL = "lexical"
    HYBRID = "hybrid"


# No short option but -n, and unknown ones are words: `memkit search --force` looks for "--force".
@command(app, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search(
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help='Words, a "phrase", -word to leave out.')
    ],
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="How many pages.")] = 5,
    project: ProjectOption = None,
    everywhere: AllOption = False,
    page_type: Annotated[list[str] | None, typer.Option("--type", help="Only pages of this type.")] = None,
    agent: Annotated[str, typer.Option(help="Only this agent's sessions.")] = "",
    branch: Annotated[str, typer.Option(help="Only sessions on this branch.")] = "",
    since: Annotated[str | None, typer.Option(help="Only since a date or a span, such as 7d.")] = None,
    mode: Annotated[Mode | None, typer.Option(help="By words alone, or by words and meaning.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Reorder the best with a cross-encoder.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show why each hit ranks where it does.")
    ] = False,
    full: FullOption = False,
    no_track: NoTrackOption = False,
) -> Json:
    """Find what is known, and what was said.

    Example: memkit search "why did we drop the streaming parser"
    """
    text = " ".join(query)
    workspace = refreshed_wiki()
    scope = Scope(
        project=chosen_project(workspace, project, everywhere),
        types=[chosen_value(workspace, "type", name) for name in page_type or ()],
        agent=chosen_value(workspace, "agent", agent),
        branch=branch,
        since=iso(parse_moment(since)) if since else "",
    )
    request = retrieval.SearchRequest(text, scope, limit, mode, rerank)
    results = Reader(Viewer(workspace), track=not no_track).search(request)
    embed_if_behind(workspace)
    if results.found and results.ranking.query.notice:
        warn(results.ranking.query.notice)
    changed = changed_files(workspace, results.found)
    works = work_states(workspace, [found.entry for found in results.found])
    notes = [_notes(*each, explain=explain) for each in zip(results.found, changed, works, strict=True)]
    print_results(workspace, request, results, notes, full=full or explain)
    if explain and results.found:
        terms = results.ranking.terms
        held = [f"{t.word} ({counted(t.pages, 'page')}, weight {t.passage_weight:.1f})" for t in terms.known]
        say("Terms: " + ", ".join([*held, *(f"{word} (no page)" for word in terms.unknown)]))
    return [
        asdict(hit)
        | {"changed_files": files, "work": work.state}
        | ({"explain": found.match.signals} if explain else {})
        for hit, found, files, work in zip(results.hits, results.found, changed, works, strict=True)
    ]


def _notes(found: Found, changed: list[str], work: WorkState, *, explain: bool) -> list[str]:
    """Return the lines under a hit: what has become of its work, and why it ranks where it does."""
    lines = [styled(f"Changed since: {', '.join(changed)}", fg="yellow")] if changed else []
    if work.state:
        lines.append(styled(work.sentence, **{"fg": "yellow"} if work.state == "branch" else {"dim": True}))
    if explain:
        signals = " + ".join(f"{name} {value:.2f}" for name, value in found.match.signals.items() if value)
        lines.append(f"score {found.match.score:.2f} = {signals}; covers {found.match.coverage:.0%}")
    return lines


@command(app)
def show(
    ref: Annotated[str, typer.Argument(help="A ref from search, a path, or a page's or project's name.")],
    around: Annotated[int, typer.Option(min=0, help="Also this many messages on each side of a turn.")] = 0,
    full: Annotated[bool, typer.Option("--full", help="A long session's text, not its outline.")] = False,
    no_track: NoTrackOption = False,
) -> Json:
    """Print a page, one turn or fact of it, or a project's overview; a long session as an outline.

    Example: memkit show k3v9x2m7qa#d41mz8pc --around 2
    """
    from memkit.format.resuming import resume_line
    from memkit.overviews.opening import overview_named
    from memkit.reading.outline import is_long_session, outline
    from memkit.reading.showing import labelled

    workspace = refreshed_wiki()
    reader = Reader(Viewer(workspace), track=not no_track)
    if overview := overview_named(reader, ref):
        say(overview.text)
        return {"ref": ref, "path": overview.path, "text": overview.text, "warnings": []}
    opened = reader.open(ref, around)
    for warning in opened.warnings:
        warn(warning)
    say(opened.entry.path + (" (from the archived original)" if opened.archived else "") + "\n")
    if is_long_session(opened) and not full:
        say(f"{outline(opened)}\n\nThis is an outline. Show a ref for one turn, or add --full for the text.")
    else:
        say("\n\n".join(map(labelled, opened.turns)))
    if resume := resume_line(opened.entry.agent, opened.entry.session):
        print(styled(f"\nTo go on with this session: {resume}", dim=True))
    return {"ref": opened.ref, "path": opened.entry.path, "text": opened.text, "warnings": opened.warnings}
