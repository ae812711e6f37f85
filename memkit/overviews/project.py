"""The overviews of Home and of a project, which share their lists of notes, open work and sessions."""

from collections.abc import Mapping, Sequence

from indexer.db.catalog import NOTE_TYPES, Entry, Scope, entries, fields_of, overrides_of
from indexer.db.outcomes import commonest, keys_of, newest, session_counts, ties_with
from indexer.syntax.header import Fields, text_of
from indexer.syntax.ties import ERROR, FIX, WORK_KINDS
from indexer.text.phrasing import counted
from memkit.format.work_fields import priority_of, state_named
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.summaries import plain, words_of
from memkit.overviews.lines import Linker, Section, dotted, item, render_sections
from memkit.overviews.topics import topics_section
from memkit.overviews.work import Piece, branches_of, in_progress, pieces_around, result_of, span_of
from memkit.workspace.workspace import Workspace

IN_PROGRESS, _LONG_WORK = "In progress", "Work over several sessions"

_NOTE_KINDS = {"Rules": ["user", "feedback"], "Decisions": ["decision"], "Notes": ["project", "reference"]}
_RECENT_SESSIONS = 100  # whose pieces of work are listed
_PIECES, _ERRORS = 8, 5
_QUOTE_SIZE = 180

_NOTES, _OPEN, _SESSIONS = 20, 10, 10


def project_overview(
    workspace: Workspace, links: Linker, accounts: Accounts, project: str, paths: Mapping[str, str]
) -> str:
    """Return a project's overview. `paths` gives the overview of each piece of work, by its first key.

    Text that is on no page links to none, and has no need of them.
    """

    def head(piece: Piece) -> str:
        return dotted(links.file(piece.title, paths.get(piece.keys[0], "")), span_of(piece.sessions))

    def state(piece: Piece) -> str:
        latest = links.dated(piece.latest.page)
        lines = [head(piece), latest] if len(piece.sessions) > 1 else [dotted(plain(piece.title), latest)]
        return item(*lines, result_of(links, piece.latest))

    if links.path:  # `paths` counts the older ones
        latest = newest(accounts.index, "session", project, accounts.hidden, _RECENT_SESSIONS)
        keys = [key for _, key in keys_of(accounts.index, latest)]
    else:
        keys = list(commonest(accounts.index, project, WORK_KINDS, accounts.hidden))
    pieces = pieces_around(accounts, project, keys)
    current = in_progress(workspace, accounts, project)
    states = list(map(state, current[:_PIECES]))
    others = [
        item(head(piece), plain(piece.latest.page.title))
        for piece in pieces
        if len(piece.sessions) > 1 and piece not in current
    ]
    total = len(paths.keys() - {piece.keys[0] for piece in current}) if paths else len(others)
    sessions = session_counts(accounts.index, accounts.hidden, project).get(project, (0, ""))[0]
    return render_sections(
        [
            topics_section(links, accounts, project),
            *(_notes(links, accounts, project, heading, types) for heading, types in _NOTE_KINDS.items()),
            _open_work(links, accounts, project),
            Section(IN_PROGRESS, states, len(current), "`git branch` lists them."),
            Section(_LONG_WORK, others[:_PIECES], total, "Each has a page under `overviews`."),
            _latest_sessions(links, accounts, project, sessions),
            _errors(links, accounts, project),
        ]
    )


def _errors(links: Linker, accounts: Accounts, project: str) -> Section:
    """List the errors that several sessions met and one got past, each with the last such fix."""
    counts = commonest(accounts.index, project, [ERROR], accounts.hidden)
    ties = [tie for tie in ties_with(accounts.index, project, counts) if tie.session not in accounts.hidden]
    ties = [tie for tie in ties if tie.quotes[-1].kind == FIX and accounts.standing(tie.quotes) == tie.quotes]
    fixed = {tie.key: tie for tie in sorted(ties, key=lambda tie: (tie.quotes[-1].time, tie.session))}
    items = [
        item(
            dotted(words_of(tie.quotes[0]), counted(counts[tie.key], "session")),
            links.quote(session, tie.quotes[-1], _QUOTE_SIZE, f"Fixed on {tie.quotes[-1].time[:10]}"),
        )
        for tie in [fixed[key] for key in counts if key in fixed][:_ERRORS]
        for session in accounts.of([tie.session])
    ]
    return Section("Errors that came back", items, len(fixed), "`memkit search` finds one by its words.")


