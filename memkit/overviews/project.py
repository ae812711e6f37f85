"""A project's overview."""

from collections.abc import Mapping

from indexer.db.outcomes import commonest, keys_of, newest, session_counts, ties_with
from indexer.syntax.ties import ERROR, FIX
from indexer.text.phrasing import counted
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.pieces import Piece, pieces_around
from memkit.knowledge.summaries import plain, words_of
from memkit.overviews.lines import Linker, Section, dotted, item, render_sections
from memkit.overviews.listings import latest_sessions, notes, open_work
from memkit.overviews.topics import topics_section
from memkit.overviews.work import in_progress, result_of, span_of
from memkit.workspace.workspace import Workspace

IN_PROGRESS = "In progress"

_NOTE_KINDS = {"Rules": ["user", "feedback"], "Decisions": ["decision"], "Notes": ["project", "reference"]}
_RECENT_SESSIONS = 100  # whose pieces of work are listed
_PIECES, _ERRORS = 8, 5
_QUOTE_SIZE = 180


def _recent_pieces(accounts: Accounts, project: str) -> list[Piece]:
    latest = newest(accounts.index, "session", project, accounts.hidden, _RECENT_SESSIONS)
    return pieces_around(accounts, project, (key for _, key in keys_of(accounts.index, latest)))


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

    pieces = _recent_pieces(accounts, project)
    current = in_progress(workspace, accounts, project)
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
            *(notes(links, accounts, project, heading, types) for heading, types in _NOTE_KINDS.items()),
            open_work(links, accounts, project),
            Section(
                IN_PROGRESS, list(map(state, current[:_PIECES])), len(current), "`git branch` lists them."
            ),
            Section(
                "Work over several sessions", others[:_PIECES], total, "Each has a page under `overviews`."
            ),
            latest_sessions(links, accounts, project, sessions),
            _errors(links, accounts, project),
        ]
    )


def _errors(links: Linker, accounts: Accounts, project: str) -> Section:
    """List the errors that several sessions met and one got past, each with the last such fix."""
    counts = commonest(accounts.index, project, [ERROR], accounts.hidden)
    ties = [tie for tie in ties_with(accounts.index, project, counts) if tie.quotes[-1].kind == FIX]
    ties = [
        tie
        for tie in ties
        if tie.session not in accounts.hidden and accounts.standing(tie.quotes) == tie.quotes
    ]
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
