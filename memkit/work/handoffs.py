"""Writes a handoff: from what someone says, or with no model from a session's own words, each cited."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from indexer.db.catalog import TRUST, Entry, Scope, at_path, entries, overrides_of, with_id
from indexer.db.index import Index
from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.escaping import escape, escape_prose
from indexer.syntax.header import list_of
from indexer.syntax.names import is_block_id, join_ref, split_ref, wikilink
from indexer.syntax.outcome import lasting_failures, requests_in, standing
from indexer.syntax.page import read_page
from indexer.syntax.turns import Turn
from memkit.format.titles import title_from
from memkit.format.work_fields import HANDOFF
from memkit.notes.evidence import PERSON, Writer, doubt_about
from memkit.reading.showing import Opened, open_ref
from memkit.store.change import writing
from memkit.store.inputs import clean, is_project_folder, one_line, project_for, project_named
from memkit.work import pages
from memkit.work.items import EVERYWHERE, WorkItem, find_item
from memkit.workspace.workspace import Workspace

_QUOTE_CHARACTERS = 700
_LINE_CHARACTERS = 160
_MOST_FAILURES, _MOST_FILES = 5, 30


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


class _Draft(NamedTuple):
    """The parts of a drafted handoff, as Markdown."""

    title: str = ""
    project: str = ""
    link: str = ""
    goal: str = ""
    failures: Sequence[str] = ()
    files: Sequence[str] = ()
    next_step: str = ""
    source: str = ""  # the session's path


def new_handoff(
    workspace: Workspace, new: NewHandoff, scope: Scope = EVERYWHERE, writer: Writer = PERSON
) -> WorkItem:
    """Write a handoff. Only pages in `scope` are drafted from or cited."""
    goal = clean(workspace, new.goal)
    with writing(workspace, "") as change:
        workspace.refresh(complete=True)
        draft = _draft(workspace, new, scope) if new.session or not goal else _Draft()
        cited = (_opened_in(workspace, ref, scope) for ref in new.cites)
        sources = [f"- {_citation(opened.entry, opened.focus)}" for opened in cited]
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


def _draft(workspace: Workspace, new: NewHandoff, scope: Scope) -> _Draft:
    if new.session:
        return _draft_from(workspace, _opened_in(workspace, new.session, scope).entry)
    project = workspace.project_at(new.cwd) if new.project is None else project_named(workspace, new.project)
    is_new_here = project is None and is_project_folder(workspace, new.cwd)
    session = None if is_new_here else _latest_session(workspace.index, scope, project)
    if session is None:
        raise MemkitError(
            f"There is no session of {project or 'this project'} to draft a handoff from. "
            "Run `memkit import` first, or give the handoff's text."
        )
    return _draft_from(workspace, session)


def _opened_in(workspace: Workspace, ref: str, scope: Scope) -> Opened:
    opened = open_ref(workspace, ref)
    if not at_path(workspace.index, opened.entry.path, scope):
        raise NotFoundError(f"No page of this project is called `{split_ref(ref)[0]}`. Search for its ref.")
    return opened


def _latest_session(index: Index, scope: Scope, project: str | None) -> Entry | None:
    """Return the newest session of `project` (None: of any) that was not retracted as a whole."""
    sessions = entries(index, scope._replace(types=["session"]))
    fitting = (entry for entry in sessions if project in (None, entry.project))
    return next((entry for entry in fitting if "" not in _retracted(index, entry)), None)


def _citation(entry: Entry, turn: str = "") -> str:
    return wikilink(entry.path, join_ref(entry.id or "page", turn), f"^{turn}" if is_block_id(turn) else turn)


def _draft_from(workspace: Workspace, session: Entry) -> _Draft:
    if session.type != "session":
        raise MemkitError(f"{session.path} is not a session. Name one that `memkit search` shows.")
    whole = next(iter(with_id(workspace.index, session.id, archived=True)), session)
    page, retracted = read_page(workspace.root, session.path), _retracted(workspace.index, session)
    # A compacted page may have gained turns since its original was archived.
    found = [*(read_page(workspace.root, whole.path).turns if whole != session else ()), *page.turns]
    turns = list({turn.id: turn for turn in standing(found) if turn.id not in retracted}.values())
    failures = [_failure(workspace, session, call) for call in lasting_failures(turns)]
    quote = partial(_quote, workspace, session)
    requests = list(requests_in(turns))
    asked = [quote("First asked:", turn) for turn in requests[:1]]
    asked += [quote("Last asked:", turn) for turn in requests[1:][-1:]]
    return _Draft(
        session.title,
        session.project,
        _citation(session),
        "\n\n".join(asked) or escape_prose(clean(workspace, session.title)),
        _last_of(failures, _MOST_FAILURES, bullet="- "),
        _last_of(list_of(page.fields, "files"), _MOST_FILES),
        _next_step(workspace, session, turns),
        session.path,
    )


def _last_of(items: list[str], most: int, bullet: str = "") -> list[str]:
    return items if len(items) <= most else [*items[-most:], f"{bullet}And {len(items) - most:,} earlier."]


def _retracted(index: Index, session: Entry) -> set[str]:
    return {override.turn for override in overrides_of(index, session) if override.kind == "retracts"}


def _quote(workspace: Workspace, session: Entry, label: str, turn: Turn) -> str:
    text = escape(_shortened(clean(workspace, turn.text), _QUOTE_CHARACTERS))
    lines = "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
    return f"{label} {_citation(session, turn.id)}\n\n{lines}"


def _failure(workspace: Workspace, session: Entry, call: Turn) -> str:
    subject, _, error = clean(workspace, call.text).partition("\n")
    said = f"{call.tool} {_shortened(subject, _LINE_CHARACTERS)}"
    if error.strip():
        said += f": {_shortened(error, _LINE_CHARACTERS)}"
    return f"{pages.list_item(said)} {_citation(session, call.id)}"


def _shortened(text: str, size: int) -> str:
    """Cut out the middle: a message opens with its subject and closes with its conclusion."""
    if len(text) <= size:
        return text
    head, tail = text[: size // 2], text[-size // 2 :]
    return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"


def _next_step(workspace: Workspace, session: Entry, turns: list[Turn]) -> str:
    latest = {turn.speaker: turn for turn in turns}
    labels = {"plan": "The last plan:", "agent": "The agent's last message:"}
    quotes = [
        _quote(workspace, session, label, latest[who]) for who, label in labels.items() if who in latest
    ]
    spoken = [turn for turn in turns if turn.speaker in ("user", "agent")]
    if spoken and spoken[-1].speaker == "user":
        quotes.append(f"The last request got no answer: {_citation(session, spoken[-1].id)}")
    return "\n\n".join(quotes)
