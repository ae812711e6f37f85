"""Judges how likely it is that a session's work is in a commit.

A hash is no help once a branch is rebased or squashed. The subject, the author's date and the files survive.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from indexer.graph.edits import SessionWork, Step
from indexer.syntax.commits import MadeCommit
from indexer.text.dates import iso
from indexer.text.phrasing import counted
from indexer.text.stemming import indexed_stems
from indexer.text.subjects import subject_words
from indexer.text.words import content_words
from memkit.git.log import Commit

# A call has the time of the message before it, and two machines' clocks differ.
SLACK = timedelta(minutes=2)
LONGEST_WAIT = timedelta(days=21)
_HALF_WORTH_AFTER = timedelta(hours=2)
SAME_SITTING = timedelta(hours=6)
_AMENDED_WITHIN, _AMENDED = timedelta(hours=1), 0.05
# A commit this soon after an edit holds it, whatever its subject. A later one must share its words.
_AT_ONCE, _ON_THE_SUBJECT = timedelta(minutes=20), 0.5
_FEWEST_SUBJECT_WORDS = 3  # "fix tests" or "wip" cannot speak against a session
_TELLING_FILES = 3  # anyone changes a file together with its test
# For a session that shows no edit of the file. Naming the files tells less than the subject's words.
_HALF_SURE_AFTER, _LEAST_SURE, _NAMING_SHARE = timedelta(minutes=30), 0.4, 0.3
_TELLING_SUBJECT = 4  # words
_PULL_REQUEST = re.compile(r" \([#!]\d+\)$")
_MOST_FILES, _MOST_LINES = 50, 200
_UNITS = (("day", 1440), ("hour", 60), ("minute", 1))


class Attribution(NamedTuple):
    score: float  # 0 if the commit cannot be told to hold the session's work
    evidence: str  # the strongest tie, in words
    steps: list[Step]  # where in the session that is
    changed_file: bool = False  # after its previous commit and before this one


class Change(NamedTuple):
    """One commit's change to one file."""

    commit: Commit
    path: str  # as the file was called then
    previous: dict[str, datetime]  # when each of the commit's files had last been committed before
    line: str = ""  # the text of the line that was asked about


_UNKNOWN = Attribution(0.0, "", [])


def attribute(work: SessionWork, change: Change, *, by_another: bool = False) -> Attribution:
    """Score a session for a change. `by_another` says that the commit's author is not the session's user."""
    commit, path, _, _ = change
    own, fresh = _edits_in(commit, work, path), _fresh_edits(work, change, path)
    edited, changed = _recency(fresh, commit), any(step.time <= commit.authored for step in fresh)
    if not commit.hash:
        return Attribution(edited, "it edited the file since its last commit", fresh, changed)
    files = list(commit.files)[:_MOST_FILES]
    share = sum(_recency(_edits_in(commit, work, file), commit) for file in files) / max(1, len(files))
    if call := committing_call(work, commit):
        # A squash names the commits of many sessions, and only some of those touched this file.
        score = (3 if own else 0.75) + edited + share
        return Attribution(score, "it made the commit", fresh or own or [call], changed)
    if by_another:
        return _UNKNOWN
    if fresh and _may_hold(work, commit, fresh[-1], change.line):
        evidence = f"it edited the file {_when(fresh[-1], commit)}"
        return Attribution(1 + edited + share, evidence, fresh, changed)
    last, said = _said_before(work, commit.authored, since=commit.authored - SAME_SITTING)
    if not last or own != _edits_in(commit, work, path, undone=True):
        return _UNKNOWN
    latest = [edits[-1] for file in files if (edits := _fresh_edits(work, change, file))]
    if len(latest) >= _TELLING_FILES and 2 * len(latest) > len(files):
        evidence = f"it edited {len(latest)} of the commit's {len(commit.files)} files"
        evidence += "" if fresh else ", but shows no edit of this one"
        steps = fresh or sorted(latest, key=lambda step: step.time)
        return Attribution(1 + edited + share if fresh else 1.0, evidence, steps, changed)
    return _without_edit(commit, last, said)


def _fresh_edits(work: SessionWork, change: Change, path: str) -> list[Step]:
    """Return a file's edits since its previous commit, which took the earlier ones."""
    previous = change.previous.get(path)
    edits = _edits_in(change.commit, work, path)
    return [step for step in edits if not previous or step.time > previous - SLACK / 4]


