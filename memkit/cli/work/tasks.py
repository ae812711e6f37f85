"""The commands of `task`."""

import gc
from typing import Annotated

import typer

from indexer.db.catalog import Scope
from indexer.text.phrasing import listed
from memkit.cli.commands import Json, command, group
from memkit.cli.common import open_wiki, say, warn
from memkit.cli.results import AllOption, ProjectOption
from memkit.cli.work import options as shared
from memkit.format.work_fields import DEFAULT_PRIORITY, PRIORITIES, TASK, priority_named
from memkit.work.board import Board
from memkit.work.items import EVERYWHERE, WorkItem, pick

commands = group(
    "Tasks that wait for each other, and that one agent at a time can claim.\n\n"
    'Example: memkit task add "Write the migration" && memkit task ready'
)

_MOST_WARNINGS = 5

PriorityOption = Annotated[
    str | None,
    typer.Option("--priority", "-p", metavar="0-4", help="0 is the most urgent. New tasks have 2."),
]
BlockedByOption = Annotated[
    list[str] | None, typer.Option("--blocked-by", metavar="ID", help="A task that must be closed first.")
]
NoteOption = Annotated[str, typer.Option("--note", help="Add a dated paragraph to the page; - reads stdin.")]


def _priority(text: str) -> int:
    priority = priority_named(text)
    if priority is None or priority not in PRIORITIES:
        raise typer.BadParameter(
            "give 0 to 4, or critical, high, medium, low or backlog", param_hint="--priority"
        )
    return priority


def _ids(values: list[str] | None) -> list[str]:
    """Split `a,b` into two ids. A value with a space is a title, which may hold a comma."""
    refs = (ref for value in values or () for ref in ([value] if " " in value else value.split(",")))
    return list(filter(None, refs))


def _waits(board: Board, task: WorkItem) -> str:
    others = board.waiting.get(task.id, [])
    return f"waits for {listed(others, 3)}" if others else ""


def _checked_board(project: str | None, everywhere: bool) -> tuple[Board, Scope]:
    """Load the tasks to list, and warn of their broken links."""
    workspace = shared.open_or_start_wiki()
    scope = shared.scope_of(workspace, project, everywhere)
    board = Board.load(workspace.index, scope)
    problems = board.problems()
    for task, problem in problems[:_MOST_WARNINGS]:
        warn(f"{task.path}: {problem}")
    if len(problems) > _MOST_WARNINGS:
        warn(f"{len(problems) - _MOST_WARNINGS:,} more links lead to no task.")
    return board, scope


@command(commands)
def add(
    title: Annotated[list[str], typer.Argument(metavar="TITLE", help="What is to be done.")],
    description: Annotated[
        str, typer.Option("--description", "-d", help="The page's text; - reads stdin.")
    ] = "",
    priority: PriorityOption = None,
    parent: Annotated[str, typer.Option(metavar="ID", help="The task that it is a part of.")] = "",
    blocked_by: BlockedByOption = None,
    project: shared.NewProjectOption = None,
    name: shared.AsOption = "",
) -> Json:
    """Add a task.

    Example: memkit task add "Drop the old column" --blocked-by k3v9x2m7 -p 1
    """
    from memkit.agents.hooks.live import shell_writer
    from memkit.work.tasks import NewTask, add_task

    rank = DEFAULT_PRIORITY if priority is None else _priority(priority)
    text = shared.text_or_input(description)
    wanted = NewTask(" ".join(title), text, rank, parent, _ids(blocked_by), project, name)
    workspace = open_wiki(must_exist=False)
    task = add_task(workspace, wanted, writer=shell_writer(workspace))
    return shared.report(task, f"Added task {task.id}: {task.path}")


@command(commands)
def ready(
    limit: Annotated[int | None, typer.Option("-n", "--limit", min=1, help="At most this many.")] = None,
    project: ProjectOption = None,
    everywhere: AllOption = False,
) -> Json:
    """List the open tasks that wait for nothing, the most urgent first.

    Example: memkit task ready -n 5
    """
    gc.disable()  # the process is about to end, and with many tasks collecting takes a fifth of its time
    board, scope = _checked_board(project, everywhere)
    tasks = board.ready()[:limit]
    shared.print_items(tasks, scope)
    shared.print_footer(
        scope, "" if tasks else "No task is ready. `memkit task list` shows what each waits for."
    )
    return [board.row(task) for task in tasks]


@command(commands, "list")
def list_(
    statuses: shared.StatusOption = None,
    owner: Annotated[str, typer.Option(metavar="NAME", help="Only this owner's.")] = "",
    project: ProjectOption = None,
    everywhere: AllOption = False,
) -> Json:
    """List tasks. Closed ones are only counted, except with --status or --json.

    Example: memkit task list --status in-progress
    """
    board, scope = _checked_board(project, everywhere)
    tasks = shared.with_status(board.listed(), statuses or ["all"])
    tasks = [task for task in tasks if task.owner.casefold() == owner.casefold()] if owner else tasks
    shown = tasks if statuses else [task for task in tasks if task.state != "finished"]
    shared.print_items(shown, scope, lambda task: _waits(board, task))
    closed = f"{len(tasks) - len(shown):,} closed; see --status closed." if len(tasks) > len(shown) else ""
    shared.print_footer(scope, "" if shown else "No task to show.", closed)
    return [board.row(task) for task in tasks]


