"""Lists the notes that a person should check, and carries out their decisions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from functools import cache, partial
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, PROPOSAL, RULE_TYPES, TRUST, Entry, Scope, resolve
from indexer.db.facts import unconfirmed_facts
from indexer.errors import MemkitError
from indexer.syntax.header import list_of, text_of
from indexer.syntax.reasons import statement_of
from indexer.text.dates import iso, now
from indexer.text.phrasing import counted
from indexer.text.statements import Relation, compare, telling_stems
from memkit.format.headers import Value, set_fields
from memkit.notes.named_files import ProjectFolder
from memkit.notes.pages import REVIEW_AFTER
from memkit.notes.proposals import approve_proposal
from memkit.reading.viewer import Level, Viewer
from memkit.reading.waiting import (
    DISMISSED,
    DOUBTS,
    PROPOSED,
    Due,
    contradicted,
    doubted_work,
    read_proposals,
    waiting,
)
from memkit.store.change import Change, writing
from memkit.store.inputs import clean
from memkit.store.topics import confirm_fact, reject_fact
from memkit.trust.overruling import with_challenges
from memkit.trust.standing import WAITING, Note, as_notes, read_notes, record_verdict
from memkit.workspace.workspace import Workspace

_LIST_HELP = """\
# Change `later` to `approve` (a) or `dismiss` (d). To reword a proposal, edit the text after its ref.
# A line that you leave as `later`, or delete, changes nothing.
"""
_VERBS = {"approve": "approve", "dismiss": "dismiss", "later": ""}
_HOLDS_DESPITE = "holds-despite"  # in a header: the later notes that a person found not to change this one
# These keep the work linear in the number of notes.
_COMMON = 100  # notes that share a word, past which it names no subject
_COMPARED = 8  # later notes for each note, those that share most words with it
_AT_ODDS = (Relation.OPPOSITE, Relation.DIFFERS)


class Decisions(NamedTuple):
    approve: list[str]
    dismiss: list[str]
    wording: Mapping[str, str] = {}  # by ref: the text that a proposal is approved with


class Decided(NamedTuple):
    ref: str
    path: str
    action: str  # confirmed, or what a dismissed one now is
    contradicts: Sequence[Entry] = ()


def notes_to_review(workspace: Workspace, project: str | None = None, day: date | None = None) -> list[Due]:
    """Return what waits for the user, then the notes that need a look, oldest first. Refresh first."""
    day, found = day or date.today(), waiting(workspace, project)
    folder_of, listed = cache(partial(ProjectFolder.find, workspace)), {due.note.entry for due in found}
    notes = read_notes(workspace, Viewer(workspace, Level.ASKING, project).scope_with_held_notes, day)
    disputes = defaultdict[Entry, list[str]](list)
    for earlier, later in disagreements(notes):
        for page, other in ((earlier.entry, later.entry), (later.entry, earlier.entry)):
            disputes[page].append(f"differs from {other.ref} ({other.title})")
    for note in (n for n in reversed(notes) if n.state in ("", "expired") and n.entry not in listed):
        folder = folder_of(note.entry.project)
        if reasons := _reasons(note, day) + disputes[note.entry] + (folder.changes(note) if folder else []):
            found.append(Due(note, reasons))
    return found


def decide(workspace: Workspace, decisions: Decisions, project: str | None = None) -> list[Decided]:
    """Approve and dismiss notes, proposals and facts, in one commit. `proposed` is every other proposal.

    An approved note starts its review period again. A dismissed one stays searchable, and is not injected.
    """
    workspace.require()
    with writing(workspace, "Review notes") as change:
        facts = {fact.ref: fact for fact in unconfirmed_facts(workspace.refresh(complete=True))}
        approved, dismissed = _chosen(workspace, decisions, project, facts)
        for ref in facts.keys() & decisions.wording.keys():
            if decisions.wording[ref].split() != facts[ref].text.split():
                raise MemkitError(f"{ref} is a fact. Reword it on its page. Nothing was changed.")
        wording = {resolve(workspace.index, ref)[0].path: text for ref, text in decisions.wording.items()}
        edits = [_new_wording(workspace, note, wording) for note in approved]
        settled = _settled(workspace, approved, dismissed)
        paths = [_approve(change, note, text, settled) for note, text in zip(approved, edits, strict=True)]
        ended = [_dismiss(change, note) for note in dismissed]
        rules = list(_all_notes(workspace).values())
        notes = [_note_at(workspace, path) for path in paths]
        record_verdict(workspace, notes)
        done = [*(_as_confirmed(note, rules) for note in notes), *ended]
        for fact in (fact for ref, fact in facts.items() if ref in (*decisions.approve, *decisions.dismiss)):
            holds = fact.ref in decisions.approve
            (confirm_fact if holds else reject_fact)(change, fact)
            done.append(
                Decided(fact.ref, f"{fact.page.path}#^{fact.id}", "confirmed" if holds else "deleted")
            )
        change.message = f"Review {counted(len(done), 'item')}"
    return done


def _approve(change: Change, note: Note, text: str, settled: dict[str, dict[str, Value]]) -> str:
    """Put a note into force, and return its path."""
    if note.entry.type == PROPOSAL:
        return approve_proposal(change, note, text)
    changes = _renewal(change.workspace, note) | settled.get(note.entry.path, {})
    change.edit(note.entry.path, partial(set_fields, changes=changes))
    return note.entry.path


def _dismiss(change: Change, note: Note) -> Decided:
    """End a note. Someone else's rule or correction ends for this user only."""
    workspace, page = change.workspace, note.entry
    is_signed_by_another = note.author not in ("", workspace.user)
    if (is_signed_by_another and page.type in RULE_TYPES) or (note.challenges and note.verdict == "foreign"):
        record_verdict(workspace, [note], "dismissed")
        return Decided(page.ref, page.path, DISMISSED)
    status = {PROPOSAL: DISMISSED, "handoff": "cancelled", "task": "cancelled"}.get(page.type, "retired")
    change.edit(page.path, partial(set_fields, changes={"status": status}))
    if note.approved or note.is_ended_by_others:  # so that what it had withdrawn stays withdrawn
        workspace.refresh(complete=True)
        record_verdict(workspace, [_note_at(workspace, page.path)])
    return Decided(page.ref, page.path, status)


