"""Finds likely rules with no model: the user's own words, by wording and by how often they come back."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from indexer.db.recent_corrections import older_corrections
from indexer.db.remarks import Remark, corrections
from indexer.text.corrections import CLEAR
from indexer.text.practices import practices_named
from memkit.learning.history import Finding, History
from memkit.notes.evidence import Said
from memkit.notes.rule_likeness import contradicts
from memkit.reading.recurrence import Recurrence, across_sessions

MOST_FINDINGS = 40
_MOST_WEIGHED = 1000
_SAME_SUBJECT = 0.5
_MOST_WORDING, _PRACTICE, _RECURRING, _COVERED = 3.0, 3.0, 2.0, 0.5
# Less than this is a weak cue that never came back.
_LEAST_SCORE = 2.0


def own_corrections(history: History) -> list[Remark]:
    """Return the possible corrections in the user's sessions, oldest first, each on its live page."""
    sessions = {page.ref: page for page in history.sessions}
    index, scope = history.workspace.index, history.scope
    found = {
        (remark.turn, remark.text): remark._replace(page=sessions[remark.page.ref])
        for remark in corrections(index, scope) + older_corrections(index, scope)
        if remark.page.ref in sessions and remark.turn not in history.retracted
    }
    return sorted(found.values(), key=lambda remark: (remark.time, remark.turn, remark.text))


def ranked(remarks: Sequence[Remark], read: Collection[str]) -> list[Finding]:
    """Return a finding for each subject that comes up in a turn not yet `read`, the likeliest rule first."""
    by_project = groupby(sorted(remarks, key=_project), _project)
    scored = [row for _, group in by_project for row in _findings(list(group), read)]
    return [finding for _, finding in sorted(scored, key=lambda row: -row[0])]


def _project(remark: Remark) -> str:
    return remark.page.project


def _findings(remarks: list[Remark], read: Collection[str]) -> Iterator[tuple[float, Finding]]:
    """Yield the best remark with its echoes, again and again. What is like an earlier one counts for less."""
    recurrence = Recurrence(remarks)
    new = sorted((r for r in remarks if r.turn not in read), key=lambda r: -r.weight)[:_MOST_WEIGHED]
    scores = {remark: score for remark in new if (score := _score(remark, recurrence))}
    covered: dict[Remark, float] = defaultdict(float)
    taken: set[str] = set()
    while left := {r: s * (1 - _COVERED * covered[r]) for r, s in scores.items() if r.turn not in taken}:
        best = max(left, key=left.__getitem__)
        group = {best.turn: best}
        for likeness, other in recurrence.alike(best.words):
            covered[other] = max(covered[other], likeness)
            if other.turn not in taken and _echoes(other, best, likeness):
                group.setdefault(other.turn, other)
        taken.update(group)
        yield left[best], Finding(best.text, [Said(r.page, r.turn, r.time, r.text) for r in group.values()])


def _score(remark: Remark, recurrence: Recurrence) -> float:
    """Return how likely the words are to state a rule: by wording, by subject, and by coming back."""
    elsewhere = [row for row in recurrence.alike(remark.words) if row[1].page.session != remark.page.session]
    recurring = _RECURRING * across_sessions(elsewhere)
    # A practice's word says little where it is the project's everyday word, as "commit" is in a git tool.
    practice = max((recurrence.distinctness(w) for w in remark.words if practices_named([w])), default=0)
    if remark.weight + recurring + bool(practice) < _LEAST_SCORE:
        return 0.0
    return (min(remark.weight, _MOST_WORDING) + _PRACTICE * practice) * remark.brevity + recurring


def _echoes(one: Remark, other: Remark, likeness: float) -> bool:
    """Tell whether both say the same. One shared word is too little, unless both are clear corrections."""
    first, second = ({word for word in r.words if not word.startswith("#")} for r in (one, other))
    are_twins = first == second and min(one.weight, other.weight) >= CLEAR
    is_close = likeness >= _SAME_SUBJECT and (len(first & second) > 1 or are_twins)
    return is_close and not contradicts(other.text, one.text)
