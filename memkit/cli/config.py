"""`memkit config`: read and change settings."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from indexer.errors import MemkitError
from memkit.cli.commands import Json, command, group
from memkit.cli.common import open_wiki, require_person, say, styled, warn
from memkit.machine import places
from memkit.machine.paths import absolute
from memkit.store.settings_edit import SettingsDocument, editing_own, editing_shared
from memkit.workspace.settings import SETTINGS, WIKI_KEYS, flatten
from memkit.workspace.settings_values import is_secret, parse_value, require_known, shown

app = typer.Typer()

NameArgument = Annotated[
    str,
    typer.Argument(
        metavar="NAME", help="A setting, such as llm.model.", autocompletion=lambda: list(SETTINGS)
    ),
]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The wiki's folder.")]
SharedOption = Annotated[
    bool, typer.Option("--shared", help="In the wiki's memkit.toml, for all who use it.")
]
BoundOption = Annotated[
    Path | None, typer.Option("--bound", metavar="DIR", help="Only for this wiki, in its [[bind]] table.")
]


def list_settings() -> Json:
    """List every setting with the value in force and where it comes from.

    Example: memkit config list --json
    """
    rows = _rows()
    for row in rows:
        is_default = row["origin"] == "default"
        note = row["help"] if is_default else f"({row['origin']}) {row['help']}"
        print(styled(f"{row['name']} = {_literal(row['value'])}".ljust(36), bold=not is_default), end="")
        print(styled(f"  # {note}", dim=True))
    for binding in SettingsDocument().values().get("bind", []):
        say("\n[[bind]]")
        for name, value in flatten(binding):
            known = name in SETTINGS or name in ("projects", "folders")
            say(f"{name} = {_literal(shown(name, value)) if known else '(unknown setting)'}")
    say(f"\nYour settings are in {places.config_file()}")
    return rows


config = group(
    "Read and change settings. Alone, lists them.\n\nExample: memkit config set context.cards 2",
    list_settings,
)
app.add_typer(config, name="config")
command(config, "list")(list_settings)


@command(config)
def get(name: NameArgument) -> Json:
    """Print the value in force. A key is never printed.

    Example: memkit config get llm.model
    """
    require_known(name)
    value = next(row["value"] for row in _rows() if row["name"] == name)
    say(value if isinstance(value, str) else _literal(value))
    return value


# A value such as -1 or "-----BEGIN" is a value, not an unknown option.
@command(config, "set", context_settings={"ignore_unknown_options": True})
def set_value(
    name: NameArgument,
    values: Annotated[
        list[str],
        typer.Argument(metavar="VALUE...", help="The value, or a list's items; - reads a key from stdin."),
    ],
    add: Annotated[bool, typer.Option("--add", help="Add to a list instead of replacing it.")] = False,
    shared: SharedOption = False,
    bound: BoundOption = None,
) -> None:
    """Change a setting.

    Example: memkit config set capture.exclude_projects payroll scratch
    """
    if flag := next((word for word in values if word[:2] == "--" and word[2:].isalpha()), None):
        raise typer.BadParameter(f"there is no option {flag}")
    value = parse_value(name, [_read_key()] if is_secret(name) and values == ["-"] else values)
    if shared and not SETTINGS[name].shared:
        raise MemkitError(f"A wiki cannot set `{name}` for those who use it. Leave out --shared.")
    if add and not isinstance(value, list):
        raise MemkitError(f"`{name}` is not a list. Leave out --add.")
    _guard(name)
    with _editing(f"Set {name}", shared, bound) as document:
        if add:
            value = document.extend(name, value, bound)
        else:
            document.set(name, value, bound)
    say(f"{name} = {_literal(shown(name, value))} in {document.path}")
    if (variable := SETTINGS[name].variable) and os.environ.get(variable) and not bound:
        warn(f"{variable} is set, and wins over this while it is.")


@command(config)
def unset(name: NameArgument, shared: SharedOption = False, bound: BoundOption = None) -> None:
    """Take a setting out of the file, so that its default applies.

    Example: memkit config unset llm.key
    """
    if name in (*WIKI_KEYS, "bind"):
        raise MemkitError(f"`{name}` is not a setting. See `memkit config --help`.")
    _guard(name)
    with _editing(f"Unset {name}", shared, bound) as document:
        was_set = document.unset(name, bound)
    say(f"Removed {name} from {document.path}" if was_set else f"{name} is not set in {document.path}")


@command(config)
def bind(
    folder: FolderArgument,
    projects: Annotated[
        list[str] | None, typer.Option("--project", metavar="P", help="Can be repeated.")
    ] = None,
    folders: Annotated[
        list[Path] | None, typer.Option("--folder", metavar="DIR", help="All work under it. Can be repeated.")
    ] = None,
) -> None:
    """Give projects or folders a wiki of their own.

    Example: memkit config bind ~/work-wiki --folder ~/work
    """
    if not projects and not folders:
        raise typer.BadParameter("say what belongs to that wiki, with --project or --folder")
    with _editing() as document:
        document.bind(folder, projects or [], folders or [])
    names = [*(projects or []), *(str(absolute(each)) for each in folders or [])]
    say(f"Bound to {absolute(folder)}: {', '.join(names)}. Pages already in another wiki stay there.")


@command(config)
def unbind(folder: FolderArgument) -> None:
    """Remove a wiki's binding, with the settings in it. The wiki stays.

    Example: memkit config unbind ~/work-wiki
    """
    with _editing() as document:
        document.unbind(folder)
    say(f"Nothing is bound to {absolute(folder)} any more.")


def _guard(name: str) -> None:
    if name in ("user", "trust.hold_agent_notes", "context.folders", "context.groups"):
        require_person(f"change `{name}`")


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _read_key() -> str:
    key: str = typer.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    return key.strip()


def _rows() -> list[dict[str, Any]]:
    workspace = open_wiki(must_exist=False)
    settings, own = workspace.settings, SettingsDocument()
    from_environment = {
        name for name, each in SETTINGS.items() if each.variable and os.environ.get(each.variable)
    }
    origins = {
        "binding": own.values(workspace.root),
        "environment": from_environment,
        "user": own.values(),
        "shared": {
            name for name, _ in flatten(settings.wiki_table) if name in SETTINGS and SETTINGS[name].shared
        },
    }
    return [
        {
            "name": name,
            "value": shown(name, settings[name]),
            "origin": next((origin for origin, names in origins.items() if name in names), "default"),
            "help": setting.help,
        }
        for name, setting in SETTINGS.items()
    ]


@contextmanager
def _editing(
    message: str = "", shared: bool = False, bound: Path | None = None
) -> Iterator[SettingsDocument]:
    if shared and bound:
        raise typer.BadParameter("give --shared or --bound, not both")
    with editing_shared(open_wiki(), message) if shared else editing_own() as document:
        yield document