def _note_at(workspace: Workspace, path: str) -> Note:
    return as_notes(workspace.index, [resolve(workspace.index, path)[0]])[0]


def _settled(
    workspace: Workspace, approved: list[Note], dismissed: list[Note]
) -> dict[str, dict[str, Value]]:
    """Return, by path, the header change by which an approved note holds beside those that disagree."""
    leaving = {note.entry.path for note in dismissed}
    standing = [n for n in read_notes(workspace, Scope()) if n.entry.path not in leaving] if approved else []
    refs: dict[str, list[str]] = {}
    for earlier, later in disagreements(standing):
        refs.setdefault(earlier.entry.path, list_of(earlier.fields, _HOLDS_DESPITE)[:]).append(
            later.entry.ref
        )
    return {path: {_HOLDS_DESPITE: later_refs} for path, later_refs in refs.items()}


def _as_confirmed(note: Note, notes: list[Note]) -> Decided:
    page = note.entry
    against = contradicted(note.text, page.project, notes) if page.type in RULE_TYPES else []
    return Decided(page.ref, page.path, "confirmed", against)


def _new_wording(workspace: Workspace, note: Note, wording: dict[str, str]) -> str:
    """Return the text that the user gave for this page, if it differs. Raises if it cannot be approved so."""
    path = note.entry.path
    if note.state in ("superseded", "retracted"):
        raise MemkitError(f"{path} is {note.state}. Delete the note that says so first.")
    text = clean(workspace, wording.get(path, ""))
    if text.split() in ([], statement_of(note.text).split()):
        return ""
    if note.entry.type != PROPOSAL:
        raise MemkitError(f"{path} is a note, not a proposal. Reword it in its file. Nothing was changed.")
    return text


