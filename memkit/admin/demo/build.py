"""Fills the demo's wiki."""

import re
from pathlib import Path
from typing import NamedTuple

from indexer.errors import MemkitError
from memkit.compaction.planning import make_plan
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.llm import Model, Prompt, Reply
from memkit.notes.remembering import remember
from memkit.reading.retrieval import SearchRequest, search
from memkit.work.handoffs import NewHandoff, new_handoff
from memkit.work.tasks import NewTask, add_task
from memkit.workspace.workspace import Workspace

LOGS = Path(__file__).with_name("logs")
PROJECT = "shop"
QUESTION = "why did we drop the streaming parser"


class Demo(NamedTuple):
    sessions: int
    answer: str  # the ref of the turn that answers QUESTION; its page has a compaction plan


class SentencePicker:
    """Stands in for a model, so that compaction can be tried without one: it keeps what gives a reason."""

    destination = "the demo's sentence picker"

    def send(self, prompt: Prompt, reply_tokens: int, /) -> Reply:
        turns = re.findall(r"(?m)^\[(t\d+)\] Agent: (.*)", prompt.message)
        sentences = ((label, part) for label, text in turns for part in re.split(r"(?<=\.) ", text))
        return Reply("\n".join(f"- {part} [{label}]" for label, part in sentences if " because " in part))


def build_demo(workspace: Workspace) -> Demo:
    if workspace.root.is_dir() and any(workspace.root.iterdir()):
        raise MemkitError(f"{workspace.root} is not empty. Leave out --wiki, or name a new folder.")
    report = import_logs(workspace, ImportRequest([LOGS]))
    if not report.new:
        raise MemkitError(
            "Your capture settings leave out the demo's logs. Set MEMKIT_HOME to an empty folder."
        )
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
    make_plan(workspace, Model(workspace, SentencePicker()), [answer.partition("#")[0]], None)
    return Demo(report.new, answer)


def _best(workspace: Workspace, query: str) -> str:
    workspace.refresh()
    return search(workspace, SearchRequest(query, limit=1)).found[0].ref
