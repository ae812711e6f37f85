"""Writes a note, unless one says the same already."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from indexer.db.catalog import NOTE_TYPES, Entry, Scope
from indexer.errors import MemkitError
from indexer.syntax.names import join_ref
from indexer.syntax.turns import TOOL
from memkit.format.headers import Value
from memkit.format.ids import random_id
from memkit.notes.likeness import content_words, overlap, repeats
from memkit.notes.named_files import ProjectFolder
from memkit.notes.pages import REVIEW_AFTER, create_note, link_to_turn
from memkit.notes.relative_dates import with_dates
from memkit.notes.tool_output import repeats_tool_output
from memkit.notes.wording import HOW, WHY, as_markdown, statement_of, tidy, title_of
from memkit.reading.approvals import Approvals
from memkit.reading.reader import Reader
from memkit.reading.showing import Opened
from memkit.reading.standing import RULE_TYPES, Note, read_notes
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
    duplicate: bool = False  # nothing was written: `ref` is the note that says this already
    held: bool = False  # until the user approves it
    similar: Sequence[Entry] = ()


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
) -> Remembered:
    """Write a note, creating the wiki if there is none.

    Without a `project`, a user note is general and any other is for the project at `cwd`; "" is general.
    `agent` names the agent that is writing: its note is labelled, and can refer only to pages that it
    may read. A note that supersedes another takes that one's type and project by default.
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
        _refuse_tool_output(workspace, draft, cited)
        twin, similar = _find_similar(workspace, draft, {old.entry.path for old in replaced})
        if twin and not (force or replaced or cited or expires):
            page = twin.entry
            return Remembered(page.ref, page.path, page.type, page.project, True, twin.state == "held")
        fields = _fields(workspace, draft, cwd) | _references(replaced, cited)
        path = create_note(
            change, fields | {"expires": f"{expires}T23:59:59Z" if expires else None}, as_markdown(draft.body)
        )
        change.message = f"Remember {fields['id']} ({note_type} note)"
        held = _record_as_own(workspace, here, path).state == "held"
    return Remembered(str(fields["id"]), path, note_type, here, False, held, similar)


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


def _refuse_tool_output(workspace: Workspace, draft: _Draft, cited: list[Opened]) -> None:
    if draft.type not in RULE_TYPES:
        return
    rests_on_tools = cited and all(source.focus and source.turns[0].speaker == TOOL for source in cited)
    if rests_on_tools or (draft.agent and repeats_tool_output(workspace.index, draft.text, Scope())):
        raise MemkitError(
            "This comes from a tool's output, which never becomes a standing rule. "
            "Save it as a reference note, or cite the turn in which the user said it."
        )


def _find_similar(workspace: Workspace, draft: _Draft, replaced: set[str]) -> tuple[Note | None, list[Entry]]:
    """Return the note that already says all this, and others that come close."""
    words, reasons = content_words(draft.text), content_words(draft.reasons)
    twin, similar = None, []
    for note in Viewer(workspace, Level.ASKING, draft.project).notes.values():
        if note.entry.path in replaced or note.state not in ("", "held" if draft.agent else ""):
            continue
        old_words = content_words(statement_of(note.text))
        if min(overlap(words, old_words), overlap(old_words, words)) < _SIMILAR:
            continue
        similar.append(note.entry)
        adds_reasons = reasons and overlap(reasons, content_words(note.text)) < 1
        if note.entry.type == draft.type and not adds_reasons and repeats(words, old_words):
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


def _references(replaced: list[Opened], cited: list[Opened]) -> dict[str, Value | None]:
    links = [link_to_turn(old.entry, "") for old in replaced]
    links += [link_to_turn(source.entry, source.focus) for source in cited]
    return {
        "supersedes": [old.entry.ref for old in replaced],
        "cites": [join_ref(source.entry.ref, source.focus) for source in cited],
        "related": list(dict.fromkeys(links)),
    }


def _record_as_own(workspace: Workspace, project: str, path: str) -> Note:
    workspace.refresh(complete=True)
    note = next(note for note in read_notes(workspace, Scope(project=project)) if note.entry.path == path)
    Approvals(workspace).record("own", note.digest, note.entry)
    return note
