"""`eval`."""

from pathlib import Path
from typing import Annotated

import typer

from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.cli.commands import Json, command
from memkit.cli.common import open_wiki, progress, say, warn

app = typer.Typer()


@command(app, "eval")
def evaluate(
    questions: Annotated[
        Path | None, typer.Argument(metavar="[QUESTIONS]", help="JSON lines. Default: `compact.questions`.")
    ] = None,
) -> Json:
    """Measure how often search finds the right page for your own questions.

    A line is {"question": "…", "refs": ["…"]}, or has "sessions" with the agents' own ids.
    With "answer": "…", a hit must also show those words.

    Example: memkit eval questions.jsonl
    """
    from memkit.compaction.questions import answer, configured_file, read_questions

    workspace = open_wiki()
    file = questions or configured_file(workspace)
    if file is None:
        raise MemkitError(
            "No questions file is set. Name one, or run `memkit config set compact.questions FILE`."
        )
    with progress() as step:
        workspace.refresh(step, complete=True)
        asked, results = read_questions(workspace, file), []
        for question in asked:
            results.append(answer(workspace, question))
            step("Asking", len(results), len(asked))
    if not results:
        raise MemkitError(f"{file} holds no question. Add one; `memkit eval --help` shows the form.")
    if absent := sum(not question.answers for question in asked):
        warn(f"{absent} of the questions name no page that this wiki has; they count as missed.")
    worded = [result for result in results if result.question.wordings]
    ranks = {"hit": [result.rank for result in results], "answer": [result.answer_rank for result in worded]}
    shares = {
        f"{name}@{k}": round(sum(0 < (rank or 0) <= k for rank in found) / len(found), 4)
        for name, found in ranks.items()
        for k in ((1, 5) if found else ())
    }
    missed = [r.question.text for r in results if not r.is_found]
    for text in missed:
        say(f"missed: {text}")
    figures = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
    say(f"{counted(len(results), 'question')}: {figures}")
    return {"questions": len(results), **shares, "missed": missed}
