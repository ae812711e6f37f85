"""Writes docs/commands.md from the help and the public surface: `python -m tests.command_reference`."""

import re
from pathlib import Path

import typer

from memkit.cli.app import build
from tests import public_surface

FILE = Path(__file__).parent.parent / "docs" / "commands.md"
_TYPE_NAME = re.compile(r" <(?:list\[\w+\]|str|int(?: range)?|float(?: range)?|[Pp]ath)>")
OPENING = """\
# Commands

Generated from `--help`. Exit status 0 means done, 1 refused or failed, and 2 a mistake in the command line.
Nothing prompts without a terminal, and `NO_COLOR` turns colour off. Every command takes `--wiki DIR`, before
or after its name; without it the wiki is `MEMKIT_WIKI`, else the one in your [settings](settings.md), else
`~/memkit`.

`--json`, where a command has it, prints one JSON value. A program can rely on the keys that are shown here;
any others may change. `[{a, b}]` is a list of objects, and a row has only the keys that apply to it. A page's
`path` is relative to the wiki. Several commands print the same rows:

| Row | Keys |
| --- | --- |
"""
_JSON_NOTES = {
    "ask": "With no answer, `evidence` is empty, and `nearest` has the closest hits.",
    "context": "With `--last`, a list of what was given at each event.",
    "learn": "Only facts have a `topic`.",
    "review": "With `--approve` or `--dismiss`, a row for each decision.",
}


def all_commands(command=None, parent=None, name="memkit"):
    """Each command's context, groups before their members."""
    command = command or typer.main.get_command(build())
    context = command.make_context(name, [], parent=parent, resilient_parsing=True)
    yield context
    for member_name, member in getattr(command, "commands", {}).items():
        yield from all_commands(member, context, member_name)


def _shape(paths):
    """`[].a` and `[].b.c` as `[{a, b: {c}}]`."""
    if paths[0].startswith("[]"):
        return f"[{_shape([path[2:] for path in paths])}]"
    members = {}
    for path in paths:
        key, rest = re.fullmatch(r"\.([^.[]+)(.*)", path).groups()
        members.setdefault(key, []).extend(filter(None, [rest]))
    shown = (f"{key}: {_shape(inner)}" if inner else key for key, inner in members.items())
    return "{" + ", ".join(shown) + "}"


def _json_help(name, surface):
    paths = surface["json"].get(name)
    return f"Prints `{_shape(paths)}`. {_JSON_NOTES.get(name, '')}".strip() if paths else "Prints the value."


def _mcp_tools(surface):
    rows = (
        (name, ", ".join(f"`{each}`" for each in arguments)) for name, arguments in surface["mcp"].items()
    )
    heads = ["| [Tool](agents.md#mcp-tools) | Arguments; those in brackets are optional |", "| --- | --- |"]
    return [*heads, *(f"| `{name}` | {text} |" for name, text in _cells(rows)), ""]


def _section(context, surface):
    command, command_name = context.command, context.command_path.partition(" ")[2]
    about, _, example = (command.help or "").partition("Example:")
    lines = [f"## {context.command_path}", "", about.strip(), ""]
    records = [record for parameter in command.params if (record := parameter.get_help_record(context))]
    helps = dict(_cells(records))
    if "--json" in helps:
        helps["--json"] = _json_help(command_name, surface)
    helps.pop("--wiki DIR", None)
    rows = [f"| `{_TYPE_NAME.sub('', name)}` | {text} |" for name, text in helps.items()]
    if rows:
        lines += ["| Argument | |", "| --- | --- |", *rows, ""]
    if command_name == "mcp":
        lines += _mcp_tools(surface)
    return "\n".join([*lines, "```sh", " ".join(example.split()), "```", ""])


def _cells(records):
    return [[" ".join(cell.split()).replace("|", "\\|") for cell in record] for record in records]


def reference():
    surface = public_surface.read()
    rows = (
        f"| `{name}` | `{_shape(paths)}` |\n" for name, paths in surface["json"].items() if name[0] == "<"
    )
    return "\n".join([OPENING + "".join(rows), *(_section(context, surface) for context in all_commands())])


if __name__ == "__main__":
    FILE.write_text(reference(), encoding="utf-8")
