"""Lists the notes that a person should check, and confirms or retires them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, partial
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, PROPOSAL, RULE_TYPES, Entry, Scope, resolve
from indexer.errors import MemkitError
from indexer.syntax.header import list_of
from indexer.syntax.reasons import statement_of
from indexer.text.dates import iso, now
from indexer.text.phrasing import counted
from memkit.format.headers import Value, set_fields
from memkit.notes.decisions import Decisions
from memkit.notes.disagreements import HOLDS_DESPITE, disagreements
from memkit.notes.named_files import ProjectFolder
from memkit.notes.pages import REVIEW_AFTER
from memkit.notes.proposals import DISMISSED, PROPOSED, approve_proposal, contradicted, read_proposals
from memkit.notes.wording import tidy
from memkit.reading.standing import WAITING, Note, approve, read_notes
from memkit.reading.viewer import Level, Viewer
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace


class Due(NamedTuple):
    note: Note
    reasons: list[str]
    quotes: Sequence[str] = ()  # the user's words that a proposal came from


class Decided(NamedTuple):
    ref: str
    path: str
    action: str  # confirmed, retired or dismissed
    contradicts: Sequence[Entry] = ()


def notes_to_review(workspace: Workspace, project: str | None = None, day: date | None = None) -> list[Due]:
    """Return the notes to check: proposals, those awaiting approval, then the oldest. Refresh first."""
    day = day or date.today()
    folder_of = cache(partial(ProjectFolder.find, workspace))
    found = []
    notes = read_notes(workspace, Viewer(workspace, Level.ASKING, project).scope_with_held_notes, day)
    disputes = _disputes(notes)
    for note in reversed(notes):
        if note.state in ("", "expired", *WAITING):
            folder = folder_of(note.entry.project)
            if (
                reasons := _reasons(note, day)
                + disputes[note.entry.path]
                + (folder.changes(note) if folder else [])
            ):
                found.append(Due(note, reasons))
    found.sort(key=lambda due: due.note.state not in WAITING)
    return [*_proposals_due(workspace, project, notes), *found]


def _disputes(notes: list[Note]) -> defaultdict[str, list[str]]:
    """Return, by path, a reason for both notes of each pair that disagrees."""
    reasons = defaultdict[str, list[str]](list)
    for earlier, later in ((pair.earlier.entry, pair.later.entry) for pair in disagreements(notes)):
        verb = "changed later by" if later.time > earlier.time else "disagrees with"
        reasons[earlier.path].append(f"{verb} {later.ref} ({later.title})")
        reasons[later.path].append(f"disagrees with {earlier.ref} ({earlier.title})")
    return reasons


def _proposals_due(workspace: Workspace, project: str | None, notes: list[Note]) -> Iterator[Due]:
    for note, quotes in read_proposals(workspace, project):
        if note.state == PROPOSED:
            reasons = ["proposed" + (f", said in {note.times} sessions" if note.times > 1 else "")]
            reasons += [] if quotes else ["no turn of yours says it"]
            against = contradicted(note.text, note.entry.project, notes)
            reasons += [f"contradicts the standing rule {page.ref} ({page.title})" for page in against]
            yield Due(note, reasons, quotes)


def confirm(workspace: Workspace, refs: Sequence[str]) -> list[Decided]:
    return decide(workspace, Decisions(list(refs), []))


def retire(workspace: Workspace, refs: Sequence[str]) -> list[Decided]:
    return decide(workspace, Decisions([], list(refs)))


def decide(workspace: Workspace, decisions: Decisions, project: str | None = None) -> list[Decided]:
    """Approve and dismiss notes and proposals, in one commit. The ref `proposed` is every other proposal.

    An approved note starts its review period again. A dismissed one stays searchable, and is not injected.
    """
    workspace.require()
    with writing(workspace, "Review notes") as change:
        approved, dismissed = _chosen(workspace, decisions, project)
        wording = {resolve(workspace.index, ref)[0].path: text for ref, text in decisions.wording.items()}
        edits = {note.entry.path: _new_wording(workspace, note, wording) for note in approved}
        settled, paths = _settled(workspace, approved, dismissed), []
        for note in approved:
            if note.entry.type == PROPOSAL:
                paths.append(approve_proposal(change, note, edits[note.entry.path]))
            else:
                changes = _renewal(workspace, note) | settled.get(note.entry.path, {})
                change.edit(note.entry.path, partial(set_fields, changes=changes))
                paths.append(note.entry.path)
        done = []
        for note in dismissed:
            status = DISMISSED if note.entry.type == PROPOSAL else "retired"
            change.edit(note.entry.path, partial(set_fields, changes={"status": status}))
            done.append(Decided(note.entry.ref, note.entry.path, status))
        notes = _all_notes(workspace)
        approve(workspace, [notes[path] for path in paths])
        done[:0] = [_as_confirmed(notes[path], list(notes.values())) for path in paths]
        verb = "Review" if approved and dismissed else "Confirm" if approved else "Retire"
        only_id = (approved + dismissed)[0].entry.id if len(done) == 1 else ""
        change.message = f"{verb} {only_id or counted(len(done), 'note')}"
    return done


def _settled(
    workspace: Workspace, approved: list[Note], dismissed: list[Note]
) -> dict[str, dict[str, Value]]:
    """Return, by path, the header change by which an approved note holds beside those that disagree."""
    leaving = {note.entry.path for note in dismissed}
    standing = [n for n in read_notes(workspace, Scope()) if n.entry.path not in leaving] if approved else []
    refs: dict[str, list[str]] = {}
    for earlier, later in disagreements(standing):
        refs.setdefault(earlier.entry.path, list_of(earlier.fields, HOLDS_DESPITE)[:]).append(later.entry.ref)
    return {path: {HOLDS_DESPITE: later_refs} for path, later_refs in refs.items()}


def _as_confirmed(note: Note, notes: list[Note]) -> Decided:
    page = note.entry
    against = contradicted(note.text, page.project, notes) if page.type in RULE_TYPES else []
    return Decided(page.ref, page.path, "confirmed", against)


def _new_wording(workspace: Workspace, note: Note, wording: dict[str, str]) -> str:
    """Return the text that the user gave for this page, if it differs. Raises if it cannot be approved so."""
    path = note.entry.path
    if note.state in ("superseded", "retracted"):
        raise MemkitError(f"{path} is {note.state}. Delete the note that says so first.")
    text = tidy(wording.get(path, ""))
    if text.split() in ([], statement_of(note.text).split()):
        return ""
    if note.entry.type != PROPOSAL:
        raise MemkitError(f"{path} is a note, not a proposal. Reword it in its file. Nothing was changed.")
    return workspace.redactor.redact(text)


def _chosen(workspace: Workspace, decisions: Decisions, project: str | None) -> tuple[list[Note], list[Note]]:
    """Return the notes to approve and those to dismiss."""
    notes = _all_notes(workspace)
    sides = decisions[:2]
    paths = [[resolve(workspace.index, ref)[0].path for ref in refs if ref != PROPOSED] for refs in sides]
    named = {path for side in paths for path in side}
    for path in sorted(named - notes.keys()):
        kinds = ", ".join(NOTE_TYPES)
        raise MemkitError(f"{path} is not a note or a proposal of yours. A note's type is one of: {kinds}.")
    rest = [n.entry.path for n, _ in read_proposals(workspace, project) if n.state == PROPOSED]
    for side, refs in zip(paths, sides, strict=True):
        side += [path for path in rest if PROPOSED in refs and path not in named]
    for path in sorted(set(paths[0]) & set(paths[1])):
        raise MemkitError(f"{path} cannot be both approved and dismissed. Nothing was changed.")
    approved, dismissed = ([notes[path] for path in dict.fromkeys(side)] for side in paths)
    return approved, dismissed


def _all_notes(workspace: Workspace) -> dict[str, Note]:
    workspace.refresh(complete=True)
    notes = [*read_notes(workspace, Scope()), *(proposal.note for proposal in read_proposals(workspace))]
    return {note.entry.path: note for note in notes}


def _reasons(note: Note, day: date) -> list[str]:
    reasons = []
    if note.entry.agent and not note.approved:
        reasons.append(f"written {note.label}" + (", held until approved" if note.state == "held" else ""))
    if note.state == "unapproved":
        reasons.append("written or changed by someone else, no rule until approved")
    if note.state == "expired":
        reasons.append(f"expired {note.day('expires')}")
    elif (review := note.day("review")) and review <= day:
        reasons.append(f"due {review}")
    return reasons


def _renewal(workspace: Workspace, note: Note) -> dict[str, Value | None]:
    """Return the header changes that renew a note. Approval alone needs none: it is kept locally."""
    today = date.today()
    changes: dict[str, Value | None] = {}
    if note.state == "retired":
        changes["status"] = None
    if (note.day("expires") or today) < today:
        changes["expires"] = None
    if review := note.day("review"):
        is_early = review > today and (note.state in WAITING or review >= today + REVIEW_AFTER)
        changes |= {} if is_early else {"review": str(today + REVIEW_AFTER)}
    folder = ProjectFolder.find(workspace, note.entry.project)
    if folder and folder.changes(note):
        changes["seen"] = folder.checksums(note.text) or None
    return changes | {"updated": iso(now())} if changes else {}