@command(commands)
def show(ref: shared.IdArgument) -> Json:
    """Print a task, with the tasks around it.

    Example: memkit task show k3v9x2m7
    """
    workspace = shared.open_or_start_wiki()
    board = Board.load(workspace.index)
    task = pick(workspace.index, TASK, list(board.tasks.values()), ref)
    text = shared.page_text(workspace, task)
    shared.print_items([task], EVERYWHERE, lambda task: _waits(board, task))
    say(f"{task.path}\n\n{text}")
    around = {
        "Part of": [board.parents[task.id]] if task.id in board.parents else [],
        "Subtasks": board.children.get(task.id, []),
        "Blocked by": board.blockers.get(task.id, []),
        "Blocks": [other for other, blockers in board.blockers.items() if task.id in blockers],
    }
    for heading, others in around.items():
        if others:
            say(f"\n{heading}:")
            shared.print_items([board.tasks[other] for other in others], EVERYWHERE)
    return board.row(task) | {"text": text}


@command(commands)
def claim(
    ref: Annotated[
        str, typer.Argument(metavar="[ID]", help="Default: the most urgent task that is ready.")
    ] = "",
    name: shared.AsOption = "",
    minutes: shared.MinutesOption = None,
    local: shared.LocalOption = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it is blocked or someone holds it.")
    ] = False,
    project: ProjectOption = None,
    everywhere: AllOption = False,
) -> Json:
    """Take a task and put it in progress. If someone else has it, say who and exit with 1.

    Example: memkit task claim k3v9x2m7 --as codex
    """
    from memkit.work import leases

    workspace, asker = shared.open_or_start_wiki(), shared.asker(name, minutes, local=local, force=force)
    if ref:
        task = leases.claim(workspace, TASK, ref, asker)
    else:
        task = leases.claim_next(workspace, asker, shared.scope_of(workspace, project, everywhere))
    return shared.report(task, f"Claimed {task.id} for {shared.holder(task)}: {task.title}")


shared.add_lease_commands(commands, TASK)


@command(commands)
def update(
    ref: shared.IdArgument,
    title: Annotated[str | None, typer.Option(help="A new title.")] = None,
    priority: PriorityOption = None,
    status: Annotated[
        str | None, typer.Option(help="open, closed, or another word, such as deferred, to set it aside.")
    ] = None,
    parent: Annotated[str | None, typer.Option(metavar="ID", help='Its parent; "" for none.')] = None,
    blocked_by: BlockedByOption = None,
    unblock: Annotated[list[str] | None, typer.Option(metavar="ID", help="A blocker to remove.")] = None,
    project: Annotated[str | None, typer.Option(help="Move it to this project.")] = None,
    note: NoteOption = "",
) -> Json:
    """Change a task. A link that would make a cycle is refused.

    Example: memkit task update k3v9x2m7 --blocked-by d41mz8pc --priority 1
    """
    from memkit.agents.hooks.live import shell_writer
    from memkit.work.tasks import TaskEdit, update_task

    rank = None if priority is None else _priority(priority)
    edit = TaskEdit(
        title, rank, status, parent, project, _ids(blocked_by), _ids(unblock), shared.text_or_input(note)
    )
    if edit == TaskEdit(block=[], unblock=[]):
        raise typer.BadParameter("give something to change, such as --priority or --blocked-by")
    workspace = shared.open_or_start_wiki()
    task = update_task(workspace, ref, edit, writer=shell_writer(workspace))
    return shared.report(task, f"Updated task {task.id}: {task.title}")


@command(commands)
def close(
    ref: shared.IdArgument,
    note: NoteOption = "",
    name: shared.HolderOption = "",
    local: shared.LocalOption = False,
    force: shared.ForceOption = False,
) -> Json:
    """Close a task, and list those that it makes ready.

    Example: memkit task close k3v9x2m7 --note "Done in the migration."
    """
    from memkit.work import leases

    workspace, asker = shared.open_or_start_wiki(), shared.asker(name, local=local, force=force)
    before = Board.load(workspace.index)
    task = leases.finish(workspace, TASK, ref, asker, note=shared.text_or_input(note))
    freed = [
        other for other in Board.load(workspace.index).ready() if task.id in before.waiting.get(other.id, ())
    ]
    say(f"Closed {task.id}: {task.title}" + ("\nNow ready:" if freed else ""))
    shared.print_items(freed, EVERYWHERE)
    return task.row() | {"unblocked": [other.id for other in freed]}


@command(commands)
def graph(
    ref: Annotated[str, typer.Argument(metavar="[ID]", help="Only the tasks linked to this one.")] = "",
    statuses: shared.StatusOption = None,
    project: ProjectOption = None,
    everywhere: AllOption = False,
) -> None:
    """Print a Mermaid flowchart of the unfinished tasks and of those that they link to.

    Example: memkit task graph --status all > tasks.mmd
    """
    from memkit.work.diagram import connected, mermaid, unfinished_and_linked

    workspace = shared.open_or_start_wiki()
    board = Board.load(
        workspace.index, EVERYWHERE if ref else shared.scope_of(workspace, project, everywhere)
    )
    tasks = board.listed()
    if ref:
        tasks = connected(board, pick(workspace.index, TASK, tasks, ref))
    elif not statuses:
        tasks = unfinished_and_linked(board)
    say(mermaid(board, shared.with_status(tasks, statuses or ["all"])))
