"""The overview on a project's page."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from indexer.db.outcomes import commonest, session_months, ties_with
from indexer.syntax.outcome import Quote
from indexer.syntax.ties import ERROR, FIX
from indexer.text.phrasing import counted
from memkit.knowledge.accounts import Account, Accounts
from memkit.knowledge.lines import Linker, Section, item, render_sections, words_of
from memkit.knowledge.listings import latest_sessions, note_items, open_items, session_item
from memkit.knowledge.pieces import Piece
from memkit.knowledge.stories import span_of, state_of
from memkit.knowledge.topics import fact_sections

_MOST_LINKS = 140
# Counted back from the project's last session: by the clock, two machines would differ.
_IN_PROGRESS = timedelta(days=7)
_NOTES, _OPEN, _CURRENT, _EARLIER, _SESSIONS, _MONTHS, _FILES, _ERRORS = 15, 8, 6, 15, 12, 12, 12, 5
_QUOTE_SIZE = 180


class Project(NamedTuple):
    """What the sections of a project's page are made from."""

    name: str
    links: Linker
    accounts: Accounts
    pieces: list[Piece]  # the latest that have a page
    files: Mapping[str, int]  # by key: how many sessions changed each file that has a page
    paths: Mapping[str, str]  # of those pages, by key


def project_overview(project: Project) -> str:
    sections = [section for sections in _SECTIONS for section in sections(project)]
    return render_sections("", sections, _MOST_LINKS)


def _notes(project: Project) -> Iterator[Section]:
    kinds = {"Rules": ["user", "feedback"], "Decisions": ["decision"], "Notes": ["project", "reference"]}
    for heading, types in kinds.items():
        yield Section(heading, note_items(project.links, project.accounts, project.name, types, _NOTES))
    yield from fact_sections(project.links, project.accounts, project.name)
    yield Section("Open tasks and handoffs", open_items(project.links, project.accounts, project.name, _OPEN))


def _work(project: Project) -> Iterator[Section]:
    def head(piece: Piece) -> str:
        return f"{project.links.link(piece.title, project.paths[piece.keys[0]])} · {span_of(piece.sessions)}"

    last = [session.page.ended for session in latest_sessions(project.accounts, project.name, 1)]
    since = (
        f"{datetime.fromisoformat(last[0]) - _IN_PROGRESS:%Y-%m-%d}" if any(last) and last[0] > "1" else ""
    )
    current = [piece for piece in project.pieces if piece.latest.page.ended >= since][:_CURRENT]
    items = [item(head(piece), *state_of(project.links, piece.latest, _QUOTE_SIZE)) for piece in current]
    yield Section("Work in progress", items)
    yield Section("Earlier work", [head(piece) for piece in project.pieces[len(current) :][:_EARLIER]])


def _timeline(project: Project) -> Iterator[Section]:
    sessions = latest_sessions(project.accounts, project.name, _SESSIONS)
    months = session_months(project.accounts.index, project.name, project.accounts.hidden)
    by_month = ", ".join(f"{count:,} in {month}" for month, count in list(months.items())[:_MONTHS] if month)
    total = sum(months.values())
    footer = f"`memkit log` lists every session: {by_month}{' …' if len(months) > _MONTHS else '.'}"
    items = [session_item(project.links, session) for session in sessions]
    yield Section("Timeline", items, footer if total > len(sessions) else "")


def _files(project: Project) -> Iterator[Section]:
    items = [
        f"{project.links.link(key.partition(':')[2], project.paths[key])} · {counted(count, 'session')}"
        for key, count in list(project.files.items())[:_FILES]
    ]
    yield Section("Most-changed files", items)


def _errors(project: Project) -> Iterator[Section]:
    """List the errors that several sessions met, each with the last fix that worked."""
    accounts, links = project.accounts, project.links
    counts = commonest(accounts.index, project.name, ERROR, accounts.hidden, 2, _ERRORS)
    ties = ties_with(accounts.index, project.name, counts)
    sessions = {session.page.ref: session for session in accounts.of(tie.session for tie in ties)}
    items = []
    for key, count in counts.items():
        met: list[tuple[Quote, Account]] = [
            (quote, sessions[tie.session])
            for tie in ties
            if tie.key == key and tie.session in sessions
            for quote in accounts.standing(tie.quotes)
        ]
        last = {
            quote.kind: (quote, s) for quote, s in sorted(met, key=lambda row: (row[0].time, row[0].turn))
        }
        if ERROR in last:
            (error, session), (fix, fixer) = last[ERROR], last.get(FIX, (None, last[ERROR][1]))
            latest = links.link(error.time[:10] or "↗", session.path_of(error), error.turn)
            head = f"{words_of(error)} · {counted(count, 'session')}, the last on {latest}"
            items.append(
                item(head, links.quote(fixer, fix, _QUOTE_SIZE, f"Fixed on {fix and fix.time[:10]}"))
            )
    yield Section("Errors that came back", items)


_SECTIONS: list[Callable[[Project], Iterator[Section]]] = [_notes, _work, _timeline, _files, _errors]
