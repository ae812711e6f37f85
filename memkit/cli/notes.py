"""`remember` and `retract`."""

from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from memkit.cli.commands import Json, command
from memkit.cli.common import open_wiki, read_stdin, say, styled, warn

if TYPE_CHECKING:
    from memkit.notes.remembering import Remembered
    from memkit.workspace.workspace import Workspace

app = typer.Typer()


class NoteType(StrEnum):
    USER = "user"
    FEEDBACK = "feedback"
    PROJECT = "project"
    REFERENCE = "reference"
    DECISION = "decision"


@command(app)
def remember(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="What to remember; - reads stdin.")],
    note_type: Annotated[
        NoteType | None, typer.Option("--type", case_sensitive=False, help="Default: project.")
    ] = None,
    why: Annotated[str, typer.Option(help="The reason.")] = "",
    how: Annotated[str, typer.Option(help="When and how to apply it.")] = "",
    project: Annotated[
        str | None,
        typer.Option(help="'' for none. Default: the one you are in, but none for a user note."),
    ] = None,
    supersedes: Annotated[list[str] | None, typer.Option(metavar="REF", help="A note it replaces.")] = None,
    cite: Annotated[list[str] | None, typer.Option(metavar="REF", help="A turn it rests on.")] = None,
    expires: Annotated[str, typer.Option(metavar="DATE", help="Its last day, or a span such as 2w.")] = "",
    force: Annotated[bool, typer.Option("--force", help="Write it even if a note says the same.")] = False,
) -> Json:
    """Write a note. User and feedback notes are standing rules for your agents.

    Example: memkit remember "Never mock the database" --type feedback --why "A mock hid a bad migration"
    """
    from memkit.agents.hooks.live import shell_writer
    from memkit.notes import remembering

    workspace = _wiki_for(project)
    note = remembering.remember(
        workspace,
        read_stdin() if text == ["-"] else " ".join(text),
        note_type=note_type or "",
        why=why,
        how=how,
        project=project,
        supersedes=supersedes or (),
        cites=cite or (),
        expires=_day(expires),
        force=force,
        writer=shell_writer(workspace, hearing=True),
    )
    _advise(note, has_why=bool(why.strip()) or "why:" in " ".join(text).lower().replace("：", ":"))
    where = f"for project {note.project}" if note.project else "for every project"
    verb = "Already saved" if note.duplicate else "Saved"
    say(f"{verb} as {note.ref}, a {note.type} note {where}: {note.path}")
    return {"ref": note.ref, "path": note.path, "duplicate": note.duplicate}


@command(app)
def retract(
    ref: Annotated[str, typer.Argument(help="The turn, fact or note that is wrong.")],
    why: Annotated[str, typer.Option(help="What is wrong, or what is true instead.")],
) -> Json:
    """Mark something as wrong: it is no longer injected, and search shows the correction.

    Example: memkit retract k3v9x2m7qa#d41mz8pc --why "The cap is 50, not 20"
    """
    from memkit.agents.hooks.live import shell_writer
    from memkit.notes import retracting

    workspace = open_wiki()
    done = retracting.retract(workspace, ref, why, shell_writer(workspace, hearing=True))
    if done.waits:
        say(f"Reported {done.retracted} as wrong. It stays until the user approves that in `memkit review`.")
    else:
        say(f"Retracted {done.retracted}. To undo it, delete {done.path}")
    if done.facts and not done.waits:
        say(f"Also retracted, as facts that cite it: {', '.join(done.facts)}")
    if done.repeats:
        say("These seem to say the same; retract those that do:")
    for repeat in done.repeats:
        print(f"  {styled(repeat.ref, fg='cyan')}  {styled(repeat.path, dim=True)}")
        say(f"    {repeat.excerpt}")
    return done._asdict() | {"repeats": [repeat._asdict() for repeat in done.repeats]}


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
    from indexer.text.periods import parse_moment

    return parse_moment(text, ahead=True).date() if text else None


def _advise(note: "Remembered", *, has_why: bool) -> None:
    if note.duplicate:
        outcome = f"it now counts as said {note.times} times" if note.times > 1 else "nothing was written"
        warn(f"{note.ref} says the same, so {outcome}. For a new note, use --supersedes or --force.")
        return
    if note.cut_to:
        warn(f"Only the user's own words were kept: {note.cut_to}")
    if note.state == "held":
        warn("It is held back until the user approves it in `memkit review`.")
    for page in note.challenges:
        warn(f"It replaces {page.ref} once the user approves it in `memkit review`.")
    for page in note.similar:
        warn(f"{page.ref} is similar: {page.title}. To end that one: memkit review --dismiss {page.ref}")
    if note.type == "feedback" and not has_why:
        warn("Feedback without a reason is hard to apply well. Add a **Why:** line, or give --why next time.")
