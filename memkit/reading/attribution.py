"""Judges how likely it is that a session's work is in a commit.

A hash is no help once a branch is rebased or squashed. The subject, the author's date and the files survive.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from indexer.graph.edits import SessionWork, Step
from indexer.syntax.commits import MadeCommit
from indexer.text.dates import iso
from indexer.text.phrasing import counted
from indexer.text.words import content_words
from memkit.git.log import Commit

# A call has the time of the message before it, and two machines' clocks differ.
SLACK = timedelta(minutes=2)
_LONGEST_WAIT = timedelta(days=21)
_HALF_WORTH_AFTER = timedelta(hours=2)
SAME_SITTING = timedelta(hours=6)
_STILL_AT_IT = timedelta(days=2)
_AMENDED_WITHIN, _AMENDED = timedelta(hours=1), 0.05
_ON_THE_SUBJECT, _GUESS = 0.5, 0.2
_TELLING_SUBJECT = 4  # words
_PULL_REQUEST = re.compile(r" \([#!]\d+\)$")
# An edit from before the file's previous commit is most likely in that one.
_ALREADY_COMMITTED = 0.25
_MOST_FILES = 50
_UNITS = (("day", 1440), ("hour", 60), ("minute", 1))


class Attribution(NamedTuple):
    score: float
    evidence: str  # the strongest tie, in words
    steps: list[Step]  # where in the session that is
    changed_file: bool = False  # after its previous commit and before this one


def attribute(work: SessionWork, commit: Commit, path: str, previous: datetime | None) -> Attribution:
    """Score a session for the change to `path`, which was last committed before at `previous`."""
    own = _edits_in(commit, work.edits_of(path))
    fresh = [step for step in own if not previous or step.time > previous - SLACK / 4]
    edited = _recency(own, commit) * (1 if fresh else _ALREADY_COMMITTED)
    changed = any(step.time <= commit.authored for step in fresh)
    if not commit.hash:
        return Attribution(
            edited if fresh else 0.0, "it edited the file since its last commit", fresh, changed
        )
    each_file = [_edits_in(commit, work.edits_of(file)) for file in list(commit.files)[:_MOST_FILES]]
    share = sum(_recency(edits, commit) for edits in each_file) / max(1, len(each_file))
    if call := committing_call(work, commit):
        # A squash names the commits of many sessions, and only some of those touched this file.
        return Attribution(
            (2 if own else 0.75) + edited + share, "it made the commit", fresh or own or [call], changed
        )
    if fresh or (own and commit.authored - own[-1].time < _STILL_AT_IT):
        return Attribution(
            edited + share, f"it edited the file {_when(own[-1], commit)}", fresh or own, changed
        )
    # A shell command or a sub-agent whose log is gone changes a file without leaving an edit on the page.
    others = sorted((step for edits in each_file for step in edits), key=lambda step: step.time)
    if others and commit.authored - others[-1].time < _STILL_AT_IT:
        return Attribution(share, f"it edited the commit's other files {_when(others[-1], commit)}", others)
    return _by_subject(work, commit, path)


def _by_subject(work: SessionWork, commit: Commit, path: str) -> Attribution:
    """Score a session that spoke of the commit's subject or file in the hours before it."""
    start, end = iso(commit.authored - SAME_SITTING), iso(commit.authored + SLACK)
    recent = {place: p for place, p in enumerate(work.passages) if start <= p.time <= end}
    text = "\n".join(passage.text for passage in recent.values()).lower()
    words = {*content_words(commit.subject), path.rpartition("/")[2].lower()}
    fit = sum(word in text for word in words) / len(words)
    if fit < _ON_THE_SUBJECT:
        return Attribution(0.0, "", [])
    last = Step(max(recent), datetime.fromisoformat(recent[max(recent)].time))
    evidence = f"a guess, as it shows no edit: it was on that subject {_when(last, commit)}"
    return Attribution(_GUESS * fit * _recency([last], commit), evidence, [last])


def committing_call(work: SessionWork, commit: Commit) -> Step | None:
    """Return the call that made the commit, or one of the commits that were squashed into it."""
    lines = [
        _PULL_REQUEST.sub("", " ".join(line.lstrip("*- ").split())) for line in commit.message.split("\n")
    ]
    for step, made in reversed(work.commits):
        if made.hash and commit.hash.startswith(made.hash):
            return step
        waited = commit.authored - step.time
        if waited >= -SLACK and any(_has_subject(made, line, waited) for line in lines[:200]):
            return step
    return None


def _has_subject(made: MadeCommit, subject: str, waited: timedelta) -> bool:
    """Many commits are called "fix tests", so a short subject counts only at once."""
    if len(subject.split()) < _TELLING_SUBJECT:
        return bool(subject) and made.subject == subject and waited < _HALF_WORTH_AFTER
    return made.message.startswith(subject) and waited < 3 * _LONGEST_WAIT


def held_edits(work: SessionWork, commit: Commit, within: timedelta) -> list[Step]:
    """Return the session's edits of the commit's files that came at most `within` before it."""
    edits = (step for file in list(commit.files)[:_MOST_FILES] for step in work.edits_of(file))
    return [step for step in edits if -SLACK / 4 <= commit.authored - step.time <= within]


def _edits_in(commit: Commit, edits: list[Step]) -> list[Step]:
    """Keep the edits that the commit can hold. Amending it moves only the committer's date."""
    start = commit.authored - _LONGEST_WAIT if commit.hash else datetime.min.replace(tzinfo=UTC)
    end = min(commit.committed, commit.authored + _AMENDED_WITHIN) + SLACK / 4
    return [step for step in edits if start <= step.time <= end]


def _recency(edits: list[Step], commit: Commit) -> float:
    """Return 1 for an edit just before the commit, and less for an older one or one after it."""
    waits = [commit.authored - step.time for step in edits]
    worths = (_AMENDED if wait < -SLACK / 4 else 1 / (1 + abs(wait) / _HALF_WORTH_AFTER) for wait in waits)
    return max(worths, default=0.0)


def _when(step: Step, commit: Commit) -> str:
    minutes = (commit.authored - step.time) // timedelta(minutes=1)
    if minutes < 1:
        return "as the commit was made" if minutes >= -2 else "before the commit was amended"
    unit, size = next((unit, size) for unit, size in _UNITS if minutes >= size)
    return f"{counted(minutes // size, unit)} before the commit"
