"""Home's overview, and the sections that it shares with a project's: notes, open work, latest sessions."""

from collections.abc import Mapping, Sequence

from indexer.db.catalog import NOTE_TYPES, Entry, Scope, entries, fields_of, overrides_of
from indexer.db.outcomes import newest, session_counts
from indexer.syntax.header import Fields, text_of
from indexer.text.phrasing import counted
from memkit.format.work_fields import priority_of, state_named
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.summaries import plain
from memkit.overviews.lines import Linker, Section, dotted, item, render_sections
from memkit.overviews.work import branches_of, result_of

_NOTES, _OPEN, _SESSIONS = 20, 10, 10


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
            open_work(links, accounts, None),
            notes(links, accounts, "", "Notes for every project", NOTE_TYPES),
            latest_sessions(links, accounts, None, sum(count for count, _ in counts.values())),
        ]
    )


def notes(links: Linker, accounts: Accounts, project: str, heading: str, types: Sequence[str]) -> Section:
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


def open_work(links: Linker, accounts: Accounts, project: str | None) -> Section:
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


def latest_sessions(links: Linker, accounts: Accounts, project: str | None, total: int) -> Section:
    pages = newest(accounts.index, "session", project, accounts.hidden, _SESSIONS)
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
