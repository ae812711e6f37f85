"""Later beats earlier: among a search's candidates, finding those that a later one changes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from indexer.db.catalog import Entry, fields_of
from indexer.db.index import Index
from indexer.search.extracts import Extract, Sentence
from indexer.search.questions import Question
from indexer.text.changes import changes

HOLDS_DESPITE = "holds-despite"  # in a header: the later notes that a person found not to change this one
_CHECKED = 8  # of the likeliest sentences that bear on the question
_SHARED = 0.25  # of the question, which both sentences must hold
_DECIDING = ("user", "agent", "plan", "page")


class _Statement(NamedTuple):
    sentence: Sentence
    extract: Extract  # the likeliest that holds it


def later_first(index: Index, question: Question, ranked: list[Extract]) -> list[Extract]:
    """Mark the likeliest extracts that a later one changes, and move that one just ahead of them."""
    statements = list(_statements(question, ranked))
    latest_first = sorted(statements, key=lambda statement: _moment(statement.extract), reverse=True)
    for old in statements[:_CHECKED]:
        if new := next((new for new in latest_first if _changes(index, question, old, new)), None):
            ahead = new.extract._replace(score=max(new.extract.score, old.extract.score + 0.01))
            ranked = [
                extract._replace(changed_by=ahead) if old.sentence in extract.sentences else extract
                for extract in ranked
            ]
            ranked = sorted([*ranked, ahead], key=lambda extract: -extract.score)
    return ranked


def _statements(question: Question, ranked: list[Extract]) -> Iterator[_Statement]:
    seen = set()
    for extract in ranked:
        for sentence in extract.sentences:
            if sentence.key not in seen and question.share(sentence.terms) >= _SHARED:
                seen.add(sentence.key)
                yield _Statement(sentence, extract)


def _moment(extract: Extract) -> tuple[str, int]:
    return extract.source.time or extract.page.time, extract.sentences[0].key[1]


def may_change(later: Entry, earlier: Entry, earlier_header: dict[str, Any]) -> bool:
    """Tell whether one page has a say over another. A project's page changes nothing outside it."""
    from indexer.syntax.header import list_of  # a hook seldom gets here

    return later.project in ("", earlier.project) and later.ref not in list_of(earlier_header, HOLDS_DESPITE)


def _changes(index: Index, question: Question, old: _Statement, new: _Statement) -> bool:
    before, after = old.extract, new.extract
    if before.page == after.page:
        is_later = before.source.turn != after.source.turn and after.source.speaker != "page"
        is_later &= _moment(after) > _moment(before)
    else:
        is_later = _moment(after)[0] > _moment(before)[0]
    return (
        is_later
        and after.source.speaker in _DECIDING
        and question.share(old.sentence.terms & new.sentence.terms) >= _SHARED
        and changes(old.sentence.text, new.sentence.text)
        and may_change(after.page, before.page, fields_of(index, [before.page])[before.page.path])
    )
