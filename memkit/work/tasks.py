"""Adds and changes tasks. Claiming and closing them is in `leases`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from indexer.db.catalog import TRUST, Scope
from indexer.errors import MemkitError
from indexer.syntax.escaping import escape_prose
from indexer.syntax.header import Fields, read_header
from indexer.syntax.names import name_key, page_name
from indexer.text.dates import iso, now
from memkit.format.headers import Value
from memkit.format.work_fields import (
    BLOCKER_KEYS,
    DEFAULT_PRIORITY,
    PRIORITIES,
    TASK,
    Lease,
    links_in,
    state_named,
)
from memkit.notes.evidence import PERSON, Writer, doubt_about
from memkit.store.change import writing
from memkit.store.inputs import one_line, project_for
from memkit.work import pages
from memkit.work.board import Board
from memkit.work.items import EVERYWHERE, WorkItem, find_item, pick
from memkit.workspace.workspace import Workspace

_TITLE_CHARACTERS = 200


class NewTask(NamedTuple):
    title: str
    description: str = ""
    priority: int = DEFAULT_PRIORITY
    parent: str = ""
    blocked_by: Sequence[str] = ()
    project: str | None = None  # None: the parent's, else that of the working folder
    author: str = ""
    cwd: str = ""  # where an agent works


class TaskEdit(NamedTuple):
    """The changes to a task. None leaves a field as it is."""

    title: str | None = None
    priority: int | None = None
    status: str | None = None
    parent: str | None = None  # empty removes it
    project: str | None = None
    block: Sequence[str] = ()
    unblock: Sequence[str] = ()
    note: str = ""


def add_task(
    workspace: Workspace, new: NewTask, scope: Scope = EVERYWHERE, writer: Writer = PERSON
) -> WorkItem:
    """Write a task. Only tasks in `scope` can be named as its parent or blockers."""
    whole = _title(workspace, new.title)
    title = whole if len(whole) <= _TITLE_CHARACTERS else whole[:_TITLE_CHARACTERS].rstrip() + "…"
    _check_priority(new.priority)
    with writing(workspace, f"Add task: {title}") as change:
        board = Board.load(workspace.refresh(complete=True), scope)
        parent = _named(workspace, board, new.parent) if new.parent else None
        blockers = [pages.link_to_item(_named(workspace, board, ref)) for ref in new.blocked_by]
        links: Fields = {"parent": pages.link_to_item(parent) if parent else ""}
        links["blocked-by"] = list(dict.fromkeys(blockers))
        task_id = pages.new_id()
        path = pages.free_path(change, TASK, title, task_id)
        name, lease = name_key(page_name(path)), Lease("open")
        _refuse_cycle(
            board, WorkItem(TASK, task_id, path, name, title, "", "", "open", lease, 0, True, links)
        )
        project = (
            parent.project if parent and new.project is None else project_for(change, new.project, new.cwd)
        )
        author = one_line(workspace, new.author or writer.agent or workspace.user)
        doubt = doubt_about(workspace.index, writer, f"{whole}\n{new.description}")
        more: pages.Changes = {"priority": new.priority, **links, "author": author}
        more = {**more, "agent": writer.agent, TRUST: doubt}
        texts = [
            pages.inert(workspace, text) for text in ("" if title == whole else new.title, new.description)
        ]
        header = pages.new_header(TASK, task_id, title, project, more)
        change.create(path, header + pages.page_body(title, *texts))
    return find_item(workspace.refresh(complete=True), TASK, path)


def update_task(
    workspace: Workspace, ref: str, edit: TaskEdit, scope: Scope = EVERYWHERE, writer: Writer = PERSON
) -> WorkItem:
    with writing(workspace, "") as change:
        board = Board.load(workspace.refresh(complete=True), scope)
        task = _named(workspace, board, ref)
        change.message = f"Update task {task.id}: {task.title}"
        changes = _plain_changes(workspace, edit)
        if edit.title and (doubt := doubt_about(workspace.index, writer, edit.title)):
            changes |= {"agent": writer.agent, TRUST: doubt}
        if edit.project is not None:
            changes["project"] = project_for(change, edit.project) or None
        note = pages.note_by(workspace, "Note", edit.note)

        def rewrite(text: str) -> str:
            relinked = _link_changes(workspace, board, task, read_header(text).fields, edit)
            edited = pages.with_fields(task.path, text, changes | relinked)
            if relinked:
                _refuse_cycle(board, task._replace(fields=read_header(edited).fields))
            if "title" in changes:
                edited = _with_heading(edited, task.title, str(changes["title"]))
            edited = pages.with_note(edited, note)
            return text if edited == text else pages.with_fields(task.path, edited, {"updated": iso(now())})

        change.edit(task.path, rewrite)
    return find_item(workspace.refresh(complete=True), TASK, task.path)


def _named(workspace: Workspace, board: Board, ref: str) -> WorkItem:
    return pick(workspace.index, TASK, list(board.tasks.values()), ref)


def _title(workspace: Workspace, text: str) -> str:
    if title := one_line(workspace, text):
        return title
    raise MemkitError("The title is empty. Say in a few words what is to be done.")


def _check_priority(priority: int) -> None:
    if priority not in PRIORITIES:
        raise MemkitError(f"There is no priority {priority}. Give 0 (the most urgent) to {PRIORITIES[-1]}.")


def _plain_changes(workspace: Workspace, edit: TaskEdit) -> dict[str, Value | None]:
    changes: dict[str, Value | None] = {}
    if edit.title is not None:
        changes["title"] = _title(workspace, edit.title)
    if edit.priority is not None:
        _check_priority(edit.priority)
        changes["priority"] = edit.priority
    if edit.status is not None:
        state = state_named(edit.status)
        if state == "held":
            raise MemkitError("A task is put in progress by claiming it. Run `memkit task claim`.")
        changes["status"] = TASK.status(state, one_line(workspace, edit.status).lower())
        changes.update(
            dict.fromkeys(("expires",) if state == "finished" else ("owner", "claimed", "expires"))
        )
    return changes


def _link_changes(
    workspace: Workspace, board: Board, task: WorkItem, fields: Fields, edit: TaskEdit
) -> dict[str, Value | None]:
    """Return the changed link fields. Links that stay keep their spelling and their key."""
    changes: dict[str, Value | None] = {}
    if edit.parent is not None:
        changes["parent"] = pages.link_to_item(_named(workspace, board, edit.parent)) if edit.parent else None
    written = {key: links_in(fields, key) for key in BLOCKER_KEYS if key in fields}
    dropped = {link for ref in edit.unblock for link in _links_meant(workspace, board, task, written, ref)}
    kept = {key: [link for link in links if link not in dropped] for key, links in written.items()}
    for ref in edit.block:
        blocker = _named(workspace, board, ref)
        if not any(board.target(task.path, link) is blocker for links in kept.values() for link in links):
            kept.setdefault(next(iter(kept), "blocked-by"), []).append(pages.link_to_item(blocker))
    return changes | {key: links or None for key, links in kept.items() if links != written.get(key)}


def _links_meant(
    workspace: Workspace, board: Board, task: WorkItem, written: dict[str, list[str]], ref: str
) -> list[str]:
    """Return the links that `ref` names. One whose task is gone is named by its text or its id."""
    links = [link for group in written.values() for link in group]
    found = [link for link in links if link in (ref, f"[[{ref}]]") or link.endswith(f"({ref})]]")]
    if not found:
        blocker = _named(workspace, board, ref)
        found = [link for link in links if board.target(task.path, link) is blocker]
    if not found:
        raise MemkitError(f"Task {task.id} is not blocked by `{ref}`. See `memkit task show {task.id}`.")
    return found


def _refuse_cycle(board: Board, changed: WorkItem) -> None:
    if not any(map(changed.fields.get, ("parent", *BLOCKER_KEYS))):
        return
    after = Board(list({**board.tasks, changed.id: changed}.values()))
    if cycle := after.new_cycle(board):
        raise MemkitError(
            f"That would make a cycle, each task waiting for the next: {after.describe(cycle)}. "
            "Leave this link out, or remove another first."
        )


def _with_heading(text: str, old: str, new: str) -> str:
    heading = re.compile(rf"\s*# ({re.escape(escape_prose(old))})(?=[\r\n]|\Z)")
    found = heading.match(text, read_header(text).body)
    return text[: found.start(1)] + escape_prose(new) + text[found.end(1) :] if found else text
