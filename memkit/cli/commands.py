"""The decorator that gives every command `--wiki`, and `--json` if it returns something."""

import inspect
import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from indexer.text.printable import printable

Json = Any  # what a command returns for `--json` to print
Command = Callable[..., Json]


@dataclass
class _Invocation:
    wiki: Path | None = None
    as_json: bool = False
    has_failed: bool = False


_current = _Invocation()


def _remember_wiki(folder: Path | None) -> None:
    # `--wiki` may stand before or after the command, and the last one counts.
    _current.wiki = folder or _current.wiki


WikiOption = Annotated[
    Path | None, typer.Option("--wiki", metavar="DIR", callback=_remember_wiki, help="The wiki to use.")
]
_JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


def command(app: typer.Typer, name: str | None = None, **settings: Any) -> Callable[[Command], Command]:
    """Add a function to `app`. It prints for a person; `--json` prints what it returns instead."""

    def add(function: Command) -> Command:
        app.command(name, **settings)(_with_shared_options(function))
        return function

    return add


def group(summary: str, alone: Command | None = None) -> typer.Typer:
    """Return a group of commands. Named without one, it runs `alone`, or else prints its help."""

    def take_wiki(wiki: WikiOption = None) -> None:
        """Lets `--wiki` stand between the group and its command."""

    def run_alone(context: typer.Context, as_json: _JsonOption = False, wiki: WikiOption = None) -> None:
        if alone and context.invoked_subcommand is None:
            _with_shared_options(alone)(as_json=as_json)

    return typer.Typer(
        help=summary,
        callback=run_alone if alone else take_wiki,
        invoke_without_command=bool(alone),
        no_args_is_help=not alone,
        rich_markup_mode=None,
    )


def _with_shared_options(function: Command) -> Command:
    @wraps(function)
    def run(*, as_json: bool = False, wiki: Path | None = None, **arguments: Any) -> None:
        _current.as_json, _current.has_failed = as_json, False
        with redirect_stdout(io.StringIO() if as_json else sys.stdout):
            value = function(**arguments)
        if as_json:
            print(json.dumps(value, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))
        if _current.has_failed:
            raise typer.Exit(1)

    signature = inspect.signature(function)
    shared = [("as_json", False, _JsonOption)] if signature.return_annotation is not None else []
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, default, annotation in (*shared, ("wiki", None, WikiOption))
    ]
    vars(run)["__signature__"] = signature.replace(parameters=[*signature.parameters.values(), *added])
    run.__annotations__ = function.__annotations__ | {option.name: option.annotation for option in added}
    return run


def named_wiki() -> Path | None:
    return _current.wiki


def wants_json() -> bool:
    return _current.as_json


def tell(text: str) -> None:
    """Print what a person must see even under `--json`, where it goes to stderr."""
    print(printable(text), file=sys.stderr if _current.as_json else sys.stdout)


def fail_if(failed: object) -> None:
    """Have the command exit with 1 once it has printed its result."""
    _current.has_failed |= bool(failed)
