"""`tidy`: gives the pages of an older wiki the titles, summaries and folds that new ones get."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from indexer.db.catalog import Scope, entries
from indexer.db.index import Progress
from indexer.db.outcomes import mark_all_stale, session_counts
from indexer.syntax.compacted import COMPACTED
from indexer.syntax.derived import OVERVIEW, SUMMARY
from indexer.syntax.folding import folded
from indexer.syntax.header import list_of, text_of
from indexer.syntax.page import Page, parse_page, read_page
from memkit.format.filenames import Names
from memkit.format.headers import set_fields
from memkit.format.scaffold import project_path
from memkit.format.titles import MEMKIT, may_retitle, retitled, session_title
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.summaries import summary_of, with_summary
from memkit.sources.paths import relative
from memkit.store.change import writing
from memkit.store.retitling import rename_after_title
from memkit.workspace.workspace import Workspace

TITLE, FILES, FOLDS = "title", "relative paths in files", "folded tool calls"


class Tidied(NamedTuple):
    path: str
    changes: list[str]


def plan_tidying(workspace: Workspace, progress: Progress | None = None) -> list[Tidied]:
    """Return what `tidy` would change, writing nothing."""
    rows = {page.path: changes for page, changes in _untidy_pages(workspace, progress)}
    rows |= {project_path(project): [OVERVIEW] for project in _without_page(workspace)}
    return [Tidied(*row) for row in sorted(rows.items())]


def tidy(workspace: Workspace, progress: Progress | None = None) -> list[Tidied]:
    workspace.require()
    with writing(workspace, "Tidy the wiki") as change:
        untidy = [(page._replace(turns=[]), changes) for page, changes in _untidy_pages(workspace, progress)]
        change.keep_hand_edits([page.path for page, _ in untidy])
        change.skip_backup([page.path for page, changes in untidy if not {TITLE, FILES} & set(changes)])
        rows = {}
        for page, changes in untidy:
            change.edit(page.path, partial(_tidied_text, workspace, page.path))
            title = read_page(workspace.root, page.path).title if TITLE in changes else ""
            rows[rename_after_title(change, page, title) if title else page.path] = changes
        for project in _without_page(workspace):
            change.link_to_project(project)
            rows[project_path(project)] = [OVERVIEW]
        mark_all_stale(workspace.index)
        change.needs_deriving = True
    return [Tidied(*row) for row in sorted(rows.items())]


def _untidy_pages(workspace: Workspace, progress: Progress | None) -> Iterator[tuple[Page, list[str]]]:
    found = entries(workspace.refresh(progress, complete=True), Scope(types=["session"]))
    for done, entry in enumerate(found, 1):
        page = read_page(workspace.root, entry.path)
        if changes := _tidied(workspace, page, page.text)[1]:
            yield page, changes
        if progress:
            progress("Reading page", done, len(found))


def _tidied_text(workspace: Workspace, path: str, text: str) -> str:
    return _tidied(workspace, parse_page(path, text.encode(errors="replace")), text)[0]


def _tidied(workspace: Workspace, page: Page, text: str) -> tuple[str, list[str]]:
    """Return the page's text brought up to date, and what that changes."""
    if COMPACTED in page.fields or "session" not in page.fields or page.header.problem:
        return text, []
    redact = workspace.redactor.redact
    title = redact(session_title(page.turns, text_of(page.fields, "branch")))
    is_better = title != page.title and may_retitle(page, MEMKIT)
    listed = list_of(page.fields, "files")
    files = list(dict.fromkeys(relative(path, text_of(page.fields, "folder")) for path in listed))
    accounts = Accounts(workspace.index).of([page.id or page.path])
    summary = "".join(summary_of(s.outcome, s.page.agent, s.page.session) for s in accounts)
    steps = {
        TITLE: lambda text: retitled(text, title, MEMKIT) if is_better else text,
        FILES: lambda text: set_fields(text, {"files": files}) if files != listed else text,
        SUMMARY: lambda text: with_summary(text, redact(summary)),
        FOLDS: folded,
    }
    changes = []
    for name, step in steps.items():
        before, text = text, step(text)
        changes += [name] if text != before else []
    return text, changes


def _without_page(workspace: Workspace) -> list[str]:
    """Return the projects that have sessions and no page."""
    having = {hub.project for hub in entries(workspace.index, Scope(types=["hub"]))}
    projects = session_counts(workspace.index, ()).keys() - having - {""}
    paths = {name: Names(workspace.root).existing_spelling(project_path(name)) for name in sorted(projects)}
    return [name for name, path in paths.items() if "/" not in name and not (workspace.root / path).exists()]
