"""Reads the notes, and tells which are in force and which stand as rules. Light enough for a hook."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from indexer.db.catalog import (
    NOTE_TYPES,
    RULE_TYPES,
    Entry,
    Scope,
    at_path,
    entries,
    fields_of,
    overrides_of,
    passages,
)
from indexer.db.index import Index, rebuild_on_damage
from indexer.syntax.header import Fields, text_of
from indexer.syntax.reasons import SAID
from indexer.text.dates import parse_date
from indexer.text.printable import printable
from memkit.reading.approvals import Approvals, Verdict
from memkit.reading.authorship import commits_by_others
from memkit.workspace.workspace import Workspace

# The states of a note that approval would put into force.
WAITING = ("held", "unapproved")
_RETIRED = ("retired", "superseded", "obsolete", "deprecated")


class Note(NamedTuple):
    entry: Entry  # its `agent` is the agent that wrote it, if one did
    fields: Fields
    text: str  # the body, less what was retracted
    digest: str  # of all that an approval covers
    approved: bool = False
    # Empty while in force; else retired, retracted, superseded, expired, held or unapproved.
    state: str = ""

    @property
    def author(self) -> str:
        return " ".join(printable(text_of(self.fields, "author")).split())

    @property
    def label(self) -> str:
        """Who wrote it, for a reader. Empty for a note written by hand."""
        writer = f"agent {self.entry.agent}" if self.entry.agent else self.author
        return writer and f"by {writer}"

    @property
    def is_rule(self) -> bool:
        return self.entry.type in RULE_TYPES and not self.state

    @property
    def times(self) -> int:
        return times_said(self.fields)

    def day(self, key: str) -> date | None:
        moment = parse_date(text_of(self.fields, key)) if key in self.fields else None
        return moment.date() if moment else None


def times_said(fields: Fields) -> int:
    """Return in how many sessions the user has said a rule."""
    times = text_of(fields, "times")
    return max(1, int(times)) if times.isascii() and times.isdigit() and len(times) < 7 else 1


def read_notes(
    workspace: Workspace, scope: Scope, day: date | None = None, only: Sequence[Entry] | None = None
) -> list[Note]:
    """Return the indexed notes, newest first. git is started only for a rule's version that is new here."""
    notes, successors = _read(workspace.index, scope._replace(types=NOTE_TYPES), day or date.today(), only)
    approvals = Approvals(workspace)
    _record_authorship(
        workspace, approvals, [note for note in notes if note.is_rule and not approvals.verdict(note.digest)]
    )
    notes = [_with_trust(workspace, note, approvals.verdict(note.digest)) for note in notes]
    # An agent's note that is held back must not silence the user's.
    held = {note.entry.path for note in notes if note.state == "held"}
    return [
        note._replace(state="superseded") if successors[note.entry.path] - held else note for note in notes
    ]


def approve(workspace: Workspace, notes: Sequence[Note]) -> None:
    """Approve these versions, and the changes by others that led to them."""
    approvals = Approvals(workspace)
    others = commits_by_others(workspace, [note.entry.path for note in notes], fetched=False) or {}
    for note in notes:
        commits = approvals.unapproved(note.entry, others.get(note.entry.path, ()))
        approvals.record("approved", note.digest, note.entry, commits)


@rebuild_on_damage
def _read(
    index: Index, scope: Scope, day: date, only: Sequence[Entry] | None
) -> tuple[list[Note], dict[str, set[str]]]:
    """Return the notes, trust aside, and by each one's path the paths of those that supersede it."""
    notes, successors = [], {}
    with index.snapshot():
        if only is None:
            pages = entries(index, scope)
        else:  # with their successors, since one that is held back does not count
            wanted = [*only, *(found.note for page in only for found in overrides_of(index, page))]
            pages = [page for page in dict.fromkeys(wanted) if at_path(index, page.path, scope)]
        headers = fields_of(index, pages)
        for page in pages:
            overrides = overrides_of(index, page)
            successors[page.path] = {found.note.path for found in overrides if found.kind == "supersedes"}
            retracted = {found.turn for found in overrides if found.kind == "retracts"}
            # Only a page's own prose: a turn or a tool's output pasted under its marker is no rule.
            prose = [passage for passage in passages(index, page.number) if passage.speaker == "page"]
            text = "\n".join([passage.text for passage in prose if passage.turn not in retracted - {""}])
            text = text.partition(SAID)[0].rstrip()  # what is left of a proposal that was approved by hand
            digest = _digest(page, headers[page.path], [passage.text for passage in prose])
            note = Note(page, headers[page.path], text or ("" if prose else page.title), digest)
            notes.append(note._replace(state=_why_ended(note, "" in retracted or not note.text, day)))
    return notes, successors


def _digest(page: Entry, fields: Fields, texts: list[str]) -> str:
    terms = [fields.get(key) for key in ("status", "expires", "author", "supersedes")]
    covered = [page.id, page.type, page.project, page.title, page.agent, terms, texts]
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()[:32]


def _why_ended(note: Note, retracted: bool, day: date) -> str:
    if text_of(note.fields, "status").lower() in _RETIRED:
        return "retired"
    if retracted:
        return "retracted"
    return "expired" if (note.day("expires") or day) < day else ""


def _record_authorship(workspace: Workspace, approvals: Approvals, notes: list[Note]) -> None:
    """Record whether this user wrote each note. A rule that git cannot check now stays inactive."""
    others = commits_by_others(workspace, [note.entry.path for note in notes]) if notes else None
    if others is None:
        return
    for note in notes:
        commits = approvals.unapproved(note.entry, others[note.entry.path])
        signed_as_mine = note.author.casefold() in ("", workspace.user.casefold())
        is_own = not commits and (signed_as_mine or approvals.was_ever_trusted(note.entry))
        verdict: Verdict = "own" if is_own else "foreign"
        with suppress(OSError):  # it is checked again next time
            approvals.record(verdict, note.digest, note.entry, commits)


def _with_trust(workspace: Workspace, note: Note, verdict: str) -> Note:
    if verdict == "approved":
        return note._replace(approved=True)
    if not note.state and note.entry.agent and workspace.settings["trust.hold_agent_notes"]:
        return note._replace(state="held")
    return note._replace(state="unapproved") if note.is_rule and verdict != "own" else note
