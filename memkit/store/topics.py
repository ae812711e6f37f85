"""Edits the lines of facts: adds them to a topic page, marks them as replaced, confirms and rejects them."""

import re
from collections.abc import Mapping
from functools import partial

from indexer.db.facts import Fact, facts_with_ids
from indexer.errors import MemkitError
from indexer.syntax.facts import (
    EARLIER,
    UNCONFIRMED,
    FactLine,
    block_link,
    facts_in,
    relative_target,
)
from indexer.syntax.files import decode
from memkit.format.topics import with_lines, without_facts
from memkit.store.change import Change


def with_replaced(text: str, successors: Mapping[str, str], *, is_topic: bool = True) -> str:
    """Return a page with each of these facts linked to its successor and, on a topic page, under Earlier."""
    found = [fact for fact in facts_in(text) if fact.id in successors and not fact.is_replaced]
    marked = {}
    for fact in found:
        line = text[fact.start : fact.end]
        place = re.search(r"(?s)\s<!--(?:(?!<!--).)*-->\s+\^\w{7}|\s+\^[\w-]+\s*\Z", line)
        split = place.start() if place else 0
        marked[fact] = f"{line[:split]}, replaced {successors[fact.id]}{line[split:]}"
    if is_topic:
        return with_lines(without_facts(text, found), EARLIER, [line.strip() for line in marked.values()])
    for fact in reversed(found):
        text = text[: fact.start] + marked[fact] + text[fact.end :]
    return text


def successor_link(page: str, home: str, fact: str, day: str) -> str:
    """Return the link by which a line on `page` names the fact on `home` that replaces it."""
    return block_link(day or "↗", relative_target(page, home), fact)


def confirm_fact(change: Change, fact: Fact) -> None:
    """Make an unconfirmed fact current. What it was said to replace moves under Earlier."""
    line = _line_of(change, fact)

    def confirmed(text: str) -> str:
        for found in reversed([found for found in facts_in(text) if found.id == fact.id]):
            written = text[found.start : found.end].replace(UNCONFIRMED, "", 1)
            written = re.sub(r";\s+(?:doubt|replaces):[^;>]*?(?=;|\s*-->)", "", written)
            text = text[: found.start] + written + text[found.end :]
        return text

    change.edit(fact.page.path, confirmed)
    for old in facts_with_ids(change.workspace.index, line.replaces):
        link = successor_link(old.page.path, fact.page.path, fact.id, line.day)
        change.edit(
            old.page.path, partial(with_replaced, successors={old.id: link}, is_topic=bool(old.topic))
        )


def reject_fact(change: Change, fact: Fact) -> None:
    """Delete a fact's line. The wiki's records keep it from being learned again."""
    _line_of(change, fact)
    change.edit(
        fact.page.path, lambda text: without_facts(text, (f for f in facts_in(text) if f.id == fact.id))
    )


def _line_of(change: Change, fact: Fact) -> FactLine:
    for line in facts_in(decode(change.read(fact.page.path) or b"").text):
        if line.id == fact.id:
            return line
    raise MemkitError(f"The fact {fact.ref} was moved or deleted meanwhile. Run the command again.")
