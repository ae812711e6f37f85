"""The sections that Home and a project's page share: notes, open work and the latest sessions."""

from collections.abc import Sequence

from indexer.db.catalog import Entry, Scope, entries, fields_of, overrides_of
from indexer.db.outcomes import newest
from indexer.syntax.header import Fields, text_of
from indexer.syntax.outcome import FIRST_RESULT, RESULT, UNFINISHED
from memkit.format.work_fields import priority_of, state_named
from memkit.knowledge.accounts import Account, Accounts
from memkit.knowledge.lines import Linker, item, plain
from memkit.knowledge.stories import branch_of

# Only the newest are looked at, so that a change costs the same among ten thousand.
_MOST_READ = 300
_QUOTE_SIZE = 160


def own_pages(accounts: Accounts, project: str | None, types: Sequence[str]) -> list[tuple[Entry, Fields]]:
    """Return memkit's pages of exactly this project, or of any, newest first. None is retracted or hidden."""
    scope = Scope(project=project, types=types, shared_folders=())
    pages = [
        page
        for page in entries(accounts.index, scope, _MOST_READ)
        if project in (None, page.project) and page.ref not in accounts.hidden
    ]
    headers = fields_of(accounts.index, pages)
    return [(page, headers[page.path]) for page in pages]


def note_items(
    links: Linker, accounts: Accounts, project: str, types: Sequence[str], limit: int
) -> list[str]:
    """List the notes in use, newest first. One that a later note replaces stays, marked."""
    items: list[str] = []
    for page, fields in own_pages(accounts, project, types):
        # Any other status takes a note out of use, or says that it is only proposed.
        if text_of(fields, "status").lower() not in ("", "active", "accepted") or len(items) == limit:
            continue
        overrides = {override.kind for override in overrides_of(accounts.index, page)}
        if "retracts" not in overrides:
            remarks = [
                plain(f"by {page.agent}") if page.agent else "",
                plain(f"until {expires[:10]}") if (expires := text_of(fields, "expires")) else "",
                "**superseded**" if overrides else "",
            ]
            head = f"{page.time[:10]} {links.link(page.title, page.path)}".lstrip()
            items.append(" · ".join(filter(None, [head, *remarks])))
    return items


def open_items(links: Linker, accounts: Accounts, project: str | None, limit: int) -> list[str]:
    """List the unfinished handoffs, then the tasks by priority. Claims run out by the clock, so show none."""
    pages = [row for kind in ("handoff", "task") for row in own_pages(accounts, project, [kind])]
    pages = [(page, fields) for page, fields in pages if state_named(text_of(fields, "status")) != "finished"]
    pages.sort(key=lambda row: priority_of(row[1]) if row[0].type == "task" else -1)
    return [
        " · ".join(
            filter(
                None,
                [
                    f"{page.time[:10]} {links.link(page.title, page.path)}".lstrip(),
                    f"task, P{priority_of(fields)}" if page.type == "task" else page.type,
                    plain(page.project) if project is None else "",
                ],
            )
        )
        for page, fields in pages[:limit]
    ]


def latest_sessions(accounts: Accounts, project: str | None, limit: int) -> list[Account]:
    return accounts.of(
        page.ref for page in newest(accounts.index, "session", project, accounts.hidden, limit)
    )


def session_item(links: Linker, session: Account, *notes: str) -> str:
    """The title names the first request, so what came of that stands before the end of a long session."""
    quotes = (session.outcome.first(FIRST_RESULT), session.outcome.first(RESULT, UNFINISHED))
    told = links.facts(session, 1) or [links.quote(session, quote, _QUOTE_SIZE) for quote in quotes]
    return item(links.session(session, *notes, branch_of(session)), *told)
