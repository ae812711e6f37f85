"""Builds the command tree, and turns expected errors into one line."""

import errno
import importlib
import io
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from indexer.errors import MemkitError
from memkit.cli.commands import WikiOption
from memkit.cli.common import warn
from memkit.machine.version import __version__

# Module under memkit.cli -> the commands that its `app` defines.
COMMANDS = {
    "setup": ("init", "status", "reindex", "sync", "demo"),
    "connect": ("connect", "disconnect", "uninstall"),
    "importing": ("import",),
    "projects": ("project",),
    "search": ("search", "show"),
    "meaning": ("ask", "embed"),
    "log": ("log",),
    "why": ("why",),
    "code": ("code",),
    "graph": ("links", "related", "entity", "lint"),
    "notes": ("remember", "retract"),
    "review": ("review",),
    "learn": ("learn",),
    "work": ("handoff", "task"),
    "compact": ("compact",),
    "upkeep": ("restore-page", "history", "scores", "tidy", "eval"),
    "removal": ("forget", "scrub"),
    "config": ("config",),
    "agents": ("context", "hook", "mcp", "pause", "resume", "doctor"),
}
# How `--help` lists them, the everyday ones first.
_HELP_GROUPS = {
    "Start here": "import ask connect learn",
    "Every day": "search show log why remember review",
    "Setting up": "demo init disconnect doctor status config project uninstall",
    "Exploring": "related entity links history code context",
    "Sharing work": "sync handoff task",
    "Upkeep": "compact restore-page scores tidy lint eval embed reindex",
    "Correcting and removing": "retract forget scrub pause resume",
    "Run by agents": "hook mcp",
}


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in _HELP_GROUPS.items():
            with formatter.section(heading):
                listed = [name for name in names.split() if name in self.commands]
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in listed]
                )


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"memkit {__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    wiki: WikiOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Long-term memory for coding agents: their logs as a Markdown wiki in git.

    Example: memkit import && memkit search "why did we drop the streaming parser"
    """
    if context.invoked_subcommand is None:
        from memkit.cli.guide import print_overview

        print_overview()


def build(command: str | None = None) -> typer.Typer:
    """Build the whole command tree, or only the module that holds `command`, which starts faster."""
    app = typer.Typer(
        name="memkit",
        cls=_GroupedCommands,
        invoke_without_command=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    wanted = [module for module, commands in COMMANDS.items() if command in commands]
    for module in wanted or COMMANDS:
        app.add_typer(importlib.import_module(f"memkit.cli.{module}").app)
    return app


def _command_in(arguments: list[str]) -> str | None:
    rest = arguments[2:] if arguments[:1] == ["--wiki"] else arguments
    return next((word for word in rest if not word.startswith("-")), None)


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        try:
            build(_command_in(arguments))(arguments, prog_name="memkit")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemkitError as error:
        warn(str(error))
        sys.exit(1)
    except MemoryError:
        warn("There is not enough memory for this. Free some, then run the command again.")
        sys.exit(1)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = "Free some space" if is_full else "Check the path and its permissions"
        place = f"{error.filename}: " if error.filename else ""
        warn(f"{place}{error.strerror or error}. {advice}, then run the command again.")
        sys.exit(1)
