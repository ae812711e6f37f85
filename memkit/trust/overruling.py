"""Finds the retractions and supersessions that count only once the user approves them.

Only the user withdraws a rule, or their own notes, turns and facts. The index asks here before it reports
an override, so search, hooks, overviews and learning all agree.
"""

from collections.abc import Collection
from contextlib import suppress

from indexer.db.catalog import (
    NOTE_TYPES,
    RULE_TYPES,
    UNCHECKED,
    Entry,
    Scope,
    at_path,
    overrides_of,
    passages,
    with_id,
)
from indexer.db.claims import Claim, claims, fact_sources, targets_of
from indexer.db.index import Index
from indexer.syntax.facts import TOPIC
from memkit.machine import local_files
from memkit.trust.approvals import Approvals, Clone
from memkit.trust.authorship import once_own_pages
from memkit.trust.standing import WAITING, Note, as_notes, read_notes, with_verdicts


def void_claims(clone: Clone) -> dict[Claim, Note]:
    """Return the claims that have no effect, each with the page that makes it."""
    memo, verdicts = clone.index.memo(), 0
    with suppress(OSError):  # an approval lengthens this file, and may leave the index as it is
        verdicts = (clone.state / local_files.APPROVALS).stat().st_size
    if (key := f"void claims {verdicts}") not in memo:
        with clone.index.snapshot():
            memo[key] = _void(clone)
    void: dict[Claim, Note] = memo[key]
    return void


def with_challenges(clone: Clone, scope: Scope) -> list[Note]:
    """Return the notes, and any other page whose approval would overrule one in `scope`."""
    notes, void = {note.entry: note for note in read_notes(clone, scope)}, void_claims(clone)
    for claim, pages in targets_of(clone.index, void).items():
        for page in pages:
            source = notes.get(void[claim].entry, void[claim])
            if page.type in NOTE_TYPES:
                stands = page in notes and notes[page].state in ("", UNCHECKED)
            else:
                overruled = {found.turn for found in overrides_of(clone.index, page)} & {"", claim.turn}
                stands = not overruled and at_path(clone.index, page.path, scope) is not None
            if stands and source.state in ("", *WAITING) and page not in (source.entry, *source.challenges):
                notes[source.entry] = source._replace(challenges=[*source.challenges, page])
    return list(notes.values())


def _void(clone: Clone) -> dict[Claim, Note]:
    made = claims(clone.index)
    sources = _judged(clone, set(made.values()))
    doubted = {claim: sources[page] for claim, page in made.items() if not sources[page].is_the_users}
    targets = targets_of(clone.index, doubted)
    facts = {claim: fact_sources(clone.index, pages, claim.turn) for claim, pages in targets.items()}
    named = {page for claim in doubted for page in (*targets[claim], *facts[claim])}
    own = once_own_pages(clone, [page for page in named if page.type == "session"])
    others = _judged(clone, [page for page in named if page.type not in ("session", TOPIC)])
    protected = {page for page, note in others.items() if _is_protected(note)}
    approvals = Approvals(clone)

    def counts(claim: Claim, source: Note) -> bool:
        pages = targets[claim]
        if source.state == "held" or source.verdict == "dismissed" or protected.intersection(pages):
            return False
        # A turn is withdrawn wherever it stands, so words whose speaker is unknown may be the user's.
        is_placed = facts[claim] or any(_holds(clone.index, p, claim.turn) for p in pages if p.type != TOPIC)
        # Only git tells whose a session is, so only git can tell that its correction is someone else's.
        is_anothers = source.entry.agent or approvals.unapproved(source.entry, ())
        return bool(is_placed) and (own.isdisjoint((*pages, *facts[claim])) or not is_anothers)

    return {claim: source for claim, source in doubted.items() if not counts(claim, source)}


def _judged(clone: Clone, pages: Collection[Entry]) -> dict[Entry, Note]:
    return {note.entry: note for note in with_verdicts(clone, as_notes(clone.index, pages))}


def _holds(index: Index, page: Entry, turn: str) -> bool:
    parts = [page, *with_id(index, page.id, archived=True)]
    return not turn or any(said.turn == turn for part in parts for said in passages(index, part.number))


def _is_protected(target: Note) -> bool:
    return target.entry.type in RULE_TYPES or target.is_the_users or not target.verdict
