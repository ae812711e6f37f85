"""Makes all of a new session page that needs no look at the wiki. Runs in worker processes."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

from indexer.db.document import Content, content_of
from indexer.syntax.escaping import escape_prose
from indexer.syntax.folding import folded
from indexer.syntax.header import Header
from indexer.syntax.outcome import Outcome, outcome_of
from indexer.syntax.page import Page
from indexer.syntax.turns import Turn, join_blocks, parse_turns
from memkit.format.titles import session_title
from memkit.importing.appending import changed_files
from memkit.importing.reading import Block
from memkit.knowledge.summaries import summary_of, with_summary
from memkit.sources.model import Session


class Draft(NamedTuple):
    turns: list[str]  # ids
    title: str
    files: list[str]
    text: bytes  # all that follows the header
    content: Content


class Wanted(NamedTuple):
    """The turns of a new page. Its title is the one given, else the client's, else made of them."""

    session: Session
    blocks: list[Block]
    title: str = ""


def drafts_of(pages: list[Wanted], redact: Callable[[str], str]) -> list[Draft]:
    """Draft these pages. One stage for all at a time keeps the CPU's cache warm."""
    turns = [list(_turns_of(page.blocks)) for page in pages]
    titled = [
        page._replace(
            title=page.title or page.session.title or redact(session_title(said, page.session.branch))
        )
        for page, said in zip(pages, turns, strict=True)
    ]
    outcomes = list(map(outcome_of, turns))
    return [_draft(*each, redact) for each in zip(titled, turns, outcomes, strict=True)]


def _draft(page: Wanted, turns: list[Turn], outcome: Outcome, redact: Callable[[str], str]) -> Draft:
    session, blocks, title = page
    said = join_blocks([block.markdown for block in blocks])
    heading, files = f"# {escape_prose(title)}\n", changed_files([], blocks)
    top = with_summary(heading, redact(summary_of(outcome, session.agent, session.id)))
    header = Header(
        {
            "type": "session",
            "title": title,
            "branch": session.branch,
            "branches": session.branches,
            "files": files,
        }
    )
    placed = [turn._replace(start=len(top)) for turn in turns[:1]]  # the summary is sought before it
    content = content_of(Page("", top, header, [*parse_turns(heading), *placed, *turns[1:]]), outcome)
    text = f"\n{top.rstrip()}\n" + folded(f"\n{said}")
    return Draft([block.id for block in blocks], title, files, text.encode(), content)


def _turns_of(blocks: list[Block]) -> Iterator[Turn]:
    """Yield the turns as their page will give them back."""
    time = ""
    for has_text, run in groupby(blocks, lambda block: bool(block.text)):
        if has_text:
            turns = [Turn(b.id, b.speaker, b.text, b.time, mark=b.mark) for b in run]
        else:
            parsed = parse_turns(join_blocks([block.markdown for block in run]))
            turns = [turn if turn.time or not turn.tool else turn._replace(time=time) for turn in parsed]
        time = turns[-1].time if turns else time
        yield from turns
