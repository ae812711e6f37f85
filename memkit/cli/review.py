"""`review`."""

import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.errors import MemkitError
from indexer.syntax.files import decode
from memkit.cli.commands import Json, command
from memkit.cli.common import read_stdin, refreshed_wiki, require_person, say, styled, warn
from memkit.cli.results import chosen_project, wrapped

if TYPE_CHECKING:
    from memkit.notes.reviewing import Decisions
    from memkit.reading.waiting import Due
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

_QUOTES_SHOWN = 5


@command(app)
def review(
    approve: Annotated[
        list[str] | None,
        typer.Option(
            metavar="REF",
            help="Approve these.",
        ),
    ] = None,
    dismiss: Annotated[
        list[str] | None,
        typer.Option(
            "--dismiss",
            "--retire",
            metavar="REF",
            help="Reject these.",
        ),
    ] = None,
    edit: Annotated[
        bool, typer.Option("--edit", help="Decide and reword in your editor, or from a list on stdin.")
    ] = False,
    project: Annotated[str | None, typer.Option(help="Only this project's and general notes.")] = None,
    at: Annotated[str, typer.Option(metavar="DATE", help="As of a date, or a span ahead such as 2w.")] = "",
) -> Json:
    """List what waits for your approval, best first, and the notes that are due or disagree.

    Separate refs with commas. `proposed` stands for every other proposal, and `plan` for the compaction plan.

    Example: memkit review --approve k3v9x2m7qa,m2xq7c9d4e --dismiss proposed
    """
    from indexer.text.periods import parse_moment
    from memkit.notes.reviewing import Decisions, notes_to_review
    from memkit.store.overviews import ensure_overviews

    if edit and (approve or dismiss):
        raise typer.BadParameter("give --edit, or --approve and --dismiss, not both")
    workspace = refreshed_wiki()
    chosen = chosen_project(workspace, project, everywhere=not project)
    if approve or dismiss:
        return _decide(workspace, Decisions(_refs(approve), _refs(dismiss)), chosen)
    due = notes_to_review(workspace, chosen, parse_moment(at, ahead=True).date() if at else None)
    if edit and (due or not sys.stdin.isatty()):
        return _edit(workspace, due, chosen)
    ensure_overviews(workspace)
    _print_due(due)
    return [_as_row(row) for row in due]


def _refs(values: list[str] | None) -> list[str]:
    """Split `a,b` into two refs. A value with a space or a dot is a name, which may hold a comma."""
    parts = ([value] if " " in value or "." in value else value.split(",") for value in values or ())
    return [ref for refs in parts for ref in refs if ref]


def _edit(workspace: "Workspace", due: "list[Due]", project: str | None) -> Json:
    from indexer.syntax.reasons import statement_of
    from memkit.notes.reviewing import decision_list, read_decisions

    rows = [(d.note.entry.ref, statement_of(d.note.text), _remarks(d)) for d in due]
    text = decision_list(rows) if sys.stdin.isatty() else read_stdin()
    while True:
        if sys.stdin.isatty():
            text = _edited(text)
        try:
            return _decide(workspace, read_decisions(text), project)
        except MemkitError as error:
            if not sys.stdin.isatty():
                raise
            warn(str(error))
            typer.confirm("Correct the list?", default=True, abort=True, err=True)


def _edited(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
        file = Path(folder) / "review.txt"
        file.write_text(text, encoding="utf-8")
        if subprocess.run(f'{editor} "{file}"', shell=True).returncode:  # as git does: it may have options
            raise MemkitError(f"`{editor}` failed, so nothing was changed. Set EDITOR to your editor.")
        return decode(file.read_bytes()).text


def _shown(quotes: Sequence[str]) -> list[str]:
    """Return the first few quotations that differ in more than their date."""
    return list({quote.split(" ", 1)[-1]: quote for quote in quotes}.values())[:_QUOTES_SHOWN]


def _remarks(due: "Due") -> list[str]:
    """Return all that an approval covers besides the statement, then the evidence."""
    from indexer.syntax.reasons import statement_of

    reasons = due.note.text.strip().removeprefix(statement_of(due.note.text)).strip()
    return [*filter(None, [reasons]), "; ".join(due.reasons), *_shown(due.quotes)]


def _decide(workspace: "Workspace", decisions: "Decisions", project: str | None) -> Json:
    from memkit.agents.hooks.ticks import apply_decisions

    require_person("approve or dismiss")
    done = apply_decisions(workspace, decisions, project)
    say("\n".join(f"{row.action.capitalize()} {row.path}" for row in done) or "Nothing was changed.")
    for row in done:
        for page in row.contradicts:
            warn(f"{row.ref} contradicts “{page.title}”. To end that one: memkit review --dismiss {page.ref}")
    return [{"ref": row.ref, "path": row.path, "action": row.action} for row in done]


def _print_due(rows: "list[Due]") -> None:
    for note, reasons, quotes in rows:
        facts = (note.entry.type, note.entry.project or "every project", note.label, note.entry.path)
        why = wrapped("; ".join(reasons), " " * (len(note.entry.ref) + 2)).lstrip()
        print(f"{styled(note.entry.ref, fg='cyan')}  {styled(why, fg='yellow')}")
        print(styled(wrapped(" · ".join(filter(None, facts)), "  "), dim=True))
        # What is up for approval is shown whole.
        text = note.text if note.state or note.entry.agent else textwrap.shorten(note.text, 300)
        say(wrapped(text, "  > "))
        for quote in _shown(quotes):
            print(styled(wrapped(quote, "    "), dim=True))
        print()
    advice = "Keep one: memkit review --approve REF. Drop one: --dismiss REF. Decide on all: --edit."
    say(wrapped(advice) if rows else "Nothing needs review.")


def _as_row(due: "Due") -> dict[str, object]:
    page = due.note.entry
    named = {key: getattr(page, key) for key in ("ref", "path", "title", "type", "project", "agent")}
    return named | {
        "author": due.note.author,
        "reasons": due.reasons,
        "text": due.note.text,
        "said": due.quotes,
    }
