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
from typing import Annotated

import typer

from evals.harness import (
    memkit_command,
    print_table,
    run,
    scratch_home,
)
from tests.kit.beads import Record, expected_ready, generated, import_records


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
