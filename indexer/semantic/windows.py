"""The stretches of a page that get a vector each."""

import hashlib
from typing import NamedTuple

from indexer.db.catalog import Entry, passages
from indexer.db.facts import PLACE_BITS, facts_on
from indexer.db.index import Index
from indexer.syntax.passages import Passage
from indexer.syntax.turns import TOOL

# Raise this when the same passages would give other windows.
CUTTING = 2
_ENOUGH_CHARACTERS = 300
_MOST_CHARACTERS = 1000


class Window(NamedTuple):
    first: int  # passages of the page; for a fact, all three are the complement (~) of its place
    longest: int
    last: int
    text: str

    @property
    def key(self) -> int:
        """A hash of the text, the same wherever it stands."""
        digest = hashlib.blake2b(self.text.encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little", signed=True)


def page_windows(index: Index, entry: Entry) -> list[Window]:
    """Return a window for each of the page's facts, then those of its other text."""
    facts = []
    for fact in facts_on(index, [entry]):
        place = ~(fact.key % (1 << PLACE_BITS))
        facts.append(
            Window(place, place, place, "\n".join([fact.topic, fact.text, ", ".join(fact.also)]).strip())
        )
    # A session's title is its first prompt again; a note's is often the only place that names its subject.
    return facts + windows(passages(index, entry.number), "" if entry.session else entry.title)


def windows(page: list[Passage], title: str = "") -> list[Window]:
    """Cut a page into windows. Short passages join the next, as "yes, do that" means nothing alone.

    Cut from the top, so that a growing session changes only its last window. Tool calls are left out:
    they are paths and commands, which words find better.
    """
    runs: list[list[int]] = []
    size = _ENOUGH_CHARACTERS
    for number, passage in enumerate(page):
        if passage.speaker == TOOL:
            continue
        if size >= _ENOUGH_CHARACTERS or size + len(passage.text) > _MOST_CHARACTERS:
            runs.append([])
            size = 0
        runs[-1].append(number)
        size += len(passage.text)
    cut: list[Window] = []
    for run in runs:
        lines = [title] if title and not cut else []
        lines += [page[number].text for number in run]
        longest = max(run, key=lambda number: len(page[number].text))
        cut.append(Window(run[0], longest, run[-1], "\n".join(lines)))
    return cut
