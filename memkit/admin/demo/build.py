"""Fills the demo's wiki."""

import re
from pathlib import Path
from typing import NamedTuple

from indexer.db.catalog import Scope, entries
from indexer.errors import MemkitError
from memkit.compaction.planning import make_plan
from memkit.format.scaffold import under_heading
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.learning.run import learn_sessions
from memkit.llm import Model, Prompt, Reply
from memkit.notes.remembering import remember
from memkit.reading.retrieval import SearchRequest, search
from memkit.store.change import writing
from memkit.work.handoffs import NewHandoff, new_handoff
from memkit.work.tasks import NewTask, add_task
from memkit.workspace.workspace import Workspace

LOGS = Path(__file__).with_name("logs")
PROJECT = "shop"
QUESTION = "why did we drop the streaming parser"
LABEL = "The sessions are made up, and their facts come from replies that a model wrote in advance."


class Demo(NamedTuple):
    sessions: int
    facts: int
    answer: str  # the ref of the turn that answers QUESTION; its page has a compaction plan


class ShippedReplies:
    """Stands in for a model, with the replies in `replies.txt`. They pass through the real checks."""

    destination = "the demo's replies"

    def send(self, prompt: Prompt, reply_tokens: int, /) -> Reply:
        lines = re.findall(r"(?ms)^\[([tf]\d+)\] (.*?)(?=^\[[tf]\d+\] |\Z)", prompt.message)

        def label(words: str, kind: str) -> str:
            return next((f"[{name}]" for name, text in lines if name[0] == kind and words in text), "")

        for reply in Path(__file__).with_name("replies.txt").read_text(encoding="utf-8").split("\n\n")[1:]:
            if all(label(words, "t") for words in re.findall(r'> "(.*?)"', reply)):
                reply = re.sub(r'> "(.*?)"', lambda found: f"{found[0]} {label(found[1], 't')}", reply)
                return Reply(re.sub(r'(?<=replaces: )"(.*)"', lambda found: label(found[1], "f"), reply))
        return Reply("")


def build_demo(workspace: Workspace) -> Demo:
    if workspace.root.is_dir() and any(workspace.root.iterdir()):
        raise MemkitError(f"{workspace.root} is not empty. Leave out --wiki, or name a new folder.")
    report = import_logs(workspace, ImportRequest([LOGS]))
    if not report.new:
        raise MemkitError(
            "Your capture settings leave out the demo's logs. Set MEMKIT_HOME to an empty folder."
        )
    model = Model(workspace, ShippedReplies())
    sessions = entries(workspace.refresh(), Scope(types=["session"]))[::-1]
    facts = sum(len(lesson.facts) for lesson in learn_sessions(workspace, sessions, model).lessons)
    with writing(workspace, "Label the demo") as change:
        change.edit("Home.md", lambda text: under_heading(text, LABEL))
    remember(
        workspace,
        "Never mock the database.",
        note_type="feedback",
        why="A mock hid a migration that failed in staging.",
        how="Use the Postgres container that tests/conftest.py starts.",
        project=PROJECT,
        cites=[_best(workspace, "mock the database")],
    )
    migration = add_task(workspace, NewTask("Store the idempotency key on the order", project=PROJECT))
    add_task(workspace, NewTask("Turn on refund retries", blocked_by=[migration.id], project=PROJECT))
    new_handoff(workspace, NewHandoff(project=PROJECT))
    answer = _best(workspace, QUESTION)
    make_plan(workspace, model, [answer.partition("#")[0]], None)
    return Demo(report.new, facts, answer)


def _best(workspace: Workspace, query: str) -> str:
    workspace.refresh()
    return search(workspace, SearchRequest(query, Scope(types=["session"]), limit=1)).found[0].ref
