"""Builds the marked block in which memory reaches a model: quoted, and within a budget."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from indexer.db.catalog import NOTE_TYPES, Entry, overrides_of
from indexer.syntax.reasons import HOW, WHY
from indexer.text.tokens import BYTES_PER_TOKEN
from memkit.format.injected import CLOSE, OPEN
from memkit.format.quoting import quoted
from memkit.reading.viewer import Viewer

if TYPE_CHECKING:
    from memkit.reading.standing import Note


class Item(NamedTuple):
    ref: str
    text: str
    why: str
    quotes: tuple[str, ...] = ()  # the refs of turns that it gives as well


class Section(NamedTuple):
    heading: str
    items: list[Item]
    share: float = 1.0  # of the budget, before any section gets more
    more: str = ""  # how to see the items that did not fit
    unlisted: int = 0  # how many there are besides `items`


class Block(NamedTuple):
    text: str = ""
    reasons: dict[str, str] = {}  # by ref  # noqa: RUF012
    left_out: tuple[str, ...] = ()  # the refs of rules that applied, and did not fit


def joined(*blocks: Block) -> Block:
    """Return one marked block with the parts of all these."""
    parts = [block.text.removeprefix(f"{OPEN}\n").removesuffix(CLOSE) for block in blocks if block.text]
    reasons = {ref: why for block in blocks for ref, why in block.reasons.items()}
    left_out = tuple(ref for block in blocks for ref in block.left_out if ref not in reasons)
    return Block(f"{OPEN}\n{''.join(parts)}{CLOSE}" if parts else "", reasons, left_out)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def build(preamble: str, sections: Sequence[Section], tokens: int) -> Block:
    """Fit whole items into `tokens`: each section gets its share, and what is left goes to them in order."""
    sections = [section for section in sections if section.items]
    room = tokens * BYTES_PER_TOKEN - _size(f"{OPEN}\n{preamble}\n{CLOSE}")
    taken: list[list[Item]] = [[] for _ in sections]
    for shares in ([room * section.share for section in sections], [room] * len(sections)):
        for section, items, share in zip(sections, taken, shares, strict=True):
            room -= _fill(section, items, min(share, room))
    if not any(taken):
        return Block()
    body = "".join(_render(section, items) for section, items in zip(sections, taken, strict=True))
    reasons = {ref: item.why for items in taken for item in items for ref in (item.ref, *item.quotes)}
    return Block(f"{OPEN}\n{preamble}\n{body}{CLOSE}", reasons)


def _fill(section: Section, taken: list[Item], room: float) -> int:
    """Add the items that fit to `taken`, and return the bytes used."""
    before = size = _size(_render(section, taken))
    for item in section.items:
        if item not in taken and size - before + len(item.text) - len(section.more) - 20 <= room:
            larger = _size(_render(section, [*taken, item]))
            if larger - before <= room:
                taken.append(item)
                size = larger
    return size - before


def _render(section: Section, taken: list[Item]) -> str:
    if not taken:
        return ""
    lines = [f"- {item.text}" for item in sorted(taken, key=section.items.index)]
    if section.more and (left_out := len(section.items) + section.unlisted - len(taken)):
        lines.append(f"- {left_out} more: {section.more}")
    return "".join(f"{line}\n" for line in (section.heading, *lines) if line)


def quote_prose(viewer: Viewer, text: str, size: int) -> str:
    return quoted(viewer.workspace.redactor.redact(text), size)


def note_text(title: str, text: str) -> str:
    """Return a note on one line, with its title unless that was cut from its first words."""
    text = " ".join(text.replace(WHY, "Why:").replace(HOW, "How:").split())
    words = [re.sub(r"\W+", "", part.casefold()) for part in (title[:30], text)]
    return text if words[0] in words[1] else f"{title}: {text}"


def safe_title(viewer: Viewer, note: "Note") -> str:
    """Return a note's title; its text if a part was retracted, which the title may repeat."""
    is_intact = not any(found.turn for found in overrides_of(viewer.index, note.entry))
    return note.entry.title if is_intact else note.text


def label(viewer: Viewer, page: Entry) -> str:
    """Return the kind of a page, and who wrote it unless that was this user."""
    if page.type not in NOTE_TYPES:
        return page.type or "page"
    note = viewer.notes_among([page])[page.path]
    is_own = not page.agent and note.author == viewer.workspace.user
    return f"{page.type} note {'' if is_own else note.label}".strip()
