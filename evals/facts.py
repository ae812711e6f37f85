"""What becomes of labelled facts in `learn`, and what the run costs.

python -m evals.facts RECALL_SET FACTS.jsonl [--list] [--context TOKENS]

A row has a `fact` and its `quotes`, and perhaps an `id`, `topic`, `kind`, `files`, `also`, the ids that it
`replaces`, a `language`, and whether it is `true`; or a `title`, an `outcome` and `quotes`. A stand-in for
the model gives each row whose quotes it is shown. As the verifier it rejects the rows that are not true, so
the figures show what code loses or lets past, and nothing about a real model's judgement.
"""

import json
import re
from collections import Counter, defaultdict
from typing import Annotated, Any

import typer

from evals.harness import Labels, RecallSet, print_table, run, scratch_home
from evals.recall_sets import imported
from indexer.db.facts import facts_with_ids
from memkit.learning.history import History
from memkit.learning.record import Record
from memkit.learning.run import Run, learn_sessions
from memkit.llm import Model, Prompt, Reply
from memkit.llm.citations import holds_quotation
from memkit.workspace.workspace import Workspace
from tests.kit.support import configure

Row = dict[str, Any]
FATES = ("current", "replaced", "unconfirmed", "proposed", "dropped", "never given")


class Replay:
    """A back end that answers from the rows, and counts the bytes that it is sent."""

    destination = "the labels"

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows
        self._texts = {row.get("id"): _flat(row.get("fact", "")) for row in rows}
        self.sent = Counter[str]()

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        claims = re.findall(r"(?m)^Claim (\d+): (.*)", prompt.message)
        self.sent.update({"checking" if claims else "reading": len("".join(prompt).encode()), "calls": 1})
        if claims:
            wrong = [_flat(row["fact"]) for row in self._rows if not row.get("true", True)]
            verdicts = ((n, "no" if any(text in claim for text in wrong) else "yes") for n, claim in claims)
            return Reply("\n".join(f"{number}: {word}" for number, word in verdicts))
        turns, known = (re.findall(rf"(?m)^(\[{letter}\d+\]) (.*)", prompt.message) for letter in "tf")
        everything = " ".join(text for _, text in turns)
        shown = (row for row in self._rows if any(holds_quotation(everything, q) for q in row["quotes"]))
        return Reply("\n".join(line for row in shown for line in self._lines(row, turns, known)) or "none")

    def _lines(self, row: Row, turns: list[tuple[str, str]], known: list[tuple[str, str]]) -> list[str]:
        if "title" in row:
            return [f"Title: {row['title']}", f"Outcome: {row['outcome']}"]
        found = ((q, next((n for n, text in turns if holds_quotation(text, q)), "")) for q in row["quotes"])
        quotes = " ".join(f'> "{_flat(quote)}" {label}' for quote, label in found if label)
        earlier = [self._texts[other] for other in row.get("replaces", [])]
        replaced = [label for label, text in known if any(old in text for old in earlier)]
        details = {"files": row.get("files"), "also": row.get("also"), "replaces": replaced}
        return [
            *(
                [f"## {row['topic']}", f"- {row['kind']}: {_flat(row['fact'])} {quotes}"]
                if "topic" in row
                else []
            ),
            *([] if "topic" in row else [f"- {_flat(row['fact'])} {quotes}"]),
            *(f"  {name}: {', '.join(values)}" for name, values in details.items() if values),
        ]


def _flat(text: str) -> str:
    return " ".join(text.split())


def fates(workspace: Workspace, done: Run) -> dict[str, tuple[str, str]]:
    """Return by its text what became of each statement, and why."""
    found = {text: ("dropped", why) for lesson in done.lessons for text, why in lesson.dropped}
    found |= {rule.text: ("proposed", "") for lesson in done.lessons for rule in lesson.rules}
    ids = [fact.line.id for lesson in done.lessons for fact in lesson.facts]
    for fact in facts_with_ids(workspace.refresh(complete=True), ids):
        state = "unconfirmed" if fact.doubt else "replaced" if fact.is_replaced else "current"
        found[fact.text] = state, fact.doubt or "from a tool" * fact.from_tool
    return found


def main(
    data: RecallSet,
    labels: Labels,
    context: Annotated[int, typer.Option(help="The model's context, in tokens.")] = 16000,
    verify: Annotated[bool, typer.Option(help="Without the verifier, code alone judges.")] = True,
    listed: Annotated[bool, typer.Option("--list", help="Print each fact that was misjudged.")] = False,
) -> None:
    rows = [json.loads(line) for line in labels.read_text(encoding="utf-8").splitlines() if line.strip()]
    replay = Replay([row for row in rows if "quotes" in row])
    with scratch_home() as home:
        configure(f"[llm]\ncontext_tokens = {context}\n[compact]\nverify = {str(verify).lower()}")
        workspace = Workspace(imported(data, home / "wiki"))
        workspace.refresh(complete=True)
        pages = History(workspace, None).sessions
        size = sum((workspace.root / page.path).stat().st_size for page in pages)
        estimates: list[tuple[int, int]] = []
        model = Model(workspace, replay)
        done = learn_sessions(workspace, pages, model, announce=lambda *cost: estimates.append(cost))
        found, sent = fates(workspace, done), replay.sent.copy()
        learn_sessions(workspace, Record(workspace).changed(History(workspace, None).sessions), model)
    counts = defaultdict[str, Counter[str]](Counter)
    outdated = {other for row in rows for other in row.get("replaces", [])}
    for row in (row for row in rows if "fact" in row):
        fate, why = found.get(_flat(row["fact"]), ("never given", ""))
        group = "wrong" if not row.get("true", True) else "rules" if row.get("kind") == "Rule" else "true"
        group = "true, later replaced" if group == "true" and row.get("id") in outdated else group
        counts[", in ".join(filter(None, (group, row.get("language"))))][fate] += 1
        right = {"wrong": "dropped", "rules": "proposed", "true": "current"}.get(group, "replaced")
        if listed and (fate != right or (why and group != "wrong")):
            print(f"{group}, {fate} ({why}): {row['fact']}")
    table = [[group, n.total(), *(n[fate] for fate in FATES)] for group, n in sorted(counts.items())]
    print_table(["facts", "count", *FATES], table)
    shares = [f"{sent[part] / size:.2f}" for part in ("reading", "checking")]
    costs = [sent["calls"], done.tokens, estimates[0][1], replay.sent["calls"] - sent["calls"]]
    heads = ["bytes per byte", "reading", "checking", "calls", "tokens", "announced", "calls of a second run"]
    print_table(heads, [[f"{(sent['reading'] + sent['checking']) / size:.2f}", *shares, *costs]])


if __name__ == "__main__":
    run(main)
