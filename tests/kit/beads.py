"""Beads records: made up, imported, and judged ready by code that shares nothing with memkit."""

import json
import random
from pathlib import Path
from typing import Any

from memkit.importing.beads import import_beads
from memkit.importing.report import ImportReport, ImportRequest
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


def import_records(wiki: Path, records: list[Record], again: bool = False) -> ImportReport:
    file = wiki.with_name("issues.jsonl")
    file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    workspace, report = Workspace(wiki), ImportReport()
    with writing(workspace, "Import beads") as change:
        import_beads(workspace, change, [file], ImportRequest(again=again), report)
    return report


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
