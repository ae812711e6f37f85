"""Finds likely rules with no model: the user's own words, by wording and by how often they come back."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from indexer.db.recent_corrections import older_corrections
from indexer.db.remarks import Remark, corrections
from indexer.text.corrections import CLEAR
from memkit.learning.history import Finding, History
from memkit.notes.evidence import Said
from memkit.notes.rule_likeness import contradicts
from memkit.reading.recurrence import Recurrence, likeliest_rules

MOST_FINDINGS = 40
_MOST_WEIGHED = 1000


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
    new = sorted((r for r in remarks if r.turn not in read), key=lambda r: -r.weight)[:_MOST_WEIGHED]
    for score, group in likeliest_rules(new, Recurrence(remarks), contradicts):
        yield score, Finding(_plainest(group).text, [Said(r.page, r.turn, r.time, r.text) for r in group])


def _plainest(group: list[Remark]) -> Remark:
    """Return the best remark, or a clear echo with only some of its words: the rest belonged to one task."""
    best = group[0]
    return next((r for r in group if r.weight >= CLEAR and r.words < best.words), best)
