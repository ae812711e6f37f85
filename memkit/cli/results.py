"""Search results on a terminal, and the options that choose which project is searched."""

import shlex
import shutil
import textwrap
from itertools import chain
from typing import Annotated

import typer

from indexer.db.catalog import Scope, counts_by
from indexer.search.excerpts import matched_spans
from indexer.search.hits import Found
from indexer.search.terms import near_spelling
from indexer.text.phrasing import counted
from memkit.cli.commands import named_wiki
from memkit.cli.common import say, styled, uses_colour, warn
from memkit.reading.retrieval import Results, SearchRequest
from memkit.reading.staleness import WorkState
from memkit.workspace.workspace import Workspace

ProjectOption = Annotated[
    str | None, typer.Option("--project", help="This project. Default: the one you are in.")
]
AllOption = Annotated[bool, typer.Option("--all", help="Every project.")]

_INDENT = "   "


def chosen_project(workspace: Workspace, project: str | None, everywhere: bool) -> str | None:
    if project and everywhere:
        raise typer.BadParameter("give --project or --all, not both")
    if not project:
        return None if everywhere else workspace.project_at()
    known = counts_by(workspace.index, "project").keys() - {""}
    name = workspace.project_called(project)
    if name not in known:
        warn(f"No page is in project `{project}`. The wiki has: {', '.join(sorted(known)) or 'none'}.")
    return name


def chosen_value(workspace: Workspace, column: str, typed: str) -> str:
    """Return the agent or type that is meant: `claude` for `claude-code`, `sessions` for `session`."""
    wanted = typed.strip().lower()
    if not wanted:
        return ""
    known = sorted(counts_by(workspace.index, column).keys() - {""})
    meant = [name for name in known if name.lower() == wanted]
    meant = meant or [name for name in known if name.startswith(f"{wanted}-") or wanted == f"{name}s"]
    if len(meant) == 1:
        return meant[0]
    warn(f"No page has the {column} `{typed}`. The wiki has: {', '.join(known) or 'none'}.")
    return wanted


def print_results(
    workspace: Workspace,
    request: SearchRequest,
    results: Results,
    changed: list[list[str]],
    works: list[WorkState],
    *,
    explain: bool,
) -> None:
    if not results.found:
        _print_miss(workspace, request, results)
        return
    stems = {term.stem for term in results.ranking.terms.known}
    for number, found in enumerate(results.found, 1):
        print_found(workspace, number, found, stems)
        if files := changed[number - 1]:
            print(_INDENT + styled(f"Changed since: {', '.join(files)}", fg="yellow"))
        if (work := works[number - 1]).state:
            print(
                _INDENT
                + styled(work.sentence, **{"fg": "yellow"} if work.state == "branch" else {"dim": True})
            )
        if explain:
            signals = " + ".join(
                f"{name} {value:.2f}" for name, value in found.match.signals.items() if value
            )
            say(f"{_INDENT}score {found.match.score:.2f} = {signals}; covers {found.match.coverage:.0%}")
        print()
    if explain:
        terms = results.ranking.terms
        held = [
            f"{term.word} ({counted(term.pages, 'page')}, weight {term.passage_weight:.1f})"
            for term in terms.known
        ]
        say("Terms: " + ", ".join([*held, *(f"{word} (no page)" for word in terms.unknown)]))
    scope = (
        f"Searched project {request.scope.project}; --all searches every one. "
        if request.scope.project
        else ""
    )
    wiki = f" --wiki {shlex.quote(str(folder))}" if (folder := named_wiki()) else ""
    opening = f"memkit show {_shell_quoted(results.found[0].ref)} --around 2{wiki}"
    print(styled(f"{scope}Open one: {opening}", dim=True))


def print_found(workspace: Workspace, number: int, found: Found, stems: set[str]) -> None:
    page = found.entry
    about = [page.agent or page.type, page.project, "archived" if found.archived else ""]
    print(
        styled(f"{number}. {page.title}", bold=True)
        + styled("".join(f" · {x}" for x in about if x), dim=True)
    )
    width = min(shutil.get_terminal_size((110, 24)).columns, 110) - len(_INDENT)
    wrapper = textwrap.TextWrapper(max(width - 2, 20), break_long_words=False, break_on_hyphens=False)
    for quote in found.by_turn:
        speaker = f"{quote.speaker} said" if quote.speaker in ("user", "agent") else quote.source
        facts = [quote.time[:10], speaker if quote.speaker != "page" else ""]
        print(
            _INDENT + styled("".join(f"{x} · " for x in facts if x), dim=True) + styled(quote.ref, fg="cyan")
        )
        text = quote.text + (f" [agent:] {found.reply}" if found.reply else "")
        for line in chain.from_iterable(map(wrapper.wrap, text.split("\n"))):
            print(f"{_INDENT}  {_highlighted(workspace, line, stems)}")
        if quote.rests_on:
            print(_INDENT + styled(f"  From {', '.join(quote.rests_on)}", dim=True))
        if quote.changed_later:
            print(_INDENT + styled(f"  Changed later: see {quote.changed_later}", fg="yellow"))
    if found.lead.correction:
        print(_INDENT + styled(f"Retracted: {found.lead.correction}", fg="red"))
    if found.superseded_by:
        print(_INDENT + styled(f"Superseded by {found.superseded_by}", fg="yellow"))


def _highlighted(workspace: Workspace, line: str, stems: set[str]) -> str:
    """Colour the matched words on a terminal. Piped output stays as it was said, for grep."""
    if not uses_colour():
        return line
    pieces, done = [], 0
    for start, end, _ in matched_spans(workspace.index, line, stems):
        start = max(start, done)
        pieces += [line[done:start], styled(line[start:end], fg="yellow", bold=True)]
        done = max(end, done)
    return "".join(pieces) + line[done:]


def _shell_quoted(ref: str) -> str:
    return ref if ref.replace("#", "").isalnum() else shlex.quote(ref)


def _print_miss(workspace: Workspace, request: SearchRequest, results: Results) -> None:
    scope, query = request.scope, results.ranking.query
    if query.listing:
        say(f"{query.listing} `memkit log` lists the latest, and `memkit import` brings in new ones.")
        return
    where = f"project {scope.project} of {workspace.root}" if scope.project else str(workspace.root)
    words = ", ".join(dict.fromkeys(query.terms)) or "no words"
    say(f"Nothing found in {where} for: {words}.")
    nearest = {word: near_spelling(workspace.index, word) for word in results.ranking.terms.unknown[:3]}
    if any(nearest.values()):
        say(f"Did you mean: {' '.join(nearest.get(word) or word for word in query.terms)}?")
    advice = ["--all to search every project"] if scope.project else []
    if scope._replace(project=None, types=tuple(scope.types)) != Scope():
        advice.append("without --type, --agent, --branch and --since")
    if query.phrases or query.excluded:
        advice.append('without "quotes" and -words')
    say(f"Try {', or '.join([*advice, 'other words'])}. `memkit import` brings in new sessions.")
