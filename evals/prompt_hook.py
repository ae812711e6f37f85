"""What the prompt hook costs in a wiki with many rules and facts.

    python -m evals.prompt_hook CODING_SET [--rules 200] [--facts 5000]

Facts and rules are runs of words from the set's own sessions, so they share the prompts' vocabulary. Each of
the set's questions is a session's first prompt. Times are CPU times, by turns with a bare start of Python.
"""

import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Sequence

from evals.harness import RecallSet, Seed, print_table, run, scratch_home
from evals.recall_sets import imported, questions_in
from indexer.db.catalog import Scope, entries, fields_of, passages
from memkit.trust.authorship import own_pages
from memkit.workspace.workspace import Workspace

_FACTS_A_TOPIC = 25
_PROMPTS = 30


def fill(workspace: Workspace, rules: int, facts: int, chance: random.Random) -> str:
    """Write the rules and the topic pages. Return the folder of the sessions."""
    sessions = entries(workspace.refresh(), Scope(types=["session"]))
    said = (
        p.text for page in sessions for p in passages(workspace.index, page.number) if p.speaker == "agent"
    )
    words = [word for text in said for word in text.split() if word.isalpha()]

    def phrase(length: int) -> str:
        start = chance.randrange(max(1, len(words) - length))
        return " ".join(words[start : start + length])

    def write(path: str, header: str, lines: list[str]) -> None:
        (workspace.root / path).parent.mkdir(parents=True, exist_ok=True)
        text = "\n".join(["---", header, f"project: {sessions[0].project}", "---", *lines, ""])
        (workspace.root / path).write_text(text, encoding="utf-8")

    for number in range(rules):
        write(f"notes/rule {number}.md", f"type: feedback\nid: r{number:09}", [f"Always {phrase(12)}."])
    for first in range(0, facts, _FACTS_A_TOPIC):
        lines = [
            f"- {phrase(35)}. <!-- session: {chance.choice(sessions).id}; also: {phrase(4)} --> ^f{number:06}"
            for number in range(first, first + _FACTS_A_TOPIC)
        ]
        write(f"topics/{phrase(2)} {first}.md", f"type: topic\nid: t{first:09}", ["## Decided", *lines])
    workspace.refresh(complete=True)
    own_pages(workspace, entries(workspace.index, Scope(types=["session"])))  # as `learn` would have asked
    return str(fields_of(workspace.index, sessions[:1])[sessions[0].path]["folder"])


def cpu_seconds(command: Sequence[str], stdin: str = "") -> float:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        process.stdin.write(stdin.encode())
        process.stdin.close()
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def main(coding: RecallSet, rules: int = 200, facts: int = 5000, seed: Seed = 0) -> None:
    with scratch_home() as home:
        workspace = Workspace(imported(coding, home / "wiki"))
        folder = fill(workspace, rules, facts, random.Random(seed))
        hook = [sys.executable, "-EP", "-m", "memkit", "hook", "claude-code", "--wiki", str(workspace.root)]
        times = []
        for number, question in enumerate(questions_in(coding)[:_PROMPTS]):
            event = {"session_id": f"s{number}", "cwd": folder, "prompt": question.text}
            start, prompt = (
                json.dumps(event | {"hook_event_name": n}) for n in ("SessionStart", "UserPromptSubmit")
            )
            bare = cpu_seconds([sys.executable, "-c", "import apsw"])
            times.append(
                (bare, cpu_seconds(hook, start), cpu_seconds(hook, prompt), cpu_seconds(hook, prompt))
            )
    medians = [statistics.median(column) for column in zip(*times, strict=True)]
    names = ("bare start: `import apsw`", "session start", "first prompt", "follow-up")
    rows = [(name, round(1000 * m), f"{m / medians[0]:.1f}") for name, m in zip(names, medians, strict=True)]
    print_table(("", "median ms", "bare starts"), rows)


if __name__ == "__main__":
    run(main)
