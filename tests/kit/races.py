"""Races processes to claim one handoff or task, and checks that exactly one wins."""

import importlib
import io
import multiprocessing
import sys
from collections.abc import Sequence
from contextlib import closing, redirect_stderr, redirect_stdout
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Barrier
from pathlib import Path

from typer.main import get_command

from indexer.syntax.header import read_header, text_of
from memkit.cli.app import build, run
from memkit.work.handoffs import NewHandoff, new_handoff
from memkit.work.items import WorkItem
from memkit.work.tasks import NewTask, add_task
from memkit.workspace.workspace import Workspace
from tests.kit.support import git


def _pages(wiki: Path, kind: str, count: int) -> list[WorkItem]:
    workspace, titles = Workspace(wiki), [f"Round {number}" for number in range(count)]
    with closing(workspace.index):  # SQLite's connections must not cross a fork
        if kind == "task":
            return [add_task(workspace, NewTask(title, project="")) for title in titles]
        return [new_handoff(workspace, NewHandoff(title, project="")) for title in titles]


def _clones(first: Path, count: int) -> tuple[Path, list[Path]]:
    remote = first.with_name("remote.git")
    git(first.parent, "clone", "--bare", first, remote)
    clones = [first.with_name(f"clone-{number}") for number in range(count)]
    for clone in clones:
        git(first.parent, "clone", remote, clone)
    return remote, clones


def _run_command(arguments: list[str], start: Barrier, answer: Connection) -> None:
    status: object = 0
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as complaint:
        start.wait()
        try:
            run(arguments)
        except SystemExit as ending:
            status = ending.code or 0
        except Exception as error:
            status = repr(error)
    answer.send((complaint.getvalue(), status))


def _run_together(commands: list[list[str]]) -> list[tuple[str, object]]:
    """What each wrote to stderr, and its exit status. Started one by one, they would hardly overlap."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    start, pipes = context.Barrier(len(commands)), [context.Pipe(duplex=False) for _ in commands]
    processes = [
        context.Process(target=_run_command, args=(command, start, writer))
        for command, (_, writer) in zip(commands, pipes, strict=True)
    ]
    for process, (_, writer) in zip(processes, pipes, strict=True):
        process.start()
        writer.close()
    results = [reader.recv() for reader, _ in pipes]
    for process in processes:
        process.join()
    return results


def _fault(item: WorkItem, wikis: Sequence[Path], remote: Path | None) -> str:
    """What went wrong in one race, with a process in each of `wikis`; empty if nothing did."""
    names = [f"racer-{number:02}" for number in range(len(wikis))]
    commands = [
        ["--wiki", str(wiki), item.kind.name, "claim", item.id, "--as", name]
        for wiki, name in zip(wikis, names, strict=True)
    ]
    results = _run_together(commands)
    winners = [name for name, (_, status) in zip(names, results, strict=True) if status == 0]
    if len(winners) != 1:
        return f"{len(winners)} winners"
    for complaint, status in results:
        if status and (status != 1 or f"by {winners[0]}" not in complaint):
            return f"a loser exited with {status} and said: {complaint.strip()}"
    page = git(remote or wikis[0], "show", f"HEAD:{item.path}")
    owner = text_of(read_header(page).fields, "owner")
    return "" if owner == winners[0] else f"{winners[0]} won, but the page names {owner or 'nobody'}"


def race(folder: Path, kind: str, rounds: int, processes: int, clones: int = 0) -> list[str]:
    """The fault of each round that had one."""
    first = folder / "wiki"
    items = _pages(first, kind, rounds)
    remote, wikis = _clones(first, clones) if clones else (None, [first])
    get_command(build(kind))  # forked processes then find the modules loaded
    for module in ("memkit.work.leases", "memkit.sync.publishing"):
        importlib.import_module(module)
    places = [wikis[number % len(wikis)] for number in range(processes)]
    return [f"{item.title}: {fault}" for item in items if (fault := _fault(item, places, remote))]
