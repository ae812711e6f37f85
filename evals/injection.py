"""When the prompt hook speaks, when it keeps quiet, and how long it takes.

    python -m evals.injection CODING_SET UNRELATED_SET

Every prompt is put to the wiki of the first set, as the first prompt of a new session.
"""

import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from evals.harness import RecallSet, print_table, run, scratch_home
from evals.recall_sets import Question, imported, questions_in, set_folders
from evals.timing import seconds_for
from indexer.db.catalog import entries, fields_of, of_session, passages, resolve
from memkit.agents.context.given import QUOTED
from memkit.agents.context.on_request import context_for
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace

_SHORT_PROMPT_WORDS = 4
_TIMED_PROMPTS = 40


class Injected(NamedTuple):
    """The sessions that a prompt was given words from."""

    cards: set[str]
    quotations: set[str]  # of the user's corrections


def injected(workspace: Workspace, project: str, prompt: str, session: str = "") -> Injected:
    block = context_for(Viewer(workspace, Level.UNASKED, project, session=session), prompt)
    found = Injected(set(), set())
    for ref, why in block.reasons.items():
        (found.quotations if why == QUOTED else found.cards).add(resolve(workspace.index, ref)[0].session)
    return found


@contextmanager
def without(workspace: Workspace, sessions: frozenset[str]) -> Iterator[None]:
    """The pages are really gone, so that they count in no word's weight."""
    files = [workspace.root / page.path for name in sessions for page in of_session(workspace.index, name)]
    kept = {file: file.read_bytes() for file in files}
    for file in files:
        file.unlink()
    workspace.refresh()
    yield
    for file, data in kept.items():
        file.write_bytes(data)
    workspace.refresh()


def _share(outcomes: Sequence[object]) -> str:
    return f"{100 * sum(map(bool, outcomes)) / max(1, len(outcomes)):.1f}% of {len(outcomes)}"


def measure(workspace: Workspace, project: str, questions: list[Question], unrelated: list[str]) -> None:
    def given(prompt: str, session: str = "") -> Injected:
        return injected(workspace, project, prompt, session)

    follow_ups = Path(__file__).with_name("follow_ups.txt").read_text(encoding="utf-8").splitlines()
    short = [
        given(passage.text, page.session)
        for page in entries(workspace.index)
        for passage in passages(workspace.index, page.number)[1:]
        if passage.speaker == "user" and len(passage.text.split()) <= _SHORT_PROMPT_WORDS
    ]
    right = [Injected(*(sessions & q.sessions for sessions in given(q.text))) for q in questions]
    rows = {
        "questions, counting right sessions only": right,
        "unrelated questions": list(map(given, unrelated)),
        "short follow-ups, model-written": list(map(given, follow_ups)),
        f"the logs' own follow-ups of up to {_SHORT_PROMPT_WORDS} words": short,
    }
    by_answer, orphaned = defaultdict(list), []
    for question in questions:
        by_answer[question.sessions].append(question.text)
    for sessions, texts in by_answer.items():
        with without(workspace, sessions):
            orphaned += map(given, texts)
    rows["questions whose right sessions were taken out"] = orphaned
    shares = [
        (name, _share([found.cards for found in each]), _share(list(map(any, each))))
        for name, each in rows.items()
    ]
    print_table(("prompts", "get a card", "get a card or a quoted correction"), shares)


def time_hook(wiki: Path, folder: str, prompts: list[str]) -> None:
    """By turns with the baseline, and started as `connect` starts it."""
    hook = [sys.executable, "-EP", "-m", "memkit", "hook", "claude-code", "--wiki", str(wiki)]
    pairs = []
    for number, prompt in enumerate(prompts):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{number}", "cwd": folder}
        baseline = seconds_for([sys.executable, "-c", "import apsw"])
        pairs.append((seconds_for(hook, json.dumps(event | {"prompt": prompt})), baseline))
    whole, baseline = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"\nPrompt hook, median: {1000 * whole:.0f} ms, {whole / baseline:.1f} times `import apsw`.")


def main(coding: RecallSet, unrelated_set: RecallSet) -> None:
    questions = questions_in(coding)
    unrelated = [q.text for folder in set_folders(unrelated_set) for q in questions_in(folder)]
    with scratch_home() as home:
        workspace = Workspace(imported(coding, home / "wiki"))
        page = next(entry for entry in entries(workspace.refresh()) if entry.type == "session")
        folder = fields_of(workspace.index, [page])[page.path]["folder"]
        measure(workspace, page.project, questions, unrelated)
        time_hook(workspace.root, folder, [question.text for question in questions[:_TIMED_PROMPTS]])


if __name__ == "__main__":
    run(main)
