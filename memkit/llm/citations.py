"""Reads and writes lines that cite turns by label, the form in which a model states facts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from indexer.syntax.compacted import FACTS
from memkit.llm import Reply


class Line(NamedTuple):
    """One item of a compacted page: a model's fact, or something that code carried over."""

    text: str
    labels: tuple[int, ...] = ()  # of the turns that it rests on
    section: str = FACTS


_LABEL = r"t\d{1,7}"
_CITATION = re.compile(rf"(?i)[\[(【]\s*({_LABEL}(?:(?:[\s,;&–-]|and)+t?\d{{1,7}})*)[\s,]*[\])】]")
_RANGE = re.compile(r"(\d+)(?:\s*[–-]\s*[tT]?(\d+))?")
_BULLET = re.compile(r"^\s*(?:(?:[-*+•>]|#{1,6}|\d{1,3}[.)])\s+)+")
_LONGEST_RANGE = 12


def cite(labels: Sequence[int]) -> str:
    return f"[{', '.join(f't{label}' for label in labels)}]" if labels else ""


def parse_line(text: str) -> Line:
    """Read a line. Labels may stand anywhere, as `[t3, t5]`, `[t3][t5]`, `(t3)` or `[t3-t5]`."""
    labels: list[int] = []
    for first, last in _RANGE.findall(",".join(_CITATION.findall(text))):
        span = range(int(first), int(last or first) + 1)
        labels += span if 0 < len(span) <= _LONGEST_RANGE else (int(first), int(last))
    words = " ".join(_CITATION.sub("\0", _BULLET.sub("", text)).split())
    words = re.sub(r"(?<=[.!?。])(?:[ ,]*\0)+\.?$|(?:[ ,]*\0)+", "", words)
    return Line(_BULLET.sub("", words).strip(), tuple(dict.fromkeys(labels)))


def parse_reply(reply: Reply) -> list[Line]:
    """Return every list item, and any other line that cites a turn."""
    rows = reply.text.split("\n")
    if reply.cut_off and not rows[-1].rstrip().endswith("]"):
        rows.pop()
    lines = ((row, parse_line(row)) for row in rows)
    return [line for row, line in lines if line.text and (line.labels or re.match(r"\s*[-*•] ", row))]
