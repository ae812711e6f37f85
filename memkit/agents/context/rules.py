"""Chooses the standing rules for the start of a session, and for a prompt, a command or a file."""

from collections import defaultdict
from collections.abc import Collection, Set

from indexer.db.rule_words import rules_touched
from indexer.syntax.reasons import statement_of
from indexer.text.subjects import subject_words
from memkit.agents.context.blocks import Block, Item, Section, build, note_item
from memkit.agents.context.given import TOUCHED
from memkit.reading.viewer import Viewer

HEADING = "The user's standing rules that bear on this:"
_RULE_BYTES = 700
_MOST_AT_START = 80
_CANDIDATES = 30
_MOST_COMPARED = 300
_ALIKE = 0.55
_LEAST_WORTH = 0.45
_RUNNER_UP = 0.35


def start_rules(viewer: Viewer, room: int) -> tuple[list[Item], int]:
    """Return the rules in the order in which they should get the `room`, and how many more there are.

    The most repeated come first. If they do not all fit with their reasons, each is given without.
    """
    rules = [note for note in viewer.notes_in_force if note.is_rule]
    is_crowded = sum(min(len(note.text), _RULE_BYTES) + 50 for note in rules) > room
    rules.sort(key=lambda note: (-note.times, note.entry.type != "user", bool(note.entry.agent)))
    if is_crowded:
        kinds, compared = _Kinds(), rules[:_MOST_COMPARED]
        rules[:_MOST_COMPARED] = sorted(
            compared, key=lambda note: -note.times * kinds.share_of(subject_words(statement_of(note.text)))
        )
    first = [note for note in rules[:_MOST_AT_START] if viewer.injectable_page(note.entry)]
    items = [note_item(viewer, note, "a standing note", brief=is_crowded) for note in first]
    return items, len(rules[_MOST_AT_START:])


class _Kinds:
    """Counts rules that are worded much alike, so that one family of them does not take all the room."""

    def __init__(self) -> None:
        self._counts: dict[frozenset[str], int] = {}

    def share_of(self, words: Set[str]) -> float:
        """Count a rule in, and return how much of its worth is left after those like it."""
        alike = (kind for kind in self._counts if len(kind & words) >= _ALIKE * max(len(kind), len(words)))
        kind = next(alike, frozenset(words))
        self._counts[kind] = self._counts.get(kind, 0) + 1
        return 1 / self._counts[kind]


def touched_rules(
    viewer: Viewer, words: Collection[str], given: Collection[str], cause: str, tokens: int, most: int = 6
) -> Block:
    """Return the rules that share a subject with `words` and are not among `given`, closest first."""
    found = rules_touched(viewer.index, viewer.scope, words, _CANDIDATES + len(given))
    by_cause: dict[frozenset[str], _Kinds] = defaultdict(_Kinds)  # a word of its own sets a rule apart
    scored = [
        (sum(shared.values()) * by_cause[frozenset(shared)].share_of(own), page)
        for page, own, shared in found
    ]
    scored = sorted((row for row in scored if row[1].ref not in given), key=lambda row: -row[0])
    bar = max(_LEAST_WORTH, _RUNNER_UP * max((score for score, _ in scored), default=0))
    pages = [page for score, page in scored if score >= bar][:most]
    notes = viewer.notes_among(pages)
    rules = [notes[page.path] for page in pages if viewer.injectable_page(page)]
    items = [note_item(viewer, note, f"{TOUCHED} {cause}", brief=len(rules) > 3) for note in rules]
    items = [item for item in items if item.ref not in given]
    block = build(HEADING, [Section("", items)], tokens)
    return block._replace(left_out=tuple(item.ref for item in items if item.ref not in block.reasons))
