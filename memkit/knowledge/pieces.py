"""Pieces of work: the sessions that a branch, ticket, pull request or plan ties together."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from indexer.db.outcomes import keys_of, ties_with
from indexer.syntax.outcome import TICKET
from indexer.syntax.ties import BRANCH, PULL_NUMBER, WORK_KINDS, kind_of
from memkit.knowledge.accounts import Account, Accounts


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
    """A key that sessions share names the piece before one that a single session has; then the earliest."""
    sessions.sort(key=lambda session: (session.page.ended, session.page.path))
    places = {session.page.ref: place for place, session in enumerate(sessions)}

    def rank(key: str) -> tuple[bool, int, int, str]:
        refs = refs_by_key[key]
        return len(refs) < 2, WORK_KINDS.index(kind_of(key)), min(places[ref] for ref in refs), key

    return Piece(sessions, sorted(refs_by_key, key=rank))
