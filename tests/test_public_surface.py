"""What a release promises: the API, commands, flags, JSON keys, settings and MCP tools.

Nothing in public_surface.json may be removed or renamed. A new name fails here until the file lists it:
`python -m tests.public_surface` adds it. Commands may print more JSON keys than the file promises.
"""

import dataclasses
import inspect
import os
import re
from pathlib import Path

import pytest

import memkit
from memkit.workspace.settings import SETTINGS
from tests import public_surface
from tests.command_reference import all_commands
from tests.kit.in_process import InProcess
from tests.kit.support import snapshot
from tests.kit.tour import listed_tools, tour

COMMANDS = {context.command_path.partition(" ")[2]: context for context in all_commands()}


def assert_kept(section, found):
    def lines(surface):
        return {f"{name}: {part}" for name, parts in surface.items() for part in ("", *parts)}

    if os.environ.get(public_surface.ADDING):
        public_surface.add(section, found)
    promised, present = lines(public_surface.read()[section]), lines(found)
    assert not sorted(promised - present), "removed or renamed, which breaks users"
    assert not sorted(present - promised), "new: list it in public_surface.json, and it is a promise"


def keys_in(value, path=""):
    """Each key's path as jq writes it, such as `.pages[].verdict`."""
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys_in(item, f"{path}.{key}")


def assert_keys_kept(printed):
    promised = public_surface.promised_keys()
    assert promised.keys() == printed.keys(), "list each command's main keys in public_surface.json"
    present = {name: {key for value in values for key in keys_in(value)} for name, values in printed.items()}
    missing = {name: sorted(keys - present[name]) for name, keys in promised.items() if keys - present[name]}
    assert not missing, "removed or renamed, which breaks users"


def python_api():
    def described(name, member):
        if isinstance(member, property):
            return name
        signature = re.sub(r"\bmemkit(\.\w+)+\.", "", str(inspect.signature(member)))
        return name + re.sub(r"Optional\[(.+?\]?)\]", r"\1 | None", signature)  # as Python 3.14 writes it

    members = vars(memkit.Wiki).items()
    return {
        "memkit": memkit.__all__,
        "Wiki": [described(name, member) for name, member in members if name == "__init__" or name[0] != "_"],
        "Hit": [f"{field.name}: {field.type.__name__}" for field in dataclasses.fields(memkit.Hit)],
        "MemkitError": [f"is an {base.__name__}" for base in memkit.MemkitError.__bases__],
    }


def parameters_of(context):
    """As a usage line has them: `[x]` may be left out, and `x...` repeated."""
    for parameter in context.command.params:
        if parameter.param_type_name == "argument":
            name = (parameter.metavar or parameter.name).rstrip(".")
            forms = [re.sub(r"^\[(.*)\]$", r"\1", name).rstrip(".").upper()]
        else:
            choices = re.search(r"<(\w+(\|\w+)+)>", parameter.get_help_record(context)[0])
            value = "" if parameter.is_flag else f" {choices[1] if choices else 'VALUE'}"
            forms = [name + value for name in (*parameter.opts, *parameter.secondary_opts)]
        repeats = "..." if parameter.multiple or parameter.nargs == -1 else ""
        yield from ((form if parameter.required else f"[{form}]") + repeats for form in forms)


def command_line():
    return {f"memkit {name}".strip(): list(parameters_of(context)) for name, context in COMMANDS.items()}


def mcp_tools(replies):
    def arguments(schema):
        for name, kind in schema["properties"].items():
            form = f"{name}: {'|'.join(kind.get('enum', [kind['type']]))}"
            yield form if name in schema["required"] else f"[{form}]"

    return {tool["name"]: list(arguments(tool["inputSchema"])) for tool in listed_tools(replies)}


def test_the_python_api():
    assert_kept("api", python_api())


def test_commands_arguments_and_flags():
    assert_kept("commands", command_line())


def test_settings():
    assert_kept("settings", {"names": list(SETTINGS)})


