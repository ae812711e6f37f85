"""`ask` and `embed`."""

from dataclasses import asdict
from math import inf
from typing import TYPE_CHECKING, Annotated

import typer

from indexer.search.hits import FACT
from memkit.cli.commands import Json, command
from memkit.cli.common import NoTrackOption, open_wiki, progress, refreshed_wiki, say, warn
from memkit.cli.results import (
    AllOption,
    FullOption,
    ProjectOption,
    chosen_project,
    fitted,
    print_footer,
    screen,
)
from memkit.reading import vectors
from memkit.reading.reader import Reader
from memkit.reading.retrieval import as_hit
from memkit.reading.viewer import Viewer

if TYPE_CHECKING:
    from memkit.reading.asking import Answer

app = typer.Typer()

_LEAST_LINES = 13


@command(app)
def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In your own words.")],
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, help="Most facts or pages of evidence.")] = 3,
    project: ProjectOption = None,
    everywhere: AllOption = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Only the evidence; send nothing.")] = False,
    full: FullOption = False,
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
    vectors.embed_if_behind(workspace)
    print_footer(viewer.project, is_cut=not _print_answer(answer, full))
    return {
        "answered": answer.answered,
        "answer": answer.text,
        "reason": answer.reason,
        "evidence": [
            {**asdict(as_hit(found)), "turns": [asdict(quote) for quote in found.as_said]}
            for found in answer.evidence
        ],
        "nearest": [asdict(as_hit(found)) for found in answer.nearest],
    }


def _print_answer(answer: "Answer", full: bool) -> bool:
    """Print the answer or the closest passages in a third of a screen. Return whether all was printed."""
    if answer.claims:
        say(answer.text + "\n" * full)
        if not full:
            return False
    elif not answer.answered:
        say(answer.reason + " The closest passages:" * bool(answer.nearest))
    hits = answer.evidence or answer.nearest
    quotes = [(found, quote) for found in hits for quote in found.by_turn]
    # Current facts stay best first. Of passages a later one may reverse an earlier, so they go by time.
    is_story = not answer.answered or any(quote.speaker != FACT for _, quote in quotes)
    if is_story:
        # Each page of an answer gets its turn; of the closest passages, the best page gets more.
        quotes.sort(
            key=lambda pair: pair[0].by_turn.index(pair[1]) + hits.index(pair[0]) * (not answer.answered)
        )
    room = inf if full else max(_LEAST_LINES, screen().lines // 3) - (not answer.answered)
    blocks, is_whole = fitted(quotes, room, titled=True)
    if is_story:
        blocks.sort(key=lambda b: "" if b[0].speaker == FACT and not b[0].changed_later else b[0].time)
    for _, lines in blocks:
        print("\n".join(lines))
    return is_whole


@command(app)
def embed(
    clear: Annotated[
        bool, typer.Option("--clear", help="Delete the vectors; search by words again.")
    ] = False,
) -> Json:
    """Compute vectors for search by meaning, newest text first. Stop it at any time; it resumes.

    For languages other than English, first run: memkit config set embed.model multilingual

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
