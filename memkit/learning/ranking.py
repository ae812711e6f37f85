"""Finds likely rules with no model: the user's own words, by wording and by how often they come back."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from indexer.db.recent_corrections import older_corrections
from indexer.db.remarks import Remark, corrections
from indexer.text.corrections import CLEAR
from memkit.learning.history import Finding, History
from memkit.notes.evidence import Said
from memkit.notes.rule_likeness import contradicts
from memkit.reading.recurrence import Recurrence, rule_score

MOST_FINDINGS = 40
_MOST_WEIGHED = 1000
_SAME_SUBJECT = 0.5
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
    recurrence = Recurrence(remarks)
    new = sorted((r for r in remarks if r.turn not in read), key=lambda r: -r.weight)[:_MOST_WEIGHED]
    scores = {remark: rule_score(remark, recurrence) for remark in new}
    taken: set[str] = set()
    for remark in sorted(new, key=lambda remark: -scores[remark]):
        if remark.turn in taken or scores[remark] < _LEAST_SCORE:
            continue
        echoes = (
            other for likeness, other in recurrence.alike(remark.words) if _echoes(other, remark, likeness)
        )
        same = {r.turn: r for r in echoes if r.turn not in taken and not contradicts(remark.text, r.text)}
        group = ({remark.turn: remark} | same | {remark.turn: remark}).values()
        taken.update(r.turn for r in group)
        yield scores[remark], Finding(remark.text, [Said(r.page, r.turn, r.time, r.text) for r in group])


def _echoes(one: Remark, other: Remark, likeness: float) -> bool:
    """Tell whether both say the same. One shared word is too little, unless both are clear corrections."""
    first, second = ({word for word in r.words if not word.startswith("#")} for r in (one, other))
    are_twins = first == second and min(one.weight, other.weight) >= CLEAR
    return likeness >= _SAME_SUBJECT and (len(first & second) > 1 or are_twins)
