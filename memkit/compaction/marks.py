"""The mark on a fact that a later one follows: as a plan proposes it, and as its page holds it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple

from indexer.db.catalog import Entry
from indexer.db.facts import Fact, project_facts
from indexer.syntax.compacted import REPEATED, SUPERSEDED, with_successor, without_successors
from indexer.syntax.files import decode
from indexer.syntax.names import page_name
from memkit.llm.citations import Line
from memkit.store.change import Change

AGEING = "Earlier facts"  # the section of a plan, and of no page, that holds the proposals

_PROPOSAL = re.compile(rf".*?\([\d-]*, (\w+)\) is ({SUPERSEDED}|{REPEATED}) “.*\([\d-]*, (\w+)\)")


class Mark(NamedTuple):
    earlier: str  # a fact's id
    relation: str
    later: str


def proposal_for(earlier: Fact, relation: str, later: Fact) -> Line:
    old, new = (f"“{fact.text}” ({fact.time[:10]}, {fact.id})" for fact in (earlier, later))
    return Line(f"{old} is {relation} {new}", section=AGEING)


def mark_in(line: Line) -> Mark | None:
    found = _PROPOSAL.fullmatch(line.text) if line.section == AGEING else None
    return Mark(*found.groups()) if found else None


def write_marks(change: Change, project: str, marks: Collection[Mark]) -> None:
    """Mark the earlier facts. A mark lapses if either of its facts is not in the index."""
    facts = {fact.id: fact for fact in project_facts(change.workspace.index, project)}
    edits = defaultdict(list)
    for old, relation, new in marks:
        if old in facts and new in facts:
            name, day = page_name(facts[new].page.path), facts[new].time[:10]
            edit = partial(with_successor, fact=old, relation=relation, page=name, successor=new, label=day)
            edits[facts[old].page.path].append(edit)
    for path, changes in edits.items():
        _edit(change, path, changes)
    if lapsed := len(marks) - sum(map(len, edits.values())):
        change.workspace.notify(f"Marks left out, as their facts were changed or not applied: {lapsed}.")


def remove_marks(change: Change, pages: Iterable[Entry], going: Collection[str]) -> None:
    """Take off these pages the marks that name one of the facts `going`."""
    for page in pages:
        _edit(change, page.path, [partial(without_successors, is_gone=lambda link: link.anchor[1:] in going)])


def _edit(change: Change, path: str, edits: Iterable[Callable[[str], str]]) -> None:
    if (data := change.read(path)) is not None:
        decoded = decode(data)
        text = decoded.text
        for edit in edits:
            text = edit(text)
        change.skip_backup([path])  # only a mark comes or goes
        change.replace(path, data, decoded.encode(text))
