"""`ask` and `embed`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memkit.cli.commands import Json, command
from memkit.cli.common import NoTrackOption, open_wiki, progress, refreshed_wiki, say, styled, warn
from memkit.cli.results import AllOption, ProjectOption, chosen_project, print_found
from memkit.reading import vectors
from memkit.reading.background_embedding import embed_if_behind
from memkit.reading.reader import Reader
from memkit.reading.retrieval import as_hit
from memkit.reading.viewer import Viewer
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memkit.reading.asking import Answer

app = typer.Typer()


@command(app)
def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In your own words.")],
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="Most pages of evidence.")] = 3,
    project: ProjectOption = None,
    everywhere: AllOption = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Only the evidence; send nothing.")] = False,
    no_track: NoTrackOption = False,
) -> Json:
    """Answer from the wiki with evidence, or say that it holds no answer.

    Example: memkit ask "why did we drop the streaming parser?"
    """
    from memkit.llm import configured_model
    from memkit.reading import asking

    text = " ".join(question)
    if not text.strip():
        raise typer.BadParameter("the question is empty")
    workspace = refreshed_wiki()
    viewer = Viewer(workspace, project=chosen_project(workspace, project, everywhere))
    model = None if no_model else configured_model(workspace)
    answer = asking.ask(Reader(viewer, track=not no_track), text, model=model, limit=limit)
    embed_if_behind(workspace)
    _print_answer(workspace, answer)
    if viewer.project:
        print(styled(f"Searched project {viewer.project}; --all searches every one.", dim=True))
    return _as_json(answer)


def _as_json(answer: "Answer") -> dict[str, Any]:
    return {
        "answered": answer.answered,
        "answer": answer.text,
        "reason": answer.reason,
        "evidence": [
            {**asdict(as_hit(found)), "turns": [asdict(quote) for quote in quotes]}
            for found, quotes in answer.evidence
        ],
        "nearest": [asdict(as_hit(found)) for found in answer.nearest],
    }


def _print_answer(workspace: Workspace, answer: "Answer") -> None:
    if not answer.answered:
        say(f"No answer was found in the wiki. {answer.reason}")
        if answer.nearest:
            say("\nNearest misses, which are not an answer:\n")
        shown = answer.nearest
    else:  # without a model, the first page's words are the answer
        if answer.claims:
            say(f"{answer.text}\n\nEvidence:\n")
        shown = [evidence.found for evidence in answer.evidence]
    for number, found in enumerate(shown, 1):
        print_found(workspace, number, found, set())
        print()


@command(app)
def embed(
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete the vectors; search by words again.")
    ] = False,
) -> Json:
    """Compute vectors for search by meaning, newest text first. Stop it at any time; it resumes.

    For other languages than English, first run: memkit config set embed.model multilingual

    Example: memkit embed && memkit search "token check goes wrong"
    """
    workspace = open_wiki()
    if clear:
        vectors.clear_vectors(workspace)
        result, summary = vectors.Embedded("", 0, 0, 0), "The vectors are deleted; search goes by words."
    else:
        with progress() as report_progress:
            result = vectors.embed(workspace, report_progress)
        summary = f"Embedded with {result.model}: {result.new:,} new, {result.total:,} passages in all."
    if result.withheld:
        warn(
            f"Pages of your own that were not sent: {result.withheld:,}. Share folders in `context.folders`."
        )
    say(summary)
    return result._asdict()
