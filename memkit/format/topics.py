"""Adds the lines of facts to a page's text, and takes them out."""

import re
from collections.abc import Iterable, Sequence

from indexer.syntax.facts import SECTIONS, FactLine, fact_lines, section_named
from indexer.syntax.files import Decoded
from indexer.syntax.header import read_header
from indexer.syntax.page import Page
from indexer.syntax.turns import parse_turns
from memkit.format.ids import derived_id

LEARNED = "records/learned.txt"
_SUCCESSOR = re.compile(
    r",?\s*replaced\s+(?:\[[^\[\]]*\]\([^#\n]*#(?:\^|%5[Ee])\w{7}>?\)|\[\[[^\[\]]*#\^\w{7}\b[^\[\]]*\]\])"
)


def facts_of_page(text: str) -> list[FactLine]:
    """Return the facts of a page's whole text, placed in that text whatever its line ends."""
    header = read_header(text)
    return fact_lines(Page("", text, header, parse_turns(text, header.body)))


def with_lines(text: str, section: str, lines: Sequence[str]) -> str:
    """Return a topic page with `lines` after the last fact of `section`, which is added if need be."""
    if not lines:
        return text
    from indexer.syntax.markdown import headings_in

    newline = Decoded(text).newline
    rows = (text if text.endswith("\n") else text + newline).split("\n")[:-1]
    outline = "\n".join("" if row.startswith(("- ", "---")) else row for row in rows)  # quick to parse
    headings = [(section_named(found.text), found.line) for found in headings_in(outline)]
    start = next((line for name, line in headings if name == section), None)
    later = SECTIONS[SECTIONS.index(section) + 1 :]
    ends = (line for name, line in headings if (name in later if start is None else line > start))
    end = next(ends, len(rows))
    while end and not rows[end - 1].strip():
        end -= 1
    is_in_list = start is not None and re.search(r"\^[\w-]+\s*$", rows[end - 1])
    added = [*(["", f"## {section}", ""] if start is None else [] if is_in_list else [""]), *lines]
    added += [""] * bool(rows[end:] and rows[end].strip())
    return "\n".join([*rows[:end], *(row + newline[:-1] for row in added), *rows[end:], ""])


def without_facts(text: str, facts: Iterable[FactLine]) -> str:
    """Return the text without these of its lines, and without a heading that they leave empty."""
    kept, done, sections = [], 0, set()
    for fact in sorted(facts, key=lambda fact: fact.start):
        kept.append(text[done : fact.start])
        done = fact.end
        sections.add(fact.section)
    return without_empty("".join(kept) + text[done:], sections)


def without_empty(text: str, sections: Iterable[str]) -> str:
    """Return the text without the headings of these sections that have nothing under them."""
    for section in sections:
        text = re.sub(rf"(?m)^## {section}\s*(?=^## )|(?<=\n)\r?\n## {section}\s*\Z", "", text)
    return text


def without_successor(line: str) -> str:
    return _SUCCESSOR.sub("", line)


def wording_hash(project: str, text: str) -> str:
    """Return the hash under which the record of learning lists a fact as it was filed."""
    return derived_id(8, project, *text.casefold().rstrip(".。").split())
