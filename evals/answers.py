"""Is the answer in what search and `ask` show, without facts and with them?

    python -m evals.answers RECALL_SET HARD.jsonl [--facts KNOWLEDGE.jsonl] [--embed]

A label has a `question`, its `sessions`, and as `answer` a list of alternatives, each a list of phrases.
`stale` is the same for an answer that was later reversed. Without `answer` it asks about what never was.
With --facts, `learn` runs with a stand-in for the model that gives the facts of that file.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from evals.facts import Replay
from evals.harness import Labels, RecallSet, print_table, run, scratch_home
from evals.phrases import holds
from evals.recall_sets import imported
from memkit.learning.history import History
from memkit.learning.run import learn_sessions
from memkit.llm import Model
from memkit.reading import vectors
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.retrieval import Hit, SearchRequest, search
from memkit.reading.viewer import Viewer
from memkit.workspace.workspace import Workspace

Row = dict[str, Any]

_FIRST, _ALL = 1200, 4000
_HEADS = (
    *("wiki", f"answer in {_FIRST:,} characters", f"in {_ALL:,}", "a reversed one first"),
    *("session among five", "`ask` holds it", "claims one that it lacks"),
)


def _rows_in(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]


def _shows(hits: list[Hit], characters: int, alternatives: list[list[str]]) -> bool:
    """Tell whether one hit holds the phrases, within the first so many characters of all."""
    for hit in hits:
        text = f"{hit.title}\n{hit.excerpt}"[:characters]
        if holds(text, alternatives):
            return True
        characters -= len(text)
    return False


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / max(1, len(outcomes)):.0%})"


def figures(workspace: Workspace, labels: list[Row]) -> list[str]:
    workspace.refresh(complete=True)
    asked = [
        (row, search(workspace, SearchRequest(row["question"])).hits) for row in labels if row.get("answer")
    ]
    firsts = [_shows(hits, _FIRST, row["answer"]) for row, hits in asked]
    reversals = [
        (row, hits, first) for (row, hits), first in zip(asked, firsts, strict=True) if row.get("stale")
    ]
    answers = [(row.get("answer") or [], ask(Reader(Viewer(workspace)), row["question"])) for row in labels]
    return [
        _share(firsts),
        _share([_shows(hits, _ALL, row["answer"]) for row, hits in asked]),
        _share([not first and _shows(hits, _FIRST, row["stale"]) for row, hits, first in reversals]),
        _share([any(hit.session in row["sessions"] for hit in hits) for row, hits in asked]),
        _share([holds(answer.text, right) for right, answer in answers if right]),
        _share([answer.answered and not holds(answer.text, right) for right, answer in answers]),
    ]


def main(
    data: RecallSet,
    hard: Labels,
    facts: Annotated[Path | None, typer.Option(exists=True, help="Also after learning these facts.")] = None,
    embed: Annotated[bool, typer.Option(help="At the end, also with vectors.")] = False,
) -> None:
    labels = _rows_in(hard)
    with scratch_home() as home:
        workspace = Workspace(imported(data, home / "wiki"))
        rows = [["sessions alone", *figures(workspace, labels)]]
        if facts:
            model = Model(workspace, Replay(_rows_in(facts)))
            learn_sessions(workspace, History(workspace, None).sessions, model)
            rows.append(["with facts", *figures(workspace, labels)])
        if embed:
            vectors.embed(workspace)
            rows.append(["and vectors", *figures(workspace, labels)])
    print_table(_HEADS, rows)


if __name__ == "__main__":
    run(main)
