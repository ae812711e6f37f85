"""How large git's history gets when sessions are captured as they grow.

    python -m evals.captures RECALL_SET [--captures 1000] [--commit-minutes 10]

Replays the set's Claude Code logs a piece at a time through the function that a hook's child runs. A replay
is faster than people are, so `--commit-minutes 0` gives the worst case: a commit after every turn.
"""

import subprocess
import sys
import time
from pathlib import Path

from evals.harness import RecallSet, print_table, run, scratch_home
from memkit.agents.hooks.background import Job
from memkit.agents.hooks.capture import capture
from memkit.machine import places
from memkit.workspace.workspace import Workspace

_CAPTURES_PER_SESSION = 25


def _files_in(folder: Path, pattern: str) -> list[Path]:
    return [file for file in folder.rglob(pattern) if file.is_file()]


def replay(source: Path, log: Path, wiki: Path, steps: int) -> None:
    lines = source.read_bytes().splitlines(keepends=True)
    log.parent.mkdir(exist_ok=True)
    for step in range(1, steps + 1):
        with log.open("ab") as file:
            file.writelines(lines[len(lines) * (step - 1) // steps : len(lines) * step // steps])
        job = Job(str(wiki), "claude-code", True, log.stem, str(log), final=step == steps)
        capture(Workspace(wiki), job)


def main(folder: RecallSet, captures: int = 1000, commit_minutes: float = 10.0) -> None:
    logs = sorted(folder.glob("projects/*/*.jsonl"), key=lambda log: -log.stat().st_size)
    logs = logs[: captures // _CAPTURES_PER_SESSION]
    with scratch_home() as home:
        wiki, began = home / "wiki", time.perf_counter()
        places.private_folder(places.config_file().parent)
        places.config_file().write_text(f"capture.commit_minutes = {commit_minutes}\n")
        for number, log in enumerate(logs, 1):
            replay(log, home / "logs" / log.name, wiki, captures // len(logs))
            print(f"\r{number} of {len(logs)} sessions", end="", file=sys.stderr)
        seconds, captures = time.perf_counter() - began, captures // len(logs) * len(logs)
        commits = subprocess.check_output(["git", "-C", wiki, "rev-list", "--count", "HEAD"], text=True)
        pages, history = (
            sum(file.stat().st_size for file in files)
            for files in (_files_in(wiki, "*.md"), _files_in(wiki / ".git", "*"))
        )
    print(file=sys.stderr)
    row = (captures, commits.strip(), f"{pages:,}", f"{history:,}", f"{history / pages:.2f}")
    print_table(("captures", "commits", "pages, bytes", ".git, bytes", "ratio"), [row])
    print(f"\n{1000 * seconds / captures:.0f} ms a capture, without the start of its process.")


if __name__ == "__main__":
    run(main)
