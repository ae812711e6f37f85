"""Writes a handoff: from what someone says, or drafted from a session."""

from collections.abc import Sequence
from typing import NamedTuple

from indexer.db.catalog import TRUST, Scope, at_path
from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.names import split_ref
from memkit.format.titles import title_from
from memkit.format.work_fields import HANDOFF
from memkit.notes.evidence import PERSON, Writer, doubt_about
from memkit.reading.showing import Opened, open_ref
from memkit.store.change import writing
from memkit.store.inputs import clean, is_project_folder, one_line, project_for, project_named
from memkit.work import pages
from memkit.work.drafts import Draft, citation, draft_from, latest_session
from memkit.work.items import EVERYWHERE, WorkItem, find_item
from memkit.workspace.workspace import Workspace


class NewHandoff(NamedTuple):
    goal: str = ""  # empty: draft the handoff from a session
    tried: Sequence[str] = ()
    files: Sequence[str] = ()
    next_step: str = ""
    cites: Sequence[str] = ()  # refs of pages or turns
    title: str = ""
    to: str = ""
    project: str | None = None  # None: that of the working folder
    session: str = ""  # a ref to draft from, instead of the project's latest session
    author: str = ""
    cwd: str = ""  # where an agent works


def new_handoff(
    workspace: Workspace, new: NewHandoff, scope: Scope = EVERYWHERE, writer: Writer = PERSON
) -> WorkItem:
    """Write a handoff. Only pages in `scope` are drafted from or cited."""
    goal = clean(workspace, new.goal)
    with writing(workspace, "") as change:
        workspace.refresh(complete=True)
        draft = _draft(workspace, new, scope) if new.session or not goal else Draft()
        cited = (_opened_in(workspace, ref, scope) for ref in new.cites)
        sources = [f"- {citation(opened.entry, opened.focus)}" for opened in cited]
        project = (
            draft.project
            if draft.project and new.project is None
            else project_for(change, new.project, new.cwd)
        )
        title = one_line(workspace, new.title or title_from(goal) or draft.title) or "Handoff"
        named = (one_line(workspace, file) for file in (*new.files, *draft.files))
        files = list(dict.fromkeys(filter(None, named)))
        # What was tried may quote an error: no agent is told of it unasked.
        told = "\n".join([title, goal or draft.goal, new.next_step or draft.next_step])
        more: pages.Changes = {
            "author": one_line(workspace, new.author or writer.agent or workspace.user),
            "agent": writer.agent,
            "to": one_line(workspace, new.to),
            "from": draft.link,
            TRUST: doubt_about(workspace.index, writer, told),
        }
        tried = [pages.list_item(clean(workspace, text)) for text in new.tried if text.strip()]
        body = pages.page_body(
            title,
            pages.section("Goal", pages.inert(workspace, goal) or draft.goal),
            pages.section("Tried and failed", "\n".join([*tried, *draft.failures])),
            pages.section("Files touched", "\n".join(map(pages.list_item, files))),
            pages.section("Next step", pages.inert(workspace, new.next_step) or draft.next_step),
            pages.section("Sources", "\n".join(sources)),
        )
        page_id = pages.new_id()
        path = pages.free_path(change, HANDOFF, title, page_id)
        if draft.source and change.is_less_private(path, draft.source):
            path = pages.free_path(change, HANDOFF, "Handoff", page_id)  # git's rule for it will name it
            change.keep_as_private({path: draft.source})
            workspace.notify(f"Git ignores or filters {draft.source}, and so will do the same with {path}.")
        change.create(path, pages.new_header(HANDOFF, page_id, title, project, more) + body)
        change.message = f"Add handoff: {title}"
    return find_item(workspace.refresh(complete=True), HANDOFF, path)


def _draft(workspace: Workspace, new: NewHandoff, scope: Scope) -> Draft:
    if new.session:
        return draft_from(workspace, _opened_in(workspace, new.session, scope).entry)
    project = workspace.project_at(new.cwd) if new.project is None else project_named(workspace, new.project)
    is_new_here = project is None and is_project_folder(workspace, new.cwd)
    session = None if is_new_here else latest_session(workspace.index, scope, project)
    if session is None:
        raise MemkitError(
            f"There is no session of {project or 'this project'} to draft a handoff from. "
            "Run `memkit import` first, or give the handoff's text."
        )
    return draft_from(workspace, session)


def _opened_in(workspace: Workspace, ref: str, scope: Scope) -> Opened:
    opened = open_ref(workspace, ref)
    if not at_path(workspace.index, opened.entry.path, scope):
        raise NotFoundError(f"No page of this project is called `{split_ref(ref)[0]}`. Search for its ref.")
    return opened
