"""`forget` and `scrub`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command, tell
from memkit.cli.common import YesOption, confirm, open_wiki, read_stdin, require_person, say

if TYPE_CHECKING:
    from memkit.removal.forgetting import Forgetting
    from memkit.removal.scrubbing import Scrubbing
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

_LISTED = 20


@command(app)
def forget(
    ref: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="A page, or a turn or fact as PAGE#ID.")
    ] = None,
    project: Annotated[str, typer.Option("--project", metavar="P", help="Forget a whole project.")] = "",
    yes: YesOption = False,
) -> Json:
    """Remove a page, a turn, a fact or a project, and keep it from coming back by import or sync.

    Git's history keeps the text until `memkit scrub --history`.

    Example: memkit forget k3v9x2m7qa#b4n8w1ce
    """
    from memkit.removal import forgetting

    if bool(ref) == bool(project):
        raise typer.BadParameter("give either a REF or --project.")
    require_person("forget")
    workspace, target = open_wiki(), forgetting.Target(ref or "", project)
    if not yes:
        _show_forgetting(forgetting.plan_forgetting(workspace, target), tell, done=False)
        confirm("Forget it?", yes=False)
    done = forgetting.forget(workspace, target)
    _show_forgetting(done, say, done=True)
    tell("Git history still has the text. `memkit scrub --history` removes it there too.")
    return asdict(done)


def _show_forgetting(found: "Forgetting", tell: Callable[[str], None], *, done: bool) -> None:
    _list(tell, "Removed" if done else "To be removed", found.removed)
    _list(tell, "Changed" if done else "To be changed", found.changed)
    _list(tell, "These pages cite it; check what they say", found.cited_by, everything=True)
    _list(tell, "These pages repeat its words; `memkit scrub --stdin` removes a string", found.quoted_by)
    _list(tell, "The agents' own logs still hold it", found.logs)


def _list(
    tell: Callable[[str], None], heading: str, paths: Sequence[str], *, everything: bool = False
) -> None:
    shown = paths if everything else paths[:_LISTED]
    more = [f"and {len(paths) - len(shown):,} more"] if len(paths) > len(shown) else []
    if paths:
        tell("\n  ".join([f"{heading}:", *shown, *more]))


@command(app)
def scrub(
    history: Annotated[bool, typer.Option("--history", help="Rewrite git's history too.")] = False,
    stdin: Annotated[
        bool,
        typer.Option("--stdin", help="Also remove a string, read from stdin or a hidden prompt."),
    ] = False,
    yes: YesOption = False,
) -> Json:
    """Remove secrets from the pages that are already there, by today's rules.

    A string from stdin is also kept out of every later import. With --history, secrets and forgotten text
    leave git's history too.

    Example: memkit scrub --stdin --history
    """
    from memkit.removal import scrubbing

    require_person("scrub")
    workspace = open_wiki()
    text = _read_string() if stdin else ""
    if not yes:
        plan = scrubbing.plan_scrub(workspace, text, history=history)
        _list(tell, "To be changed", plan.changed)
        if history and not plan.commits:
            tell("No commit holds removed text. Reflogs will be deleted.")
        elif history:
            commits = counted(plan.commits, "commit")
            tell(f"To be rewritten: {commits} and all that follow. Reflogs will be deleted.")
        if plan.changed or text or history:
            confirm("Scrub?", yes=False)
    done = scrubbing.scrub(workspace, text, history=history)
    _list(say, "Changed", done.changed) if done.changed else say("No page needed a change.")
    _list(say, "These files hold a secret and were left alone; edit, delete or ignore them", done.left)
    _list(say, "The agents' own logs still hold it", done.logs, everything=True)
    for line in _next_steps(workspace, done, history=history, named=bool(text)):
        tell(line)
    return asdict(done)


def _read_string() -> str:
    """Read the string from stdin. An argument would show in the shell's history and the process list."""
    if sys.stdin.isatty():
        text = str(typer.prompt("String to remove", hide_input=True, err=True))
    else:
        text = read_stdin()
    if not text.strip():
        raise MemkitError("No string came in. Pipe it in, or run the command at a terminal to be asked.")
    return text


def _next_steps(workspace: "Workspace", done: "Scrubbing", *, history: bool, named: bool) -> list[str]:
    rotate = ["If it was a key or a password, rotate it: removal cannot recall a copy."]
    if not history:
        remains = "Git history still has the text; `memkit scrub --history` removes it."
        return [remains, *rotate] if done.changed or named else []
    if not done.commits:
        return ["No commit held removed text.", *(rotate if done.changed else [])]
    if done.epoch is None:
        return [
            f"Cleaned {counted(done.commits, 'commit')}. None was pushed, so `memkit sync` works as usual.",
            *rotate,
        ]
    from memkit.sync.publishing import remote_of

    remote = remote_of(workspace)
    return [
        f"Cleaned {counted(done.commits, 'commit')}. The history is now in epoch {done.epoch}.",
        "A remote keeps the old history until you replace it:",
        f'  git -C "{workspace.root}" push --force {remote.name if remote else "origin"} HEAD',
        "Then run `memkit sync` in every other clone: it takes the new history and replays its own changes.",
        "The remote's host may keep the old commits for a while; ask it to delete them.",
        *rotate,
    ]
