"""The overview on Home: the projects, and what is open and recent."""

from indexer.db.catalog import NOTE_TYPES
from indexer.db.outcomes import newest, session_counts
from indexer.text.phrasing import counted
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.lines import Linker, Section, plain, render_sections
from memkit.knowledge.listings import latest_sessions, note_items, open_items, own_pages, session_item

_PROJECTS, _LISTED = 60, 10


def home_overview(links: Linker, accounts: Accounts) -> str:
    sessions = latest_sessions(accounts, None, _LISTED)
    sections = [
        Section("Projects", _projects(links, accounts)),
        Section("Open", open_items(links, accounts, None, _LISTED)),
        Section("Notes for every project", note_items(links, accounts, "", NOTE_TYPES, _LISTED)),
        Section("Latest sessions", [session_item(links, s, plain(s.page.project)) for s in sessions]),
    ]
    return render_sections("", sections)


def _projects(links: Linker, accounts: Accounts) -> list[str]:
    """List the projects that have a page and something to show, the last worked on first."""
    hubs = {hub.project: hub.path for hub in newest(accounts.index, "hub", None, accounts.hidden, -1)[::-1]}
    noted = {page.project: (0, "") for page, _ in own_pages(accounts, None, NOTE_TYPES)}
    counts = noted | session_counts(accounts.index, accounts.hidden)
    names = sorted(counts.keys() & hubs.keys() - {""}, key=lambda name: (counts[name][1], name), reverse=True)
    return [
        links.link(name, hubs[name])
        + (f" · {counted(count, 'session')}, the last on {last[:10]}" if count else "")
        for name in names[:_PROJECTS]
        for count, last in [counts[name]]
    ]
