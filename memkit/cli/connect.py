"""`connect`, `disconnect` and `uninstall`."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.errors import MemkitError
from memkit.agents.connect import changes, launch, ledger
from memkit.agents.connect import uninstall as removal
from memkit.agents.connect.changes import FileChange, wiring_of
from memkit.agents.connect.clients import CLIENTS, Client, any_client, client_named
from memkit.agents.hooks.events import AGENTS
from memkit.cli.commands import command, named_wiki
from memkit.cli.common import YesOption, confirm, progress, say, short_path, warn
from memkit.cli.guide import print_next_step
from memkit.cli.learn import offer_learning

if TYPE_CHECKING:
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

AgentsArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[AGENT]...",
        help=f"{', '.join(CLIENTS)}. Default: all found.",
        autocompletion=lambda: list(CLIENTS),
    ),
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")]


@command(app)
def connect(
    agents: AgentsArgument = None,
    skip: Annotated[list[str] | None, typer.Option(metavar="AGENT", help="Leave this agent out.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PROJECT", help="Never import this project.")
    ] = None,
    no_import: Annotated[bool, typer.Option("--no-import", help="Import no history.")] = False,
    print_only: Annotated[
        bool, typer.Option("--print", help="Print the settings, to paste yourself.")
    ] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Give your agents memkit's hooks and MCP server, and import their history.

    Example: memkit connect --exclude payroll
    """
    if print_only:
        _print_settings(agents or [])
        return
    from memkit.agents.connect import history

    workspace = history.general_wiki(named_wiki(), warn)
    asking = sys.stdin.isatty() and not (yes or dry_run)
    wanted = _chosen(agents or [], skip or [])
    say(f"Wiki: {workspace.root}" + ("" if history.is_saved(workspace) else " (to be saved as your default)"))
    planned = _show_plans(wanted, changes.plan_connect, "already connected")
    _fail_unless(bool(planned))
    has_choice = asking and not agents and len(planned) > 1
    skipped = _ask_which("Agents", [client.name for client in planned]) if has_choice else []
    clients = [client for client in planned if client.name not in skipped]
    sources = [] if no_import else [client.name for client in clients] if agents or skip or skipped else None
    left_out = _choose_projects(workspace, sources, exclude or [], asking=asking)
    if launch.is_temporary():
        warn("This memkit runs from a temporary environment. Install it for good, then connect again.")
    if not dry_run:
        confirm("Go ahead?", yes=yes or (bool(agents) and not asking))
        history.save_choices(workspace, left_out)
        connected = _apply(clients, changes.connect, "Connected")
        _import(workspace, sources)
        if asking and connected and workspace.initialised:
            offer_learning(workspace)
        _show_next_steps(connected)
        print_next_step(workspace, after="connect")
        _fail_unless(connected == clients)
    _fail_unless(planned == wanted)


@command(app)
def disconnect(agents: AgentsArgument = None, dry_run: DryRunOption = False, yes: YesOption = False) -> None:
    """Take out of your agents' settings exactly what `connect` added. The wiki stays.

    Example: memkit disconnect codex
    """
    clients = _named(agents) if agents else _connected()
    if not clients:
        say("No agent is connected.")
    done = _show_plans(clients, changes.plan_disconnect, "not connected")
    if not dry_run:
        done = _apply(done, changes.disconnect, "Disconnected")
    _fail_unless(done == clients)


