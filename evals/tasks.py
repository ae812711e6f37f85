"""Is `task ready` right, and is it fast? `python -m evals.tasks BEADS_FILE`

Right: random subsets of a beads file are reopened and imported, and `task ready` is compared with a
calculation on the file's own records that shares no code with memkit.
Fast: whole `task ready` and `search` processes take turns on one wiki of generated tasks.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from evals.harness import (
    memkit_command,
    print_table,
    run,
    scratch_home,
)
from memkit.importing.beads import BeadsReport, import_beads
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace

Record = dict[str, Any]

_WORDS = "cache retry parser index schema login export queue timeout billing upload search report audit"


def expected_ready(records: list[Record]) -> set[str]:
    """The rules of docs/teams.md, spelled out on beads records."""
    status = {record["id"]: record["status"] for record in records}
    links = [(r["id"], d["type"], d["depends_on_id"]) for r in records for d in r.get("dependencies", ())]
    parent = {task: other for task, kind, other in links if kind == "parent-child"}

    def is_live(task: str) -> bool:
        return status.get(task, "closed") not in ("closed", "tombstone")

    def is_under(task: str, top: str) -> bool:
        return task in parent and (parent[task] == top or is_under(parent[task], top))

    def blockers(task: str) -> list[str]:
        return [
            other for source, kind, other in links if (source, kind) == (task, "blocks") and is_live(other)
        ]

    def holds_up_subtasks(task: str | None) -> bool:
        if task is None or not is_live(task):
            return False
        return any(not is_under(other, task) for other in blockers(task)) or holds_up_subtasks(
            parent.get(task)
        )

    busy_parents = {top for task, top in parent.items() if is_live(task)}
    candidates = {task for task in status if status[task] == "open"} - busy_parents
    return {task for task in candidates if not blockers(task) and not holds_up_subtasks(parent.get(task))}


def import_records(wiki: Path, records: list[Record]) -> BeadsReport:
    file = wiki.with_name("issues.jsonl")
    file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    workspace = Workspace(wiki)
    with writing(workspace, "Import beads") as change:
        return import_beads(workspace, [file], change)


def _output(wiki: Path, *arguments: object) -> bytes:
    return subprocess.run(memkit_command(wiki, *arguments), check=True, capture_output=True).stdout


def agreement(wiki: Path, records: list[Record], rounds: int) -> bool:
    """Each round imports over the last, so updates are checked as well as readiness."""
    print(f"Imported {import_records(wiki, records).new} of {len(records)} tasks.")
    chance, sizes, agreed = random.Random(1), [], 0
    for _ in range(rounds):
        share = chance.uniform(0.05, 1)
        reopened = [record | {"status": "open"} if chance.random() < share else record for record in records]
        import_records(wiki, reopened)
        ready = {row["id"] for row in json.loads(_output(wiki, "task", "ready", "--all", "--json"))}
        agreed += ready == expected_ready(reopened)
        sizes.append(len(ready))
    print(f"`task ready` agreed in {agreed} of {rounds} subsets, with {min(sizes)} to {max(sizes)} ready.\n")
    return agreed == rounds


def generated(count: int, open_share: float, seed: int = 1) -> list[Record]:
    """Epics of twenty, nested now and then, in which a task has up to three earlier ones as blockers."""
    chance, records = random.Random(seed), []
    for number in range(count):
        blockers = chance.sample(range(number), min(number, chance.randrange(4)))
        links = [("blocks", other) for other in blockers if other % 20]
        if number % 20 or (number and chance.random() < 0.2):
            links.append(("parent-child", (number - 1) // 20 * 20))
        record = {
            "id": f"gen-{number}",
            "title": " ".join(chance.sample(_WORDS.split(), 4)),
            "description": " ".join(chance.choices(_WORDS.split(), k=30)),
            "status": "open" if chance.random() < open_share else "closed",
            "priority": chance.randrange(5),
            "created_at": "2026-03-04T10:00:00Z",
            "dependencies": [{"type": kind, "depends_on_id": f"gen-{other}"} for kind, other in links],
        }
        records.append(record)
    return records


def speed(wiki: Path, records: list[Record], runs: int) -> tuple[object, ...]:
    import_records(wiki, records)
    commands = [
        ("search", "retry timeout", "--no-track", "--json"),
        ("task", "ready", "--json"),
        ("task", "ready"),
    ]
    ready = len(json.loads(_output(wiki, *commands[1])))
    seconds: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, times in zip(commands, seconds, strict=True):
            start = time.perf_counter()
            _output(wiki, *command)
            times.append(time.perf_counter() - start)
    search, *others = map(statistics.median, seconds)
    unfinished = sum(record["status"] == "open" for record in records)
    return len(records), unfinished, ready, f"{search:.2f} s", *(f"{other / search:.2f}" for other in others)


def main(
    beads: Annotated[Path | None, typer.Argument(help="A beads JSONL file. Without it, only speed.")] = None,
    subsets: int = 30,
    tasks: Annotated[int, typer.Option(help="0 skips the timing.")] = 10_000,
    runs: int = 15,
) -> None:
    with scratch_home() as home:
        lines = beads.read_text(encoding="utf-8").split("\n") if beads else []
        records = [json.loads(line) for line in lines if line]
        agreed = not records or agreement(home / "beads", records, subsets)
        if tasks:
            rows = [speed(home / str(share), generated(tasks, share), runs) for share in (0.3, 1)]
            print_table(("tasks", "open", "ready", "search", "ready --json / search", "ready / search"), rows)
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    run(main)
