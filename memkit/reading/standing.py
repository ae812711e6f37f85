"""Reads the notes, and tells which are in force and which stand as rules. Light enough for a hook."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from indexer.db.catalog import (
    COPIED,
    NOTE_TYPES,
    RULE_TYPES,
    TRUST,
    UNCHECKED,
    UNSAID,
    Entry,
    Override,
    Scope,
    at_path,
    entries,
    fields_of,
    overrides_of,
    passages,
)
from indexer.db.index import Index, rebuild_on_damage
from indexer.syntax.header import Fields, text_of, without_broken_header
from indexer.syntax.passages import Passage
from indexer.syntax.reasons import SAID
from indexer.text.dates import parse_date
from indexer.text.printable import printable
from memkit.reading.approvals import Approvals, Verdict
from memkit.reading.authorship import commits_by_others
from memkit.workspace.workspace import Workspace

# The states of a note that approval would put into force. An unchecked one can be found and read meanwhile.
WAITING = ("held", UNCHECKED, "unapproved")
_RETIRED = ("retired", "superseded", "obsolete", "deprecated")


class Note(NamedTuple):
    entry: Entry  # its `agent` is the agent that wrote it, if one did
    fields: Fields
    text: str  # the body, less what was retracted
    digest: str  # of all that an approval covers
    verdict: str = ""  # on this version, as `Approvals` has it
    # Empty while in force; else retired, retracted, superseded, expired, or one of WAITING.
    state: str = ""
    challenges: Sequence[Entry] = ()  # the user's notes that it withdraws once it is approved

    @property
    def approved(self) -> bool:
        return self.verdict == "approved"

    @property
    def is_the_users(self) -> bool:
        """Whether the user wrote or approved it."""
        return self.approved or (self.verdict == "own" and not self.entry.agent)

    @property
    def is_ended_by_others(self) -> bool:
        """Whether it is in force although someone else has marked it as retired or expired."""
        return not self.state and self.verdict == "foreign" and self.entry.type in RULE_TYPES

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
    """Return the indexed notes, newest first, and the corrections that wait to withdraw one of them.

    git is started only for a version that is new here, of a rule or of a note that overrules or is overruled.
    """
    wanted, read, overrides = _read(workspace.index, scope._replace(types=NOTE_TYPES), only)
    approvals = Approvals(workspace)
    disputed = {page for target, found in overrides.items() for o in found for page in (target, o.note)}
    unknown = [n for n in read if n.entry.type in RULE_TYPES or n.entry in disputed]
    _record_authorship(workspace, approvals, [note for note in unknown if not approvals.verdict(note.digest)])
    notes = {note.entry: _with_trust(workspace, approvals, note, day or date.today()) for note in read}
    standing = dict(notes)
    for page in wanted:
        valid = [found for found in overrides[page] if _may_overrule(notes[found.note], notes[page])]
        standing[page] = _overruled(workspace.index, standing[page], valid)
        for source in {found.note for found in overrides[page] if found not in valid}:
            if standing[page].state in ("", UNCHECKED) and notes[source].state in ("", *WAITING):
                standing[source] = standing[source]._replace(challenges=[*standing[source].challenges, page])
    listed = set(wanted)
    return [
        n for page, n in standing.items() if page in listed or (n.challenges and page.type == "correction")
    ]


def _may_overrule(source: Note, target: Note) -> bool:
    """Only the user withdraws a rule, or anything of their own."""
    if source.is_the_users:
        return True
    is_protected = target.entry.type in RULE_TYPES or target.is_the_users or not target.verdict
    return not is_protected and source.state != "held" and source.verdict != "dismissed"


def _overruled(index: Index, note: Note, overrides: list[Override]) -> Note:
    if any(found.kind == "supersedes" for found in overrides):
        return note._replace(state="superseded")
    if not overrides or note.state == "retired":
        return note
    retracted = {found.turn for found in overrides}
    text = _text_of(
        [passage for passage in _prose(index, note.entry) if passage.turn not in retracted - {""}]
    )
    return note._replace(text=text, state="retracted" if "" in retracted or not text else note.state)


def record_verdict(workspace: Workspace, notes: Sequence[Note], verdict: Verdict = "approved") -> None:
    """Approve or dismiss these versions, and the changes by others that led to them."""
    approvals = Approvals(workspace)
    others = commits_by_others(workspace, [note.entry.path for note in notes], fetched=False) or {}
    for note in notes:
        commits = approvals.unapproved(note.entry, others.get(note.entry.path, ()))
        approvals.record(verdict, note.digest, note.entry, commits)


@rebuild_on_damage
def _read(
    index: Index, scope: Scope, only: Sequence[Entry] | None
) -> tuple[list[Entry], list[Note], dict[Entry, list[Override]]]:
    """Return the notes' pages, the text of those and of the pages that overrule them, and the overrides."""
    with index.snapshot():
        wanted = entries(index, scope) if only is None else [p for p in only if at_path(index, p.path, scope)]
        overrides = {page: overrides_of(index, page) for page in wanted}
        pages = dict.fromkeys([*wanted, *(found.note for page in wanted for found in overrides[page])])
        headers = fields_of(index, pages)
        return wanted, [as_note(index, page, headers[page.path]) for page in pages], overrides


def as_note(index: Index, page: Entry, fields: Fields) -> Note:
    """Return any page with its text and digest, and no word on its state."""
    prose = _prose(index, page)
    return Note(page, fields, _text_of(prose) or page.title, _digest(page, fields, prose))


def _prose(index: Index, page: Entry) -> list[Passage]:
    """A turn or a tool's output that was pasted under its marker is no part of a note."""
    return [passage for passage in passages(index, page.number) if passage.speaker == "page"]


def _text_of(prose: list[Passage]) -> str:
    """Leave out a header that did not parse, and what is left of a proposal that was approved by hand."""
    return without_broken_header("\n".join([passage.text for passage in prose])).partition(SAID)[0].rstrip()


def _digest(page: Entry, fields: Fields, prose: list[Passage]) -> str:
    terms = [fields.get(key) for key in ("status", "expires", "author", "supersedes")]
    terms += [fields["retracts"]] if "retracts" in fields else []
    covered = [page.id, page.type, page.project, page.title, page.agent, terms, [p.text for p in prose]]
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()[:32]


def _why_ended(note: Note, day: date) -> str:
    if text_of(note.fields, "status").lower() in _RETIRED:
        return "retired"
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


def _with_trust(workspace: Workspace, approvals: Approvals, note: Note, day: date) -> Note:
    note = note._replace(verdict=approvals.verdict(note.digest))
    is_rule, doubt = note.entry.type in RULE_TYPES, text_of(note.fields, TRUST)
    if note.verdict == "dismissed":
        return note._replace(state="retired")
    if ended := _why_ended(note, day):
        if is_rule and note.verdict == "foreign" and note.author in ("", workspace.user):
            lasting = {key: value for key, value in note.fields.items() if key not in ("status", "expires")}
            before = _digest(note.entry, lasting, _prose(workspace.index, note.entry))
            ended = "" if approvals.verdict(before) in ("own", "approved") else ended
        return note._replace(state=ended)
    holds_all = note.entry.agent and workspace.settings["trust.hold_agent_notes"] and not note.approved
    if holds_all or doubt in (COPIED, UNSAID, UNCHECKED):
        return note._replace(state=UNCHECKED if doubt == UNCHECKED and not holds_all else "held")
    return note._replace(state="unapproved") if is_rule and note.verdict not in ("own", "approved") else note
