"""A session as a model reads it, and which sessions a model may read at all."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from indexer.db.catalog import Entry, fields_of, overrides_of, with_id
from indexer.syntax.header import list_of, text_of
from indexer.syntax.page import Page, read_page
from indexer.syntax.turns import CLIENT, LABELS, PAGE, RECAP, REWOUND, TOOL, Turn
from indexer.text.phrasing import shortened
from memkit.git.repository import Repository
from memkit.machine.paths import is_same
from memkit.workspace.projects import bound_wiki
from memkit.workspace.workspace import Workspace

# A call that only looked at something, and worked, holds nothing to remember.
_LOOKUP = re.compile(r"(?i)read|grep|glob|list|^ls$|view|find|toolsearch")
_RULED_LINE = re.compile(r"([-=─━═])\1{3,}")
# What the user and the agent said goes whole. The rest is bulky, and the agent repeats what mattered of it.
_MOST_CHARACTERS = {TOOL: 130, "failed": 600, "brief": 200, "subagent": 3000}


@dataclass
class Material:
    entry: Entry
    page: Page
    turns: dict[int, Turn]  # by label; redacted, and without what was retracted
    unread: list[int]  # labels
    title: str  # of the part that was read before; empty if it may be a retracted turn's words
    recaps: str  # the client's summaries, which are not sent but may hold a name
    asker: str = LABELS["user"]  # what to call whoever wrote the prompts

    @cached_property
    def shown(self) -> dict[int, str]:
        """Return what the model reads of each turn, by label."""
        shown, said, last_runs = {}, set[str](), dict[str, str]()
        for label, turn in self.turns.items():
            if turn.speaker != TOOL:
                name = self.asker if turn.speaker == "user" else LABELS[turn.speaker]
                if turn.speaker == "user" or turn.text not in said:  # agents repeat whole plans
                    shown[label] = f"{name}: {_abridged(turn)}"
                said.add(turn.text)
            elif turn.failed or not _LOOKUP.search(turn.tool):
                line, call = (
                    f"{turn.tool}{' failed' * turn.failed}: {_abridged(turn)}",
                    turn.text.split("\n")[0],
                )
                if last_runs.get(call) != line:  # a call is shown again only when it ends differently
                    shown[label] = last_runs[call] = line
        return shown

    @property
    def to_read(self) -> dict[int, str]:
        return {label: self.shown[label] for label in self.unread if label in self.shown}

    @property
    def heading(self) -> str:
        """Return the line that tells a model which session this is."""
        title = f", titled so far: {shortened(self.title, 120)}" if self.title else ""
        return f"The session of {self.entry.time[:10] or 'an unknown day'}{title}"

    @cached_property
    def all_text(self) -> str:
        """Return every turn, shown or not, with what the header says of the session."""
        header = (value for key in ("branch", "project", "files") for value in list_of(self.page.fields, key))
        return "\n".join(
            [self.heading, self.recaps, *header, *(f"{t.tool} {t.text}" for t in self.turns.values())]
        )


def _abridged(turn: Turn) -> str:
    text = _RULED_LINE.sub(r"\1\1\1", " ".join(turn.text.split()))
    most = _MOST_CHARACTERS.get("failed" if turn.failed else turn.speaker, len(text))
    return f"{text[: 2 * most // 3]} … {text[-most // 3 :]}" if len(text) > most else text


def load_material(
    workspace: Workspace, entry: Entry, read: Collection[str], retracted: Collection[str]
) -> Material:
    """Read a session, from its original too if it is compacted. `read` and `retracted` are turns' ids."""
    pages = [
        read_page(workspace.root, e.path) for e in (*with_id(workspace.index, entry.id, archived=True), entry)
    ]
    turns = {turn.id: turn for page in pages for turn in page.turns if turn.speaker != PAGE}
    has_secrets = any(workspace.redactor.findings(page.text) for page in pages)
    redact = workspace.redactor.redact if has_secrets else str
    usable = {
        label: turn._replace(text=redact(turn.text))
        for label, turn in enumerate(turns.values(), 1)
        if not (turn.id in retracted or turn.mark == REWOUND or turn.speaker in (CLIENT, RECAP))
    }
    unread = [label for label, turn in usable.items() if turn.id not in read]
    # Calls are read along with the next message, and are not recorded one by one.
    done = max((label for label in usable.keys() - set(unread)), default=0)
    unread = [label for label in unread if usable[label].speaker != TOOL or label > done]
    is_said = any(usable[label].speaker != TOOL for label in unread)
    title = redact(entry.title) if done and not any(turn in retracted for turn in turns) else ""
    recaps = "\n".join(turn.text for turn in turns.values() if turn.speaker == RECAP)
    return Material(entry, pages[-1], usable, unread if is_said else [], title, recaps)


def withheld(workspace: Workspace, pages: Sequence[Entry]) -> dict[Entry, str]:
    """Return the pages that this wiki's model may not be shown, each with the reason."""
    repository, headers = Repository.find(workspace.root), fields_of(workspace.index, pages)
    private = repository.private([page.path for page in pages]) if repository and pages else set()
    places = {page: (text_of(headers[page.path], "folder"), page.project) for page in pages}
    by_place = {place: _why_withheld(workspace, *place) for place in set(places.values())}
    reasons = {}
    for page in pages:
        if page.path in private:
            reasons[page] = "git ignores or encrypts it"
        elif any(not override.turn for override in overrides_of(workspace.index, page)):
            reasons[page] = "it was retracted or superseded"
        elif by_place[places[page]]:
            reasons[page] = by_place[places[page]]
    return reasons


def _why_withheld(workspace: Workspace, folder: str, project: str) -> str:
    if workspace.is_excluded(folder, project):
        return "its project or folder is excluded"
    bound = bound_wiki(workspace.settings, folder, project=project)
    return (
        "its project is bound to another wiki and model"
        if bound and not is_same(bound, workspace.root)
        else ""
    )
