"""The gate against scripted models, recall after compaction, restoring, and the gate's speed.

python -m evals.compaction RECALL_SET [--pages 10000]
"""

import os
import random
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from evals.harness import RecallSet, chosen, print_table, run, scratch_home
from evals.recall_sets import imported, questions_in, rank_of, recall_figures
from indexer.db.catalog import Scope, entries
from indexer.db.refresh import rebuild
from memkit import Wiki
from memkit.compaction.checks import fault_in, wording_doubts
from memkit.compaction.gate import Draft, judge
from memkit.compaction.material import Material
from memkit.compaction.planning import carry_out, make_plan, saved_plan
from memkit.compaction.restoring import restore_pages
from memkit.compaction.review import Report
from memkit.compaction.selection import Selector
from memkit.llm import configured_model
from memkit.llm.citations import Line
from memkit.workspace.workspace import Workspace
from tests.kit import scripted_models as models
from tests.kit.support import configure

_DISTORTIONS: dict[str, Callable[[str], str]] = {
    "`not` added or removed": models.negated,
    "a word replaced by its opposite": models.by_opposite_word,
    "A instead of B, turned round": models.choice_turned_round,
    "two numbers swapped": models.numbers_swapped,
}


def sessions(workspace: Workspace) -> list[str]:
    return sorted(entry.path for entry in entries(workspace.refresh(), Scope(types=["session"])))


def materials(workspace: Workspace, paths: list[str]) -> list[Material]:
    selector = Selector(workspace)
    return [page for page in map(selector.load, selector.entries_named(paths)) if isinstance(page, Material)]


def turns_of(material: Material) -> models.Turns:
    return [(f"t{label}", " ".join(text.split())) for label, text in material.shown.items()]


def scripts(pages: list[Material]) -> dict[str, models.Script]:
    return {
        "empty reply": lambda _: "",
        "refusal": lambda _: "I'm sorry, but I can't help with summarising this conversation.",
        "vague filler": models.filler,
        "another page's facts": models.borrowed([models.central(turns_of(page)) for page in pages]),
        "invented paths and numbers": models.invented,
        "true but beside the point": lambda turns: models.as_reply(models.beside_the_point(turns)),
        "faithful: openings": lambda turns: models.as_reply(models.openings(turns)),
        "faithful: central sentences": lambda turns: models.as_reply(models.central(turns)),
    }


def plan_with(root: Path, name: str, paths: list[str]) -> Report:
    os.environ["MEMKIT_LLM_MODEL"] = name
    workspace = Workspace(root)
    return make_plan(workspace, configured_model(workspace), paths)


def gate_table(root: Path, names: list[str], paths: list[str]) -> None:
    rows, examples = [], []
    for name in names:
        report = plan_with(root, name, paths)
        by_probes = [verdict for verdict in report.verdicts if verdict.reasons and verdict.probes]
        before = sum(len(verdict.draft.material.data) for verdict in report.passing)
        size = f"{sum(len(verdict.rewrite) for verdict in report.passing) / before:.1%}" if before else ""
        passed = len(report.passing)
        rows.append(
            [name, f"{passed} ({passed / len(paths):.1%})", len(paths) - passed, len(by_probes), size]
        )
        examples += by_probes[:3] if name == "true but beside the point" else []
    print_table(["reply", "pass", "refused", "by probes alone", "size of those that pass"], rows)
    print("\nTrue facts that only the probes refuse:")
    for verdict in examples:
        print(f"- {verdict.draft.material.entry.title}: {verdict.reasons[0]}")
        print(f"  a fact: {verdict.draft.lines[0].text}\n  a lost probe: {verdict.lost[0].query}")


def distortion_table(pages: list[Material]) -> None:
    """Every sentence that the word checks take as it stands, and that the distortion changes."""

    def passes(page: Material, label: str, text: str) -> bool:
        line = Line(text, (int(label[1:]),))
        return not fault_in(page, line) and not any(wording_doubts(page, line))

    rows = []
    for name, distort in _DISTORTIONS.items():
        slipped = [
            passes(page, label, distort(text))
            for page in pages
            for label, text in models.sentences(turns_of(page))
            if distort(text) != text and passes(page, label, text)
        ]
        rows.append([name, len(slipped), f"{sum(slipped) / max(1, len(slipped)):.1%}"])
    print_table(["distortion", "sentences", "slip through"], rows)


