"""A project's history in which sessions share branches, files, a plan and an error."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

BEGAN = datetime(2026, 3, 2, 10, tzinfo=UTC)
PLAN = "# Plan: Cap the pool\n\nCap the checkout pool at twenty, then release connections before payment."
ERROR = "TimeoutError: QueuePool limit of size 5 overflow 0 reached"
_DETAIL = " The worker holds each connection while it waits for the payment provider, so the queue grows." * 3


def session_log(folder, name, steps, *, branch="main", day=0, began=BEGAN, cwd="/work/shop"):
    """Write a Claude Code log. A step is (speaker, text), or (tool, input, output, whether it failed)."""
    lines = []

    def add(role, content):
        time = began + timedelta(days=day, minutes=len(lines))
        record = {"type": role, "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{name}/{len(lines)}"))}
        record |= {"sessionId": name, "cwd": str(cwd), "gitBranch": branch, "timestamp": time.isoformat()}
        record |= {"planContent": PLAN} if PLAN in content[0].get("text", "") else {}
        lines.append(json.dumps(record | {"message": {"role": role, "content": content}}) + "\n")

    for kind, value, *ending in steps:
        if kind in ("user", "agent"):
            add("user" if kind == "user" else "assistant", [{"type": "text", "text": value}])
            continue
        key, (output, failed) = f"{name}-call-{len(lines)}", ending or ("ok", False)
        add("assistant", [{"type": "tool_use", "id": key, "name": kind, "input": value}])
        add("user", [{"type": "tool_result", "tool_use_id": key, "content": output, "is_error": failed}])
    path = Path(folder) / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def change(word):
    """The steps of a session that meets the error, edits the pool and commits. `word` is in all it says."""
    return [
        ("user", f"Checkout stalls on the {word} queue, please mend it"),
        ("Bash", {"command": "pytest tests"}, ERROR, True),
        ("agent", f"The {word} workers exhaust the connection pool."),
        ("Edit", {"file_path": "/work/shop/db/pool.py"}),
        ("Bash", {"command": "pytest tests"}),
        ("Bash", {"command": f'git commit -m "Drain the {word} queue"'}),
        ("agent", f"The {word} queue drains again.{_DETAIL}\n\nStill to do: the {word} dashboard."),
    ]


def history(folder):
    """Write five sessions, and return their logs by name: three on one branch, and a plan with its sequel."""
    planning = [("user", "How should we stop the pool from running dry?"), ("ExitPlanMode", {"plan": PLAN})]
    doing = [("user", f"Implement the following plan:\n\n{PLAN}"), ("agent", f"The pool is capped.{_DETAIL}")]
    logs = {
        word: session_log(folder, word, change(word), branch="shop-17-queues", day=day)
        for day, word in enumerate(["walrus", "heron", "otter"])
    }
    return logs | {
        "planning": session_log(folder, "planning", planning, day=3),
        "doing": session_log(folder, "doing", doing, day=4),
    }
