"""Finds the user's turn that a rule rests on, and tells when a rule only repeats text from elsewhere.

Anyone can plant text in a tool's output, in something that the user pastes, or in a teammate's session.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, passages
from indexer.db.index import Index, rebuild_on_damage
from indexer.search.pages import rank
from indexer.syntax.names import join_ref
from indexer.syntax.reasons import statement_of
from indexer.syntax.turns import TOOL
from indexer.text.subjects import subject_words
from memkit.format.typed import lasting_part, typed_paragraphs, typed_sentences
from memkit.notes.likeness import content_words
from memkit.reading.own_words import own_pages
from memkit.workspace.workspace import Workspace

_PAGES_CHECKED = 10
_RUN = 4  # words in a row
_COPIED = 0.6
_IN_THE_USERS_WORDS = 0.5
_LEAST_SHARED = 0.15
_ADDRESS = r"\w+://[\w.-]*\w|[\w.+-]+@[\w-]+\.\w+"


class Said(NamedTuple):
    """A user's turn, or the words of it that matter."""

    page: Entry
    turn: str
    time: str
    text: str

    @property
    def ref(self) -> str:
        return join_ref(self.page.ref, self.turn)


def supporting(rule: str, turns: Sequence[Said]) -> Said | None:
    """Return the typed words that `rule` puts into other words; of equally close ones, the latest.

    Either they hold half of its subject, or they are stated to last and it holds half of theirs. So that
    nothing rides along, each address in the rule, and a word of each longer sentence, must be theirs too.
    """
    words, found = subject_words(statement_of(rule)), []
    sentences = map(subject_words, re.split(r"[.;!?]\s|\n", statement_of(rule)))
    demands = [sentence for sentence in sentences if len(sentence) >= _RUN]
    for said in turns:
        paragraphs = typed_paragraphs(said.text, closing=False)
        typed = " ".join(paragraphs)
        if not words or any(address not in typed for address in re.findall(_ADDRESS, rule)):
            continue
        if any(map(subject_words(typed).isdisjoint, demands)):
            continue
        for text in [*paragraphs, *typed_sentences(said.text, closing=False)]:
            own = subject_words(text)
            shared = len(words & own)
            is_reworded = lasting_part(text) and shared >= min(2, len(own) / 2)
            if shared >= (_LEAST_SHARED if is_reworded else _IN_THE_USERS_WORDS) * len(words):
                found.append((shared, said.time, said._replace(text=text)))
    return max(reversed(found), key=lambda row: row[:2])[2] if found else None


def copied_from(workspace: Workspace, text: str) -> str:
    """Return TOOL or "others" if most of `text` stands there in the wiki, and this user never typed it."""
    holders = _holders(workspace.index, text)
    own = own_pages(workspace, [page for page, source in holders if source != TOOL])
    if any(source == "typed" and page in own for page, source in holders):
        return ""
    return TOOL if any(source == TOOL for _, source in holders) else "others" if holders else ""


@rebuild_on_damage
def _holders(index: Index, text: str) -> list[tuple[Entry, str]]:
    """Return the sessions that hold most of `text`, each with where: TOOL, "typed" or "pasted"."""
    runs, found = _runs(text), []

    def holds(other: str) -> bool:
        return bool(runs) and len(runs & _runs(other)) >= _COPIED * len(runs)

    with index.snapshot():
        for match in rank(index, text, Scope(), operators=False).matches[:_PAGES_CHECKED]:
            said = passages(index, match.entry.number)
            for passage in said:
                if passage.speaker == TOOL and holds(passage.text):
                    found.append((match.entry, TOOL))
                elif passage.speaker == "user" and holds(passage.text):
                    turn = "\n".join(other.text for other in said if other.turn == passage.turn)
                    is_typed = holds("\n".join(typed_paragraphs(turn, closing=False)))
                    found.append((match.entry, "typed" if is_typed else "pasted"))
    return found


def _runs(text: str) -> set[tuple[str, ...]]:
    words = content_words(text)
    return {tuple(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1)}
