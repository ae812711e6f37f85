"""Tells when a would-be rule only repeats a tool's output, where anyone can plant text."""

from indexer.db.catalog import Scope, passages
from indexer.db.index import Index, rebuild_on_damage
from indexer.search.pages import rank
from memkit.notes.likeness import content_words

_PAGES_CHECKED = 10
_RUN = 4  # words in a row
_COPIED = 0.6


@rebuild_on_damage
def repeats_tool_output(index: Index, text: str, scope: Scope) -> bool:
    """Tell whether most of `text` stands in a tool's output, and the user did not say it too."""
    runs = _runs(text)
    if not runs:
        return False
    speakers = set()
    with index.snapshot():
        for match in rank(index, text, scope, operators=False).matches[:_PAGES_CHECKED]:
            for passage in passages(index, match.entry.number):
                is_wanted = passage.speaker in ("tool", "user")
                if is_wanted and len(runs & _runs(passage.text)) >= _COPIED * len(runs):
                    speakers.add(passage.speaker)
    return speakers == {"tool"}


def _runs(text: str) -> set[tuple[str, ...]]:
    words = content_words(text)
    return {tuple(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1)}
