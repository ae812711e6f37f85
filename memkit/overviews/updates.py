"""Works out which overviews a change has outdated, and what each should say now."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from indexer.db.catalog import Scope, entries, resolve, retractions
from indexer.db.outcomes import Generated, Stale, commonest, known_projects, newest, refs_under
from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.facts import TOPIC
from indexer.syntax.files import lines_of
from indexer.syntax.names import name_key
from indexer.syntax.ties import WORK_KINDS
from memkit.format.folders import REVIEW_PAGE
from memkit.format.scaffold import HOME, PROJECT, RELATED, overview_page, overview_path, related_path
from memkit.knowledge.accounts import Accounts
from memkit.overviews.lines import Linker
from memkit.overviews.project import IN_PROGRESS, home_overview, project_overview
from memkit.overviews.review import review_overview
from memkit.overviews.topics import related_lines
from memkit.overviews.work import Piece, pieces_around, work_overview
from memkit.reading.viewer import Level, Viewer
from memkit.reading.waiting import waiting
from memkit.workspace.identity import project_name
from memkit.workspace.settings import flatten
from memkit.workspace.workspace import Workspace

_REVIEW = "review"


class Update(NamedTuple):
    path: str
    project: str
    text: str | None  # of the whole page; None if it is to go


def overview_for(viewer: Viewer, project: str) -> str:
    """Return a project's overview as of now, with refs in place of links and only what the viewer may see."""
    if viewer.project not in (None, project) or project not in known_projects(viewer.index):
        raise NotFoundError(f"No project here is called `{project[:200]}`.")
    hidden = withdrawn_refs(viewer.workspace)
    if viewer.level > Level.PERSON:
        unseen = [*viewer.scope.without_paths, *(path for path, note in viewer.notes.items() if note.state)]
        hidden |= set(refs_under(viewer.index, unseen))
    with viewer.index.snapshot():
        text = project_overview(viewer.workspace, Linker(), Accounts(viewer.index, hidden), project, {})
    return f"# {project}\n\n{text}"


def withdrawn_refs(workspace: Workspace) -> set[str]:
    """Return the pages that were retracted, or whose project the wiki excludes."""
    index, refs = workspace.index, set()
    for target in (target for target, turn in retractions(index) if not turn):
        with suppress(MemkitError):
            refs.add(resolve(index, target)[0].ref)
    excluded = dict(flatten(workspace.settings.wiki_table)).get("capture.exclude_projects")
    for name in excluded if isinstance(excluded, list) else ():
        refs |= {page.ref for page in entries(index, Scope(project=project_name(str(name)))) if page.project}
    return refs


def updates_for(
    workspace: Workspace, accounts: Accounts, stale: Stale, existing: list[Generated]
) -> Iterator[Update]:
    """Yield the overviews that are stale, missing, or typed on. Home's comes last."""
    projects = known_projects(accounts.index)
    due = {name: set(keys) for name, keys in stale.keys.items()}
    for page in existing:
        if stale.is_all or page.is_typed_on:
            due.setdefault(page.project, set()).add(page.about)
    written = {page.project for page in existing if page.about == PROJECT}
    for name in projects if stale.is_all else projects - written:
        due.setdefault(name, set()).update(
            [TOPIC], commonest(accounts.index, name, WORK_KINDS, accounts.hidden)
        )
    if not due:  # a branch may have been merged, of which no page tells
        shown = (page for page in existing if page.about == PROJECT)
        due = {p.project: set() for p in shown if f"## {IN_PROGRESS}" in lines_of(workspace.root / p.path)}
    for name in sorted(due.keys() - {""}):
        own = [page for page in existing if page.project == name]
        if name in projects:
            yield from _project_updates(workspace, accounts, name, due[name], own)
        else:
            yield from (Update(page.path, name, None) for page in own)
        accounts.drop_read()
    rows = waiting(workspace)
    had_review = any(page.about == _REVIEW for page in existing)
    if has_review := bool(rows) or had_review:
        text = review_overview(workspace, Linker(REVIEW_PAGE), rows)
        yield Update(REVIEW_PAGE, "", overview_page("", _REVIEW, text))
    homes = [page for page in existing if not page.project and page.about == HOME]
    if due or has_review != had_review or not homes:
        hubs = {hub.project: hub.path for hub in newest(accounts.index, "hub", None, (), -1)[::-1]}
        pages = {name: hubs.get(name) or overview_path(name) for name in sorted(projects)}
        path = _place(overview_path(""), homes)
        lead = f"{Linker(path).file('What waits for you', REVIEW_PAGE)}\n\n" if has_review else ""
        yield Update(path, "", overview_page("", HOME, lead + home_overview(Linker(path), accounts, pages)))
        yield from (Update(page.path, "", None) for page in homes if name_key(page.path) != name_key(path))


def _project_updates(
    workspace: Workspace, accounts: Accounts, project: str, keys: set[str], existing: list[Generated]
) -> Iterator[Update]:
    """Yield the project's overview and those of the pieces of work around `keys`, then those that go."""
    pieces = pieces_around(accounts, project, keys)
    related = [page for page in existing if page.about == RELATED]
    existing = [page for page in existing if page.about != RELATED]
    if not keys.isdisjoint((TOPIC, RELATED)):
        yield from _related_updates(accounts, project, related)
    touched = {PROJECT, *keys, *(key for piece in pieces for key in piece.keys)}
    paths = {page.about: page.path for page in existing if page.about not in touched}
    taken = set(map(name_key, paths.values()))
    for piece in sorted((piece for piece in pieces if len(piece.sessions) > 1), key=lambda p: p.keys[0]):
        path = paths[piece.keys[0]] = _work_path(project, piece, taken)
        taken.add(name_key(path))
        text = overview_page(project, piece.keys[0], work_overview(Linker(path), piece), piece.title)
        yield Update(path, project, text)
    path = _place(overview_path(project), [page for page in existing if page.about == PROJECT])
    taken.add(name_key(path))
    text = project_overview(workspace, Linker(path), accounts, project, paths)
    yield Update(path, project, overview_page(project, PROJECT, text))
    yield from (Update(page.path, project, None) for page in existing if name_key(page.path) not in taken)


def _related_updates(accounts: Accounts, project: str, existing: list[Generated]) -> Iterator[Update]:
    lines = {related_path(topic.id): line for topic, line in related_lines(accounts, project)}
    yield from (Update(path, project, overview_page(project, RELATED, line)) for path, line in lines.items())
    wanted = set(map(name_key, lines))
    yield from (Update(page.path, project, None) for page in existing if name_key(page.path) not in wanted)


def _place(usual: str, existing: list[Generated]) -> str:
    """Follow an overview that a person renamed, since Obsidian has changed the page that embeds it."""
    paths = [page.path for page in existing]
    return paths[0] if paths and name_key(usual) not in map(name_key, paths) else usual


def _work_path(project: str, piece: Piece, taken: set[str]) -> str:
    path = overview_path(project, piece.title)
    tagged = f"{piece.title[:40]} ({zlib.crc32(piece.keys[0].encode()):08x})"
    return overview_path(project, tagged) if name_key(path) in taken else path
