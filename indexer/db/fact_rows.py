"""Turns a page's facts into the rows that the index holds for them."""

from typing import Any
from urllib.parse import unquote

from indexer.syntax.compacted import FLAGGED, SUPERSEDED, Part, items_of, split_kind, wording_of
from indexer.syntax.entities import plain_path
from indexer.syntax.facts import FROM_TOOL, TOPIC, FactLine
from indexer.syntax.names import name_key, page_name
from indexer.syntax.page import Page
from indexer.syntax.passages import packable
from indexer.text.analysis import searchable

Rows = dict[str, list[tuple[Any, ...]]]


def fact_rows(page: Page, lines: list[FactLine]) -> Rows:
    """Return the rows of these lines, and of the facts that a compacted page still holds itself."""
    parts = {part.block: part for part in items_of(page) if part.block}
    marks = {part.block: (part.origin, part.relation) for part in parts.values()}
    facts = {fact.id: fact for fact in [*(compacted_fact(page, part) for part in parts.values()), *lines]}
    topic = searchable(packable(page.title)) if page.type == TOPIC else ""
    rows: Rows = {"facts": [], "fact_words": [], "fact_files": []}
    rows["citations"] = list({(part.block, turn) for part in parts.values() for turn in part.cites})
    for place, fact in enumerate(() if page.archived else facts.values()):
        files = list(dict.fromkeys(plain_path(packable(file)) for file in fact.files))
        text, also = packable(fact.text), packable("\n".join(fact.also))
        session = fact.session or "".join(name_key(page_name(unquote(to))) for to, _ in fact.cites[:1])
        turns = " ".join(turn for _, turn in fact.cites)
        state = (packable(fact.doubt), fact.from_tool, fact.is_replaced, fact.successor)
        said = (fact.day, text, fact.kind, turns, "\n".join(files), also)
        rows["facts"].append(
            (place, fact.id, packable(session), *said, *state, *marks.get(fact.id, ("", "")))
        )
        rows["fact_words"].append(
            (place, searchable(text), topic, searchable(also), searchable(" ".join(files)))
        )
        rows["fact_files"] += [(place, file) for file in files]
    return rows


def compacted_fact(page: Page, part: Part) -> FactLine:
    """Return a fact that stands on a compacted page, as releases before topic pages left it."""
    text = wording_of(part)
    return FactLine(
        part.block,
        text,
        split_kind(text.removeprefix(FROM_TOOL))[0],
        part.date,
        page.id,
        tuple(("", turn) for turn in part.cites),
        doubt="the checks flagged it when its page was compacted" * (part.origin == FLAGGED),
        from_tool=part.from_tool,
        is_replaced=part.relation == SUPERSEDED,
        successor=part.successor,
    )