def home_overview(links: Linker, accounts: Accounts, projects: Mapping[str, str]) -> str:
    """Return Home's overview. `projects` gives the path of each project's page."""
    counts = dict.fromkeys(projects, (0, "")) | session_counts(accounts.index, accounts.hidden)
    items = [
        dotted(
            links.file(name, projects[name]),
            f"{counted(count, 'session')}, the last on {last[:10]}" * bool(count),
        )
        for name, (count, last) in sorted(counts.items(), key=lambda row: row[1][1], reverse=True)
        if name in projects
    ]
    return render_sections(
        [
            Section("Projects", items),
            _open_work(links, accounts, None),
            _notes(links, accounts, "", "Notes for every project", NOTE_TYPES),
            _latest_sessions(links, accounts, None, sum(count for count, _ in counts.values())),
        ]
    )


def _notes(links: Linker, accounts: Accounts, project: str, heading: str, types: Sequence[str]) -> Section:
    """List the notes in use, newest first. One that a later note replaces stays, marked."""
    items = []
    for page, fields in _own_pages(accounts, project, types):
        # Any other status takes a note out of use, or says that it is only proposed.
        if text_of(fields, "status").lower() in ("", "active", "accepted"):
            overrides = overrides_of(accounts.index, page)
            kinds = {override.kind for override in overrides if override.note.ref not in accounts.hidden}
            expires = text_of(fields, "expires")[:10]
            remarks = (page.agent and f"by {page.agent}", expires and f"until {expires}")
            if "retracts" not in kinds:
                items.append(links.dated(page, *map(plain, remarks), "**superseded**" * bool(kinds)))
    return Section(heading, items[:_NOTES], len(items), "`memkit log --type note` lists them.")


def _open_work(links: Linker, accounts: Accounts, project: str | None) -> Section:
    """List the unfinished handoffs, then the tasks by priority. Claims run out by the clock, so show none."""
    pages = _own_pages(accounts, project, ["handoff", "task"])
    pages = [(page, fields) for page, fields in pages if state_named(text_of(fields, "status")) != "finished"]
    pages.sort(key=lambda row: priority_of(row[1]) if row[0].type == "task" else -1)
    items = [
        links.dated(
            page,
            f"task, P{priority_of(fields)}" if page.type == "task" else page.type,
            plain(page.project) if project is None else "",
        )
        for page, fields in pages[:_OPEN]
    ]
    return Section("Open tasks and handoffs", items, len(pages), "`memkit task list` lists the tasks.")


def _latest_sessions(links: Linker, accounts: Accounts, project: str | None, total: int) -> Section:
    """List the user's last sessions. A script's runs only count among the rest."""
    pages = newest(accounts.index, "session", project, accounts.hidden, _SESSIONS, attended=True)
    items = [
        item(
            links.dated(session.page, "" if project else plain(session.page.project), branches_of(session)),
            result_of(links, session),
        )
        for session in accounts.of(page.ref for page in pages)
    ]
    return Section("Latest sessions", items, total, "`memkit log` lists them.")


def _own_pages(accounts: Accounts, project: str | None, types: Sequence[str]) -> list[tuple[Entry, Fields]]:
    """Return memkit's pages of exactly this project, or of any, newest first. None is hidden."""
    found = entries(accounts.index, Scope(project=project, types=types, shared_folders=()))
    pages = [page for page in found if project in (None, page.project) and page.ref not in accounts.hidden]
    headers = fields_of(accounts.index, pages)
    return [(page, headers[page.path]) for page in pages]
