"""Reads a compacted page: its sections, and which turns each line stands for."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from indexer.syntax.escaping import unescape_prose
from indexer.syntax.facts import FROM_TOOL, KINDS, FactLine
from indexer.syntax.names import Wikilink, parse_wikilink

if TYPE_CHECKING:
    from indexer.syntax.page import Page

COMPACTED = "compacted"
ASKED, OUTCOME, FACTS, COMMITS, TRANSCRIPT = "Asked", "Outcome", "Facts", "Commits", "Transcript"
_TOOL_SECTIONS = (COMMITS, "Errors", "Files", "Commands")
SECTIONS = (ASKED, OUTCOME, FACTS, *_TOOL_SECTIONS, TRANSCRIPT)
# Releases before topic pages kept facts on the page itself. Two marks may follow such a fact's links:
# its day and who answers for it, and the later fact that supersedes or repeats it.
_ORIGIN = re.compile(
    r" \((?:(\d{4}-\d\d-\d\d), )?(model(?:, flagged|, unverified|, kept by a person)?|written by a person)\)"
)
_SUCCESSOR = re.compile(r"\s+\((superseded\s+by|repeated\s+in)\s+(\[\[[^\[\]]*#\^(\w+)[^\[\]]*\]\])\)")
_CITATION = re.compile(r" ?\[\[[^\[\]]*\|↗\]\]")
_PART_START = rf"\n(?=[-*+] |#+ (?:{'|'.join(SECTIONS)})\n)|\n\s*\n(?![ \t])"
_BLOCK_MARK = r"(?m)^<!-- /?memkit\b.*-->\s*"
_HEADING = r"#{1,6} +(.*?)[ #]*|(.*)\n(?:-{2,}|=+)"
_TURN_ID_LENGTH = 8
_ITEM = r"(?s)[-*+] +(.*?)(?:\s+\^([\w-]{1,64}))?\s*"
_CITED_TURN = r"#\^(\w+(?=\\?\|)|\w{8}(?=>\)))"  # in a wikilink, or in a Markdown link


class Part(NamedTuple):
    """An item of one of the `SECTIONS`, or with no `section`, any other text."""

    text: str  # as written
    section: str = ""
    block: str = ""  # a fact's id
    cites: tuple[str, ...] = ()  # turns
    from_tool: bool = False
    date: str = ""
    is_flagged: bool = False
    is_replaced: bool = False
    successor: str = ""  # the later fact's id

    @property
    def id(self) -> str:
        """A fact's own id, or that of the turn which the line shortens."""
        return self.block or (self.cites[0] if self.cites and self.section != FACTS else "")


def without_successors(text: str, is_gone: Callable[[Wikilink], bool]) -> str:
    """Return the text without the marks whose link leads to something that is gone."""
    return _SUCCESSOR.sub(
        lambda mark: "" if is_gone(parse_wikilink(" ".join(mark[2].split()))) else mark[0], text
    )


def items_of(page: "Page") -> list[Part]:
    """Return the items of the page's `SECTIONS`; none unless it is compacted."""
    texts = [turn.text for turn in page.turns if not turn.id] if COMPACTED in page.fields else []
    return [part for text in texts for part in parts_of(text) if part.section]


def compacted_facts(page: "Page") -> list[FactLine]:
    """Return the facts that a release before topic pages left on this page."""
    return [_as_fact(part, page.id) for part in items_of(page) if part.block]


def _as_fact(part: Part, session: str) -> FactLine:
    text = unescape_prose(_CITATION.sub("", part.text.removeprefix("- "))).removeprefix(FROM_TOOL)
    kind, _, rest = text.partition(": ")
    return FactLine(
        part.block,
        rest if kind in KINDS else text,
        kind if kind in KINDS else "",
        part.date,
        session,
        tuple(("", turn) for turn in part.cites),
        doubt="the checks flagged it when its page was compacted" * part.is_flagged,
        from_tool=part.from_tool,
        is_replaced=part.is_replaced,
        successor=part.successor,
    )


def parts_of(text: str) -> list[Part]:
    """Split a compacted page's unmarked text, however an editor wrapped it. Section headings are left out."""
    parts: list[Part] = []
    section = ""
    for piece in re.split(_PART_START, re.sub(_BLOCK_MARK, "", text)):
        if heading := re.fullmatch(_HEADING, piece.strip()):
            name = (heading[1] or heading[2] or "").capitalize()
            section = name if name in SECTIONS else ""
            if section:
                continue
        if section and (item := re.fullmatch(_ITEM, piece)):
            words, cites = " ".join(item[1].split()), tuple(re.findall(_CITED_TURN, piece))
            # A failed command whose heading was deleted still differs from a fact: it has no id.
            is_failure = (
                section == FACTS
                and words.startswith("`")
                and bool(cites)
                and not item[2]
                and "](<" not in words
            )
            from_tool = section in _TOOL_SECTIONS or is_failure or words.startswith(FROM_TOOL)
            block = item[2] or ""
            if len(block) == _TURN_ID_LENGTH:  # there so that links to the turn land on this line
                block, cites = "", (block,)
            parts.append(_without_marks(Part(f"- {words}", section, block, cites, from_tool)))
        elif parts and not parts[-1].section:
            parts[-1] = Part(f"{parts[-1].text}\n\n{piece}")
        else:
            parts.append(Part(piece))
    return parts


def _without_marks(part: Part) -> Part:
    """Move what memkit noted about a fact from its text to its fields."""
    if part.block and (later := _SUCCESSOR.search(part.text)):
        cites = tuple(turn for turn in part.cites if turn != later[3])
        text = part.text.replace(later[0], "")
        part = part._replace(
            text=text, cites=cites, is_replaced=later[1] != "repeated in", successor=later[3]
        )
    if not part.block or not (marks := list(_ORIGIN.finditer(part.text))):
        return part
    mark = marks[-1]  # an earlier one is the model's own wording
    text = part.text[: mark.start()] + part.text[mark.end() :]
    return part._replace(text=text, date=mark[1] or "", is_flagged=mark[2] == "model, flagged")
