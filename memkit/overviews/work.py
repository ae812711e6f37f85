"""The overview of a piece of work, and which pieces are in progress."""

import os
from collections.abc import Sequence
from itertools import chain

from indexer.syntax.outcome import BY_GIT, COMMIT, FAILING, LAST_REPLY, OPEN, PULL, RESULT, TICKET, UNFINISHED
from indexer.syntax.ties import BRANCH
from indexer.text.phrasing import counted
from memkit.git.files import find_checkout
from memkit.knowledge.accounts import Account, Accounts
from memkit.knowledge.pieces import Piece, pieces_around
from memkit.knowledge.summaries import code, plain, words_of
from memkit.overviews.lines import Linker, Section, dotted, item, render_sections
from memkit.workspace.projects import Projects
from memkit.workspace.workspace import Workspace

_MOST_SESSIONS, _MOST_COMMITS, _LAST_SESSIONS = 60, 5, 3
_QUOTE_SIZE = 220


def span_of(sessions: Sequence[Account]) -> str:
    """Return `3 sessions, 2026-03-04 to 2026-03-09`."""
    days = (min(s.page.time for s in sessions)[:10], max(s.page.ended for s in sessions)[:10])
    return f"{counted(len(sessions), 'session')}, {' to '.join(dict.fromkeys(days))}"


def branches_of(session: Account) -> str:
    return ", ".join(map(code, session.branches))


def result_of(links: Linker, session: Account, *, has_commits: bool = False) -> str:
    """Return a line on how the session ended, other than what its title or a list of its commits says."""
    quotes = (
        quote
        for quote in session.outcome.all(RESULT, LAST_REPLY, UNFINISHED)
        if quote.text != session.page.title and not (has_commits and quote.by == BY_GIT)
    )
    return links.quote(session, next(quotes, None), _QUOTE_SIZE)


def work_overview(links: Linker, piece: Piece) -> str:
    names = [
        code(branch)
        for session in piece.sessions
        for branch in session.branches
        if len(session.branches) == 1
    ]
    names += [words_of(quote) for session in piece.sessions for quote in session.outcome.all(TICKET, PULL)]
    lead = dotted(span_of(piece.sessions), *(n for n in dict.fromkeys(names) if n.strip("`") != piece.title))
    chapters = [_chapter(links, session) for session in piece.sessions[::-1][:_MOST_SESSIONS]]
    story = Section("Sessions, the latest first", chapters, len(piece.sessions), "`memkit log` lists them.")
    return render_sections([story], lead)


def _chapter(links: Linker, session: Account) -> str:
    commits = session.outcome.all(COMMIT)
    quotes = [*session.outcome.all(OPEN, FAILING), *commits[-_MOST_COMMITS:]]
    earlier = len(commits) - _MOST_COMMITS
    return item(
        links.dated(session.page, plain(session.page.agent)),
        result_of(links, session, has_commits=True),
        *(links.quote(session, quote, _QUOTE_SIZE) for quote in quotes),
        f"And {counted(earlier, 'commit')} before these." if earlier > 0 else "",
    )


def in_progress(workspace: Workspace, accounts: Accounts, project: str) -> list[Piece]:
    """Return the pieces whose branch is open in the project's repository; none if that is not here."""
    folders = Projects(workspace.root).keys_by_project("folder").get(project, [])
    checkout = next(filter(None, map(find_checkout, filter(os.path.isdir, folders))), None)
    if checkout is None:
        return []
    from memkit.reading.branches import branches_holding, unmerged_branches

    pieces = pieces_around(accounts, project, (f"{BRANCH}:{name}" for name in unmerged_branches(checkout)))
    # After a squash or a rebase, git still takes the branch for unmerged. Its last work tells.
    last = [[session.page for session in piece.sessions[::-1][:_LAST_SESSIONS]] for piece in pieces]
    default, holders = branches_holding(workspace.index, checkout, list(chain(*last))) if last else ("", {})
    return [
        piece
        for piece, pages in zip(pieces, last, strict=True)
        if next(filter(None, map(holders.get, pages)), None) != default
    ]
