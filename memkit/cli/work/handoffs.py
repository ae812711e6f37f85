"""The commands of `handoff`."""

from typing import Annotated

import typer

from memkit.cli.commands import Json, command, group
from memkit.cli.common import open_wiki, say
from memkit.cli.results import AllOption, ProjectOption
from memkit.cli.work import options as shared
from memkit.format.work_fields import HANDOFF
from memkit.work.items import EVERYWHERE, find_item, list_handoffs

commands = group(
    "Pass unfinished work to another agent or person. Only one can claim it.\n\n"
    'Example: memkit handoff new "Finish the retry logic" --next "Cover the timeout case"'
)


@command(commands)
def new(
    text: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TEXT]", help="The goal; - reads stdin. Default: a draft."),
    ] = None,
    tried: Annotated[list[str] | None, typer.Option(help="Something that was tried and failed.")] = None,
    files: Annotated[list[str] | None, typer.Option("--file", help="A file that was touched.")] = None,
    next_step: Annotated[str, typer.Option("--next", help="The next step.")] = "",
    cites: Annotated[list[str] | None, typer.Option("--cite", metavar="REF", help="A page or turn.")] = None,
    title: Annotated[str, typer.Option(help="Default: the start of the goal.")] = "",
    to: Annotated[str, typer.Option(metavar="NAME", help="The agent or person that it is for.")] = "",
    session: Annotated[str, typer.Option("--from", metavar="REF", help="Draft from this session.")] = "",
    project: shared.NewProjectOption = None,
    name: shared.AsOption = "",
) -> Json:
    """Write a handoff. With no TEXT, draft one from the project's latest session, without a model.

    Example: memkit handoff new --to codex
    """
    from memkit.agents.hooks.live import shell_writer
    from memkit.work.handoffs import NewHandoff, new_handoff

    goal = shared.text_or_input(" ".join(text or ()))
    workspace = open_wiki(must_exist=False)
    wanted = NewHandoff(
        goal, tried or (), files or (), next_step, cites or (), title, to, project, session, name
    )
    item = new_handoff(workspace, wanted, writer=shell_writer(workspace))
    draft = "" if goal.strip() else shared.page_text(workspace, item) + "\n\n"
    return shared.report(item, f"{draft}Wrote handoff {item.id}: {item.path}")


@command(commands, "list")
def list_(
    statuses: shared.StatusOption = None, project: ProjectOption = None, everywhere: AllOption = False
) -> Json:
    """List the handoffs that are not done, newest first.

    Example: memkit handoff list --status open
    """
    workspace = shared.open_or_start_wiki()
    scope = shared.scope_of(workspace, project, everywhere)
    found = list_handoffs(workspace.index, scope)
    items = shared.with_status(found, statuses) if statuses else [i for i in found if i.state != "finished"]
    shared.print_items(items, scope)
    more = f"{len(found) - len(items):,} more with --status all." if len(found) > len(items) else ""
    shared.print_footer(scope, "" if items else "No handoff to show.", more)
    return [item.row() for item in items]


@command(commands)
def show(ref: shared.IdArgument) -> Json:
    """Print a handoff without claiming it.

    Example: memkit handoff show k3v9x2m7
    """
    workspace = shared.open_or_start_wiki()
    item = find_item(workspace.index, HANDOFF, ref)
    text = shared.page_text(workspace, item)
    shared.print_items([item], EVERYWHERE)
    say(f"{item.path}\n\n{text}")
    return item.row() | {"text": text}


@command(commands)
def claim(
    ref: shared.IdArgument,
    name: shared.AsOption = "",
    minutes: shared.MinutesOption = None,
    local: shared.LocalOption = False,
    force: shared.ForceOption = False,
) -> Json:
    """Take a handoff and print it. If someone else has it, say who and exit with 1.

    Example: memkit handoff claim k3v9x2m7 --as codex
    """
    from memkit.work import leases

    workspace = shared.open_or_start_wiki()
    item = leases.claim(workspace, HANDOFF, ref, shared.asker(name, minutes, local=local, force=force))
    text = shared.page_text(workspace, item)
    return shared.report(item, f"Claimed {item.id} for {shared.holder(item)}.\n\n{text}", text=text)


shared.add_lease_commands(commands, HANDOFF)


@command(commands)
def done(
    ref: shared.IdArgument,
    note: Annotated[str, typer.Option(help="How it ended; added to the page.")] = "",
    name: shared.HolderOption = "",
    local: shared.LocalOption = False,
    force: shared.ForceOption = False,
) -> Json:
    """Mark a handoff as done. It is no longer offered.

    Example: memkit handoff done k3v9x2m7 --note "Merged."
    """
    from memkit.work import leases

    item = leases.finish(
        shared.open_or_start_wiki(), HANDOFF, ref, shared.asker(name, local=local, force=force), note=note
    )
    return shared.report(item, f"{item.id} is done: {item.title}")
