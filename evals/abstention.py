"""How often `ask`, with no model, says that the wiki holds no answer.

python -m evals.abstention DATA/coding DATA/locomo [--embed]
"""

from collections import defaultdict
from typing import Annotated

import typer

from evals.harness import RecallSets, print_table, run, scratch_home
from evals.recall_sets import Question, imported, questions_in, set_folders
from indexer.db.catalog import of_session
from memkit.reading import vectors
from memkit.reading.asking import ask
from memkit.reading.reader import Reader
from memkit.reading.viewer import Viewer
from memkit.workspace.workspace import Workspace


def abstains(workspace: Workspace, questions: list[Question]) -> list[bool]:
    return [not ask(Reader(Viewer(workspace)), question.text).answered for question in questions]


def without_answers(workspace: Workspace, questions: list[Question]) -> list[bool]:
    """Each question is put to the wiki while the pages of its right sessions are deleted."""
    by_sessions = defaultdict(list)
    for question in questions:
        by_sessions[question.sessions].append(question)
    results = []
    for sessions, asked in by_sessions.items():
        entries = [entry for session in sessions for entry in of_session(workspace.refresh(), session)]
        pages = {workspace.root / entry.path: (workspace.root / entry.path).read_bytes() for entry in entries}
        for page in pages:
            page.unlink()
        workspace.refresh()
        results += abstains(workspace, asked)
        for page, data in pages.items():
            page.write_bytes(data)
    return results


def main(
    sets: RecallSets, embed: Annotated[bool, typer.Option(help="Give the wikis vectors first.")] = False
) -> None:
    folders = {folder: data.name for data in sets for folder in set_folders(data)}
    results: dict[tuple[str, str], list[bool]] = defaultdict(list)
    with scratch_home() as home:
        for number, (folder, name) in enumerate(folders.items()):
            workspace = Workspace(imported(folder, home / f"wiki-{number}"))
            workspace.refresh()
            if embed:
                vectors.embed(workspace)
            for source, source_name in folders.items():
                where = "the right wiki" if source == folder else f"a wrong wiki, of {name}"
                results[source_name, where] += abstains(workspace, questions_in(source))
            results[name, "the right wiki, less the answer"] += without_answers(
                workspace, questions_in(folder)
            )
    rows = []
    for (name, where), kept_quiet in sorted(results.items()):
        whole, odd, even = (100 * sum(p) / len(p) for p in (kept_quiet, kept_quiet[::2], kept_quiet[1::2]))
        rows.append((name, where, len(kept_quiet), f"{whole:.1f}", f"{odd:.1f} / {even:.1f}"))
    print_table(["questions of", "put to", "asked", "abstains, %", "odd / even"], rows)


if __name__ == "__main__":
    run(main)
