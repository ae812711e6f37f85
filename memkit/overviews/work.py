"""Finds and describes pieces of work: the sessions that a branch, ticket, pull request or plan ties."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from indexer.db.outcomes import keys_of, ties_with
from indexer.syntax.outcome import BY_GIT, COMMIT, FAILING, LAST_REPLY, OPEN, PULL, RESULT, TICKET, UNFINISHED
from indexer.syntax.ties import BRANCH, PULL_NUMBER, WORK_KINDS, kind_of
from indexer.text.phrasing import counted
from memkit.git.files import find_checkout
from memkit.knowledge.accounts import Account, Accounts
from memkit.knowledge.summaries import code, plain, words_of
from memkit.overviews.lines import Linker, Section, dotted, item, render_sections
from memkit.workspace.projects import Projects
from memkit.workspace.workspace import Workspace

_MOST_SESSIONS, _MOST_COMMITS, _LAST_SESSIONS = 60, 5, 3
_QUOTE_SIZE = 220


class Piece(NamedTuple):
    sessions: list[Account]  # in the order in which they ended
    keys: list[str]  # its ties; the first names the piece

    @property
    def latest(self) -> Account:
        return self.sessions[-1]

    @property
    def title(self) -> str:
        kind, _, name = self.keys[0].partition(":")
        first = self.sessions[0].page
        if kind == PULL_NUMBER:
            return f"Pull request {name.rpartition('/')[2]}"
        return name if kind in (TICKET, BRANCH) else f"{first.title} ({first.time[:10]})"


def pieces_around(accounts: Accounts, project: str, keys: Iterable[str]) -> list[Piece]:
    """Return the pieces that have any of `keys`, the last worked on first. One may be a single session.

    A session that worked on several branches is in the piece of each, and does not join them into one.
    """
    members: dict[str, set[str]] = defaultdict(set)  # the sessions' refs by key
    keys_by_ref: dict[str, set[str]] = defaultdict(set)
    wanted, asked = {key for key in keys if kind_of(key) in WORK_KINDS}, set[str]()
    while wanted:
        ties = ties_with(accounts.index, project, wanted)
        found = {s.page.ref: s for s in accounts.of(tie.session for tie in ties)}
        for tie in (tie for tie in ties if tie.session in found):
            members[tie.key].add(tie.session)
        joining = (s for ref, s in found.items() if ref not in keys_by_ref and len(s.branches) < 2)
        for ref, key in keys_of(accounts.index, (p for s in joining for p in (s.page, s.original) if p)):
            if kind_of(key) in WORK_KINDS:
                keys_by_ref[ref].add(key)
        asked |= wanted
        wanted = set().union(*keys_by_ref.values()) - asked
    pieces = []
    while members:  # not networkx, whose import alone would use up what a capture may spend here
        group = [next(iter(members))]
        refs = {group[0]: members.pop(group[0])}
        for key in group:
            joined = {other for ref in refs[key] for other in keys_by_ref.pop(ref, ()) if other in members}
            refs |= {other: members.pop(other) for other in joined}
            group += joined
        pieces.append(_piece(accounts.of(set().union(*refs.values())), refs))
    return sorted(pieces, key=lambda piece: (piece.latest.page.ended, piece.keys[0]), reverse=True)


def _piece(sessions: list[Account], refs_by_key: dict[str, set[str]]) -> Piece:
    """Make a piece. A key that sessions share names it before one that only one has; then the earliest."""
    sessions.sort(key=lambda session: (session.page.ended, session.page.path))
    places = {session.page.ref: place for place, session in enumerate(sessions)}

    def rank(key: str) -> tuple[bool, int, int, str]:
        refs = refs_by_key[key]
        return len(refs) < 2, WORK_KINDS.index(kind_of(key)), min(places[ref] for ref in refs), key

    return Piece(sessions, sorted(refs_by_key, key=rank))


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
    names = [branches_of(session) for session in piece.sessions if len(session.branches) == 1]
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
