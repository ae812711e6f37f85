"""Makes a page's rows of `remarks` and `remark_words`: a session's corrections, or a note's rule."""

from typing import Any

from indexer.db.catalog import PROPOSAL, RULE_TYPES
from indexer.db.remarks import SETTLED, word_rows
from indexer.syntax.header import list_of, text_of
from indexer.syntax.page import Page
from indexer.syntax.passages import Passage, packable
from indexer.syntax.reasons import how_of, statement_of
from indexer.syntax.turns import ANSWER, INTERRUPTING, PAGE, REWOUND, split_damaged_calls
from indexer.text.corrections import remarks_in
from indexer.text.practices import practices_named
from indexer.text.subjects import subject_words

_INTERRUPTING_WEIGHT = 1.0
_OCCASION_CHARACTERS = 300


def rule_rows(page: Page, passages: list[Passage]) -> dict[str, list[tuple[Any, ...]]]:
    """Return a note's rows by table. A rule has place 0."""
    if page.type in RULE_TYPES and not page.archived:
        text = "\n".join(passage.text for passage in passages if passage.speaker == PAGE)
        words = subject_words(f"{page.title}\n{statement_of(text)}")
        occasion = subject_words(how_of(text))
        words |= practices_named(words | occasion)
        row = (0, "", page.time, 0, "", "\t".join(sorted(words)))
        return {"remarks": [row], "remark_words": word_rows(0, words, occasion) + _settled_rows(page)}
    if page.type == PROPOSAL and text_of(page.fields, "status"):
        return {"remark_words": _settled_rows(page)}
    return {}


def correction_rows(page: Page) -> dict[str, list[tuple[Any, ...]]]:
    """Return a session's rows by table. Their places count from 1."""
    rows: dict[str, list[tuple[Any, ...]]] = {"remarks": [], "remark_words": []}
    request, speaker = "", "user"
    for turn in page.turns:
        # With no turn of the agent's between, the user has only stopped it to type on.
        objects, speaker = turn.mark == INTERRUPTING and speaker != "user", turn.speaker
        if turn.speaker != "user" or turn.mark in (ANSWER, REWOUND):
            continue
        for text, weight in remarks_in(packable(split_damaged_calls(turn.text)[0])):
            weight += _INTERRUPTING_WEIGHT * objects
            if weight and (words := subject_words(text)):
                words |= practices_named(words)
                place = len(rows["remarks"]) + 1
                said = (turn.id, turn.time or page.time, weight, text, "\t".join(sorted(words)))
                rows["remarks"].append((place, *said))
                rows["remark_words"] += word_rows(place, words, subject_words(request))
        request = turn.text[:_OCCASION_CHARACTERS]
    return rows


def _settled_rows(page: Page) -> list[tuple[Any, ...]]:
    turns = {packable(ref.partition("#")[2]) for ref in list_of(page.fields, "cites")}
    return [(SETTLED, turn, 0) for turn in turns]