def _chosen(
    workspace: Workspace, decisions: Decisions, project: str | None, facts: Collection[str]
) -> tuple[list[Note], list[Note]]:
    """Return the notes to approve and those to dismiss."""
    notes = _all_notes(workspace)
    sides = decisions[:2]
    paths = [
        [resolve(workspace.index, ref)[0].path for ref in refs if ref not in (PROPOSED, *facts)]
        for refs in sides
    ]
    named = {path for side in paths for path in side}
    if path := min(named - notes.keys(), default=""):
        kinds = ", ".join(NOTE_TYPES)
        raise MemkitError(
            f"{path} is not a note, nor anything that waits for you. A note's type is one of: {kinds}."
        )
    proposals = (note for note, _ in read_proposals(workspace, project) if "retracts" not in note.fields)
    rest = [note.entry.path for note in proposals if note.state == PROPOSED]
    for side, refs in zip(paths, sides, strict=True):
        side += [path for path in rest if PROPOSED in refs and path not in named]
    if path := min({*paths[0], *sides[0]} & {*paths[1], *sides[1]}, default=""):
        raise MemkitError(f"{path} cannot be both approved and dismissed. Nothing was changed.")
    approved, dismissed = ([notes[path] for path in dict.fromkeys(side)] for side in paths)
    return approved, dismissed


def _all_notes(workspace: Workspace) -> dict[str, Note]:
    workspace.refresh(complete=True)
    notes = [*with_challenges(workspace, Scope()), *(proposal.note for proposal in read_proposals(workspace))]
    return {note.entry.path: note for note in (*notes, *doubted_work(workspace, Scope()))}


def _reasons(note: Note, day: date) -> list[str]:
    reasons = [f"written {note.label}"] if note.entry.agent and not note.approved else []
    if note.state == "expired":
        reasons.append(f"expired {note.day('expires')}")
    elif (review := note.day("review")) and review <= day:
        reasons.append(f"due {review}")
    return reasons


def _renewal(workspace: Workspace, note: Note) -> dict[str, Value | None]:
    """Return the header changes that renew a note. Approval alone needs none: it is kept locally."""
    today = date.today()
    changes: dict[str, Value | None] = {TRUST: None} if text_of(note.fields, TRUST) in DOUBTS else {}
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


def decision_list(rows: list[tuple[str, str, list[str]]]) -> str:
    """Return the list to edit. Each row is a ref, its text, and remarks to show below it."""
    lines = [_LIST_HELP]
    for ref, text, remarks in rows:
        lines.append(f"later {ref if ' ' not in ref else f'[{ref}]'} {' '.join(text.split())}")
        lines += [f"#   {' '.join(remark.split())}" for remark in remarks]
        lines.append("")
    return "\n".join(lines)


def read_decisions(text: str) -> Decisions:
    """Read the whole list before anything is done, so that one bad line changes nothing."""
    refs: dict[str, list[str]] = {"approve": [], "dismiss": [], "": []}
    wording = {}
    for number, line in enumerate(text.splitlines(), 1):
        word, rest = [*line.split(maxsplit=1), "", ""][:2]
        if not word or word.startswith("#"):
            continue
        verb = next((verb for name, verb in _VERBS.items() if word.lower() in (name, name[0])), None)
        if verb is None or not rest:
            raise MemkitError(f"Start line {number} with approve, dismiss or later, then a ref.")
        ref, rule = [*(rest[1:].split("]", 1) if rest[0] == "[" else rest.split(maxsplit=1)), ""][:2]
        refs[verb].append(ref)
        if verb == "approve" and rule.strip():
            wording[ref] = rule.strip()
    return Decisions(refs["approve"], refs["dismiss"], wording)


def disagreements(notes: Sequence[Note]) -> Iterator[tuple[Note, Note]]:
    """Yield each earlier and later note that differ, unless a person has approved the earlier one since."""
    standing = sorted((note for note in notes if not note.state), key=lambda n: (n.entry.time, n.entry.path))
    statements = [statement_of(note.text) for note in standing]
    subjects = [sorted(set(telling_stems(statement))) for statement in statements]
    holders = defaultdict[str, list[int]](list)
    for place, words in enumerate(subjects):
        for word in words:
            holders[word].append(place)
    for own, (earlier, statement) in enumerate(zip(standing, statements, strict=True)):
        shared = Counter(
            place
            for word in subjects[own]
            if len(holders[word]) <= _COMMON
            for place in holders[word]
            if place > own
        )
        for place, _ in shared.most_common(_COMPARED):
            later = standing[place]
            if _has_a_say(later, earlier) and compare(statement, statements[place]) in _AT_ODDS:
                yield earlier, later


def _has_a_say(later: Note, earlier: Note) -> bool:
    """Tell whether one note can change another. A project's note changes nothing outside it."""
    is_settled = later.entry.ref in list_of(earlier.fields, _HOLDS_DESPITE)
    return later.entry.project in ("", earlier.entry.project) and not is_settled
