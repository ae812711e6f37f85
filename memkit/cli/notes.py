"""`remember`, `review` and `retract`."""

import textwrap
from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from memkit.cli.common import (
    JsonOption,
    WikiOption,
    open_wiki,
    print_json,
    read_stdin,
    refreshed_wiki,
    say,
    styled,
    warn,
)

if TYPE_CHECKING:
    from memkit.notes.remembering import Remembered
    from memkit.notes.reviewing import Due
    from memkit.workspace.workspace import Workspace

app = typer.Typer()


class NoteType(StrEnum):
    USER = "user"
    FEEDBACK = "feedback"
    PROJECT = "project"
    REFERENCE = "reference"
    DECISION = "decision"


@app.command()
def remember(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="What to remember; - reads stdin.")],
    note_type: Annotated[
        NoteType | None, typer.Option("--type", case_sensitive=False, help="Default: project.")
    ] = None,
    why: Annotated[str, typer.Option(help="The reason.")] = "",
    how: Annotated[str, typer.Option(help="When and how to apply it.")] = "",
    project: Annotated[
        str | None, typer.Option(help="Default: the one you are in; none for a user note. '' means none.")
    ] = None,
    supersedes: Annotated[list[str] | None, typer.Option(metavar="REF", help="A note it replaces.")] = None,
    cite: Annotated[list[str] | None, typer.Option(metavar="REF", help="A turn it rests on.")] = None,
    expires: Annotated[str, typer.Option(metavar="DATE", help="Its last day, or a span such as 2w.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Write it even if a note says the same.")] = False,
    as_json: JsonOption = False,
    wiki: WikiOption = None,
) -> None:
    """Write a note. User and feedback notes are standing rules for your agents.

    Example: memkit remember "Never mock the database" --type feedback --why "A mock hid a bad migration"
    """
    from memkit.notes import remembering

    note = remembering.remember(
        _wiki_for(project),
        read_stdin() if text == ["-"] else " ".join(text),
        note_type=note_type or "",
        why=why,
        how=how,
        project=project,
        supersedes=supersedes or (),
        cites=cite or (),
        expires=_day(expires),
        force=force,
    )
    _advise(note, has_why=bool(why.strip()) or "why:" in " ".join(text).lower())
    if as_json:
        print_json({"ref": note.ref, "path": note.path, "duplicate": note.duplicate})
    else:
        where = f"for project {note.project}" if note.project else "for every project"
        verb = "Already saved" if note.duplicate else "Saved"
        say(f"{verb} as {note.ref}, a {note.type} note {where}: {note.path}")


@app.command()
def review(
    confirm: Annotated[
        list[str] | None,
        typer.Option(
            "--confirm", "--approve", metavar="REF", help="This note is right: approve and renew it."
        ),
    ] = None,
    retire: Annotated[list[str] | None, typer.Option(metavar="REF", help="It no longer holds.")] = None,
    project: Annotated[str | None, typer.Option(help="Only this project's and general notes.")] = None,
    at: Annotated[str, typer.Option(metavar="DATE", help="As of a date, or of a span such as 2w.")] = "",
    as_json: JsonOption = False,
    wiki: WikiOption = None,
) -> None:
    """List notes that are due, expired, out of date or waiting for your approval.

    Example: memkit review --confirm k3v9x2m7qa
    """
    from memkit.cli.results import chosen_project
    from memkit.notes import reviewing

    workspace = refreshed_wiki()
    if not confirm and not retire:
        chosen = chosen_project(workspace, project, everywhere=not project)
        _print_due(reviewing.notes_to_review(workspace, chosen, _day(at)), as_json)
        return
    done = [("confirmed", note) for note in (reviewing.confirm(workspace, confirm) if confirm else ())]
    done += [("retired", note) for note in (reviewing.retire(workspace, retire) if retire else ())]
    if as_json:
        print_json([{"ref": note.entry.ref, "path": note.entry.path, "action": verb} for verb, note in done])
        return
    for verb, note in done:
        say(f"{verb.capitalize()} {note.entry.path}")


@app.command()
def retract(
    ref: Annotated[str, typer.Argument(help="The turn, fact or note that is wrong.")],
    why: Annotated[str, typer.Option(help="What is wrong, or what is true instead.")],
    as_json: JsonOption = False,
    wiki: WikiOption = None,
) -> None:
    """Mark something as wrong: it is no longer injected, and search shows the correction.

    Example: memkit retract k3v9x2m7qa#d41mz8pc --why "The cap is 50, not 20"
    """
    from memkit.notes import retracting

    done = retracting.retract(open_wiki(), ref, why)
    if as_json:
        print_json(done._asdict() | {"repeats": [repeat._asdict() for repeat in done.repeats]})
        return
    say(f"Retracted {done.retracted}. To undo it, delete {done.path}")
    if done.facts:
        say(f"Also retracted, as facts that cite it: {', '.join(done.facts)}")
    if done.repeats:
        say("These seem to say the same; retract those that do:")
    for repeat in done.repeats:
        print(f"  {styled(repeat.ref, fg='cyan')}  {styled(repeat.path, dim=True)}")
        say(f"    {repeat.excerpt}")


def _wiki_for(project: str | None) -> "Workspace":
    """Open the wiki that the project is bound to, else the usual one."""
    from memkit.workspace.identity import project_name
    from memkit.workspace.projects import bound_wiki
    from memkit.workspace.workspace import Workspace

    workspace = open_wiki(must_exist=False)
    if project and not workspace.named:
        bound = bound_wiki(workspace.settings, "", project=project_name(project))
        return Workspace(bound, notify=warn) if bound else workspace
    return workspace


def _day(text: str) -> date | None:
    from indexer.text.dates import parse_moment

    return parse_moment(text, ahead=True).date() if text else None


def _advise(note: "Remembered", *, has_why: bool) -> None:
    if note.duplicate:
        warn(f"{note.ref} says nearly the same, so nothing was written. Use --supersedes or --force.")
        return
    for page in note.similar:
        warn(f"{page.ref} is similar: {page.title}. If it no longer holds: memkit review --retire {page.ref}")
    if note.type == "feedback" and not has_why:
        warn("Feedback without a reason is hard to apply well. Add a **Why:** line, or give --why next time.")


def _print_due(rows: "list[Due]", as_json: bool) -> None:
    if as_json:
        print_json([_as_row(due) for due in rows])
        return
    for note, reasons in rows:
        facts = (note.entry.type, note.entry.project or "every project", note.label, note.entry.path)
        print(f"{styled(note.entry.ref, fg='cyan')}  {styled('; '.join(reasons), fg='yellow')}")
        print("  " + styled(" · ".join(filter(None, facts)), dim=True))
        # What is up for approval is shown whole.
        text = note.text if note.state or note.entry.agent else textwrap.shorten(note.text, 300)
        say(textwrap.indent(text, "  > ", lambda _: True) + "\n")
    say("Keep one: memkit review --confirm REF. Drop one: --retire REF." if rows else "No note needs review.")


def _as_row(due: "Due") -> dict[str, object]:
    page = due.note.entry
    named = {key: getattr(page, key) for key in ("ref", "path", "title", "type", "project", "agent")}
    return named | {"author": due.note.author, "reasons": due.reasons}