@command(app)
def uninstall(
    keep_settings: Annotated[bool, typer.Option("--keep-settings", help="Keep your config.toml.")] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Take memkit off this machine: its hooks, caches, settings and package. The wiki stays.

    Example: memkit uninstall --dry-run
    """
    wikis, clients = removal.known_wikis(named_wiki()), _connected()
    _fail_unless(_show_plans(clients, changes.plan_disconnect, "not connected") == clients)
    command, may_run = removal.package_removal()
    for path in removal.own_files(wikis, keep_settings=keep_settings):
        say(f"Delete {short_path(path)}")
    if may_run:
        say(f"Run {shlex.join(command)}")
    for root in wikis:
        say(f"Keep the wiki at {root}")
    if dry_run:
        return
    confirm("Go ahead?", yes=yes)
    _fail_unless(_apply(clients, changes.disconnect, "Disconnected") == clients)
    removal.remove(removal.own_files(wikis, keep_settings=keep_settings))
    if may_run and subprocess.run(command).returncode == 0:
        print("memkit is uninstalled.", flush=True)
        os._exit(0)  # libraries' exit handlers may import from the environment that is now gone
    say(f"Only the package is left. Remove it with: {shlex.join(command)}")
    _fail_unless(not may_run)


def _fail_unless(succeeded: bool) -> None:
    if not succeeded:
        raise typer.Exit(1)


def _named(names: Iterable[str]) -> list[Client]:
    return list(dict.fromkeys(map(client_named, names)))


def _chosen(names: list[str], skip: list[str]) -> list[Client]:
    found = _named(names) or [client for client in CLIENTS.values() if client.is_installed()]
    skipped = _named(skip)
    if chosen := [client for client in found if client not in skipped]:
        return chosen
    raise MemkitError("Found no agent to connect. Name one, as in `memkit connect codex`, or use --print.")


def _connected() -> list[Client]:
    return [client for client in CLIENTS.values() if changes.is_connected(client)]


def _print_settings(names: list[str]) -> None:
    """Print each file's settings. Names go to stderr, so that one file can be piped."""
    targets = [target for client in _named(names) for target in client.targets()]
    for target in targets or [any_client(named_wiki())]:
        if targets:
            print(f"For {short_path(target.path)}:", file=sys.stderr, flush=True)
        print((target.with_memkit(None) or b"").decode(), end="", flush=True)
    if targets and (root := named_wiki()):
        warn(f"These use your default wiki. Set it with: memkit config set wiki {shlex.quote(str(root))}")


def _show_plans(
    clients: list[Client], plan: Callable[[Client], list[FileChange]], if_none: str
) -> list[Client]:
    """Print each client's plan, and return those whose files can be edited."""
    editable = []
    for client in clients:
        try:
            planned = plan(client)
        except MemkitError as error:
            warn(str(error))
            continue
        editable.append(client)
        say(f"{client.title} ({client.name})" + ("" if planned else f": {if_none}"))
        for change in planned:
            say(f"  {change.verb} {short_path(change.target.path)}: {change.target.label}")
    return editable


def _apply(clients: list[Client], act: Callable[[Client], list[FileChange]], verb: str) -> list[Client]:
    """Run `act` on each client, and return those for which it worked."""
    made: dict[Client, list[FileChange]] = {}
    for client in clients:
        try:
            made[client] = act(client)
        except MemkitError as error:
            warn(str(error))
    if titles := ", ".join(client.title for client in made if made[client]):
        backed_up = any(change.before is not None for each in made.values() for change in each)
        say(f"\n{verb} {titles}." + (f" Backups: {short_path(ledger.backups())}" if backed_up else ""))
    return list(made)


def _ask_which(what: str, names: Sequence[str]) -> list[str]:
    while names:
        question = f"{what} to leave out, by name (Enter for none)"
        answer = typer.prompt(question, default="", show_default=False, err=True)
        words = answer.replace(",", " ").lower().split()
        if not (unknown := [word for word in words if word not in names]):
            return list(dict.fromkeys(words))
        warn(f"`{unknown[0]}` is not in the list above.")
    return []


def _choose_projects(
    workspace: "Workspace", agents: list[str] | None, exclude: list[str], *, asking: bool
) -> list[str]:
    """Show the history that will be imported, and return the projects to leave out."""
    from memkit.agents.connect import history

    with progress() as report:
        projects = history.waiting_projects(workspace, agents, report)
    left_out = history.checked_exclusions(exclude, projects)
    coming = {name: count for name, count in projects.most_common() if name not in left_out}
    say("Sessions to import, by project" if coming else "No new sessions to import.")
    for name, count in coming.items():
        say(f"  {count:>6,}  {name or '(no project)'}")
    if left_out:
        say(f"Never to be imported: {', '.join(left_out)}")
    return left_out + (_ask_which("Projects", [name for name in coming if name]) if asking else [])


def _import(workspace: "Workspace", agents: list[str] | None) -> None:
    from memkit.agents.connect import history
    from memkit.cli.importing import render_reports

    with progress() as report:
        results = history.import_history(workspace, agents, report)
    for reports in results:
        if any(report.new or report.updated or report.failures for report in reports.values()):
            render_reports(reports)


def _show_next_steps(clients: list[Client]) -> None:
    if not clients:
        return
    say("\nRestart any of these agents that is running.")
    for client in clients:
        if (wiring := wiring_of(client)).problem:
            say(f"  {client.title}: {wiring.problem}. {wiring.fix}")
    if hookless := [client.title for client in clients if client.name not in AGENTS]:
        say(f"  {', '.join(hookless)}: tools only. `memkit import --watch` captures any logs it knows.")
