"""Lists the notes that a person should check, and confirms or retires them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, partial
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, PROPOSAL, RULE_TYPES, Entry, Scope, at_path, fields_of, resolve
from indexer.db.listing import COPIED, TRUST, UNCHECKED, UNSAID, doubted_pages
from indexer.errors import MemkitError
from indexer.syntax.header import list_of, text_of
from indexer.syntax.reasons import statement_of
from indexer.text.dates import iso, now
from indexer.text.phrasing import counted, shortened
from memkit.format.headers import Value, set_fields
from memkit.format.work_fields import state_named
from memkit.notes.decisions import Decisions
from memkit.notes.disagreements import HOLDS_DESPITE, disagreements
from memkit.notes.named_files import ProjectFolder
from memkit.notes.pages import REVIEW_AFTER
from memkit.notes.proposals import DISMISSED, PROPOSED, approve_proposal, contradicted, read_proposals
from memkit.notes.wording import tidy
from memkit.reading.showing import open_ref
from memkit.reading.standing import WAITING, Note, as_note, read_notes, record_verdict
from memkit.reading.viewer import Level, Viewer
from memkit.store.change import Change, writing
from memkit.workspace.workspace import Workspace

_DOUBTS = {
    COPIED: "repeats a tool's output",
    UNSAID: "no turn of yours says it",
    UNCHECKED: "its session could not be seen, so agents are told only that it exists",
}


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
    scope = Viewer(workspace, Level.ASKING, project).scope_with_held_notes
    notes = read_notes(workspace, scope, day)
    disputes = _disputes(notes)
    for note in [*reversed(notes), *_doubted_work(workspace, scope)]:
        if note.state in ("", "expired", *WAITING):
            folder = folder_of(note.entry.project) if note.entry.type in NOTE_TYPES else None
            if (
                reasons := _reasons(note, day)
                + disputes[note.entry.path]
                + (folder.changes(note) if folder else [])
            ):
                found.append(Due(note, reasons))
    found.sort(key=lambda due: (not due.note.challenges, due.note.state not in WAITING))
    return [*_proposals_due(workspace, project, notes), *found]


def _disputes(notes: list[Note]) -> defaultdict[str, list[str]]:
    """Return, by path, a reason for both notes of each pair that disagrees."""
    reasons = defaultdict[str, list[str]](list)
    for earlier, later in ((pair.earlier.entry, pair.later.entry) for pair in disagreements(notes)):
        for page, other in ((earlier, later), (later, earlier)):
            reasons[page.path].append(f"differs from {other.ref} ({other.title})")
    return reasons


def _doubted_work(workspace: Workspace, scope: Scope) -> list[Note]:
    """Return the unfinished handoffs and tasks that wait for approval."""
    index, work = workspace.index, scope._replace(types=("handoff", "task"))
    pages = [page for path in doubted_pages(index) if (page := at_path(index, path, work))]
    headers = fields_of(index, pages)
    found = (as_note(index, page, headers[page.path])._replace(state="held") for page in pages)
    return [note for note in found if state_named(text_of(note.fields, "status")) != "finished"]


def _proposals_due(workspace: Workspace, project: str | None, notes: list[Note]) -> Iterator[Due]:
    for note, quotes in read_proposals(workspace, project):
        if note.state == PROPOSED and (wrong := list_of(note.fields, "retracts")):
            yield Due(note, [f"reports that {wrong[0]} is wrong"], _quoted(workspace, wrong[0]))
        elif note.state == PROPOSED:
            reasons = ["proposed" + (f", said in {note.times} sessions" if note.times > 1 else "")]
            reasons += [] if quotes else ["no turn of yours says it"]
            reasons += [f"would supersede {ref}" for ref in list_of(note.fields, "supersedes")]
            against = contradicted(note.text, note.entry.project, notes)
            reasons += [f"contradicts the standing rule {page.ref} ({page.title})" for page in against]
            yield Due(note, reasons, quotes)


def _quoted(workspace: Workspace, ref: str) -> list[str]:
    try:
        return [f"It says: “{shortened(' '.join(open_ref(workspace, ref).text.split()), 400)}”"]
    except MemkitError:
        return ["It is gone."]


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
            done.append(Decided(note.entry.ref, note.entry.path, _dismiss(change, note)))
        rules = list(_all_notes(workspace).values())
        # What a dismissed note had withdrawn with the user's approval stays withdrawn.
        kept = [note.entry.path for note in dismissed if note.approved or note.is_ended_by_others]
        notes = [_note_at(workspace, path) for path in (*paths, *kept)]
        record_verdict(workspace, notes)
        done[:0] = [_as_confirmed(note, rules) for note in notes[: len(paths)]]
        verb = "Review" if approved and dismissed else "Confirm" if approved else "Retire"
        only_id = (approved + dismissed)[0].entry.id if len(done) == 1 else ""
        change.message = f"{verb} {only_id or counted(len(done), 'note')}"
    return done


def _dismiss(change: Change, note: Note) -> str:
    """End a note, and return what it now is. Someone else's rule ends for this user only."""
    page = note.entry
    if note.author not in ("", change.workspace.user) and (page.type in RULE_TYPES or note.challenges):
        record_verdict(change.workspace, [note], "dismissed")
        return DISMISSED
    status = {PROPOSAL: DISMISSED, "handoff": "cancelled", "task": "cancelled"}.get(page.type, "retired")
    change.edit(page.path, partial(set_fields, changes={"status": status}))
    return status


