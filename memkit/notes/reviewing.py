"""Lists the notes that a person should check, and confirms or retires them."""

from collections.abc import Sequence
from datetime import date
from functools import cache, partial
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, Scope, resolve
from indexer.errors import MemkitError
from indexer.text.dates import iso, now
from memkit.format.headers import Value, set_fields
from memkit.notes.named_files import ProjectFolder
from memkit.notes.pages import REVIEW_AFTER
from memkit.reading.standing import WAITING, Note, approve, read_notes
from memkit.reading.viewer import Level, Viewer
from memkit.store.change import writing
from memkit.workspace.workspace import Workspace


class Due(NamedTuple):
    note: Note
    reasons: list[str]


def notes_to_review(workspace: Workspace, project: str | None = None, day: date | None = None) -> list[Due]:
    """Return the notes to check: those awaiting approval, then the oldest. The index is not refreshed."""
    day = day or date.today()
    folder_of = cache(partial(ProjectFolder.find, workspace))
    found = []
    for note in reversed(
        read_notes(workspace, Viewer(workspace, Level.ASKING, project).scope_with_held_notes, day)
    ):
        if note.state in ("", "expired", *WAITING):
            folder = folder_of(note.entry.project)
            if reasons := _reasons(note, day) + (folder.changes(note) if folder else []):
                found.append(Due(note, reasons))
    return sorted(found, key=lambda due: due.note.state not in WAITING)


def confirm(workspace: Workspace, refs: Sequence[str]) -> list[Note]:
    """Approve these notes as they stand, and start their review period again."""
    workspace.require()
    with writing(workspace, "Confirm notes") as change:
        notes = _named(workspace, refs)
        for note in notes:
            if note.state in ("superseded", "retracted"):
                raise MemkitError(f"{note.entry.path} is {note.state}. Delete the note that says so first.")
        for note in notes:
            change.edit(note.entry.path, partial(set_fields, changes=_renewal(workspace, note)))
        notes = _named(workspace, [note.entry.path for note in notes])
        approve(workspace, notes)
        change.message = f"Confirm {_listed(notes)}"
    return notes


def retire(workspace: Workspace, refs: Sequence[str]) -> list[Note]:
    """Stop injecting and listing these notes. They stay searchable."""
    workspace.require()
    with writing(workspace, "Retire notes") as change:
        notes = _named(workspace, refs)
        for note in notes:
            change.edit(note.entry.path, partial(set_fields, changes={"status": "retired"}))
        change.message = f"Retire {_listed(notes)}"
        workspace.refresh(complete=True)
    return notes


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


def _named(workspace: Workspace, refs: Sequence[str]) -> list[Note]:
    index = workspace.refresh(complete=True)
    notes = {note.entry.path: note for note in read_notes(workspace, Scope())}
    paths = dict.fromkeys(resolve(index, ref)[0].path for ref in refs)
    for path in paths.keys() - notes.keys():
        raise MemkitError(f"{path} is not a note. Name a page whose type is one of: {', '.join(NOTE_TYPES)}.")
    return [notes[path] for path in paths]


def _listed(notes: list[Note]) -> str:
    return f"{len(notes)} notes" if len(notes) > 1 else notes[0].entry.id or "a note"
