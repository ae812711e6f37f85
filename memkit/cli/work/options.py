"""What `handoff` and `task` share: options, output, and the commands of a lease."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from indexer.db.catalog import COPIED, TRUST, Scope
from indexer.text.printable import printable
from memkit.cli.commands import Json, command
from memkit.cli.common import open_wiki, progress, read_stdin, say, styled, uses_colour, warn
from memkit.cli.results import chosen_project
from memkit.format.work_fields import TASK, Kind, state_named
from memkit.work.items import WorkItem
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memkit.work.leases import Asker

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="Its id, the start of its id, or its title.")]
AsOption = Annotated[str, typer.Option("--as", metavar="NAME", help="Who you are. Default: the user.")]
HolderOption = Annotated[
    str, typer.Option("--as", metavar="NAME", help="Who you are. Fails if another holds the claim.")
]
MinutesOption = Annotated[
    float | None,
    typer.Option(min=0, help="Its length; 0 is for ever. Default: claims.lease_minutes."),
]
LocalOption = Annotated[bool, typer.Option("--local", help="On this machine only, without the remote.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Even if someone else holds it.")]
NewProjectOption = Annotated[
    str | None, typer.Option("--project", help="Its project. Default: the one you are in.")
]
StatusOption = Annotated[
    list[str] | None, typer.Option("--status", metavar="STATUS", help="Only with this status, or `all`.")
]


def open_or_start_wiki() -> Workspace:
    workspace = open_wiki(must_exist=False)
    if not workspace.root.is_dir():
        from memkit.admin.lifecycle import initialise

        initialise(workspace)
        warn(f"Started a new wiki at {workspace.root}.")
    with progress() as report_progress:
        workspace.refresh(report_progress, complete=True)
    return workspace


def scope_of(workspace: Workspace, project: str | None, everywhere: bool) -> Scope:
    return Scope(project=chosen_project(workspace, project, everywhere))


def text_or_input(text: str) -> str:
    return read_stdin() if text == "-" else text


def with_status(items: list[WorkItem], statuses: list[str]) -> list[WorkItem]:
    wanted = {status.lower() for status in statuses}
    states = {state_named(status) for status in wanted} - {"paused"}
    return [
        item for item in items if "all" in wanted or item.state in states or item.status.lower() in wanted
    ]


def print_items(
    items: list[WorkItem], scope: Scope, remark: Callable[[WorkItem], str] = lambda item: ""
) -> None:
    width = min(max((len(item.id) for item in items), default=0), 20)
    paint: Callable[..., str] = styled if uses_colour() else lambda text, **style: text
    lines = []
    for item in items:
        rank = f"P{item.priority}" if item.kind is TASK else item.created[:10]
        facts = [item.project if scope.project is None else "", holder(item), remark(item)]
        facts += [f"for {item.addressee}"] if item.addressee else []
        after = printable(" · ".join(filter(None, facts)))
        summary = printable(f"{rank}  {item.status:11}  {item.title}")
        line = f"{paint(printable(item.id).ljust(width), fg='cyan')}  {summary}"
        lines.append(line + paint(f"  · {after}", dim=True) if after else line)
    if lines:
        print("\n".join(lines))


def holder(item: WorkItem) -> str:
    if item.state == "held":
        return item.owner + (f" until {item.lease.expires}" if item.lease.expires else "")
    has_lapsed = item.state == "open" and state_named(item.lease.status) == "held"
    return f"the claim by {item.lease.owner or 'someone'} ran out" if has_lapsed else ""


def print_footer(scope: Scope, *sentences: str) -> None:
    where = f"Project {scope.project}; --all shows every one." if scope.project else ""
    if text := " ".join(filter(None, (*sentences, where))):
        print(styled(text, dim=True))


def report(item: WorkItem, sentence: str, **more: Any) -> Json:
    say(sentence)
    if item.fields.get(TRUST) == COPIED:
        warn("It repeats a tool's output, so agents get it once the user approves it in `memkit review`.")
    return item.row() | more


def page_text(workspace: Workspace, item: WorkItem) -> str:
    from memkit.reading.showing import open_ref

    return open_ref(workspace, item.path).text


def asker(name: str, minutes: float | None = None, *, local: bool, force: bool = False) -> "Asker":
    from memkit.work.leases import Asker

    return Asker(name, minutes, local, force)


def add_lease_commands(commands: typer.Typer, kind: Kind) -> None:
    """Add `renew` and `release`, which are the same for both kinds."""

    @command(commands, help=f"Extend a claim.\n\nExample: memkit {kind.name} renew k3v9x2m7 --as codex")
    def renew(
        ref: IdArgument, name: HolderOption = "", minutes: MinutesOption = None, local: LocalOption = False
    ) -> Json:
        from memkit.work import leases

        item = leases.renew(open_or_start_wiki(), kind, ref, asker(name, minutes, local=local))
        return report(item, f"Renewed {item.id} for {holder(item)}.")

    @command(
        commands,
        help=f"Give a claim up, so that another can take it.\n\nExample: memkit {kind.name} release k3v9x2m7",
    )
    def release(
        ref: IdArgument, name: HolderOption = "", local: LocalOption = False, force: ForceOption = False
    ) -> Json:
        from memkit.work import leases

        item = leases.release(open_or_start_wiki(), kind, ref, asker(name, local=local, force=force))
        return report(item, f"{item.id} is {item.status}: {item.title}")
