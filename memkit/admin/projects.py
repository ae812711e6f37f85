"""Lists a wiki's projects, and merges one into another."""

from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, Entry, Scope, at_path, counts_by, entries, with_id
from indexer.errors import MemkitError, NotFoundError
from indexer.graph.links import Links
from indexer.syntax.derived import OVERVIEW, OVERVIEW_TYPES
from indexer.syntax.names import name_key
from indexer.syntax.page import parse_page
from memkit.format.headers import Value, set_fields
from memkit.format.scaffold import is_only_generated, overview_embed, project_link, project_path
from memkit.store.change import Change, writing
from memkit.store.page_text import in_project
from memkit.trust.standing import read_notes, record_verdict
from memkit.workspace.identity import project_name
from memkit.workspace.projects import RECORD, Projects
from memkit.workspace.workspace import Workspace


class Project(NamedTuple):
    name: str
    pages: int
    sessions: int
    notes: int
    last: str  # the time of its newest page
    remotes: list[str]
    folders: list[str]
    merged: list[str]  # the names that were folded into it


class Merged(NamedTuple):
    source: str
    target: str
    pages: int
    renamed: bool  # the target was a new name


def list_projects(workspace: Workspace) -> list[Project]:
    """Return the projects, the most recently active first. Refresh the workspace first."""
    pages: dict[str, list[Entry]] = defaultdict(list)
    for page in entries(workspace.index):
        if page.project and page.type not in ("template", *OVERVIEW_TYPES):
            pages[page.project].append(page)
    keys = list(map(Projects(workspace.root).keys_by_project, ("remote", "folder", "merged")))
    projects = []
    for name, own in pages.items():
        types = Counter(page.type for page in own)
        remotes, folders, merged = (of_kind.get(name, []) for of_kind in keys)
        notes = sum(types[kind] for kind in NOTE_TYPES)
        projects.append(
            Project(name, len(own), types["session"], notes, own[0].ended, remotes, folders, merged)
        )
    return projects


def merge_projects(workspace: Workspace, source: str, target: str) -> Merged:
    """Give `source`'s pages, and its later sessions on any machine, to `target`. No file is moved."""
    workspace.require()
    with writing(workspace, "Merge projects") as change:
        known = counts_by(workspace.refresh(complete=True), "project").keys() - {""}
        source, target = _checked_names(workspace, known, source, target)
        pages = [page for page in entries(workspace.index, Scope(project=source)) if page.project]
        pages += [original for page in pages for original in with_id(workspace.index, page.id, archived=True)]
        approved = {note.entry.path for note in read_notes(workspace, Scope(project=source)) if note.approved}
        change.keep_hand_edits([page.path for page in pages])
        hubs = [page for page in pages if name_key(page.path) == project_path(source)]
        hub = next(iter(hubs), None) or at_path(workspace.index, change.page_of_project(source))
        # An overview that stays behind is found to be obsolete, and the new project gets its own.
        pages = [page for page in pages if page.type != OVERVIEW]
        moved = [page for page in pages if page != hub and _refile(change, page, source, target)]
        if project_name(source) == source:
            change.append_lines(RECORD, [f"{target}\tmerged:{source}"])
        change.link_to_project(target)
        if hub:
            _retire_hub(change, hub, target)
        workspace.refresh(complete=True)
        notes = read_notes(workspace, Scope(project=target))
        record_verdict(
            workspace, [note for note in notes if note.entry.path in approved and not note.approved]
        )
        change.message = f"Merge project {source} into {target}"
    return Merged(source, target, sum(not page.archived for page in moved), target not in known)


def _checked_names(workspace: Workspace, known: set[str], source: str, target: str) -> tuple[str, str]:
    old = source.lower() if source.lower() in known else project_name(source)
    new = Projects(workspace.root).current_name(project_name(target))
    if old not in known:
        raise NotFoundError(f"No page is in project `{source}`. `memkit project` lists the projects.")
    if not new or workspace.redactor.redact(target) != target:
        raise MemkitError("That cannot name a project. Use a few letters or digits.")
    if old == new:
        raise MemkitError(f"`{source}` and `{target}` are already one project. Name two different ones.")
    return old, new


def _refile(change: Change, page: Entry, source: str, target: str) -> bool:
    try:
        change.edit(page.path, partial(in_project, old=source, new=target))
    except MemkitError as error:
        change.workspace.notify(f"{page.path} stays in {source}. {error} Then merge again.")
        return False
    return True


def _retire_hub(change: Change, hub: Entry, target: str) -> None:
    """Delete the old project's page, unless a person wrote on it or links to it."""
    index = change.workspace.refresh(complete=True)
    content = change.read(hub.path)
    current = at_path(index, hub.path) or hub
    if is_only_generated(parse_page(hub.path, content or b"")) and not Links(index).incoming(current):
        change.replace(hub.path, content, None)
    else:
        moved: dict[str, Value | None] = {"project": target, "up": project_link(target)}
        change.edit(hub.path, lambda text: set_fields(text.replace(overview_embed(hub.project), ""), moved))
