"""Opening a ref: a page, or a turn with its neighbours, as the text was said."""

import re
from typing import NamedTuple

from indexer.db.catalog import Entry, overrides_of, resolve, unique_ref, with_id
from indexer.db.facts import Fact, facts_on
from indexer.errors import NotFoundError
from indexer.search.hits import correction, successor_ref
from indexer.syntax.compacted import items_of
from indexer.syntax.facts import FROM_TOOL, UNCONFIRMED, facts_in
from indexer.syntax.names import heading_key, join_ref
from indexer.syntax.page import Page, read_page
from indexer.syntax.turns import LABELS, PAGE, TOOL, Turn
from indexer.text.dates import local_day
from indexer.text.printable import printable
from memkit.workspace.workspace import Workspace


class Opened(NamedTuple):
    entry: Entry
    ref: str
    turns: list[Turn]  # in order, the neighbours included
    focus: str  # the turn that the ref names, if it names one
    archived: bool  # the turns are from the original of a compacted page
    corrections: dict[str, str]  # by turn; under "" for the whole page
    superseded_by: str

    @property
    def text(self) -> str:
        """One turn alone is exactly what was said. Several each get a line that says who spoke."""
        if self.focus and len(self.turns) == 1:
            return printable(self.turns[0].text)
        return printable("\n\n".join(map(labelled, self.turns)))

    @property
    def warnings(self) -> list[str]:
        """Say what of it was retracted or superseded."""
        said = [
            f"{f'Turn {turn}' if turn else 'This page'} was retracted: {why}"
            for turn, why in self.corrections.items()
        ]
        return said + [f"This page is superseded by {self.superseded_by}."] * bool(self.superseded_by)


def labelled(turn: Turn) -> str:
    if turn.speaker == PAGE:
        return turn.text
    if turn.speaker == TOOL:
        return f"[{turn.tool}{' failed' if turn.failed else ''} #{turn.id}] {turn.text}"
    when = f" {turn.time[:10]} {turn.time[11:16]}" if turn.time else ""
    mark = f" {turn.mark}" if turn.mark else ""
    return f"[{LABELS[turn.speaker]}{when}{mark} #{turn.id}]\n{turn.text}"


def open_ref(workspace: Workspace, ref: str, around: int = 0) -> Opened:
    """Open a ref on the index as it is; refresh the workspace first."""
    index = workspace.index
    entry, focus = resolve(index, ref)
    page_ref = entry.path if entry.archived else unique_ref(index, entry)
    turns, archived = read_page(workspace.root, entry.path).turns, bool(entry.archived)
    facts = {fact.id: fact for fact in facts_on(index, [entry])}
    if focus in facts:
        turns = [Turn(focus, PAGE, _readable(facts[focus]))]
    elif focus:
        originals = with_id(index, entry.id, archived=True)
        for source in (entry, *originals):
            turns, archived = (
                _near(read_page(workspace.root, source.path), focus, around),
                bool(source.archived),
            )
            if turns:
                break
        if not turns:  # with no archive, only the line that shortens the turn is left
            lines = [item for item in items_of(read_page(workspace.root, entry.path)) if item.id == focus]
            turns, archived = [Turn(focus, PAGE, line.text) for line in lines], False
        if not turns:
            raise NotFoundError(
                f"{entry.path} has no turn `{focus}`. If it was compacted, `memkit restore-page {page_ref}` "
                f"brings its turns back; `memkit show {page_ref}` shows what is there."
            )
    turns = [_with_readable_facts(turn, facts) if facts and turn.speaker == PAGE else turn for turn in turns]
    overrides = overrides_of(index, entry)
    shown = {"", focus, *(turn.id for turn in turns)}
    retracted = {override.turn for override in overrides if override.kind == "retracts"}
    retracted &= shown if focus else retracted  # a whole page also shows its facts, and its shortened turns
    corrections = {turn: correction(index, overrides, turn) for turn in sorted(retracted)}
    return Opened(
        entry, join_ref(page_ref, focus), turns, focus, archived, corrections, successor_ref(index, overrides)
    )


def _readable(fact: Fact) -> str:
    """Return a fact with its date and the refs of its turns, but not the words that only find it."""
    marks = "Retracted: " * fact.is_retracted + UNCONFIRMED * bool(fact.doubt) + FROM_TOOL * fact.from_tool
    about = [local_day(fact.time), f"from {', '.join(fact.said)}" * bool(fact.said)]
    about += [f"replaced by #{fact.successor}" if fact.successor else "replaced"] * fact.is_replaced
    return f"{marks}{fact.text} ({'; '.join(part for part in about if part)})"


def _with_readable_facts(turn: Turn, facts: dict[str, Fact]) -> Turn:
    text = turn.text
    for line in reversed([line for line in facts_in(text) if line.id in facts]):
        text = f"{text[: line.start]}- {_readable(facts[line.id])} #{line.id}\n{text[line.end :]}"
    return turn._replace(text=text.rstrip("\n"))


def _near(page: Page, focus: str, around: int) -> list[Turn]:
    """The turn with `around` messages on each side and the tool calls between; else a block or section."""
    place = next((number for number, turn in enumerate(page.turns) if turn.id == focus), None)
    if place is None:
        text = _block(page.body, focus) or _section(page.body, focus)
        return [Turn(focus, PAGE, text)] if text else []
    spoken = [number for number, turn in enumerate(page.turns) if turn.speaker != TOOL]
    before = [number for number in spoken if number < place][-around:] if around else []
    after = [number for number in spoken if number > place][:around]
    last = len(page.turns) - 1 if len(after) < around else max(after, default=place)
    return page.turns[min(before, default=place) : last + 1]


def _block(body: str, block_id: str) -> str:
    found = re.search(rf"(?m)^(.*) \^{re.escape(block_id)}[ \t]*$", body)
    return found[1] if found else ""


def _section(body: str, heading: str) -> str:
    from indexer.syntax.markdown import headings_in

    headings, lines = headings_in(body), body.split("\n")
    for number, found in enumerate(headings):
        if heading_key(found.text) == heading_key(heading):
            ends = (later.line for later in headings[number + 1 :] if later.level <= found.level)
            return "\n".join(lines[found.line : next(ends, None)]).strip()
    return ""
