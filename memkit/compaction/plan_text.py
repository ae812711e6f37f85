"""Writes and reads the items of a plan, in the Markdown that a person edits.

- keep: The pool is capped at 20. [t2]
  > "capped at 20" [t2]
  > Flagged: [t9] may change it
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from indexer.syntax.compacted import FACTS
from indexer.syntax.escaping import escape_prose, unescape_prose
from memkit.compaction.material import Material
from memkit.format.ids import derived_id
from memkit.llm.citations import Line, Quotation, cite, parse_line
from memkit.llm.faithfulness import closest_words

KEEP, DROP = "keep", "drop"
FLAGGED, DROPPED = "Flagged", "Dropped"

_HANDLE_LENGTH = 7
# The first word is a person's decision, or in the review what memkit proposes.
_ITEM = re.compile(
    rf"[-*+] +(?:\**((?i:{KEEP}|{DROP})|flagged|dropped|proposed)\**:\** *)?(.*?)"
    r"((?: \[t\d+(?:, ?t\d+)*\])?)(?: \^(\w+))?\s*"
)
_QUOTE = re.compile(r'> *"(.*)"((?: \[t[\dt, ]+\])?)')
_REASON = re.compile(rf"> *({FLAGGED}|{DROPPED}): (.*)")


class Item(NamedTuple):
    line: Line
    word: str = ""  # KEEP, DROP, or any other, which decides nothing
    status: str = ""  # FLAGGED or DROPPED
    reason: str = ""
    handle: str = ""  # in the review: of the line in the page's file


def handle_of(page_id: str, line: Line) -> str:
    """Return a short name for the line, which changes with its text and its labels."""
    return derived_id(_HANDLE_LENGTH, page_id, line.text, cite(line.labels))


def sources_of(line: Line, material: Material, size: int) -> Iterator[tuple[str, str]]:
    """Yield each quotation with its labels, or for a fact that has none, the closest words of its turns."""
    for text, labels in line.quotes:
        yield text, cite(labels)
    for label in line.labels if line.section == FACTS and not line.quotes else ():
        if label in material.shown:
            yield closest_words(line.text, material.shown[label], size), cite([label])


def render_item(item: Item, quoted: list[str]) -> str:
    """Return the item with its reason, and with each of `quoted` as a line below it."""
    head = [f"{item.word}:" * bool(item.word), escape_prose(item.line.text), cite(item.line.labels)]
    rows = [" ".join(filter(None, ["-", *head, f"^{item.handle}" * bool(item.handle)]))]
    reasons = [f"{item.status}: {item.reason}"] if item.reason else []
    return "\n  > ".join([*rows, *map(escape_prose, [*quoted, *reasons])])


def parse_items(body: str) -> list[Item]:
    """Return the items of every list, each line with its heading as its section."""
    items: list[Item] = []
    section = ""
    # An editor may wrap a long item, or what stands below it.
    body = re.sub(r"\n[ \t]+(?=[^\s>])(?![-*+] )", " ", body)
    body = re.sub(rf'\n[ \t]+> (?!"|{FLAGGED}: |{DROPPED}: |\\?\[?t\d|\d{{4}}-)', " ", body)
    for row in map(str.strip, body.split("\n")):
        if row.startswith("## "):
            section = row[3:].strip().capitalize()
        elif found := _ITEM.fullmatch(row):
            text, labels = unescape_prose(found[2]), _numbers(found[3])
            line = Line(text, labels) if labels or section not in (FACTS, DROPPED) else parse_line(text)
            items.append(
                Item(line._replace(section=section), (found[1] or "").lower(), handle=found[4] or "")
            )
        elif items and (found := _REASON.fullmatch(unescape_prose(row))):
            items[-1] = items[-1]._replace(status=found[1], reason=found[2])
        elif items and (found := _QUOTE.fullmatch(unescape_prose(row))):
            line = items[-1].line
            quotes = (*line.quotes, Quotation(found[1], _numbers(found[2])))
            items[-1] = items[-1]._replace(line=line._replace(quotes=quotes))
    return items


def _numbers(labels: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,7}", labels)))
