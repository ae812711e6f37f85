"""The marked block in which memkit writes a summary or an overview. The rest of the page is a person's."""

import re
import zlib
from typing import NamedTuple
from urllib.parse import unquote

from indexer.syntax.files import Decoded, unix_lines

SUMMARY, OVERVIEW = "summary", "overview"
SHORT = "short"  # what stands for the transcript on a compacted page
# Home, a project's page, and the overviews that they embed.
OVERVIEW_TYPES = ("home", "hub", OVERVIEW)

_SIGN = "<!-- memkit:"
_OPENING = re.compile(rf"(?m)^{_SIGN}({SUMMARY}|{OVERVIEW}|{SHORT}) (\w*) -->[ \t]*\r?$")
_CLOSING = "<!-- /memkit -->"
_CLOSING_LINE = re.compile(rf"(?m)^{_CLOSING}(?=[ \t]*\r?$)")
_FENCED = re.compile(r"(?ms)^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,}).*?^[ \t]*\1[`~]*[ \t]*\r?$")
_CONFLICT_START = re.compile(r"(?m)^<{7} .*\n\Z")
_LINK = re.compile(r"\]\(<(\.\.?/[^<>#\n]+)#?([^<>\n]*)>\)")
# An editor that wraps lines, escapes a character or follows a rename changes none of the words.
_LINK_ADDRESS = re.compile(r"\]\([^\n\]]{1,900}?\.md[^\n)]*\)")
_LAYOUT = b" \t\n\\*+-_"
# A summary's line, also where it was wrapped or has lost the marks around it.
SUMMARY_LINE = re.compile(
    r"(?m)^[-*+] +\*\*(?P<label>[^*\n]{1,40}):\*\*(?P<words>(?:.|\n(?![-*+#]|\s*$)){0,2000}?)"
    r"\[[^\[\]]{0,40}\]\(#(?:\^|%5E)(?P<turn>\w+)\)(?:[ \t]*\r?\n)?"
)


class Derived(NamedTuple):
    kind: str
    text: str  # between the marks, with Unix line ends
    edited: bool  # its words are no longer those that memkit wrote
    start: int  # where it stands in the page's text, marks included
    end: int

    @property
    def links(self) -> list[tuple[str, str, int]]:
        """The target, the anchor and the line, counted from the opening mark, of each link to a page."""
        lines = enumerate(self.text.split("\n"), 2)
        return [(unquote(to), anchor, line) for line, text in lines for to, anchor in _LINK.findall(text)]


def derived_in(text: str, start: int = 0, end: int = 1 << 40) -> Derived | None:
    """Return the first block between `start` and `end`, if both of its marks are there."""
    place = text.find(_SIGN, start, end)
    opening = _OPENING.search(text, place, end) if place >= 0 else None
    is_fenced = opening and any(text.find(sign, start, opening.start()) >= 0 for sign in ("```", "~~~"))
    for fence in _FENCED.finditer(text, start, end) if is_fenced else ():  # marks in there were only said
        if not opening or fence.start() > opening.start():
            break
        opening = _OPENING.search(text, fence.end(), end) if fence.end() > opening.start() else opening
    closing = _CLOSING_LINE.search(text, opening.end(), end) if opening else None
    if not opening or not closing:
        return None
    inside = unix_lines(text[opening.end() : closing.start()]).strip("\n")
    # When git merges two versions of a block, its conflict begins on the line before the opening mark.
    conflict = _CONFLICT_START.search(text, start, opening.start()) if "\n>>>>>>> " in inside else None
    begins = (conflict or opening).start()
    return Derived(opening[1], inside, opening[2] != _check(inside), begins, closing.end())


def render_derived(kind: str, text: str = "") -> str:
    inside = f"\n{text}\n\n" if text else ""
    return f"{_SIGN}{kind} {_check(text)} -->\n{inside}{_CLOSING}"


def with_derived(page: str, block: Derived, text: str) -> str:
    """Return the page's text with `text` in its `block`."""
    new = render_derived(block.kind, text).replace("\n", Decoded(page).newline)
    return page[: block.start] + new + page[block.end :]


def without_block(page: str) -> str:
    block = derived_in(page)
    return page[: block.start] + page[block.end :].lstrip("\r\n") if block else page


def checksum_of(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _check(text: str) -> str:
    words = _LINK_ADDRESS.sub("", text).encode(errors="replace").translate(None, _LAYOUT)
    return f"{zlib.crc32(words):08x}"
