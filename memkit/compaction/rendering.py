"""Renders the compacted page: its header, its lines by section, and the text that stays as it was."""

import re
from collections.abc import Mapping, Sequence

from indexer.syntax.compacted import COMPACTED, FACTS, FROM_TOOL, MODEL, SECTIONS, origin_mark
from indexer.syntax.escaping import escape_prose
from indexer.syntax.files import decode
from indexer.syntax.folding import unfolded
from indexer.syntax.names import wikilink
from indexer.syntax.turns import PAGE, TOOL, join_blocks
from indexer.text.dates import now
from memkit.compaction.material import Material
from memkit.format.headers import set_fields
from memkit.format.ids import derived_id
from memkit.llm.citations import Line
from memkit.llm.faithfulness import telling_words

# One less than a turn's id, so that a fact in bold is never read as a tool call.
_FACT_ID_LENGTH = 7


def render_page(
    material: Material, lines: Sequence[Line], origins: Mapping[Line, str], original_path: str
) -> bytes:
    page = material.page
    blocks = [
        (turn.speaker == PAGE, unfolded(f"\n{page.text[turn.start : turn.end]}").strip("\n"))
        for turn in material.kept
    ]
    # Unmarked text goes first: after a turn it would read as part of that turn.
    prose = "\n\n".join(text for unmarked, text in blocks if unmarked)
    for section in SECTIONS:
        rows = dict.fromkeys(
            _item(material, line, origins.get(line, MODEL), original_path)
            for line in lines
            if line.section == section
        )
        prose = _with_items(prose, section, [row for row in rows if row not in prose.split("\n")])
    body = join_blocks(
        [f"{prose.lstrip(chr(10))}\n", *(f"{text}\n" for unmarked, text in blocks if not unmarked)]
    )
    header = set_fields(page.text[: page.header.body], {COMPACTED: now().date().isoformat()})
    decoded = decode(material.data)
    return decoded.encode(f"{header}\n{body}".replace("\n", decoded.newline))


def _item(material: Material, line: Line, origin: str, original_path: str) -> str:
    turns = dict.fromkeys(material.turns[label].id for label in line.labels)
    links = "".join(" " + wikilink(original_path, "↗", f"^{turn}" if turn else "") for turn in turns)
    if line.section != FACTS:
        return f"- {escape_prose(line.text)}{links}"
    source = FROM_TOOL if _repeats_tool(material, line) else ""
    mark = origin_mark(fact_date(material, line), origin)
    return f"- {source}{escape_prose(line.text)}{links}{mark} ^{fact_id(material, line)}"


def fact_id(material: Material, fact: Line) -> str:
    turns = dict.fromkeys(material.turns[label].id for label in fact.labels)
    return derived_id(_FACT_ID_LENGTH, material.entry.id, fact.text, *turns)


def fact_date(material: Material, fact: Line) -> str:
    """Return the day of the last turn that the fact cites."""
    return (max(material.turns[label].time for label in fact.labels) or material.entry.ended)[:10]


def _repeats_tool(material: Material, fact: Line) -> bool:
    """Tell whether most of a fact's words are in its cited tool calls, and not in what anyone said there."""
    cited = [material.turns[label] for label in fact.labels]
    said, called = (
        telling_words(" ".join(turn.text for turn in cited if (turn.speaker == TOOL) == is_tool)).keys()
        for is_tool in (False, True)
    )
    words = telling_words(fact.text).keys()
    return bool(called) and (not said or 2 * len(words & called - said) > len(words))


def _with_items(prose: str, section: str, items: list[str]) -> str:
    """Add the items to the section, which exists already if the page was compacted before."""
    if not items:
        return prose
    added = "\n".join(items)
    if existing := re.search(rf"(?m)^## {section}\n\n- .*(?:\n.+)*", prose):
        return f"{prose[: existing.end()]}\n{added}{prose[existing.end() :]}"
    return f"{prose}\n\n## {section}\n\n{added}"
