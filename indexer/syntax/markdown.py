"""Obsidian's additions to Markdown, as rules for markdown-it: wikilinks, tags, comments and maths."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from indexer.syntax.names import BEFORE_TURN, MARKDOWN, REF, TURN_REF, WIKILINK, WIKILINK_PATTERN

Rule = Callable[[StateInline, bool], bool]

_TAG = re.compile(r"#((?:[\w/-]|[^\x00-\xbf\u2000-\u206f\u2e00-\u2e7f\u3000-\u303f\uff00-\uff20])+)")
# markdown-it's own search for the end of a label is very slow in a run of open brackets.
_LABEL = re.compile(r"!?\[(?:[^\[\]]{1,2000}+|\[[^\[\]]{0,2000}+\]){0,20}+\]")
_COMMENT = "%%"
_WORTH_PARSING = re.compile(r"[\[#]|%%")
_MAX_NESTING = 100  # the default would lose the links of a list ten levels deep
_PIECE_CHARACTERS = 20_000


class Mark(NamedTuple):
    kind: str  # a kind of link, "tag", or the edge of a comment
    text: str
    line: int  # from 0


def parse_markdown(text: str) -> Iterator[Mark]:
    """Yield the links and tags in `text`, without those in code, comments, maths or HTML."""
    return _outside_comments(_all_marks(text))


def _all_marks(text: str) -> Iterator[Mark]:
    parser, references = _parser(), dict[str, object]()
    for block in _blocks(text, references):
        if block.type == "inline" and block.map and _WORTH_PARSING.search(block.content):
            line = block.map[0]
            for piece in _pieces(block.content):
                yield from _marks(piece, line, parser.inline.parse(piece, parser, references, []))
                line += piece.count("\n")


class Heading(NamedTuple):
    text: str
    level: int
    line: int  # from 0


def headings_in(text: str) -> list[Heading]:
    """Return the headings as Markdown reads them, so not a comment in a code block."""
    return [
        Heading(inline.content, int(block.tag[1]), block.map[0])
        for block, inline in pairwise(_blocks(text))
        if block.type == "heading_open" and block.map
    ]


def is_in_fence(text: str, place: int) -> bool:
    line = text.count("\n", 0, place)
    return any(block.type == "fence" and block.map and line in range(*block.map) for block in _blocks(text))


class _KeptBlocks(list[Token]):
    """Keeps only the tokens that are read here. In a long list the others would take most of the memory."""

    def append(self, token: Token) -> None:
        if token.type in ("inline", "fence", "heading_open"):
            super().append(token)


def _blocks(text: str, references: dict[str, object] | None = None) -> list[Token]:
    blocks = _KeptBlocks()
    _parser().block.parse(text, _parser(), {} if references is None else references, blocks)
    return blocks


def _pieces(paragraph: str) -> Iterator[str]:
    """Cut a huge paragraph between lines: its tokens can take a hundred times its size."""
    start = 0
    while end := paragraph.find("\n", start + _PIECE_CHARACTERS) + 1:
        yield paragraph[start:end]
        start = end
    yield paragraph[start:]


def _marks(source: str, line: int, tokens: list[Token]) -> Iterator[Mark]:
    counted = 0
    for token in tokens:
        if token.type == "code_inline" and TURN_REF.fullmatch(token.content):  # as refs are often written
            yield Mark(
                REF, token.content, line + source.count("\n", counted, source.find(token.content, counted))
            )
        elif "mark" in token.meta:
            kind, text, place = token.meta["mark"]
            line, counted = line + source.count("\n", counted, place), max(counted, place)
            yield Mark(kind, text, line)


def _outside_comments(marks: Iterator[Mark]) -> Iterator[Mark]:
    """Drop the marks in comments, which may span paragraphs. An unclosed one must start its line."""
    opening, hidden = None, list[Mark]()
    for mark in marks:
        if mark.kind == _COMMENT:
            opening, hidden = None if opening else mark, []
        elif opening:
            hidden.append(mark)
        else:
            yield mark
    if opening and opening.text != "\n":
        yield from hidden


def _push_mark(state: StateInline, silent: bool, kind: str, text: str, end: int) -> bool:
    if not silent:
        state.push(kind, "", 0).meta["mark"] = (kind, text, state.pos)
    state.pos = end
    return True


def _before(state: StateInline) -> str:
    return state.src[state.pos - 1] if state.pos else "\n"


def _obsidian(state: StateInline, silent: bool) -> bool:
    source, place = state.src, state.pos
    state.pending = ""  # plain text is not wanted, and gathering a long run of it takes quadratic time
    if source[place] in "![":
        found = WIKILINK_PATTERN.match(source, place, state.posMax)
        # [[1]](address) is a Markdown link whose text has brackets.
        if found and not source.startswith(("(http://", "(https://"), found.end()):
            return _push_mark(state, silent, WIKILINK, found[0], found.end())
    elif source[place] == "#":
        return _after_hash(state, silent)
    elif source.startswith(_COMMENT, place):
        return _push_mark(state, silent, _COMMENT, _before(state), place + 2)
    elif source.startswith("$$", place) and (end := source.find("$$", place + 2, state.posMax)) > 0:
        state.pos = end + 2
        return True
    return False


def _after_hash(state: StateInline, silent: bool) -> bool:
    if ref := TURN_REF.match(state.src, max(0, state.pos - BEFORE_TURN), state.posMax):
        return _push_mark(state, silent, REF, ref[0], ref.end()) if ref.end(1) == state.pos else False
    tag = _TAG.match(state.src, state.pos, state.posMax)
    if tag and _before(state).isspace() and tag[1].strip("/") and not tag[1].isdigit():
        return _push_mark(state, silent, "tag", tag[1].strip("/"), tag.end())
    return False


def _marking(rule: Rule) -> Rule:
    """Wrap one of markdown-it's own rules, to note where its link stands."""

    def marking(state: StateInline, silent: bool) -> bool:
        place, known = state.pos, len(state.tokens)
        if not _LABEL.match(state.src, place) or not rule(state, silent):
            return False
        for token in state.tokens[known : known + 2]:  # pending text may come first
            if token.type in ("link_open", "image"):
                token.meta["mark"] = (MARKDOWN, token.attrGet("href") or token.attrGet("src") or "", place)
                break
        return True

    return marking


def _reference(state: StateBlock, line: int, last: int, silent: bool) -> bool:
    """Parse a link's definition, except `[^1]: [[Page]]`, which is a footnote."""
    is_footnote = state.src.startswith("[^", state.bMarks[line] + state.tShift[line])
    return not is_footnote and rules_block.reference(state, line, last, silent)


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"maxNesting": _MAX_NESTING}).disable(["emphasis", "entity", "newline"])
    parser.block.ruler.at("reference", _reference)
    parser.inline.ruler.before("link", "obsidian", _obsidian)
    parser.inline.ruler.at("link", _marking(rules_inline.link))
    parser.inline.ruler.at("image", _marking(rules_inline.image))
    return parser
