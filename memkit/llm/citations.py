"""Reads and writes lines that cite turns by label, the form in which a model states facts and rules.

- The pool is capped at 20. [t3, t5]
- The pool is capped at 20. > "capped at 20 in db/pool.py" [t3] > "keep it at 20" [t5]
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from memkit.llm import Reply


class Quotation(NamedTuple):
    text: str
    labels: tuple[int, ...]  # of the turns that are said to hold it


class Line(NamedTuple):
    """A model's statement."""

    text: str
    labels: tuple[int, ...] = ()  # of the turns that it rests on
    quotes: tuple[Quotation, ...] = ()


_LABELS = r"t\d{1,7}(?:(?:[\s,;&–-]|and)+t?\d{1,7})*"
_CITATION = re.compile(rf"(?i)[\[(【]\s*({_LABELS})[\s,]*[\])】]")
_RANGE = re.compile(r"(\d+)(?:\s*[–-]\s*[tT]?(\d+))?")
_BULLET = re.compile(r"^\s*(?:(?:[-*+•>]|#{1,6}|\d{1,3}[.)])\s+)+")
_OPENS = r"""(?<![^\s.。\])】])> ?["“„«「]"""
_QUOTED = re.compile(
    rf"""(?i){_OPENS}((?:(?!{_OPENS}).)+?)["”“»」](?=[ .,]*(?:[\[(【] ?{_LABELS}|{_OPENS}|$))"""
)
_UNCLOSED = re.compile(rf"""{_OPENS}[^"”“»」]*$""")
_ELLIPSIS = re.compile(r"\[?(?:\.{3,}|…)\]?")
# Models drop or restyle Markdown, quotation marks and dashes when they copy.
_NOT_COPIED = re.compile(r"""[\s\\`*_"“”„«»'‘’|#–—-]""")
_LONGEST_RANGE = 12


def cite(labels: Sequence[int]) -> str:
    return f"[{', '.join(f't{label}' for label in labels)}]" if labels else ""


def parse_line(text: str) -> Line:
    """Read a line. Labels may stand anywhere, as `[t3, t5]`, `[t3][t5]`, `(t3)` or `[t3-t5]`."""
    parts = _QUOTED.split(" ".join(_BULLET.sub("", text).split()))
    between, quoted = parts[::2], parts[1::2]
    labels = _labels_in(" ".join(between))
    if quoted:
        between[0] = _UNCLOSED.sub("", between[0])  # the start of a quotation that holds `> "` itself
    quotes = (
        Quotation(words.strip(), next(filter(None, map(_labels_in, between[place:])), labels))
        for place, words in enumerate(quoted, 1)
    )
    words = " ".join(_CITATION.sub("\0", "\0".join(between)).split())
    words = re.sub(r"(?<=[.!?。])(?:[ ,]*\0)+\.?$|(?:[ ,]*\0)+", "", words)
    return Line(_BULLET.sub("", words).strip(), labels, tuple(dict.fromkeys(quotes)))


def _labels_in(text: str) -> tuple[int, ...]:
    labels: list[int] = []
    for first, last in _RANGE.findall(",".join(_CITATION.findall(text))):
        span = range(int(first), int(last or first) + 1)
        labels += span if 0 < len(span) <= _LONGEST_RANGE else (int(first), int(last))
    return tuple(dict.fromkeys(labels))


def rows_of(reply: Reply) -> list[str]:
    """Return a reply's whole lines. Quotations that stand below their item are joined to it."""
    rows = re.sub(rf"\n[ \t]*(?={_OPENS})", " ", reply.text).split("\n")
    return rows[:-1] if reply.cut_off and not rows[-1].rstrip().endswith("]") else rows


def parse_reply(reply: Reply) -> list[Line]:
    """Return every list item, and any other line that cites a turn."""
    lines = ((row, parse_line(row)) for row in rows_of(reply))
    return [line for row, line in lines if line.text and (line.labels or re.match(r"\s*[-*•] ", row))]


def holds_quotation(text: str, quotation: str) -> bool:
    """Return whether `text` has the quoted words. An ellipsis stands for words left out."""
    rest = _comparable(text)
    for piece in _ELLIPSIS.split(quotation):
        if wanted := _comparable(piece).strip(".,;:。"):
            _, found, rest = rest.partition(wanted)
            if not found:
                return False
    return True


def _comparable(text: str) -> str:
    return _NOT_COPIED.sub("", unicodedata.normalize("NFKC", text)).casefold()
