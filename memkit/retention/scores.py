"""Scores how warm pages are, to find the cold ones and to order equally good hits.

A score halves with each half-life since the page happened or was last used.
It works in whole UTC days, so that every copy of a wiki gives the same scores all day.
"""

import math
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from indexer.db.catalog import Entry, Scope, entries, fields_of
from indexer.search.pages import Match, in_order
from indexer.text.dates import now
from indexer.text.phrasing import counted
from memkit.format.ids import page_key
from memkit.retention.obsidian import RecentFiles
from memkit.retention.uses import Tallies, add_to, read_uses
from memkit.workspace.settings import Settings
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from indexer.syntax.header import Fields


WEIGHTS = {"hit": 0.25, "link": 0.5, "obsidian": 1.0, "open": 1.0, "edit": 2.0, "restore": 2.0}
UNDATED = 0.5

_STRETCH_PER_DOUBLING = 0.5
_MOST_LIFT_BY_HITS = 0.5
_HALF_LIVES = {"session": "session", "project": "project", "task": "task", "handoff": "task"}
MOST_GAIN = 0.05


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


def _score_page(entry: Entry, fields: "Fields", tallies: Tallies, day: date, settings: Settings) -> Score:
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


def page_scores(workspace: Workspace, day: date | None = None, types: Sequence[str] = ()) -> list[Score]:
    """Score every page but the archived originals, coldest first. Refresh the workspace first."""
    from memkit.retention.edits import unrecorded_edits

    pages = entries(workspace.index, Scope(types=types))
    fields = fields_of(workspace.index, pages)
    uses = read_uses(workspace.root)
    for use in (*unrecorded_edits(workspace), *RecentFiles(workspace).unrecorded()):
        add_to(uses.setdefault(use.key, {}), use.kind, 1, use.day)
    day = day or now().date()
    scores = []
    for page in pages:
        tallies = uses.get(page_key(page.id, page.path), {})
        scores.append(_score_page(page, fields.get(page.path, {}), tallies, day, workspace.settings))
    return sorted(scores, key=lambda score: (score.score, score.entry.ended, score.entry.path))


def cold_pages(workspace: Workspace, day: date | None = None, types: Sequence[str] = ()) -> list[Score]:
    return [score for score in page_scores(workspace, day, types) if score.cold]


def break_ties(workspace: Workspace, matches: list[Match], wanted: int | None = None) -> list[Match]:
    """Give each match a `decay` signal of up to `MOST_GAIN` of its score, and order them again.

    Those that could not reach the first `wanted` places are left as they are.
    """
    if not matches:
        return matches
    least = matches[:wanted][-1].score / (1 + MOST_GAIN)
    rest = [match for match in matches if match.score < least]
    matches = [match for match in matches if match.score >= least]
    keys = [page_key(match.entry.id, match.entry.path) for match in matches]
    uses = read_uses(workspace.root, set(keys))
    for tallies in uses.values():
        tallies.pop("hit", None)  # or a search would promote its own results, and never give the same twice
        tallies.pop("restore", None)  # undoing a compaction leaves every rank as it was
    fields = fields_of(workspace.index, [match.entry for match in matches])
    day = now().date()
    for key, match in zip(keys, matches, strict=True):
        header = fields.get(match.entry.path, {})
        warmth = _score_page(match.entry, header, uses.get(key, {}), day, workspace.settings).score
        match.signals["decay"] = MOST_GAIN * warmth * abs(match.score)
    return in_order(matches) + rest
