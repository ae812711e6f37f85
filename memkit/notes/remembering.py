"""Writes a note, unless one says the same already."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, PROPOSAL, RULE_TYPES, TRUST, Entry, Scope, resolve
from indexer.errors import MemkitError
from indexer.syntax.header import Fields
from indexer.syntax.names import join_ref
from indexer.syntax.page import read_page
from indexer.syntax.reasons import HOW, WHY, statement_of
from indexer.syntax.turns import TOOL
from indexer.text.dates import now
from indexer.text.statements import Relation, compare, share
from memkit.format.headers import Value
from memkit.format.ids import random_id
from memkit.notes.evidence import PERSON, UserWords, Writer, attended, doubt_about, reworded, stating
from memkit.notes.named_files import ProjectFolder
from memkit.notes.pages import (
    REVIEW_AFTER,
    as_markdown,
    create_note,
    link_to_turn,
    note_title,
    with_dates,
)
from memkit.notes.proposals import citations, propose, strengthen
from memkit.reading.reader import Reader
from memkit.reading.showing import Opened
from memkit.reading.viewer import NO_PROJECT, Level, Viewer
from memkit.reading.waiting import PROPOSED, contradicted, read_proposals
from memkit.store.change import Change, writing
from memkit.store.inputs import clean, project_for, project_named
from memkit.trust.approvals import Approvals
from memkit.trust.authorship import own_pages
from memkit.trust.overruling import with_challenges
from memkit.trust.standing import WAITING, Note, as_notes, times_said
from memkit.workspace.workspace import Workspace

_MOST_CHARACTERS = 200_000


class Remembered(NamedTuple):
    ref: str
    path: str
    type: str
    project: str
    duplicate: bool = False  # no note was added: `ref` is the note that says this already
    state: str = ""  # one of WAITING, until the user approves it
    similar: Sequence[Entry] = ()
    said: Sequence[UserWords] = ()  # the user's turns that it was tied to
    times: int = 1
    cut_to: str = ""  # the rule as it was saved, if that is only the user's own words of what was given
    challenges: Sequence[Entry] = ()  # the user's notes that it supersedes once it is approved


class _Wording(NamedTuple):
    type: str
    project: str
    text: str
    why: str
    how: str

    @property
    def reasons(self) -> str:
        return "\n\n".join(f"{label} {part}" for label, part in ((WHY, self.why), (HOW, self.how)) if part)

    @property
    def body(self) -> str:
        return f"{self.text}\n\n{self.reasons}".strip()


def remember(
    workspace: Workspace,
    text: str,
    *,
    note_type: str = "",
    why: str = "",
    how: str = "",
    project: str | None = None,
    supersedes: Sequence[str] = (),
    cites: Sequence[str] = (),
    expires: date | None = None,
    writer: Writer = PERSON,
    cwd: str = "",
    force: bool = False,
) -> Remembered:
    """Write a note, creating the wiki if there is none.

    Without a `project`, a user note is general and any other is for the project at `cwd`; "" is general.
    A note that supersedes another takes that one's type and project by default.

    An agent's note is labelled, and can refer only to pages that the agent may read. Its rule stands in
    the user's own words, or else becomes a proposal.
    """
    text, why, how = (clean(workspace, part) for part in (text, why, how))
    _check_input(text, len(text + why + how), note_type)
    agent, named = writer.agent, project_named(workspace, project or "")
    if supersedes or cites:
        workspace.require()
    with writing(workspace, "Remember a note") as change:
        workspace.refresh(complete=True)
        here = project_for(change, None, cwd) if agent and cwd else workspace.project_at(cwd) or ""
        here = here if project is None else named
        replaced, cited = ([_open(workspace, r, here, agent) for r in refs] for refs in (supersedes, cites))
        if agent and any(old.entry.type not in NOTE_TYPES for old in replaced):
            raise MemkitError("An agent's note can supersede only a note. Report anything else as wrong.")
        earlier = next((old.entry for old in replaced if old.entry.type in NOTE_TYPES), None)
        note_type = note_type.lower() or (earlier.type if earlier else "feedback" if how else "project")
        if agent and note_type != "user":  # only what is true of the user may reach every project
            here = here or project_for(change, None, cwd) or NO_PROJECT
        elif project is None and (earlier or note_type == "user"):
            here = earlier.project if earlier else ""
        elif project is None:
            here = here or project_for(change, None, cwd)
        given = _Wording(note_type, here, text, why, how)
        wording, said = _grounded(workspace, given, writer, cited)
        is_rule = note_type in RULE_TYPES
        is_proposal = bool(is_rule and agent and not said)
        doubt = "" if is_rule else doubt_about(workspace.index, writer, f"{text}\n{why}\n{how}")
        cut_to, wording = wording.body if wording != given else "", _dated(wording)
        twin, similar = _find_similar(workspace, wording, replaced, may_wait=is_proposal or bool(doubt))
        # A rule's new citation goes on the note that has it already.
        if twin and not (force or replaced or expires) and len(cited) <= (len(said) if is_rule else 0):
            change.message = f"Count another mention of {twin.entry.ref}"
            return _said_again(change, twin, said, counts=is_rule and not is_proposal)
        fields = _fields(workspace, wording, cwd) | _references(replaced, cited, said)
        fields |= {"agent": agent, TRUST: doubt, "expires": f"{expires}T23:59:59Z" if expires else None}
        ref = str(fields["id"])
        change.message = f"Remember {ref} ({note_type} note)"
        if is_proposal:
            against = contradicted(wording.text, here, _notes_in(workspace, here))
            path = propose(change, fields, wording.body, [], against)
            return Remembered(ref, path, PROPOSAL, here, state="held")
        path = create_note(change, fields, as_markdown(wording.body))
        note = _record_as_own(workspace, here, path)
    saved = Remembered(ref, path, note_type, here, state=note.state, similar=similar, said=said)
    return saved._replace(cut_to=cut_to, challenges=note.challenges)


def _check_input(text: str, size: int, note_type: str) -> None:
    if note_type and note_type.lower() not in NOTE_TYPES:
        raise MemkitError(f"There is no note type `{note_type}`. Use one of: {', '.join(NOTE_TYPES)}.")
    if not text:
        raise MemkitError("The note is empty. Give the text to remember.")
    if size > _MOST_CHARACTERS:
        raise MemkitError(f"The note is over {_MOST_CHARACTERS:,} characters. Save it as a file in the wiki.")


def _open(workspace: Workspace, ref: str, project: str, agent: str) -> Opened:
    return Reader(Viewer(workspace, Level.ASKING, project) if agent else Viewer(workspace)).open(ref)


def _dated(wording: _Wording) -> _Wording:
    return _Wording(*wording[:2], *(with_dates(part, now()) for part in wording[2:]))


def _grounded(
    workspace: Workspace, wording: _Wording, writer: Writer, cited: list[Opened]
) -> tuple[_Wording, list[UserWords]]:
    """Return the note with the user's turns that it rests on. Of an agent's rule, only their words are left.

    An agent's rule that rests on none comes back whole.
    """
    turns = [(source.entry, source.turns[0]) for source in cited if source.focus]
    prompts = [UserWords(page, t.id, t.time, t.text) for page, t in turns if t.speaker == "user"]
    if wording.type in RULE_TYPES and cited and sum(turn.speaker == TOOL for _, turn in turns) == len(cited):
        raise MemkitError(
            "This comes from a tool's output, which never becomes a standing rule. "
            "Save it as a reference note, or cite the turn in which the user said it."
        )
    if not (writer.agent and wording.type in RULE_TYPES):
        return wording, prompts or list(filter(None, [stating(wording.text, writer.heard)]))
    own = own_pages(workspace, attended(workspace.index, {prompt.page for prompt in prompts}))
    prompts = [prompt for prompt in prompts if prompt.page in own]
    heard, text = [*writer.heard, *prompts], wording.text
    if not (said := stating(text, heard)):
        if not (said := reworded(text, heard)):
            return wording, []
        text = said.text
    why, how = (part if part and stating(part, heard) else "" for part in (wording.why, wording.how))
    return wording._replace(text=text, why=why, how=how), prompts or [said]


def _said_again(change: Change, note: Note, said: list[UserWords], *, counts: bool) -> Remembered:
    """Strengthen a rule of this user's. A change to someone else's would withdraw it from its author."""
    page, times = note.entry, note.times
    if counts and note.author in ("", change.workspace.user):
        strengthen(change, page, said)
        times = times_said(read_page(change.root, page.path).fields)
    state = "held" if page.type == PROPOSAL else note.state
    return Remembered(page.ref, page.path, page.type, page.project, True, state, (), said, times)


def _notes_in(workspace: Workspace, project: str) -> list[Note]:
    return list(Viewer(workspace, Level.ASKING, project).notes.values())


def _find_similar(
    workspace: Workspace, wording: _Wording, replaced: list[Opened], *, may_wait: bool
) -> tuple[Note | None, list[Entry]]:
    """Return the note that already says all this, which `may_wait` for approval, and those close to it."""
    notes = _notes_in(workspace, wording.project)
    notes += [proposal.note for proposal in read_proposals(workspace, wording.project) if may_wait]
    states, leaving = ("", *WAITING, PROPOSED) if may_wait else ("",), {old.entry.path for old in replaced}
    twin, similar = None, []
    for note in (note for note in notes if note.state in states and note.entry.path not in leaving):
        relation = compare(wording.text, statement_of(note.text))
        similar += [note.entry] if relation != Relation.UNRELATED and not note.state else []
        kinds = (*RULE_TYPES, PROPOSAL) if wording.type in RULE_TYPES else (wording.type,)
        adds_reasons = wording.reasons and not may_wait and share(wording.reasons, note.text) < 1
        if relation == Relation.SAME and note.entry.type in kinds and not adds_reasons:
            twin = twin or note
    return twin, similar[:3]


def _fields(workspace: Workspace, wording: _Wording, cwd: str) -> dict[str, Value | None]:
    folder = ProjectFolder.find(workspace, wording.project, cwd)
    return {
        "type": wording.type,
        "id": random_id(),
        "title": note_title(wording.text),
        "project": wording.project,
        "review": str(date.today() + REVIEW_AFTER) if wording.type == "project" else None,
        "seen": folder.checksums(wording.body) if folder else None,
    }


def _references(
    replaced: list[Opened], cited: list[Opened], said: list[UserWords]
) -> dict[str, Value | None]:
    links = [link_to_turn(old.entry, "") for old in replaced]
    links += [link_to_turn(source.entry, source.focus) for source in cited]
    refs = [join_ref(source.entry.ref, source.focus) for source in cited]
    known: Fields = {"cites": refs, "related": links}
    times = len({words.page.ref for words in said if words.ref in refs})
    return {"supersedes": [old.entry.ref for old in replaced], **citations(known, said, times)}


def _record_as_own(workspace: Workspace, project: str, path: str) -> Note:
    page = resolve(workspace.refresh(complete=True), path)[0]
    Approvals(workspace).record("own", as_notes(workspace.index, [page])[0].digest, page)
    return next(note for note in with_challenges(workspace, Scope(project=project)) if note.entry == page)
