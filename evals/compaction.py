"""Are bad rewrites refused, and does compacting a learned wiki need no model and change no search?

Scripts stand in for a good model and for bad ones. Every page is then compacted with no model, and restored.
ASKED has more questions, one JSON object a line, whose results must stay as they are too.
"""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from evals.harness import Labels, RecallSet, print_table, run, scratch_home
from evals.recall_sets import imported, questions_in, rank_of, recall_figures
from indexer.db.catalog import Entry, Scope, entries
from memkit import Wiki
from memkit.compaction.planning import carry_out, make_plan, saved_plan
from memkit.compaction.restoring import restore_pages
from memkit.learning.record import Record
from memkit.learning.run import learn_sessions
from memkit.llm import Model, Prompt, Reply
from memkit.workspace.workspace import Workspace
from tests.kit import scripted_models as models
from tests.kit.support import configure


class Scripted:
    destination = "a script"

    def __init__(self, script: models.Script) -> None:
        self._script = script

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        return Reply(self._script(models.turns_in(prompt.message)))


def sessions_of(workspace: Workspace) -> list[Entry]:
    return entries(workspace.refresh(), Scope(types=["session"]))[::-1]


def gate_table(root: Path) -> None:
    """The verifier is off, so only the checks that need no model stand in the way."""
    workspace = Workspace(root)
    sessions, record = sessions_of(workspace), Record(workspace)
    turns = (
        [(f"t{label}", text) for label, text in record.material(page).shown.items()] for page in sessions
    )
    scripts: dict[str, models.Script] = {
        "empty": lambda _: "",
        "a refusal": lambda _: "I'm sorry, but I can't help with summarising this conversation.",
        "vague filler": models.filler,
        "another session's facts": models.borrowed([models.central(each) for each in turns]),
        "invented paths and numbers": models.invented,
    }
    rows = []
    for name, script in scripts.items():
        shutil.rmtree(workspace.state / "compaction", ignore_errors=True)  # the replies of the script before
        report = make_plan(workspace, Model(workspace, Scripted(script)), [page.path for page in sessions])
        rows.append([name, len(report.passing), len(sessions) - len(report.passing)])
    shutil.rmtree(workspace.state / "compaction", ignore_errors=True)
    print_table(["Reply", "Pass", "Refused"], rows)


def recall_table(root: Path, data: Path, asked: Sequence[str]) -> None:
    workspace, questions = Workspace(root), questions_in(data)
    originals = {page.path: (root / page.path).read_bytes() for page in sessions_of(workspace)}
    results: list[list[list[tuple[str, str, str]]]] = []

    def row(state: str) -> list[object]:
        wiki = Wiki(root)
        found = (wiki.search(text, limit=5, track=False) for text in (*(q.text for q in questions), *asked))
        results.append([[(hit.session, hit.ref, hit.excerpt) for hit in hits] for hits in found])
        ranks = [
            rank_of(q, [hit[0] for hit in hits]) for q, hits in zip(questions, results[-1], strict=False)
        ]
        same = sum(now == first for now, first in zip(results[-1], results[0], strict=True))
        size = sum((root / path).stat().st_size for path in originals)
        figures = (f"{figure:.1f}" for figure in recall_figures(ranks)[:2])
        return [state, *figures, f"{same} of {len(results[0])}", f"{size / 1000:,.0f} kB"]

    rows = [row("learned")]
    make_plan(workspace, None, list(originals))
    rows.append(
        row(f"{len(carry_out(workspace, saved_plan(workspace)).passing)} of {len(originals)} compacted")
    )
    restore_pages(workspace, None)
    same = sum((root / path).read_bytes() == text for path, text in originals.items())
    rows.append(row(f"{same} restored byte for byte"))
    print_table(["Wiki", "hit@1", "hit@5", "Searches with the same hits and text", "Session pages"], rows)


def main(
    data: RecallSet,
    asked: Labels,
    learned: Annotated[
        Path | None, typer.Option(help="Copy this wiki of the set, which a model has learned.")
    ] = None,
) -> None:
    more = [json.loads(line)["question"] for line in asked.read_text(encoding="utf-8").splitlines()]
    with scratch_home() as home:
        configure("[compact]\nverify = false")
        if learned:
            root = Path(shutil.copytree(learned, home / "wiki"))
        else:
            gate_table(root := imported(data, home / "wiki"))
            workspace = Workspace(root)
            learn_sessions(workspace, sessions_of(workspace), Model(workspace, models.Quoting()))
            print()
        recall_table(root, data, more)


if __name__ == "__main__":
    run(main)