def test_the_manual_shows_the_api_and_the_settings():
    """Commands, JSON keys and MCP tools are in the generated reference."""
    surface, docs = public_surface.read(), Path(__file__).parent.parent / "docs"
    python = (docs / "search.md").read_text(encoding="utf-8").partition("## From Python")[2]
    names = [*surface["api"]["memkit"], *surface["api"]["Wiki"]]
    words = {word for name in names for word in re.findall(r"(?:^|, )(\w+)(?=[:(]|$)", name)}
    assert words - {"__init__"} - set(re.findall(r"\w+", python)) == set()
    hit = {re.match(r"\.(\w+)", path)[1] for path in surface["json"]["<hit>"]}
    assert hit == {field.partition(":")[0] for field in surface["api"]["Hit"]}
    settings = re.findall(r"(?m)^\| `([\w.]+)` \|", (docs / "settings.md").read_text(encoding="utf-8"))
    assert set(settings) == set(surface["settings"]["names"])


def test_every_command_has_an_example_and_takes_a_wiki():
    assert not [name for name, context in COMMANDS.items() if "Example: " not in context.command.help]
    assert not [name for name, parts in command_line().items() if "[--wiki VALUE]" not in parts]


@pytest.mark.parametrize("place", [0, 1, 2], ids=["wiki before", "wiki after the group", "wiki after"])
def test_json_keys_and_mcp_tools_in_a_run_of_every_command(home, monkeypatch, place):
    pytest.importorskip("onnxruntime", reason="needs the semantic extra")
    pytest.importorskip("tree_sitter", reason="needs the code extra")
    from tests.kit.toy_models import toy_embedder

    run = InProcess(home / "named", monkeypatch, place)
    run("config set", "embed.model", str(toy_embedder(home / "model")))
    tour(run, run.wiki, home)
    leaves = {name for name, context in COMMANDS.items() if not hasattr(context.command, "commands")}
    assert not leaves - run.printed.keys(), "add these to tests/kit/tour.py"
    assert set(run.values) == {
        name for name, context in COMMANDS.items() if "[--json]" in parameters_of(context)
    }
    assert not (home / "memkit").exists()
    assert_keys_kept(run.values)
    assert_kept("mcp", mcp_tools(run.printed["mcp"]))


@pytest.fixture
def run(home, monkeypatch):
    run = InProcess(home / "named", monkeypatch)
    run("demo")
    run("review", "--dismiss", "plan")
    return run


def test_finding_nothing_is_an_empty_list_and_a_success(run):
    for command in ("search zeppelin", "search pool --agent pi", "entity zeppelin", "review", "lint"):
        assert run(*command.split(), "--json") == []
    assert run("ask", "zeppelin", "--json")["answered"] is False


def test_refusals_exit_with_1_and_mistakes_with_2_and_neither_prints_or_changes_anything(run, home):
    (home / ".codex").mkdir()
    before = snapshot(run.wiki)
    refused = [
        *(f"{name} nothing --json" for name in ("show", "links", "related", "history", "restore-page")),
        *(f"{name} nothing --json" for name in ("task claim", "task close", "handoff done", "eval")),
        "retract nothing --why wrong",
        "remember text --supersedes nothing",
        "task add title --blocked-by nothing",
        "config get no.such",
        "sync --json",
    ]
    # With no terminal, a "y" on stdin is no consent.
    unasked = ["forget Home --json", "scrub --history --json"]
    mistakes = ["search", "search x -n 0", "search x --mode y", "retract Home", "task nothing", "status --x"]
    for status, commands in ((1, refused + unasked), (2, mistakes)):
        for command in commands:
            assert run(*command.split(), status=status, stdin="y\n") == "", command
    for command in ("connect", "uninstall"):
        run(command, status=1, stdin="y\n")
    assert snapshot(run.wiki) == before and not snapshot(home / ".codex")


def test_lint_exits_with_1_on_an_error(run):
    (run.wiki / "Torn.md").write_text("---\ntype: [\n---\n")
    assert [(row["path"], row["level"]) for row in run("lint", "--json", status=1)] == [("Torn.md", "error")]
