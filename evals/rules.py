"""Are the rules that a user stated found, and do they reach the agent when they apply?

    python -m evals.rules CODING_SET RULES.jsonl [ranking|line|model|saved]

A label has a `rule`, its `strength`, phrases in which it was `said`, and a later `prompt` that it bears on.
"""

import itertools
import json
import os
import random
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from evals.harness import Labels, Parts, RecallSet, chosen, print_table, run, scratch_home
from evals.phrases import holds, plain
from evals.recall_sets import imported
from indexer.db.catalog import Scope, entries
from indexer.syntax.page import read_page
from indexer.text.tokens import estimated_tokens
from memkit.agents.context.prompts import analyse
from memkit.agents.hooks.events import parse_event
from memkit.agents.hooks.responses import respond
from memkit.learning.history import History
from memkit.learning.lessons import Study
from memkit.learning.ranking import learn_by_ranking
from memkit.learning.run import learn_rules
from memkit.llm import configured_model
from memkit.notes.remembering import remember
from memkit.workspace.workspace import Workspace
from tests.kit.loopback import json_api
from tests.kit.model_server import completion

_AREAS = """billing exporter, login form, cache layer, release script, webhook receiver, search endpoint,
admin dashboard, email templates, image uploads, feature flags, nightly job, metrics client, mobile app,
rate limiter, config loader"""
_DEMANDS = (
    "Add a test with a fixed clock whenever the {} changes.",
    "Never log personal data in the {}.",
    "Ask before adding a dependency to the {}.",
    "Keep functions in the {} under forty lines.",
    "Update the changelog when the {} gets a new setting.",
    "Return a typed error from the {}, never a bare string.",
    "Commit changes to the {} separately from everything else.",
    "Give every network call in the {} a timeout.",
    "Name the files of the {} in kebab case.",
    "Check the {} on staging before you open a pull request.",
)
Row = tuple[str, str]


class Rule(NamedTuple):
    text: str
    said: list[list[str]]
    prompt: str
    is_clear: bool

    def is_in(self, text: str) -> bool:
        return holds(text, self.said)


def read_rules(file: Path) -> list[Rule]:
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    return [Rule(r["rule"], r["said"], r["prompt"], r["strength"] == "clear") for r in rows]


def _count(what: str, rules: Sequence[Rule], test: Callable[[Rule], object]) -> Row:
    return what, f"{sum(bool(test(rule)) for rule in rules)} of {len(rules)}"


class Bench:
    def __init__(self, workspace: Workspace, rules: list[Rule], most_saved: int) -> None:
        self.workspace, self.rules, self._most_saved = workspace, rules, most_saved
        self.clear = [rule for rule in rules if rule.is_clear]
        self.sessions = entries(workspace.refresh(), Scope(types=["session"]))
        self._numbers = itertools.count()

    def ranking(self) -> Iterator[Row]:
        report = learn_by_ranking(History(self.workspace, None), dry_run=True)
        texts = [row.finding.text for row in report.outcome.proposed]
        yield _count("no model: clear rules proposed", self.clear, lambda r: any(map(r.is_in, texts)))
        right = sum(any(rule.is_in(text) for rule in self.rules) for text in texts)
        yield "no model: rows that state any rule", f"{right} of {len(texts)}"

    def line(self) -> Iterator[Row]:
        turns = (turn for page in self.sessions for turn in read_page(self.workspace.root, page.path).turns)
        prompts = [turn.text for turn in turns if turn.speaker == "user"]
        flagged = [prompt for prompt in prompts if analyse(prompt).states_rule]
        follow_ups = Path(__file__).with_name("follow_ups.txt").read_text(encoding="utf-8").splitlines()
        yield "the line: on the logs' prompts", f"{len(flagged)} of {len(prompts)}"
        yield (
            "the line: on follow-ups",
            f"{sum(analyse(text).states_rule for text in follow_ups)} of {len(follow_ups)}",
        )
        yield _count("the line: clear rules that got it", self.clear, lambda r: any(map(r.is_in, flagged)))

    def model(self) -> Iterator[Row]:
        sent = []

        def answer(path: str, headers: object, body: dict) -> object:
            sent.extend(message["content"] for message in body["messages"])
            return completion(self._scripted_reply(sent[-1]))

        with json_api(answer) as address:
            os.environ.update(MEMKIT_LLM_URL=address, MEMKIT_LLM_MODEL="scripted")
            workspace = Workspace(self.workspace.root)
            model = configured_model(workspace)
            report = learn_rules(History(workspace, None), model, dry_run=True).report
        texts = [row.finding.text for row in report.outcome.proposed]
        yield _count("scripted model: proposed exactly once", self.clear, lambda r: texts.count(r.text) == 1)
        whole = Study(workspace, model).cost(self.sessions)[1]
        yield "tokens, of learning facts too", f"{sum(map(estimated_tokens, sent)):,} of {whole:,}"

    def _scripted_reply(self, message: str) -> str:
        turns = re.findall(r"(?m)^(\[t\d+\]) (.*)", message)
        lines = []
        for rule in self.rules:
            quotes = [
                f'> "{phrases[0]}" {label}'
                for phrases in rule.said
                for label, text in turns
                if rule._replace(said=[phrases]).is_in(text)
            ]
            lines += [f"- {rule.text} {' '.join(quotes)}"] if quotes else []
        return "\n".join(lines) or "none"

    def told(self, prompt: str) -> tuple[str, str]:
        """Return what the hooks give a new session at its start, and then on `prompt`."""
        folder = read_page(self.workspace.root, self.sessions[0].path).fields["folder"]
        event = {"session_id": f"s{next(self._numbers)}", "cwd": folder, "prompt": prompt}
        start, on_prompt = (
            respond(parse_event("claude-code", event | {"hook_event_name": name}), self.workspace.root)
            for name in ("SessionStart", "UserPromptSubmit")
        )
        return start, on_prompt

    def saved(self) -> Iterator[Row]:
        """The rules are saved as plain text, with no citation, and the crowd after them."""
        areas = [" ".join(area.split()) for area in _AREAS.split(",")]
        crowd = [demand.format(area) for area in areas for demand in _DEMANDS]
        random.Random(0).shuffle(crowd)
        own = [rule.text for rule in self.rules]
        others = crowd[: max(0, self._most_saved - len(own))]
        for count, texts in ((len(own), own), (len(own) + len(others), others)):
            for text in texts:
                remember(self.workspace, text, note_type="feedback", project=self.sessions[0].project)
            told = {r.text: plain(r.text) in plain("".join(self.told(r.prompt))) for r in self.rules}
            for kind, rules in (("clear", self.clear), ("all", self.rules)):
                what = f"{count} saved: {kind} rules given at the start or on the prompt"
                yield _count(what, rules, lambda rule, told=told: told[rule.text])


def main(
    coding: RecallSet,
    labels: Labels,
    parts: Parts = None,
    saved: Annotated[int, typer.Option(help="How many rules are saved in the end, with made-up ones.")] = 200,
) -> None:
    known = ("ranking", "line", "model", "saved")
    wanted = chosen(parts, known)
    with scratch_home() as home:
        bench = Bench(Workspace(imported(coding, home / "wiki")), read_rules(labels), saved)
        rows = [row for part in known if part in wanted for row in getattr(bench, part)()]
    print_table(("", "result"), rows)


if __name__ == "__main__":
    run(main)
