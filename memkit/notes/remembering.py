"""Writes a note, unless one says the same already."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, PROPOSAL, RULE_TYPES, Entry, Scope
from indexer.errors import MemkitError
from indexer.syntax.header import Fields
from indexer.syntax.names import join_ref
from indexer.syntax.page import read_page
from indexer.syntax.reasons import HOW, WHY, statement_of
from indexer.syntax.turns import TOOL
from memkit.format.headers import Value
from memkit.format.ids import random_id
from memkit.notes.evidence import Said, copied_from, supporting
from memkit.notes.likeness import content_words, overlap, repeats
from memkit.notes.named_files import ProjectFolder
from memkit.notes.pages import REVIEW_AFTER, create_note, link_to_turn
from memkit.notes.proposals import citations, cited_turns, contradicted, propose, strengthen
from memkit.notes.relative_dates import with_dates
from memkit.notes.rule_likeness import same_rule
from memkit.notes.wording import as_markdown, tidy, title_of
from memkit.reading.approvals import Approvals
from memkit.reading.own_words import own_pages
from memkit.reading.reader import Reader
from memkit.reading.showing import Opened
from memkit.reading.standing import Note, read_notes, times_said
from memkit.reading.viewer import Level, Viewer
from memkit.store.admission import Admission
from memkit.store.change import Change, writing
from memkit.store.inputs import project_for
from memkit.workspace.identity import project_name
from memkit.workspace.projects import RECORD, Projects
from memkit.workspace.workspace import Workspace

_MOST_CHARACTERS = 200_000
_SIMILAR = 0.6
# In a repository that is new to the wiki, these start its project: they must not reach every other.
_PROJECT_TYPES = ("project", "decision")


class Remembered(NamedTuple):
    ref: str
    path: str
    type: str
    project: str
    duplicate: bool = False  # no note was added: `ref` is the note that says this already
    held: bool = False  # until the user approves it
    similar: Sequence[Entry] = ()
    said: Sequence[Said] = ()  # the user's turns that it was tied to
    times: int = 1


class _Draft(NamedTuple):
    type: str
    project: str
    agent: str
    text: str
    reasons: str  # the Why and the How to apply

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
    agent: str = "",
    cwd: str = "",
    force: bool = False,
    heard: Sequence[Said] = (),
) -> Remembered:
    """Write a note, creating the wiki if there is none.

    Without a `project`, a user note is general and any other is for the project at `cwd`; "" is general.
    `agent` names the agent that is writing: its note is labelled, and can refer only to pages that it
    may read. A note that supersedes another takes that one's type and project by default.

    `heard` are the user's latest prompts: the note cites the one that it restates. An agent's rule that
    restates none, or that copies other people's text, becomes a proposal.
    """
    text, why, how = (workspace.redactor.redact(tidy(part)).strip() for part in (text, why, how))
    _check_input(text, len(text + why + how), note_type, project)
    if supersedes or cites:
        workspace.require()
    with writing(workspace, "Remember a note") as change:
        workspace.refresh(complete=True)
        here = project if project is not None else _project_at(change, cwd, agent)
        here = Projects(workspace.root).current_name(project_name(here))
        replaced, cited = (
            [_open(workspace, ref, here, agent) for ref in refs] for refs in (supersedes, cites)
        )
        earlier = next((old.entry for old in replaced if old.entry.type in NOTE_TYPES), None)
        note_type = note_type.lower() or (earlier.type if earlier else "feedback" if how else "project")
        if project is None:
            here = earlier.project if earlier else "" if note_type == "user" else here
            if not (here or earlier or agent) and note_type in _PROJECT_TYPES:
                here = project_for(change, None, cwd)
        draft = _draft(note_type, here, tidy(agent), text, why, how)
        is_rule = note_type in RULE_TYPES
        said, is_doubtful = _evidence(workspace, draft, cited, heard)
        twin, similar = _find_similar(workspace, draft, {old.entry.path for old in replaced})
        # A rule's new citation goes on the note that has it already.
        is_repeat = not (force or replaced or expires) and len(cited) <= (len(said) if is_rule else 0)
        if twin and is_repeat:
            change.message = f"Count another mention of {twin.entry.ref}"
            cited_before = cited_turns(twin.fields)
            if not cited and (anew := supporting(text, [h for h in heard if h.turn not in cited_before])):
                said = [anew]  # the words that it was first saved for may still be the closest
            return _said_again(change, twin, said, counts=is_rule and not is_doubtful)
        fields = _fields(workspace, draft, cwd) | _references(replaced, cited, said)
        fields["expires"] = f"{expires}T23:59:59Z" if expires else None
        change.message = f"Remember {fields['id']} ({note_type} note)"
        if is_doubtful:
            against = contradicted(draft.text, here, _notes_in(workspace, here))
            path = propose(change, fields, draft.body, [], against)
            return Remembered(str(fields["id"]), path, PROPOSAL, here, held=True)
        path = create_note(change, fields, as_markdown(draft.body))
        held = _record_as_own(workspace, here, path).state == "held"
    return Remembered(str(fields["id"]), path, note_type, here, False, held, similar, said)


def _check_input(text: str, size: int, note_type: str, project: str | None) -> None:
    if note_type and note_type.lower() not in NOTE_TYPES:
        raise MemkitError(f"There is no note type `{note_type}`. Use one of: {', '.join(NOTE_TYPES)}.")
    if not text:
        raise MemkitError("The note is empty. Give the text to remember.")
    if size > _MOST_CHARACTERS:
        raise MemkitError(f"The note is over {_MOST_CHARACTERS:,} characters. Save it as a file in the wiki.")
    if project and not project_name(project):
        raise MemkitError(f"`{project}` cannot name a project. Use letters or digits; see `memkit project`.")


def _project_at(change: Change, cwd: str, agent: str) -> str:
    """Return the project at `cwd`. An agent starts a new one, or its note would reach every project."""
    if not (agent and cwd):
        return change.workspace.project_at(cwd) or ""
    admission = Admission(change.workspace)
    verdict = admission.judge(cwd, "")
    if verdict.refusal:
        raise MemkitError(f"Nothing was saved: this session is {verdict.refusal}.")
    change.append_lines(RECORD, admission.lines_to_record())
    return verdict.project


def _open(workspace: Workspace, ref: str, project: str, agent: str) -> Opened:
    return Reader(Viewer(workspace, Level.ASKING, project) if agent else Viewer(workspace)).open(ref)


def _draft(note_type: str, project: str, agent: str, text: str, why: str, how: str) -> _Draft:
    text, why, how = (
        with_dates(part, date.today(), timeless=note_type in RULE_TYPES) for part in (text, why, how)
    )
    reasons = "\n\n".join(f"{label} {part}" for label, part in ((WHY, why), (HOW, how)) if part)
    return _Draft(note_type, project, agent, text, reasons)


def _evidence(
    workspace: Workspace, draft: _Draft, cited: list[Opened], heard: Sequence[Said]
) -> tuple[list[Said], bool]:
    """Return the user's turns that a note rests on, and whether it is an agent's rule that needs approval."""
    turns = [(source.entry, source.turns[0]) for source in cited if source.focus]
    prompts = [Said(page, t.id, t.time, t.text) for page, t in turns if t.speaker == "user"]
    support = supporting(draft.body, heard)
    said = prompts or ([support] if support else [])
    if draft.type not in RULE_TYPES:
        return said, False
    source = copied_from(workspace, draft.text) if draft.agent else ""
    if source == TOOL or (cited and sum(turn.speaker == TOOL for _, turn in turns) == len(cited)):
        raise MemkitError(
            "This comes from a tool's output, which never becomes a standing rule. "
            "Save it as a reference note, or cite the turn in which the user said it."
        )
    if not draft.agent:
        return said, False
    own = own_pages(workspace, {prompt.page for prompt in prompts})
    support = support or supporting(draft.body, [prompt for prompt in prompts if prompt.page in own])
    # With no session to look at, as in a client without hooks, the agent's word is all that there is.
    is_unsupported = not support and (heard or cited)
    reasons = (part for part in re.split(f"{re.escape(WHY)}|{re.escape(HOW)}", draft.reasons) if part.strip())
    return said, bool(source or is_unsupported or any(copied_from(workspace, part) for part in reasons))


def _said_again(change: Change, note: Note, said: list[Said], *, counts: bool) -> Remembered:
    """Strengthen a rule of this user's. A change to someone else's would withdraw it from its author."""
    page, times = note.entry, note.times
    if counts and note.author in ("", change.workspace.user):
        strengthen(change, page, said)
        times = times_said(read_page(change.root, page.path).fields)
    return Remembered(
        page.ref, page.path, page.type, page.project, True, note.state == "held", (), said, times
    )


def _notes_in(workspace: Workspace, project: str) -> list[Note]:
    return list(Viewer(workspace, Level.ASKING, project).notes.values())


def _find_similar(workspace: Workspace, draft: _Draft, replaced: set[str]) -> tuple[Note | None, list[Entry]]:
    """Return the note that already says all this, and others that come close."""
    words, reasons = content_words(draft.text), content_words(draft.reasons)
    twin, similar = None, []
    for note in _notes_in(workspace, draft.project):
        if note.entry.path in replaced or note.state not in ("", "held" if draft.agent else ""):
            continue
        statement = statement_of(note.text)
        old_words = content_words(statement)
        are_rules = draft.type in RULE_TYPES and note.entry.type in RULE_TYPES
        is_same_rule = are_rules and same_rule(draft.text, statement)
        if not is_same_rule and min(overlap(words, old_words), overlap(old_words, words)) < _SIMILAR:
            continue
        similar.append(note.entry)
        adds_reasons = reasons and overlap(reasons, content_words(note.text)) < 1
        # An agent words its reasons anew each time that the user repeats a rule.
        if adds_reasons and not (are_rules and draft.agent):
            continue
        if is_same_rule or (note.entry.type == draft.type and repeats(words, old_words)):
            twin = twin or note
    return twin, similar[:3]


def _fields(workspace: Workspace, draft: _Draft, cwd: str) -> dict[str, Value | None]:
    folder = ProjectFolder.find(workspace, draft.project, cwd)
    return {
        "type": draft.type,
        "id": random_id(),
        "title": title_of(draft.text),
        "agent": draft.agent,
        "project": draft.project,
        "review": str(date.today() + REVIEW_AFTER) if draft.type == "project" else None,
        "seen": folder.checksums(draft.body) if folder else None,
    }


def _references(replaced: list[Opened], cited: list[Opened], said: list[Said]) -> dict[str, Value | None]:
    links = [link_to_turn(old.entry, "") for old in replaced]
    links += [link_to_turn(source.entry, source.focus) for source in cited]
    refs = [join_ref(source.entry.ref, source.focus) for source in cited]
    known: Fields = {"cites": refs, "related": links}
    times = len({words.page.ref for words in said if words.ref in refs})
    return {"supersedes": [old.entry.ref for old in replaced], **citations(known, said, times)}


def _record_as_own(workspace: Workspace, project: str, path: str) -> Note:
    workspace.refresh(complete=True)
    note = next(note for note in read_notes(workspace, Scope(project=project)) if note.entry.path == path)
    Approvals(workspace).record("own", note.digest, note.entry)
    return note
