"""A page as compaction sees it: the turns that a model may read, and the text that must stay."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from indexer.db.catalog import Entry, overrides_of
from indexer.graph.links import cited_turns
from indexer.syntax.compacted import COMPACTED
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.header import list_of, text_of
from indexer.syntax.page import Page, parse_page, read_bytes
from indexer.syntax.turns import CLIENT, LABELS, PAGE, REWOUND, TOOL, Turn
from indexer.text.phrasing import shortened
from memkit.compaction.pieces import Pieces
from memkit.format.ids import session_page_id
from memkit.store.records import Imported, text_check
from memkit.store.versions import History, Known
from memkit.workspace.workspace import Workspace

_TITLE_CHARACTERS = 120
# A call that only looked at something, and worked, holds nothing to remember.
_LOOKUP = re.compile(r"(?i)read|grep|glob|list|^ls$|view|find|toolsearch")
# The subjects of the commits in which memkit itself adds text to a task.
_TASK_WRITTEN = re.compile(r"(?:Update|Finish) task |Import |Save captured ")
_BLOCK_ID = re.compile(r"(?m) \^([\w-]+)[ \t]*$")


@dataclass(frozen=True)
class Material:
    entry: Entry
    data: bytes
    page: Page
    turns: dict[int, Turn]  # by label; redacted, and without what was retracted
    kept: list[Turn]  # these stay on the page word for word
    title: str  # redacted; empty if a turn was retracted, since it may be that turn's words
    secret_line: int  # 0 if the page holds none

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:16]

    @cached_property
    def shown(self) -> dict[int, str]:
        """Return what the model reads of each turn, by label."""
        shown, calls = {}, set()
        for label, turn in self.turns.items():
            if turn.speaker == CLIENT or turn.mark == REWOUND:
                continue
            if turn.speaker != TOOL:
                shown[label] = f"{LABELS.get(turn.speaker, 'Note')}: {turn.text}"
            elif (turn.failed or not _LOOKUP.search(turn.tool)) and (turn.text, turn.failed) not in calls:
                calls.add((turn.text, turn.failed))
                shown[label] = f"{turn.tool}{' failed' if turn.failed else ''}: {turn.text}"
        return shown

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self.shown, self.turns)

    @property
    def heading(self) -> str:
        """Return the line that tells a model which page this is."""
        title = f", titled: {shortened(self.title, _TITLE_CHARACTERS)}" if self.title else ""
        return f"The {self.entry.type} of {self.entry.time[:10] or 'an unknown day'}{title}"

    @cached_property
    def all_text(self) -> str:
        """Return every turn, shown or not, with what the header says of the session."""
        header = (value for key in ("branch", "project", "files") for value in list_of(self.page.fields, key))
        return "\n".join([self.heading, *header, *(turn.text for turn in self.turns.values())])

    @property
    def replaced(self) -> dict[int, Turn]:
        """Return the turns that compaction takes off the page, by label."""
        kept = {turn.start for turn in self.kept}
        return {label: turn for label, turn in self.turns.items() if turn.start not in kept}


def load_material(workspace: Workspace, entry: Entry, imported: Imported, history: History) -> Material:
    data = read_bytes(workspace.root, entry.path)
    page = parse_page(entry.path, data)
    overrides = overrides_of(workspace.index, entry)
    retracted = {override.turn for override in overrides if override.kind == "retracts"}
    linked = cited_turns(workspace.index, entry)
    if workspace.settings["compact.archive"]:
        linked -= retracted  # the correction still finds its turn, in the original
    if page.type == "task" and COMPACTED not in page.fields:
        turns = _paragraphs(page)
        own = _generated_paragraphs(entry, history) or {turn.text for turn in turns}
        kept = [t for t in turns if t.id in linked or t.text.startswith("# ") or t.text not in own]
    else:
        turns = [turn for turn in page.turns if turn.speaker != PAGE]
        edited = _edited_turns(page, imported)
        kept = [turn for turn in page.turns if turn.speaker == PAGE or turn.id in linked | edited]
    secrets = workspace.redactor.findings(page.text)
    redact = workspace.redactor.redact if secrets else str
    usable = {
        label: turn._replace(text=redact(turn.text))
        for label, turn in enumerate(turns, 1)
        if not (turn.id and turn.id in retracted)
    }
    title = "" if retracted else redact(entry.title)
    return Material(entry, data, page, usable, kept, title, secrets[0].line if secrets else 0)


def first_page_id(page: Page) -> str:
    """Return the id that a session's records use, however many pages it runs over."""
    return session_page_id(text_of(page.fields, "agent"), text_of(page.fields, "session"))


def _edited_turns(page: Page, imported: Imported) -> set[str]:
    """Return the turns that a person changed, added to or wrote."""
    checks = imported.turns(page.id) or imported.turns(first_page_id(page))
    return {turn.id for turn in page.turns if checks and checks.get(turn.id) != text_check(turn.text)}


def _generated_paragraphs(task: Entry, history: History) -> set[str]:
    """Return the paragraphs that the task began with or that memkit added. Any other is a person's."""
    own: set[str] = set()
    seen: set[str] = set()
    for version, data in reversed(history.versions(Known(task.id, task.path, True))):
        texts = {turn.text for turn in _paragraphs(parse_page(version.path, data or b""))}
        if not seen or _TASK_WRITTEN.match(version.message):
            own |= texts - seen
        seen |= texts
    return own


def _paragraphs(page: Page) -> list[Turn]:
    """Return a task's paragraphs as turns, since it has none."""
    paragraphs = []
    for found in re.compile(r"^# .*\n?|(?:^.*\S.*\n?)+", re.MULTILINE).finditer(page.text, page.header.body):
        block_id = next(iter(_BLOCK_ID.findall(found[0])), "")
        text = unescape_prose(_BLOCK_ID.sub("", found[0])).strip()
        paragraphs.append(Turn(block_id, PAGE, text, start=found.start(), end=found.end()))
    return paragraphs
