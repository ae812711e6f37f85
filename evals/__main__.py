"""Runs each benchmark once at its smallest size, on `evals/sample`, to show that it still works.

    python -m evals [NAME...]

Exits with 1 if one fails, or if this file does not list one.
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from evals.harness import Parts, chosen, run, scratch_home

_FOLDER = Path(__file__).parent
_AT_ONCE = 2
_MOST_SECONDS = 300  # for one benchmark, so that a hang ends the run

# Each benchmark's arguments, with SET for the sample's folder. The slowest come first.
ARGUMENTS = {
    "faults": "kills index locks crowd --times 1",
    "speed": "SET --sessions 20",
    "simulation": "--seeds 1 --steps 8",
    "secrets": "--rounds 1 --characters 500",
    "prompt_hook": "SET --rules 2 --facts 25",
    "limits": "huge --megabytes 1",
    "tokens": "SET",
    "compaction": "SET SET/hard.jsonl",
    "moments": "SET SET/moments.jsonl --facts SET/knowledge.jsonl",
    "rules": "SET SET/rules.jsonl --saved 5",
    "unasked_learning": "--sessions 4 --agents 2",
    "answers": "SET SET/hard.jsonl --facts SET/knowledge.jsonl",
    "facts": "SET SET/facts.jsonl",
    "recall": "SET --ablate",
    "why": "SET SET/commits.jsonl",
    "overviews": "SET --sample 1",
    "fuzz": "--seconds 0",
    "code_search": "indexer/graph --sample 3",
    "logs": "SET/projects",
    "languages": "SET/locale --languages de",
    "secrets.gitleaks": "SET/gitleaks.toml --values 5",
}
# These need what a clone lacks, so they are only imported. For the same reason `answers` and `recall` run
# without --embed, which downloads a model, and `fuzz` without atheris.
NEEDS = {
    "clients": "the real clients, Node and tmux",
    "packaging": "other interpreters, pipx and a package index",
    "windows": "Wine, and Python and git for Windows",
}
_STARTED_BY_A_BENCHMARK = {"secrets.timed", "speed.baselines"}


def programs() -> set[str]:
    """Return the name of each module here that can be run."""
    files = (file for file in _FOLDER.rglob("*.py") if "__main__" in file.read_text(encoding="utf-8"))
    names = (".".join(file.relative_to(_FOLDER).with_suffix("").parts) for file in files)
    packages = (".".join(file.parent.relative_to(_FOLDER).parts) for file in _FOLDER.rglob("__main__.py"))
    return {*packages, *(name for name in names if not name.endswith("__main__"))} - {""}


def passes(name: str) -> bool:
    arguments = ARGUMENTS.get(name, "--help").replace("SET", "evals/sample").split()
    command, began = ["-m", f"evals.{name}", *arguments], time.perf_counter()
    done = subprocess.run(
        [sys.executable, *command], cwd=_FOLDER.parent, capture_output=True, timeout=_MOST_SECONDS
    )
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        print(f"FAILED  python {' '.join(command)}\n{output}", flush=True)
    else:
        detail = f"only imported; it needs {NEEDS[name]}" if name in NEEDS else ""
        print(f"ok      {name:18}{time.perf_counter() - began:5.1f} s  {detail}".rstrip(), flush=True)
    return not done.returncode


def main(names: Parts = None) -> None:
    if unlisted := programs() - {*ARGUMENTS, *NEEDS, *_STARTED_BY_A_BENCHMARK}:
        sys.exit(f"evals/__main__.py does not list {', '.join(sorted(unlisted))}. Add it to ARGUMENTS.")
    with scratch_home(), ThreadPoolExecutor(_AT_ONCE) as pool:
        outcomes = list(pool.map(passes, chosen(names, [*ARGUMENTS, *NEEDS])))
    print(f"{sum(outcomes)} of {len(outcomes)} passed.")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    run(main)
