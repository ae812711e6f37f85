"""Lists what waits for the user's word, best first. `review`, the review page and `status` all show this."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from indexer.db.catalog import (
    COPIED,
    NOTE_TYPES,
    PROPOSAL,
    TRUST,
    UNCHECKED,
    UNSAID,
    Entry,
    Scope,
    at_path,
    doubted_pages,
    entries,
)
from indexer.db.facts import unconfirmed_facts
from indexer.errors import MemkitError
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.header import list_of, text_of
from indexer.syntax.page import read_page
from indexer.syntax.reasons import SAID, statement_of
from indexer.text.phrasing import counted, shortened
from indexer.text.sentences import sentences
from indexer.text.statements import Relation, compare, share
from memkit.format.work_fields import state_named
from memkit.machine import local_files
from memkit.reading.showing import open_ref
from memkit.trust.overruling import with_challenges
from memkit.trust.standing import WAITING, Note, as_notes
from memkit.workspace.workspace import Workspace

PROPOSED, DISMISSED = "proposed", "dismissed"
PLAN = "plan"  # the ref of the compaction plan
DOUBTS = {
    COPIED: "repeats a tool's output",
    UNSAID: "no turn of yours says it",
    UNCHECKED: "its session could not be seen, so agents are told only that it exists",
}
_QUOTED_CHARACTERS = 400


class Due(NamedTuple):
    note: Note  # a fact or the plan stands as one too, with a type and a ref of its own
    reasons: list[str]
    quotes: Sequence[str] = ()  # the words to judge it by

    @property
    def kind(self) -> str:
        """What it is, in words that can be counted."""
        page = self.note.entry
        named = {PROPOSAL: "proposed rule", "fact": "unconfirmed fact", PLAN: "compaction plan"}
        return "report" if "retracts" in self.note.fields else named.get(page.type, "held page")


class Proposal(NamedTuple):
    note: Note  # its text is the rule with any reasons, and its state PROPOSED or DISMISSED
    quotes: list[str]  # each a date and the user's words


def waiting(workspace: Workspace, project: str | None = None) -> list[Due]:
    """Return what has no effect until the user decides. Refresh first.

    What disputes the user's words comes first, then rules, the most repeated first, then pages that agents
    cannot see, facts, the plan, and last the pages that agents can already ask for.
    """
    scope = Scope(project=project, shared_folders=workspace.settings["context.folders"])
    notes = with_challenges(workspace, scope)
    held = [
        Due(note, why, _quoted(workspace, list_of(note.fields, "retracts")))
        for note in (*notes, *doubted_work(workspace, scope))
        if (why := _why_held(note))
    ]
    found = [*_proposals(workspace, project, notes), *held, *_facts(workspace, project), *_plan(workspace)]
    return sorted(found, key=lambda due: (not _disputes(due.note), due.note.state == UNCHECKED))


def _disputes(note: Note) -> bool:
    return bool(note.challenges or note.is_ended_by_others or "retracts" in note.fields)


def _why_held(note: Note) -> list[str]:
    reasons = [
        f"would withdraw your {'note' if page.type in NOTE_TYPES else 'words in'} {page.ref} ({page.title})"
        for page in note.challenges
    ]
    if note.is_ended_by_others:
        reasons.append("someone else retired it; it holds until you dismiss it")
    if note.state == "unapproved":
        reasons.append("written or changed by someone else, no rule until approved")
    elif note.state in WAITING:
        reasons.append(DOUBTS.get(text_of(note.fields, TRUST), "held until approved"))
    return reasons


def doubted_work(workspace: Workspace, scope: Scope) -> list[Note]:
    """Return the unfinished handoffs and tasks that wait for approval."""
    index, work = workspace.index, scope._replace(types=("handoff", "task"))
    doubts = doubted_pages(index)
    pages = [page for path in doubts if (page := at_path(index, path, work))]
    return [
        note._replace(state=UNCHECKED if doubts[note.entry.path] == UNCHECKED else "held")
        for note in as_notes(index, pages)
        if state_named(text_of(note.fields, "status")) != "finished"
    ]


def read_proposals(workspace: Workspace, project: str | None = None) -> list[Proposal]:
    """Return this user's proposals, dismissed ones too, the most repeated first."""
    found = []
    for entry in entries(workspace.index, Scope(project=project, types=[PROPOSAL])):
        page = read_page(workspace.root, entry.path)
        text, _, evidence = page.body.partition(SAID)
        quotes = [line[2:].rpartition(" [[")[0] for line in evidence.splitlines() if line.startswith("- ")]
        state = DISMISSED if text_of(page.fields, "status").lower() in (DISMISSED, "retired") else PROPOSED
        note = Note(entry, page.fields, unescape_prose(text).strip() or entry.title, "", state=state)
        if note.author in ("", workspace.user):
            found.append(Proposal(note, [unescape_prose(quote) for quote in quotes if quote]))
    return sorted(found, key=lambda proposal: (-proposal.note.times, not proposal.quotes))


