"""The checks against labelled facts, the size of a review, and how often a hit shows a fact.

python -m evals.facts RECALL_SET FACTS.jsonl [checks verifier review hits] [--replies DIR]

A row has a `session` and either a `fact`, whether it is `true`, its `kind`, its `quotes` and perhaps a
`language`; or a `question` and its `answer`. A stand-in for the model replies with the facts whose quotes it
is shown. `verifier` asks the model of MEMKIT_LLM_URL and MEMKIT_LLM_MODEL. With --replies it writes each
prompt to DIR/NAME.prompt instead, and reads the reply from DIR/NAME.reply if that exists.
"""

import hashlib
import json
import os
import random
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from evals.compaction import materials, plan_with, sessions
from evals.harness import Labels, Parts, RecallSet, chosen, print_table, run, scratch_home
from evals.phrases import holds
from evals.recall_sets import imported
from memkit import Wiki
from memkit.compaction.drafting import checked
from memkit.compaction.material import Material
from memkit.compaction.planning import carry_out, saved_plan
from memkit.compaction.plans import PlanFolder
from memkit.llm import Model, Prompt, Reply, configured_model
from memkit.llm.citations import holds_quotation, parse_reply
from memkit.workspace.workspace import Workspace
from tests.kit import scripted_models as models
from tests.kit.support import configure

Row = dict[str, Any]


def replay(rows: list[Row], turns: models.Turns) -> str:
    lines = []
    for row in rows:
        found = ((q, next((n for n, text in turns if holds_quotation(text, q)), "")) for q in row["quotes"])
        if quotes := " ".join(f'> "{quote}" [{label}]' for quote, label in found if label):
            lines.append(f"- {row['fact']} {quotes}")
    return "\n".join(lines)


class Files:
    """A back end whose replies someone writes beside its prompts."""

    destination = "files"

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        text = "\n\n".join(prompt)
        file = self.folder / f"{hashlib.sha256(text.encode()).hexdigest()[:6]}.prompt"
        file.write_text(text, encoding="utf-8")
        reply = file.with_suffix(".reply")
        return Reply(reply.read_text(encoding="utf-8") if reply.exists() else "", False)


def fates(pages: list[Material], facts: list[Row], verifier: Model | None) -> list[tuple[Row, str, str]]:
    """Each fact with what became of it, and why."""
    found = []
    for page in pages:
        turns = [(f"t{label}", text) for label, text in page.shown.items()]
        rows = {" ".join(row["fact"].split()): row for row in facts if row["session"] == page.entry.session}
        written = parse_reply(Reply(replay(list(rows.values()), turns), False))
        draft = checked(page, written, verifier)
        fate = {line: ("flagged", why) for line, why in draft.flagged}
        fate |= {line: ("dropped", why) for line, why in draft.dropped}
        found += [(rows[line.text], *fate.get(line, ("kept", ""))) for line in written]
    return found


def fate_table(found: list[tuple[Row, str, str]], *, listed: bool) -> None:
    counts: dict[str, Counter[str]] = {}
    for row, fate, why in found:
        groups = [f"true, {row.get('language', 'en')}"] if row["true"] else ["wrong", f"wrong: {row['kind']}"]
        for group in groups:
            counts.setdefault(group, Counter())[fate] += 1
        if listed and fate != ("kept" if row["true"] else "dropped"):
            print(f"{groups[-1]}, {fate}: {row['fact']} ({why})")
    rows = [[group, n.total(), n["dropped"], n["flagged"], n["kept"]] for group, n in sorted(counts.items())]
    print_table(["facts", "count", "dropped", "flagged", "kept unflagged"], rows)


def review_row(root: Path, name: str, paths: list[str]) -> list[object]:
    report = plan_with(root, name, paths)
    words = len(PlanFolder(Workspace(root)).review.read_text(encoding="utf-8").split())
    return [name, len(paths), len(report.passing), sum(len(v.draft.facts) for v in report.verdicts), words]


def hit_row(root: Path, state: str, questions: list[Row], compacted: list[str]) -> list[object]:
    counts = Counter[str]()
    for row in questions:
        hits = Wiki(root).search(row["question"], limit=5, track=False)
        shown = [hit.speaker == "fact" for hit in hits if hit.session in compacted]
        counts.update(hits=len(shown), facts=sum(shown))
        for hit in [hit for hit in hits if hit.session in row["sessions"]][:1]:
            answers = holds(hit.excerpt, row["answer"])
            counts.update(found=1, fact=int(hit.speaker == "fact"), answer=int(answers))
    return [state, len(questions), *(counts[key] for key in ("found", "fact", "answer", "hits", "facts"))]


def main(
    data: RecallSet,
    labels: Labels,
    parts: Parts = None,
    replies: Annotated[Path | None, typer.Option(exists=True, file_okay=False)] = None,
    context: Annotated[int, typer.Option(help="The verifier's context, in tokens.")] = 16000,
    listed: Annotated[bool, typer.Option("--list", help="Print each fact that was misjudged.")] = False,
) -> None:
    parts = chosen(parts, ["checks", "verifier", "review", "hits"])
    rows = [json.loads(line) for line in labels.read_text(encoding="utf-8").splitlines() if line.strip()]
    random.Random(1).shuffle(rows)  # their order must not give the labels away
    facts = [row for row in rows if "fact" in row]
    true = [row for row in facts if row["true"] and "language" not in row]
    server = {name: value for name, value in os.environ.items() if name.startswith("MEMKIT_LLM_")}
    with scratch_home() as home:
        configure(f"[compact]\nverify = false\n[llm]\ncontext_tokens = {context}\ntimeout = 900")
        root = imported(data, home / "wiki")
        workspace = Workspace(root)
        paths = sessions(workspace)
        named = sorted({row["session"] for row in facts})
        pages = materials(workspace, named)
        if "checks" in parts:
            fate_table(fates(pages, facts, None), listed=listed)
        if "verifier" in parts and (replies or server):
            os.environ.update(server)
            model = Model(workspace, Files(replies)) if replies else configured_model(Workspace(root))
            fate_table(fates(pages, [row for row in facts if "language" not in row], model), listed=listed)
        scripts: dict[str, models.Script] = {
            "labelled true facts": lambda turns: replay(true, turns),
            "central sentences": lambda turns: models.as_reply(models.central(turns)),
            "openings": lambda turns: models.as_reply(models.openings(turns)),
        }
        with models.serving(scripts) as url:
            os.environ["MEMKIT_LLM_URL"] = url
            if "review" in parts:
                table = [review_row(root, "labelled true facts", named)]
                some = random.Random(1).sample(paths, min(50, len(paths)))
                table += [review_row(root, name, some) for name in ("central sentences", "openings")]
                print_table(["reply", "pages", "pass", "facts", "words in the review"], table)
            if "hits" in parts:
                questions = [row for row in rows if "question" in row]
                table = [hit_row(root, "before", questions, named)]
                plan_with(root, "labelled true facts", named)
                done = carry_out(Workspace(root), saved_plan(Workspace(root)))
                table.append(hit_row(root, f"{len(done.passing)} pages compacted", questions, named))
                own = ["its page found", "a fact first", "answer shown"]
                print_table(["wiki", "questions", *own, "hits on these pages", "a fact first"], table)


if __name__ == "__main__":
    run(main)
