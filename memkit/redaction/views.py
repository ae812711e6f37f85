"""Other readings of a text for the rules to run on, and the way back to positions in the text itself."""

import re
from bisect import bisect_left
from functools import cached_property

from memkit.redaction.marks import Span

# Whatever escaping for a page can have added: backslashes, and numbers for control characters.
# They are left out of plain text too, so that a turn and its page read alike.
_ESCAPES = re.compile(
    rb"""[\\&](?:
        (?:(?<=&)|\\*+&)\#(?P<code>[12]?\d|3[01]|127|133|823[23]|8288|5[5-7]\d{3});
      | (?<=\\)\\*+(?=[`<\[\](:\#%$&~^!\x00-\x08\x0b-\x1f\x7f])
      | (?<=\\)\\*(?=\\)
    )""",
    re.VERBOSE,
)
_TURN_EDGE = b"8288"
# Quotes that only join two halves of a string. Across a space they may part two arguments instead,
# so there the second half must be too long to be a word.
_SEAMS = re.compile(rb"""["'](?<=[\w-].)(?:(?:\s{0,40}\+\s{0,40})?["'](?=[\w-])|\s{1,40}["'](?=[\w-]{16}))""")
SEAM_HINT = r"""[\w-]["'](?:(?:\s*\+\s*)?["'][\w-]|\s+["'][\w-]{16})"""


def _reading(match: re.Match[bytes]) -> bytes:
    if not match.lastgroup or match["code"] == _TURN_EDGE:
        return b""
    return chr(int(match["code"])).encode("utf-8", "surrogatepass")


class View:
    def __init__(self, whole: bytes, noise: re.Pattern[bytes]) -> None:
        self._whole = whole
        self._noise = noise
        self.data = noise.sub(_reading, whole)

    @cached_property
    def _gaps(self) -> tuple[list[int], list[int]]:
        """Where in the view each gap is, and how many bytes are missing after so many gaps."""
        places, missing = [], [0]
        for match in self._noise.finditer(self._whole):
            places.append(match.start() - missing[-1])
            missing.append(missing[-1] + len(match[0]) - len(_reading(match)))
        return places, missing

    def in_whole(self, span: Span) -> Span:
        """Map a span back to the text. A gap at its start belongs to it, as a backslash to what follows."""
        places, missing = self._gaps
        start, end = (position + missing[bisect_left(places, position)] for position in span[:2])
        return Span(start, end, span.kind)


def unescaped(data: bytes) -> View:
    return View(data, _ESCAPES)


def unescaped_bytes(data: bytes) -> bytes:
    """`unescaped(data).data`, at little cost for the many texts that hold no escape."""
    # `find`, since `in` first tries to read its operand as a number.
    return _ESCAPES.sub(_reading, data) if data.find(b"\\") >= 0 or data.find(b"&") >= 0 else data


def joined(data: bytes) -> View:
    return View(data, _SEAMS)
