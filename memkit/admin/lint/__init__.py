"""Finds what is wrong in a wiki. Nothing here changes a file."""

from indexer.db.catalog import entries, skipped_files
from indexer.db.index import Progress
from indexer.errors import MemkitError
from indexer.graph.links import originals
from indexer.syntax.page import read_page
from memkit.admin.lint import copies, links, pages
from memkit.admin.lint.problem import Problem
from memkit.store.records import Forgotten
from memkit.work.board import Board
from memkit.workspace.workspace import Workspace

__all__ = ["Problem", "lint"]


def lint(workspace: Workspace, progress: Progress | None = None) -> list[Problem]:
    """Return every problem, by file and line."""
    index = workspace.refresh(progress, complete=True)
    skipped = skipped_files(index)
    problems = [Problem(path, 1, "error", why.removeprefix(f"{path} ")) for path, why in skipped.items()]
    everything = entries(index)
    paths = [entry.path for entry in (*everything, *originals(index)) if entry.path not in skipped]
    for done, path in enumerate(paths, 1):
        try:
            page = read_page(workspace.root, path)
        except (FileNotFoundError, MemkitError):  # removed since the refresh, or only a placeholder
            continue
        problems += [problem for rule in pages.RULES for problem in rule(page)]
        problems += pages.secrets(page, workspace.redactor)
        if progress:
            progress("Checking", done, len(paths))
    problems += links.link_problems(index, everything, Forgotten(workspace.root))
    problems += copies.duplicate_ids(workspace.root, everything)
    problems += copies.conflict_copies(index, everything)
    problems += copies.leftover_originals(originals(index), everything)
    problems += copies.placeholders(workspace.root)
    named = {(problem.path, problem.line) for problem in problems}
    for task, message in Board.load(index).problems():
        line = pages.blocker_line(read_page(workspace.root, task.path), message)
        if (task.path, line) not in named:
            problems.append(Problem(task.path, line, "error", message))
    return sorted(set(problems))
