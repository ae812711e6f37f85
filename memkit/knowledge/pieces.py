"""Pieces of work: the sessions that a branch, ticket, pull request or plan ties together."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from indexer.db.outcomes import keys_of, ties_with
from indexer.syntax.outcome import TICKET
from indexer.syntax.ties import BRANCH, PULL_NUMBER, WORK_KINDS, branch_key, kind_of
from memkit.knowledge.accounts import Account, Accounts


class Piece(NamedTuple):
    sessions: list[Account]  # in the order in which they ended
    keys: list[str]  # every tie of theirs; the first names the piece

    @property
    def latest(self) -> Account:
        return self.sessions[-1]

    @property
    def title(self) -> str:
        kind, _, name = self.keys[0].partition(":")
        first = self.sessions[0].page
        if kind == BRANCH:
            return next(s.page.branch for s in self.sessions if branch_key(s.page.branch) == self.keys[0])
        if kind == PULL_NUMBER:
            return f"Pull request {name}"
        return name if kind == TICKET else f"{first.title} ({first.time[:10]})"


def pieces_around(accounts: Accounts, project: str, keys: Iterable[str]) -> list[Piece]:
    """Return the pieces that have any of `keys`, the last worked on first. One may be a single session."""
    members: dict[str, set[str]] = defaultdict(set)  # the sessions' refs by key
    keys_by_ref: dict[str, set[str]] = defaultdict(set)
    wanted, asked = {key for key in keys if kind_of(key) in WORK_KINDS}, set[str]()
    while wanted:
        refs = {tie.session for tie in ties_with(accounts.index, project, wanted)} - keys_by_ref.keys()
        pages = (page for found in accounts.of(refs) for page in (found.page, found.original) if page)
        for ref, key in keys_of(accounts.index, pages):
            if kind_of(key) in WORK_KINDS:
                members[key].add(ref)
                keys_by_ref[ref].add(key)
        asked |= wanted
        wanted = members.keys() - asked
    pieces = []
    while keys_by_ref:  # not networkx, whose import alone would use up what a capture may spend here
        group = [next(iter(keys_by_ref))]
        own = {group[0]: keys_by_ref.pop(group[0])}
        for ref in group:
            joining = {other for key in own[ref] for other in members.pop(key, ()) if other in keys_by_ref}
            own |= {other: keys_by_ref.pop(other) for other in joining}
            group += joining
        pieces.append(_piece(accounts.of(group), own))
    return sorted(pieces, key=lambda piece: (piece.latest.page.ended, piece.keys[0]), reverse=True)


def _piece(sessions: list[Account], keys_by_ref: dict[str, set[str]]) -> Piece:
    """A key that sessions share names the piece before one that a single session has; then the earliest."""
    sessions.sort(key=lambda session: (session.page.ended, session.page.path))
    counts = Counter(key for session in sessions for key in sorted(keys_by_ref[session.page.ref]))
    return Piece(sessions, sorted(counts, key=lambda key: (counts[key] < 2, WORK_KINDS.index(kind_of(key)))))