def _note_at(workspace: Workspace, path: str) -> Note:
    page = resolve(workspace.index, path)[0]
    return as_note(workspace.index, page, fields_of(workspace.index, [page])[page.path])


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
    proposals = (note for note, _ in read_proposals(workspace, project) if "retracts" not in note.fields)
    rest = [note.entry.path for note in proposals if note.state == PROPOSED]
    for side, refs in zip(paths, sides, strict=True):
        side += [path for path in rest if PROPOSED in refs and path not in named]
    for path in sorted(set(paths[0]) & set(paths[1])):
        raise MemkitError(f"{path} cannot be both approved and dismissed. Nothing was changed.")
    approved, dismissed = ([notes[path] for path in dict.fromkeys(side)] for side in paths)
    return approved, dismissed


def _all_notes(workspace: Workspace) -> dict[str, Note]:
    workspace.refresh(complete=True)
    notes = [*read_notes(workspace, Scope()), *(proposal.note for proposal in read_proposals(workspace))]
    return {note.entry.path: note for note in (*notes, *_doubted_work(workspace, Scope()))}


def _reasons(note: Note, day: date) -> list[str]:
    reasons = []
    if note.entry.agent and not note.approved:
        reasons.append(f"written {note.label}" + (", held until approved" if note.state == "held" else ""))
    if doubt := _DOUBTS.get(text_of(note.fields, TRUST)):
        reasons.append(doubt)
    reasons += [f"would withdraw your note {page.ref} ({page.title})" for page in note.challenges]
    if note.is_ended_by_others:
        reasons.append("someone else retired it; it holds until you dismiss it")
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
    changes: dict[str, Value | None] = {TRUST: None} if text_of(note.fields, TRUST) in _DOUBTS else {}
    if "status" in note.fields and (note.state == "retired" or note.is_ended_by_others):
        changes["status"] = None
    if (note.day("expires") or today) < today:
        changes["expires"] = None
    if review := note.day("review"):
        is_early = review > today and (note.state in WAITING or review >= today + REVIEW_AFTER)
        changes |= {} if is_early else {"review": str(today + REVIEW_AFTER)}
    folder = ProjectFolder.find(workspace, note.entry.project)
    if folder and note.entry.type in NOTE_TYPES and folder.changes(note):
        changes["seen"] = folder.checksums(note.text) or None
    return changes | {"updated": iso(now())} if changes else {}
