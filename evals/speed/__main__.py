"""Times memkit and the baselines in one run, and prints the ratios."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median, quantiles

import apsw

from evals.harness import RecallSet, memkit_command, print_table, run, scratch_home
from evals.recall_sets import questions_in
from evals.speed import baselines
from evals.speed.history import SESSIONS, History, sentences_of
from evals.timing import cost_of, seconds_for
from indexer.text.analysis import STOP_WORDS
from memkit import Wiki
from memkit.agents.hooks.background import Job
from memkit.workspace.workspace import Workspace

Row = tuple[str, str, str, str]

_BASELINE = [sys.executable, "-P", baselines.__file__]
_PROCESS_RUNS = 21


def _any_word(question: str) -> str:
    words = re.findall(r"[^\W_]+", question.lower())
    return " OR ".join(f'"{word}"' for word in [word for word in words if word not in STOP_WORDS] or words)


def _row(name: str, ours: float, theirs: float, baseline: str) -> Row:
    def shown(seconds: float) -> str:
        return f"{seconds:.1f} s" if seconds >= 2 else f"{seconds * 1000:.0f} ms"

    return name, shown(ours), f"{baseline}, {shown(theirs)}", f"{ours / theirs:.2f}"


def _megabytes(files: Iterator[Path]) -> float:
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def _timed(call: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - began


def _first_import(home: Path) -> Iterator[Row]:
    theirs = cost_of([*_BASELINE, "import", str(home / "logs"), str(home / "baseline.db")])
    ours = cost_of(memkit_command(home / "wiki", "import", home / "logs"))
    tenth = cost_of(memkit_command(home / "small-wiki", "import", home / "small-logs"))
    yield _row("first import, with commit and index", ours.seconds, theirs.seconds, "import")
    yield (
        "its peak memory, all processes",
        f"{ours.megabytes:.0f} MB",
        f"import, {theirs.megabytes:.0f} MB",
        "",
    )
    yield _row("ten times the sessions", ours.seconds, tenth.seconds, "a tenth")
    text = _megabytes((home / "wiki").rglob("*.md"))
    index = _megabytes(Path(Workspace(home / "wiki").index.file).parent.glob("index.sqlite*"))
    yield "index size", f"{index:.0f} MB", f"the wiki's text, {text:.0f} MB", f"{index / text:.2f}"
    packed = _megabytes((home / "wiki" / ".git").rglob("*"))
    yield ".git size", f"{packed:.0f} MB", f"the wiki's text, {text:.0f} MB", f"{packed / text:.2f}"


def _queries(home: Path, questions: list[str]) -> Iterator[Row]:
    wiki, db = Wiki(home / "wiki"), apsw.Connection(str(home / "baseline.db"))
    ours, theirs = [], []
    for question in questions:
        theirs.append(_timed(baselines.query, db, _any_word(question)))
        ours.append(_timed(wiki.search, question, track=False, refresh=False))
    yield _row("`Wiki.search(refresh=False)`, median", median(ours), median(theirs), "query")
    yield _row("the same, 95th percentile", quantiles(ours, n=20)[-1], quantiles(theirs, n=20)[-1], "query")


def _processes(home: Path, questions: list[str], history: History, logs: list[Path]) -> Iterator[Row]:
    """Interleaved, so that a busy moment slows both sides."""
    wiki = home / "wiki"
    times: dict[str, list[float]] = {}
    for number, question in enumerate(questions[:: max(1, len(questions) // _PROCESS_RUNS)]):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number}", "prompt": question}
        baseline = [*_BASELINE, "command", str(wiki), str(home / "baseline.db"), _any_word(question)]
        runs = {
            "baseline": seconds_for(baseline),
            "`memkit search`, whole process": seconds_for(memkit_command(wiki, "search", "--", question)),
            "prompt hook, whole process": seconds_for(
                memkit_command(wiki, "hook", "claude-code"), json.dumps({**event, "cwd": "/work/project1"})
            ),
            "import with nothing new": seconds_for(memkit_command(wiki, "import", home / "logs")),
        }
        history.grow(logs[-1 - number], 2, datetime.now(UTC))
        runs["import of one grown session"] = seconds_for(memkit_command(wiki, "import", home / "logs"))
        if ripgrep := shutil.which("rg"):
            words = _any_word(question).replace('"', "").replace(" OR ", "|")
            runs["ripgrep over the logs, unranked"] = seconds_for([ripgrep, "-ic", words, str(home / "logs")])
        for name, seconds in runs.items():
            times.setdefault(name, []).append(seconds)
    theirs = median(times.pop("baseline"))
    for name, seconds_each in times.items():
        yield _row(name, median(seconds_each), theirs, "command")


def _captures(home: Path, history: History, runs: int) -> Iterator[Row]:
    """Time the process behind a hook as it adds one exchange to a short session and to a long one."""
    times: dict[int, list[float]] = {10: [], 1000: []}
    for run_number in range(runs + 1):
        for exchanges, taken in times.items():
            log = home / f"running-{exchanges}" / "-work-project1" / f"running-{exchanges}.jsonl"
            log.parent.mkdir(parents=True, exist_ok=True)
            history.grow(log, 2 if run_number else 2 * exchanges, datetime.now(UTC))
            job = Job(str(home / f"wiki-{exchanges}"), "claude-code", True, log.stem, str(log))
            taken.append(seconds_for([sys.executable, "-m", "memkit.agents.hooks.capture", json.dumps(job)]))
    yield _row("a capture at 1,000 exchanges", median(times[1000][1:]), median(times[10][1:]), "one at 10")


def main(recall_set: RecallSet, sessions: int = SESSIONS) -> None:
    questions = [question.text for question in questions_in(recall_set)]
    history = History(sentences_of(recall_set))
    with scratch_home() as home:
        logs = history.write(home / "logs", sessions)
        history.write(home / "small-logs", sessions // 10)
        dialogue = sum(len(text.encode()) for log in logs for text in baselines.messages_in(log))
        print(f"{len(logs):,} sessions, {dialogue / 1e6:.0f} MB of dialogue\n")
        os.sync()  # or the first timed process would wait for these logs to reach the disk
        rows = [*_first_import(home), *_queries(home, questions), *_processes(home, questions, history, logs)]
        rows += _captures(home, history, min(len(questions), _PROCESS_RUNS))
    print_table(("", "memkit", "baseline", "ratio"), rows)


if __name__ == "__main__":
    run(main)
