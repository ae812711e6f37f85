"""Reads the notes, and tells which are in force and which stand as rules. Light enough for a hook."""

import hashlib
import json
from collections.abc import Collection, Sequence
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
from memkit.trust.approvals import Approvals, Clone, Verdict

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
    challenges: Sequence[Entry] = ()  # the pages that it overrules once it is approved; see `with_challenges`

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
    clone: Clone, scope: Scope, day: date | None = None, only: Sequence[Entry] | None = None
) -> list[Note]:
    """Return the indexed notes, newest first. git is started only for a rule's version that is new here."""
    notes, overrides = _read(clone.index, scope._replace(types=NOTE_TYPES), only)
    notes = with_verdicts(clone, notes, RULE_TYPES, day)
    return [_overruled(clone.index, note, overrides[note.entry]) for note in notes]


def with_verdicts(
    clone: Clone, notes: list[Note], types: Sequence[str] = (), day: date | None = None
) -> list[Note]:
    """Give each page its verdict and its own state. With `types`, git is asked only about those."""
    approvals = Approvals(clone)
    unknown = (note for note in notes if not approvals.verdict(note.digest))
    if asked := [note for note in unknown if not types or note.entry.type in types]:
        _record_authorship(clone, approvals, asked)
    return [_with_trust(clone, approvals, note, day or date.today()) for note in notes]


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


def record_verdict(clone: Clone, notes: Sequence[Note], verdict: Verdict = "approved") -> None:
    """Approve or dismiss these versions, and the changes by others that led to them."""
    from memkit.trust.authorship import commits_by_others

    approvals = Approvals(clone)
    others = commits_by_others(clone, [note.entry.path for note in notes], fetched=False) or {}
    for note in notes:
        commits = approvals.unapproved(note.entry, others.get(note.entry.path, ()))
        approvals.record(verdict, note.digest, note.entry, commits)


@rebuild_on_damage
def _read(
    index: Index, scope: Scope, only: Sequence[Entry] | None
) -> tuple[list[Note], dict[Entry, list[Override]]]:
    with index.snapshot():
        pages = entries(index, scope) if only is None else [p for p in only if at_path(index, p.path, scope)]
        return as_notes(index, pages), {page: overrides_of(index, page) for page in pages}


def as_notes(index: Index, pages: Collection[Entry]) -> list[Note]:
    """Return any pages with their texts and digests, and no word on their states."""
    headers, notes = fields_of(index, pages), []
    for page in pages:
        fields, prose = headers[page.path], _prose(index, page)
        notes.append(Note(page, fields, _text_of(prose) or page.title, _digest(page, fields, prose)))
    return notes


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


def _record_authorship(clone: Clone, approvals: Approvals, notes: list[Note]) -> None:
    """Record whether this user wrote each note. A rule that git cannot check now stays inactive."""
    from memkit.trust.authorship import commits_by_others

    others = commits_by_others(clone, [note.entry.path for note in notes])
    if others is None:
        return
    for note in notes:
        commits = approvals.unapproved(note.entry, others[note.entry.path])
        signed_as_mine = note.author.casefold() in ("", clone.user.casefold())
        is_own = not commits and (signed_as_mine or approvals.was_ever_trusted(note.entry))
        verdict: Verdict = "own" if is_own else "foreign"
        with suppress(OSError):  # it is checked again next time
            approvals.record(verdict, note.digest, note.entry, commits)


def _with_trust(clone: Clone, approvals: Approvals, note: Note, day: date) -> Note:
    note = note._replace(verdict=approvals.verdict(note.digest))
    is_rule, doubt = note.entry.type in RULE_TYPES, text_of(note.fields, TRUST)
    if note.verdict == "dismissed":
        return note._replace(state="retired")
    if ended := _why_ended(note, day):
        if is_rule and note.verdict == "foreign" and note.author in ("", clone.user):
            lasting = {key: value for key, value in note.fields.items() if key not in ("status", "expires")}
            before = _digest(note.entry, lasting, _prose(clone.index, note.entry))
            ended = "" if approvals.verdict(before) in ("own", "approved") else ended
        return note._replace(state=ended)
    holds_all = note.entry.agent and clone.holds_agent_notes and not note.approved
    if holds_all or doubt in (COPIED, UNSAID, UNCHECKED):
        return note._replace(state=UNCHECKED if doubt == UNCHECKED and not holds_all else "held")
    return note._replace(state="unapproved") if is_rule and note.verdict not in ("own", "approved") else note
