"""Scores a page: the score halves with each half-life since the page happened or was last used.

It works in whole UTC days, so that every copy of a wiki gives the same scores all day.
"""

import math
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from indexer.db.catalog import Entry
from indexer.text.phrasing import counted
from memkit.retention.uses import Tallies
from memkit.workspace.settings import Settings

if TYPE_CHECKING:
    from indexer.syntax.header import Fields

WEIGHTS = {"hit": 0.25, "link": 0.5, "obsidian": 1.0, "open": 1.0, "edit": 2.0, "restore": 2.0}
UNDATED = 0.5

_STRETCH_PER_DOUBLING = 0.5
_MOST_LIFT_BY_HITS = 0.5
_HALF_LIVES = {"session": "session", "project": "project", "task": "task", "handoff": "task"}


class Score(NamedTuple):
    entry: Entry
    score: float  # from 0 to 1
    cold: bool
    tallies: Tallies
    last_used: str  # a day, or empty
    idle_days: int
    half_life: float  # in days, as stretched by use
    exemption: str  # why it never goes cold, if so

    @property
    def uses(self) -> int:
        return sum(tally.times for tally in self.tallies.values())

    @property
    def why(self) -> str:
        counts = ", ".join(f"{kind} ×{tally.times}" for kind, tally in sorted(self.tallies.items()))
        idle = f"idle {counted(self.idle_days, 'day')}"
        cause = self.exemption or f"{idle}, half-life {self.half_life:,.0f}"
        return f"{cause}; {counts or 'never used'}"


def score_page(entry: Entry, fields: "Fields", tallies: Tallies, day: date, settings: Settings) -> Score:
    """Return the page's score on `day`. A kind of use whose last day is later is left out."""
    if tallies:
        until = day.isoformat()
        tallies = {kind: tally for kind, tally in tallies.items() if _is_day(tally.last, until)}
    last_used = max([tally.last for tally in tallies.values()], default="")
    if exemption := _exemption(entry, fields):
        return Score(entry, 1.0, False, tallies, last_used, 0, math.inf, exemption)
    weight = sum([WEIGHTS.get(kind, 0.0) * tally.times for kind, tally in tallies.items()])
    half_life = settings[f"decay.{_HALF_LIVES.get(entry.type, 'note')}_days"]
    half_life *= 1 + _STRETCH_PER_DOUBLING * math.log2(1 + weight)
    # A search returns pages that nobody reads, so a hit does not end a page's idle time.
    since = max([entry.ended[:10], *(tally.last for kind, tally in tallies.items() if kind != "hit")])
    idle = _days_since(since, day) if since else 0
    score = _decayed(idle, half_life) if since else UNDATED
    if hits := tallies.get("hit"):
        lift = _MOST_LIFT_BY_HITS * (1 - 0.5**hits.times) * _decayed(_days_since(hits.last, day), half_life)
        score += (1 - score) * lift
    if not entry.ended:  # a file's own time would change with every copy
        score = max(UNDATED, score)
        return Score(entry, score, False, tallies, last_used, idle, half_life, "no date")
    return Score(entry, score, score < settings["decay.cold_below"], tallies, last_used, idle, half_life, "")


def _days_since(earlier: str, day: date) -> int:
    return max(0, (day - date.fromisoformat(earlier)).days)


def _decayed(days: int, half_life: float) -> float:
    return float(0.5 ** (days / half_life) if half_life else not days)


def _is_day(text: str, until: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() <= until
    except ValueError:
        return False


def _exemption(entry: Entry, fields: "Fields") -> str:
    if entry.type in ("user", "feedback"):
        return f"{entry.type} note"
    is_work = entry.type in ("task", "handoff")
    if not is_work and "pinned" not in fields:
        return ""
    # Most searches meet neither, and are spared these imports.
    from indexer.syntax.header import is_true, text_of
    from memkit.format.work_fields import state_named

    if is_true(fields, "pinned"):
        return "pinned"
    return f"open {entry.type}" if is_work and state_named(text_of(fields, "status")) != "finished" else ""
