"""Builds the marked block in which memory reaches a model: quoted, and within a budget."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from indexer.db.catalog import NOTE_TYPES, Entry, fields_of, overrides_of, unique_ref
from indexer.syntax.header import is_true
from indexer.syntax.reasons import HOW, WHY, statement_of
from indexer.text.tokens import BYTES_PER_TOKEN
from memkit.format.injected import CLOSE, OPEN
from memkit.format.quoting import one_line, quoted
from memkit.reading.viewer import Viewer

if TYPE_CHECKING:
    from indexer.db.facts import Fact
    from memkit.trust.standing import Note

_NOTE_BYTES = 700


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


def fact_item(viewer: Viewer, fact: "Fact", why: str) -> Item:
    head = one_line(f"{fact.time[:10]} {fact.kind.lower() or 'fact'} [{fact.ref}]", 400)
    return Item(fact.ref, f"{head} {quote_prose(viewer, fact.text, _NOTE_BYTES)}", why)


def note_item(viewer: Viewer, note: "Note", why: str, *, brief: bool = False) -> Item:
    """Return a note on one line. A brief one has no date and no reasons."""
    page, text = note.entry, statement_of(note.text) if brief else note.text
    text = " ".join(text.replace(WHY, "Why:").replace(HOW, "How:").split())
    title, words = (re.sub(r"\W+", "", part.casefold()) for part in (page.title[:30], text))
    # The title goes if it was cut from the text, or may repeat a part that was retracted.
    if title not in words and not any(found.turn for found in overrides_of(viewer.index, page)):
        text = f"{page.title}: {text}"
    ref, source = unique_ref(viewer.index, page), one_line(label(viewer, page), 80)
    head = source.partition(" note")[2] if brief else f"{page.time[:10]} {source}"
    said = f" (said {note.times} times)" if note.times > 1 else ""
    line = f"{head} [{one_line(ref, 400)}] {quote_prose(viewer, text, _NOTE_BYTES)}{said}"
    return Item(ref, line.lstrip(), why)


def is_unattended(viewer: Viewer, page: Entry) -> bool:
    return is_true(fields_of(viewer.index, [page])[page.path], "unattended")


def label(viewer: Viewer, page: Entry) -> str:
    """Return the kind of a page, and who wrote it unless that was this user."""
    if page.type not in NOTE_TYPES:
        return page.type or "page"
    note = viewer.notes_among([page])[page.path]
    is_own = not page.agent and (not note.author or note.author == viewer.workspace.user)
    return f"{page.type} note {'' if is_own else note.label}".strip()
