"""Finds the pairs of notes in force that say opposite things, or nearly but not quite the same."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from indexer.syntax.header import list_of
from indexer.syntax.reasons import statement_of
from indexer.text.statements import Relation, compare, telling_stems
from memkit.trust.standing import Note

HOLDS_DESPITE = "holds-despite"  # in a header: the later notes that a person found not to change this one
# These keep the work linear in the number of notes.
_COMMON = 100  # notes that share a word, past which it names no subject
_COMPARED = 8  # later notes for each note, those that share most words with it
_AT_ODDS = (Relation.OPPOSITE, Relation.DIFFERS)


class Disagreement(NamedTuple):
    earlier: Note
    later: Note


def disagreements(notes: Sequence[Note]) -> Iterator[Disagreement]:
    """Yield each pair once. One that a person has settled by approving the earlier note is left out."""
    standing = sorted((note for note in notes if not note.state), key=lambda n: (n.entry.time, n.entry.path))
    statements = [statement_of(note.text) for note in standing]
    subjects = [sorted(set(telling_stems(statement))) for statement in statements]
    holders = defaultdict[str, list[int]](list)
    for place, words in enumerate(subjects):
        for word in words:
            holders[word].append(place)
    for own, (earlier, statement) in enumerate(zip(standing, statements, strict=True)):
        shared = Counter(
            place
            for word in subjects[own]
            if len(holders[word]) <= _COMMON
            for place in holders[word]
            if place > own
        )
        for place, _ in shared.most_common(_COMPARED):
            later = standing[place]
            if _has_a_say(later, earlier) and compare(statement, statements[place]) in _AT_ODDS:
                yield Disagreement(earlier, later)


def _has_a_say(later: Note, earlier: Note) -> bool:
    """Tell whether one note can change another. A project's note changes nothing outside it."""
    is_settled = later.entry.ref in list_of(earlier.fields, HOLDS_DESPITE)
    return later.entry.project in ("", earlier.entry.project) and not is_settled