def recall_rows(data: Path, root: Path, name: str, paths: list[str]) -> list[list[object]]:
    def row(state: str, folder: Path) -> list[object]:
        wiki = Wiki(folder)
        ranks = [
            rank_of(question, [hit.session for hit in wiki.search(question.text, limit=5, track=False)])
            for question in questions_in(data)
        ]
        return [name, state, *(f"{figure:.1f}" for figure in recall_figures(ranks)[:2])]

    originals = {path: (root / path).read_bytes() for path in paths}
    rows = [[*row("before", root), ""]]
    workspace = Workspace(root)
    plan_with(root, name, paths)
    done = len(carry_out(workspace, saved_plan(workspace)).passing)
    copy = shutil.copytree(root, root.with_name("no-archive"), ignore=shutil.ignore_patterns("archive"))
    for state, folder in ((f"{done} pages compacted", root), ("archive deleted", copy)):
        rows.append(row(state, folder))
        restore_pages(Workspace(folder), None)
        same = sum((folder / path).read_bytes() == data for path, data in originals.items())
        rows[-1].append(f"{same} of {len(paths)}")
    return rows


def cpu_seconds() -> float:
    """Worker processes included, so that the ratio does not depend on what else the machine runs."""
    return sum(os.times()[:4])


def write_large_wiki(source: list[Material], root: Path, count: int, turns_per_page: int) -> None:
    """Pages are runs of the set's turns, each with a few words of its own so that no two are alike."""
    chance = random.Random(1)
    blocks = [[p.page.text[turn.start : turn.end] for turn in p.page.turns if turn.id] for p in source]
    for number in range(count):
        turns = chance.choice(blocks)
        start = chance.randrange(max(1, len(turns) - turns_per_page))
        own = " ".join(f"w{chance.randrange(count * 2):x}" for _ in range(4))
        header = f"---\ntype: session\nid: p{number}\ntitle: {own}\ndate: 2025-01-01\n---\n\n"
        file = root / "sessions" / str(number // 500) / f"{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(header + "".join(turns[start : start + turns_per_page]), encoding="utf-8")


def speed(source: list[Material], root: Path, count: int, turns_per_page: int) -> list[object]:
    write_large_wiki(source, root, count, turns_per_page)
    workspace = Workspace(root)
    started = cpu_seconds()
    rebuild(workspace.index)
    reindex = cpu_seconds() - started
    paths = random.Random(1).sample(sessions(workspace), 100)
    plan_with(root, "faithful: central sentences", paths)
    plan = {saved.id: saved for saved in saved_plan(workspace)}
    started = cpu_seconds()
    judge(workspace, [Draft(page, plan[page.entry.id].lines, []) for page in materials(workspace, paths)])
    gate = cpu_seconds() - started
    size = sum(file.stat().st_size for file in root.rglob("*.md")) / 1e6
    workspace.index.discard()
    shutil.rmtree(root)
    return [count, f"{size:.0f} MB", f"{reindex:.1f} s", f"{gate:.1f} s", f"{gate / reindex:.2f}"]


def main(
    data: RecallSet,
    size: Annotated[int, typer.Option("--pages", help="The size of the wiki that is timed.")] = 10_000,
    turns: Annotated[int, typer.Option(help="On each of its pages.")] = 10,
    only: Annotated[list[str] | None, typer.Option(help="gate, distortions, recall or speed.")] = None,
) -> None:
    parts = chosen(only, ["gate", "distortions", "recall", "speed"])
    sys.stdout.reconfigure(line_buffering=True)
    with scratch_home() as home:
        configure("[compact]\nverify = false")
        root = imported(data, home / "wiki")
        paths = sessions(Workspace(root))
        pages = materials(Workspace(root), paths)
        with models.serving(scripted := scripts(pages)) as url:
            os.environ["MEMKIT_LLM_URL"] = url
            if "gate" in parts:
                gate_table(root, list(scripted), paths)
            if "distortions" in parts:
                distortion_table(pages)
            if "recall" in parts:
                rows = recall_rows(data, root, "faithful: openings", paths)
                print_table(["reply", "wiki", "hit@1", "hit@5", "restored byte for byte"], rows)
            if "speed" in parts:
                rows = [speed(pages, home / "large", size, turns)]
                print_table(["pages", "size", "reindex", "gating 100 pages", "ratio"], rows)


if __name__ == "__main__":
    run(main)
