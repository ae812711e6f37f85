"""A long session as a list of its exchanges: what was asked, and how each reply ended."""

from heapq import nlargest
from typing import NamedTuple

from indexer.syntax.names import join_ref, split_ref
from indexer.syntax.turns import PAGE, Turn
from indexer.text.sentences import sentences
from memkit.format.quoting import one_line
from memkit.reading.showing import Opened

_LONG_BYTES = 12_000
_SHARE = 0.09  # of the text's size, so that with a heading it is a tenth
_LEAST_BYTES, _MOST_BYTES = 44, 400  # of a quoted line
_MARKS_BYTES = 24  # what an exchange costs besides its ref and its words


class _Exchange(NamedTuple):
    opening: Turn
    closing: Turn | None  # the agent's last message
    size: int


def is_long_session(opened: Opened) -> bool:
    has_dialogue = any(turn.speaker in ("user", "agent") for turn in opened.turns)
    return has_dialogue and not opened.focus and len(opened.text.encode()) > _LONG_BYTES


def outline(opened: Opened, most_bytes: int = 1 << 30) -> str:
    """Return a line or two per exchange. If they cannot all fit, the shortest exchanges are only counted."""
    room = min(most_bytes, int(_SHARE * len(opened.text.encode())))
    written = "\n".join(turn.text for turn in opened.turns if turn.speaker == PAGE).strip()
    lines = [one_line(written, room // 4), ""] if written else []
    room -= len("".join(lines).encode())
    exchanges = _exchanges(opened.turns)
    overhead = len(opened.ref.encode()) + _MARKS_BYTES
    shown = set(nlargest(max(1, room // (overhead + _LEAST_BYTES + 10)), exchanges, key=lambda e: e.size))
    each = room // len(shown) - overhead
    day, skipped = "", 0
    for exchange in exchanges:
        if exchange not in shown:
            skipped += 1
            continue
        if exchange.opening.time[:10] > day:
            lines.append(day := exchange.opening.time[:10])
        lines += _lines(opened, exchange, each)
    return "\n".join(lines + [f"(and {skipped} shorter exchanges between these)"] * bool(skipped))


def _exchanges(turns: list[Turn]) -> list[_Exchange]:
    groups: list[list[Turn]] = []
    for turn in turns:
        if turn.speaker == "user" or (not groups and turn.speaker in ("agent", "plan")):
            groups.append([])
        if groups:
            groups[-1].append(turn)
    return [
        _Exchange(
            group[0],
            next((turn for turn in reversed(group[1:]) if turn.speaker == "agent"), None),
            sum(len(turn.text) for turn in group),
        )
        for group in groups
    ]


def _lines(opened: Opened, exchange: _Exchange, size: int) -> list[str]:
    opening, closing = exchange.opening, exchange.closing
    if size < 2 * _LEAST_BYTES:
        closing = None
    asked = _gist(opened, opening, size // 2 if closing else size)
    lines = [f"[{join_ref(split_ref(opened.ref)[0], opening.id)}] {asked}"]
    if closing:
        lines.append(f" → #{closing.id} {_gist(opened, closing, size - len(asked.encode()))}")
    return lines


def _gist(opened: Opened, turn: Turn, size: int) -> str:
    """Return a turn's start, without its headings and such openings as "Done." that say nothing."""
    if turn.id in opened.corrections:
        return one_line(f"RETRACTED: {opened.corrections[turn.id]}", min(size, _MOST_BYTES))
    pieces = sentences(turn.text[:4000])
    telling = [text for text in pieces if len(text) > 20 and text[0] != "#" and not text.endswith(":")]
    return one_line(" ".join((turn.speaker == "agent" and telling) or pieces), min(size, _MOST_BYTES))
