"""Options and output that the commands share."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from indexer.text.printable import printable
from memkit.cli.commands import named_wiki
from memkit.cli.scan_ahead import found_no_change

if TYPE_CHECKING:
    from memkit.llm.model import Model
    from memkit.workspace.workspace import Workspace

_MAX_STDIN_BYTES = 4 << 20

RefsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[REF]...", help="Refs, paths or page names.")
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
NoTrackOption = Annotated[bool, typer.Option("--no-track", help="Do not count this as a use.")]


def open_wiki(*, must_exist: bool = True) -> "Workspace":
    """Open the wiki that the command line, the environment or the settings choose."""
    from memkit.format.folders import has_overviews, has_ticks
    from memkit.workspace.workspace import Workspace

    workspace = Workspace.locate(named_wiki(), notify=warn)
    for warning in workspace.settings.warnings:
        warn(warning)
    if must_exist:
        workspace.require()
        if not has_overviews(workspace.root):
            from memkit.store.overviews import ensure_overviews

            with progress() as report:
                ensure_overviews(workspace, report)
    if has_ticks(workspace.root):
        from memkit.agents.hooks.ticks import take_ticks

        for done in take_ticks(workspace):
            warn(f"As ticked on the review page: {done.action} {done.path}")
    return workspace


def refreshed_wiki() -> "Workspace":
    """Open the wiki and bring its index up to date, showing progress."""
    workspace = open_wiki()
    if not found_no_change(workspace):
        with progress() as report:
            workspace.refresh(report)
    return workspace


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(f"memkit: {printable(text)}", file=sys.stderr)


def styled(text: str, **style: Any) -> str:
    """Return printable text, coloured only on a terminal. Write it with `print`: `say` strips colour."""
    text = printable(text)
    return typer.style(text, **style) if uses_colour() else text


def short_path(path: Path) -> str:
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)


def uses_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def read_stdin() -> str:
    from indexer.syntax.files import decode

    data = sys.stdin.buffer.read(_MAX_STDIN_BYTES + 1)
    if len(data) > _MAX_STDIN_BYTES:
        raise MemkitError(
            f"The input is over {_MAX_STDIN_BYTES >> 20} MB. Give less; a long text can be a page."
        )
    return decode(data).text


def require_person(deed: str) -> None:
    """Refuse an agent what would withdraw or approve something in the user's name."""
    from memkit.agents.hooks.live import agent_in_this_shell

    if agent := agent_in_this_shell():
        raise MemkitError(
            f"Only the user may {deed}, and {agent} is running this. Use a terminal of your own."
        )


def confirm(question: str, *, yes: bool) -> None:
    """Go on only with `--yes` or an answer at a terminal."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise MemkitError("Nothing was changed: there is no terminal to ask at. Add --yes to go ahead.")
    if not typer.confirm(question, err=True):
        raise MemkitError("Nothing was changed.")


def ask_to_send(model: "Model", calls: int, tokens: int, *, yes: bool) -> None:
    """Say what goes to a model and, at a terminal, ask first."""
    warn(f"About {tokens:,} tokens of redacted text go to {model.destination} in {counted(calls, 'call')}.")
    if sys.stdin.isatty():
        confirm("Send them?", yes=yes)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a callback (what, done, total) that keeps one line up to date on a terminal."""
    on_terminal = sys.stderr.isatty()
    shown_at = time.monotonic()

    def report(what: str, done: int, total: int) -> None:
        nonlocal shown_at
        if on_terminal and time.monotonic() - shown_at > 0.1:
            shown_at = time.monotonic()
            bar = "#" * (20 * min(done, total) // max(1, total))
            print(f"\r{what} [{bar:<20}] {done:,} of {total:,}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield report
    finally:
        if on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
