"""Search results on a terminal, and the options that choose which project is searched."""

import os
import shlex
import shutil
import sys
import textwrap
from collections.abc import Collection, Sequence
from itertools import chain
from math import inf
from typing import Annotated

import typer

from indexer.db.catalog import Scope, counts_by
from indexer.search.excerpts import matched_spans
from indexer.search.hits import FACT, Found, Quote
from indexer.search.terms import near_spelling
from indexer.text.dates import local_day
from indexer.text.phrasing import shortened
from indexer.text.printable import printable
from memkit.cli.commands import named_wiki
from memkit.cli.common import say, styled, uses_colour, warn
from memkit.reading.retrieval import Results, SearchRequest
from memkit.workspace.workspace import Workspace

ProjectOption = Annotated[
    str | None, typer.Option("--project", help="This project. Default: the one you are in.")
]
AllOption = Annotated[bool, typer.Option("--all", help="Every project.")]
FullOption = Annotated[bool, typer.Option("--full", help="Print more than what fits the screen.")]

_INDENT = "   "
_LEAST_LINES, _PASSAGE_LINES = 4, 4  # of a hit with its title and ref, and of one passage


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


def wrapped(text: str, indent: str = "") -> str:
    """Indent each line and, on a terminal, break it between words."""
    width = screen().columns if sys.stdout.isatty() else sys.maxsize
    wrapper = textwrap.TextWrapper(width, indent, indent, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) or indent for line in text.split("\n"))


def screen() -> os.terminal_size:
    """Return the size to fit output to. A pipe gets that of a usual window."""
    size = shutil.get_terminal_size((100, 40))
    return os.terminal_size((min(max(size.columns, 40), 110), max(size.lines, 24)))


def print_results(
    workspace: Workspace, request: SearchRequest, results: Results, notes: list[list[str]], *, full: bool
) -> None:
    """Print the hits, each with its further `notes`. Unless `full`, five of them fit one screen."""
    if not results.found:
        _print_miss(workspace, request, results)
        return
    stems, count = {term.stem for term in results.ranking.terms.known}, len(results.found)
    room, is_cut = (screen().lines - 3) * max(1, count / 5), False
    for number, (found, noted) in enumerate(zip(results.found, notes, strict=True), 1):
        after = count - number
        own = inf if full else min(room - _LEAST_LINES * after, room / 2 if after else room)
        used, is_whole = print_found(number, found, stems, own, noted)
        room, is_cut = room - used, is_cut or not is_whole
    print_footer(request.scope.project, is_cut)
    first = results.found[0].lead
    wiki = f" --wiki {shlex.quote(str(folder))}" if (folder := named_wiki()) else ""
    opening = f"memkit show {_shell_quoted((*first.rests_on, first.ref)[0])} --around 2{wiki}"
    print(styled(f"Open one: {opening}", dim=True))


def print_found(
    number: int, found: Found, stems: set[str], room: float = inf, notes: Sequence[str] = ()
) -> tuple[int, bool]:
    """Print a hit in about `room` lines. Return how many it took, and whether that was all of it."""
    page = found.entry
    about = [page.agent or page.type, page.project, "archived" if found.archived else ""]
    labels = "".join(f" · {label}" for label in about if label)
    title = shortened(page.title, max(20, screen().columns - len(labels) - 5))
    print(styled(f"{number}. {title}", bold=True) + styled(labels, dim=True))
    quotes = [(found, quote) for quote in found.by_turn]
    blocks, is_whole = fitted(quotes, room - 2 - len(notes), stems)
    lines = [*(line for _, block in blocks for line in block), *notes]
    print("".join(f"{_INDENT}{line}\n" for line in lines))
    return len(lines) + 2, is_whole


def print_footer(project: str | None, is_cut: bool) -> None:
    parts = ["There is more: add --full."] * is_cut
    parts += [f"Searched project {project}; --all searches every one."] * bool(project)
    if parts:
        print(styled(" ".join(parts), dim=True))


def fitted(
    quotes: list[tuple[Found, Quote]], room: float, stems: Collection[str] = (), *, titled: bool = False
) -> tuple[list[tuple[Quote, list[str]]], bool]:
    """Return the lines of as many quotes as fit in `room` lines, and whether that is all of them."""
    blocks: list[tuple[Quote, list[str]]] = []
    width, is_whole = screen().columns - len(_INDENT) - 1, True
    wrapper = textwrap.TextWrapper(width - 2, break_long_words=False, break_on_hyphens=False)
    for found, quote in quotes:
        text = list(chain.from_iterable(map(wrapper.wrap, quote.text.split("\n")))) or [""]
        source = _source_lines(found, quote, width, titled)
        # After the first, a fact is shown whole or not at all, since its end may be an exception.
        most = min(room - len(source), inf if room == inf or quote.speaker == FACT else _PASSAGE_LINES)
        if blocks and most < (len(text) if quote.speaker == FACT else min(len(text), 2)):
            return blocks, False
        if len(text) > max(most, 1):
            text, is_whole = text[: int(max(most, 1))], False
            text[-1] += " …"
        blocks.append((quote, [_highlighted(line, stems) for line in text] + source))
        room -= len(blocks[-1][1])
    return blocks, is_whole


def _source_lines(found: Found, quote: Quote, width: int, titled: bool) -> list[str]:
    """Return the lines that say when, by whom and where a quote was said, and if it is outdated."""
    speaker = f"{quote.speaker} said" if quote.speaker in ("user", "agent") else quote.source
    about = "".join(f"{part} · " for part in (local_day(quote.time), speaker * (speaker != "page")) if part)
    turn = f" · from {quote.rests_on[0]}" if quote.rests_on else ""
    room = width - len(about + quote.ref + turn) - 6
    about += f"{shortened(found.entry.title, room)} · " if titled and room > 8 else ""
    lines = [styled(f"  {about}", dim=True) + styled(quote.ref, fg="cyan") + styled(turn, dim=True)]
    if quote.changed_later:
        lines.append(styled(f"  Changed later: see {quote.changed_later}", fg="yellow"))
    if quote.correction:
        lines.append(styled(f"  Retracted: {quote.correction}", fg="red"))
    if found.superseded_by and quote.ref == found.ref:
        lines.append(styled(f"  Superseded by {found.superseded_by}", fg="yellow"))
    return lines


def _highlighted(line: str, stems: Collection[str]) -> str:
    """Colour the matched words on a terminal. Piped output stays as it was said, for grep."""
    if not uses_colour():
        return printable(line)
    pieces, done = [], 0
    for start, end, _ in matched_spans(line, stems):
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