def _may_hold(work: SessionWork, commit: Commit, edit: Step, line: str = "") -> bool:
    """Tell an edit that was committed from one that was dropped, by the time and the commit's words."""
    waited = commit.authored - edit.time
    if len(content_words(commit.subject)) < _FEWEST_SUBJECT_WORDS and waited < timedelta(days=2):
        return True
    # A squash lists its commits' subjects.
    subjects = [line, *commit.message.split("\n")[:_MOST_LINES]]
    said = _said_before(work, commit.authored, since=edit.time - SAME_SITTING)[1]
    return waited <= _AT_ONCE or _fit(said, commit.subject, subjects) >= _ON_THE_SUBJECT


def _without_edit(commit: Commit, last: Step, said: str) -> Attribution:
    """Score a session that was on the commit's subject and files just before it.

    A shell command, or a sub-agent whose log is gone, changes a file without leaving an edit on the page.
    """
    fit = _fit(said, commit.subject)
    if fit < _ON_THE_SUBJECT:
        return _UNKNOWN
    names, text = [file.rpartition("/")[2].lower() for file in commit.files], said.lower()
    named = sum(name in text for name in names[:_MOST_FILES]) / max(1, len(names[:_MOST_FILES]))
    shared = (1 - _NAMING_SHARE) * fit + _NAMING_SHARE * named
    sure = shared / (1 + abs(commit.authored - last.time) / _HALF_SURE_AFTER)
    evidence = f"it shows no edit for this commit, but was on its subject {_when(last, commit)}"
    return Attribution(sure, evidence, [last]) if sure >= _LEAST_SURE else _UNKNOWN


def _said_before(work: SessionWork, time: datetime, since: datetime) -> tuple[Step | None, str]:
    """Return the session's last step up to `time`, and its text from `since` to then."""
    start, end = iso(since), iso(time + SLACK / 4)
    places = [place for place, passage in enumerate(work.passages) if start <= passage.time <= end]
    last = Step(places[-1], datetime.fromisoformat(work.passages[places[-1]].time)) if places else None
    return last, "\n".join(work.passages[place].text for place in places)


def _fit(text: str, subject: str, others: Sequence[str] = ()) -> float:
    """Return the share of a subject's words that the text holds, or that of the best of `others`."""
    held = indexed_stems(text)
    telling = [words for words in map(subject_words, others) if len(words) >= _FEWEST_SUBJECT_WORDS]
    return max(len(words & held) / max(1, len(words)) for words in (subject_words(subject), *telling))


def committing_call(work: SessionWork, commit: Commit) -> Step | None:
    """Return the call that made the commit, or one of the commits that were squashed into it."""
    lines = [
        _PULL_REQUEST.sub("", " ".join(line.lstrip("*- ").split())) for line in commit.message.split("\n")
    ]
    for step, made in reversed(work.commits):
        if made.hash and commit.hash.startswith(made.hash):
            return step
        waited = commit.authored - step.time
        if waited >= -SLACK and any(_has_subject(made, line, waited) for line in lines[:_MOST_LINES]):
            return step
    return None


def _has_subject(made: MadeCommit, subject: str, waited: timedelta) -> bool:
    """Many commits are called "fix tests", so a short subject counts only at once."""
    if len(subject.split()) < _TELLING_SUBJECT:
        return bool(subject) and made.subject == subject and waited < _HALF_WORTH_AFTER
    return made.message.startswith(subject) and waited < 3 * LONGEST_WAIT


def held_edits(work: SessionWork, commit: Commit, within: timedelta) -> list[Step]:
    """Return the session's edits of the commit's files that came at most `within` before it."""
    edits = (step for file in list(commit.files)[:_MOST_FILES] for step in _edits_in(commit, work, file))
    timely = [step for step in edits if -SLACK / 4 <= commit.authored - step.time <= within]
    return timely if timely and _may_hold(work, commit, max(timely, key=lambda step: step.time)) else []


def _edits_in(commit: Commit, work: SessionWork, path: str, *, undone: bool = False) -> list[Step]:
    """Return the file's edits that the commit can hold.

    Amending moves only the committer's date. So does a rebase, so a date long after shows no amending.
    """
    start = commit.authored - LONGEST_WAIT if commit.hash else datetime.min.replace(tzinfo=UTC)
    is_amended = commit.authored < commit.committed <= commit.authored + _AMENDED_WITHIN
    end = (commit.committed if is_amended else commit.authored) + SLACK / 4
    edits = work.edits_of(path) if undone else work.standing_edits(path, commit.authored)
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