def contradicted(rule: str, project: str, notes: Sequence[Note]) -> list[Entry]:
    """Return the standing rules of the project, or of every project, that `rule` goes against."""
    standing = (note for note in notes if note.is_rule and note.entry.project in ("", project))
    demand = statement_of(rule)
    return [note.entry for note in standing if compare(demand, statement_of(note.text)) == Relation.OPPOSITE]


def _proposals(workspace: Workspace, project: str | None, notes: list[Note]) -> Iterator[Due]:
    for note, quotes in read_proposals(workspace, project):
        if note.state == PROPOSED and (wrong := list_of(note.fields, "retracts")):
            yield Due(note, [f"reports that {wrong[0]} is wrong"], _quoted(workspace, wrong[:1]))
        elif note.state == PROPOSED:
            reasons = ["proposed" + (f", said in {note.times} sessions" if note.times > 1 else "")]
            reasons += [] if quotes else [DOUBTS[UNSAID]]
            reasons += [f"would supersede {ref}" for ref in list_of(note.fields, "supersedes")]
            against = contradicted(note.text, note.entry.project, notes)
            reasons += [f"contradicts the standing rule {page.ref} ({page.title})" for page in against]
            yield Due(note, reasons, quotes)


def _facts(workspace: Workspace, project: str | None) -> Iterator[Due]:
    for fact in sorted(unconfirmed_facts(workspace.index), key=lambda fact: fact.time, reverse=True):
        if project is None or fact.project in ("", project):
            page = fact.page._replace(id=fact.ref, type="fact", project=fact.project)
            note = Note(page, {}, fact.text, "", state="held")
            yield Due(note, [f"unconfirmed: {fact.doubt}"], _quoted(workspace, fact.said[:1], fact.text))


def _quoted(workspace: Workspace, refs: list[str], about: str = "") -> list[str]:
    """Return the words at each ref; of a long text, the sentence that is nearest to `about`."""
    try:
        texts = [open_ref(workspace, ref).text for ref in refs]
    except MemkitError:
        return ["What it refers to is gone."]
    nearest = (max(sentences(text) or [""], key=partial(share, about)) if about else text for text in texts)
    return [
        f"{ref} says: “{shortened(' '.join(text.split()), _QUOTED_CHARACTERS)}”"
        for ref, text in zip(refs, nearest, strict=True)
    ]


def _plan(workspace: Workspace) -> Iterator[Due]:
    if (file := workspace.state / local_files.COMPACTION_PLAN).is_file():
        page, plan = (
            Entry(0, str(file), PLAN, "Compaction plan", PLAN, "", "", "", "", "", "", 0),
            file.read_bytes(),
        )
        digest, pages = hashlib.sha256(plan).hexdigest(), plan.count(b"\n- [x] ")
        text = f"Compact {counted(pages, 'page')}, as the dry run in {file} shows."
        yield Due(Note(page, {}, text, digest, state="held"), ["a dry run that was not applied"])
