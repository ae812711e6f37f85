"""The links and tags that a page holds, as written. `indexer.graph.links` finds what they lead to."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from indexer.syntax.folding import unfolded
from indexer.syntax.header import list_of
from indexer.syntax.names import (
    DERIVED,
    MARKDOWN,
    REF,
    TURN_REF,
    WIKILINK,
    WIKILINK_PATTERN,
    name_key,
    parse_wikilink,
    split_ref,
)
from indexer.syntax.page import Page
from indexer.syntax.turns import PAGE, Turn, render_turn

# Markdown is parsed at about a megabyte a second.
MAX_PARSED_CHARACTERS = 4_000_000

# Header keys whose values name pages even without brackets.
REF_KEYS = ("supersedes", "retracts", "cites")

_MARKDOWN_VALUE = re.compile(r"\[[^\[\]]*\]\((?:<([^<>]+)>|(\S+))\)")
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|www\.")
# Each starts with a literal, which the regex engine finds at memory speed.
_SIGNS = (re.compile(r"\[\["), re.compile(r"\][(:]"), re.compile(r"#(?<![\\#]#)[^\s#]"))


class Link(NamedTuple):
    target: str  # as written, without its anchor; empty for a place on the same page
    anchor: str  # a heading, or ^ and the id of a block or turn
    kind: str
    line: int


class Markup(NamedTuple):
    links: list[Link]
    tags: list[str]  # in lower case, without the #
    complete: bool  # False if the page has more text to parse than the limit


def markup_of(page: Page) -> Markup:
    links, tags = list(_header_links(page)), _header_tags(page)
    room = MAX_PARSED_CHARACTERS
    line, counted = 1, 0
    for start, end in _written_parts(page):
        from indexer.syntax.markdown import parse_markdown

        line, counted = line + page.text.count("\n", counted, start), start
        for mark in parse_markdown(page.text[start : min(end, start + room)]):
            if mark.kind == "tag":
                tags.append(mark.text)
            elif link := _link(mark.kind, mark.text, line + mark.line):
                links.append(link)
        room -= end - start
        if room < 0:
            break
    if (block := page.derived) and not block.edited:
        first = page.text.count("\n", 0, block.start) + 1
        links += [Link(target, anchor, DERIVED, first + down) for target, anchor, down in block.links]
    return Markup(list(dict.fromkeys(links)), list(dict.fromkeys(map(name_key, tags))), room >= 0)


def _written_parts(page: Page) -> Iterator[tuple[int, int]]:
    """The stretches that may hold a link or a tag. A turn as it was imported is escaped and holds none."""
    places = (found.start() for sign in _SIGNS for found in sign.finditer(page.text, page.header.body))
    starts = [turn.start for turn in page.turns]
    holders = ((bisect_right(starts, place) - 1, place) for place in places)
    for number in sorted(
        {number for number, place in holders if number >= 0 and place < page.turns[number].end}
    ):
        turn = page.turns[number]
        if turn.speaker == PAGE or _is_edited(page, turn):
            yield turn.start, turn.end


def _is_edited(page: Page, turn: Turn) -> bool:
    written = page.text[turn.start : turn.end]
    return (unfolded(f"\n{written}") if written[0] == ">" else written).strip() != render_turn(turn).strip()


def _link(kind: str, written: str, line: int) -> Link | None:
    if kind == MARKDOWN and _EXTERNAL.match(written):
        return None
    target, _, anchor = written.partition("#")
    if kind == WIKILINK:
        _, target, anchor, _ = parse_wikilink(written)
    elif kind == MARKDOWN:
        target, anchor = unquote(target), unquote(anchor)
    elif kind == REF and anchor:
        anchor = "^" + anchor
    target, anchor = sys.intern(target.strip()), anchor.strip()  # one copy, however often it is linked
    return Link(target, anchor, kind, line) if target or anchor else None


def _header_links(page: Page) -> Iterator[Link]:
    if not page.header.body:  # a broken header is read as text
        return
    # What an import copies from a log is not the user's markup.
    copied = ("title", "files", "folder", "branch") if "session" in page.fields else ()
    for key, values in page.fields.items():
        whole = values if isinstance(values, str) else "".join(values)
        if key in copied or not ("[" in whole or "#" in whole or key in REF_KEYS):
            continue
        listed = [values] if isinstance(values, str) else values
        written = [link for value in listed for link in _in_value(key, value.strip())]
        lines = _header_lines(page, key, [text for _, text in written])
        yield from filter(None, (_link(*link, line) for link, line in zip(written, lines, strict=True)))


def _in_value(key: str, value: str) -> list[tuple[str, str]]:
    if "[[" in value:
        return [(WIKILINK, written) for written in WIKILINK_PATTERN.findall(value)]
    if found := _MARKDOWN_VALUE.fullmatch(value):
        return [(MARKDOWN, found[1] or found[2])]
    if key in REF_KEYS:
        return [(REF, "#".join(split_ref(value)))]
    return [(REF, found[0]) for found in TURN_REF.finditer(value)]


def header_line(page: Page, key: str, value: str = "") -> int:
    """The line of the header on which `key`, or this part of its value, stands."""
    return _header_lines(page, key, [value])[0]


def _header_lines(page: Page, key: str, values: list[str]) -> list[int]:
    """Return each value's line. They are in the header's order, so each search goes on from the last."""
    source = page.text[: page.header.end]
    place = source.find(f"\n{key}:") + 1
    if not place and (found := re.search(rf"(?im)^[ \t\"']*{re.escape(key)}[ \t\"']*:", source)):
        place = found.start()
    line, lines = source.count("\n", 0, place) + 1, []
    for value in values:
        start = max(place, source.find(value.strip("![]"), place))
        line, place = line + source.count("\n", place, start), start
        lines.append(line)
    return lines


def _header_tags(page: Page) -> list[str]:
    words = (word for value in list_of(page.fields, "tags") for word in re.split(r"[,;，；、\s]+", value))
    return [tag for word in words if (tag := word.strip("#＃/"))]
