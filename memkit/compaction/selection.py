"""Chooses the pages to compact and the text that stays on each, and says why others cannot be compacted."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from indexer.db.catalog import PROPOSAL, Entry, entries, overrides_of, resolve, with_id
from indexer.graph.links import cited_turns
from indexer.syntax.compacted import COMPACTED
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.facts import TOPIC
from indexer.syntax.header import is_true, text_of
from indexer.syntax.page import Page, parse_page, read_bytes
from indexer.syntax.turns import PAGE, Turn
from memkit.format.ids import session_page_id
from memkit.format.work_fields import state_named
from memkit.reading.viewer import Level, Viewer
from memkit.retention.scores import cold_pages
from memkit.store.records import Imported, text_check
from memkit.store.versions import History, Known
from memkit.workspace.workspace import Workspace

_TYPES = ("session", "task")
_SHORTEST_TASK = 1500  # a shorter one is about as long as its short page would be
# The subjects of the commits in which memkit itself adds text to a task.
_TASK_WRITTEN = re.compile(r"(?:Update|Finish) task |Import |Save captured ")
_BLOCK_ID = re.compile(r"(?m) \^([\w-]+)[ \t]*$")


class FullPage(NamedTuple):
    """A page before its compaction."""

    entry: Entry
    data: bytes
    page: Page
    kept: list[Turn]  # these stay on the page word for word
    folded: list[Turn]
    refusal: str = ""  # why it cannot be compacted

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:16]


class Selector:
    """Loads pages for compaction. Refresh the workspace first."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._imported = Imported(workspace.root)
        self._history = History(workspace)
        scope = Viewer(workspace, Level.ASKING).scope._replace(types=_TYPES)
        self._allowed = {entry.path for entry in entries(workspace.index, scope)}

    def entries_named(self, refs: Sequence[str]) -> list[Entry]:
        return list(dict.fromkeys(resolve(self._workspace.index, ref)[0] for ref in refs))

    def coldest(
        self, project: str | None, left_out: Collection[str], last: Collection[str]
    ) -> Iterator[FullPage]:
        """Yield the cold pages that can be compacted. Those with an id in `last` come after all others."""
        cold = [score.entry for score in cold_pages(self._workspace, types=_TYPES)]
        for entry in sorted(cold, key=lambda entry: entry.id in last):
            if entry.id not in left_out and project in (None, entry.project):
                full = self.load(entry)
                if not full.refusal and (entry.type != "task" or len(full.page.body) >= _SHORTEST_TASK):
                    yield full

    def load(self, entry: Entry) -> FullPage:
        data = read_bytes(self._workspace.root, entry.path)
        page = parse_page(entry.path, data)
        if reason := self._why_not(entry, page):
            return FullPage(entry, data, page, [], [], reason)
        linked = self._linked_turns(entry)
        if page.type == "task" and COMPACTED not in page.fields:
            turns, own = _paragraphs(page), self._generated_paragraphs(entry)
            kept = [
                t for t in turns if t.id in linked or t.text.startswith("# ") or (own and t.text not in own)
            ]
        else:
            turns, staying = page.turns, linked | self._edited_turns(page)
            kept = [turn for turn in turns if turn.speaker == PAGE or turn.id in staying]
        folded = sorted(set(turns) - set(kept), key=lambda turn: turn.start)
        nothing = "it is already compacted" if COMPACTED in page.fields else "it has no turn to fold away"
        return FullPage(entry, data, page, kept, folded, "" if folded else nothing)

    def _why_not(self, entry: Entry, page: Page) -> str:
        index = self._workspace.index
        if entry.archived:
            return "it is the original of a compacted page"
        if entry.path not in self._allowed or not entry.id:
            return "only imported sessions and closed tasks are compacted, never hand-written notes"
        if len(with_id(index, entry.id)) > 1:
            return "another page has the same id; `memkit lint` names it"
        if any(override.kind == "retracts" and not override.turn for override in overrides_of(index, entry)):
            return "it was retracted"
        if page.header.problem:
            return f"line {page.header.problem_line}: {page.header.problem}"
        if is_true(page.fields, "pinned"):
            return "it is pinned"
        if page.type == "task" and state_named(text_of(page.fields, "status")) != "finished":
            return "the task is not closed"
        return ""

    def _linked_turns(self, entry: Entry) -> set[str]:
        """Return the turns that other pages link to. memkit's own citations can use the original."""
        followers = (
            (TOPIC, PROPOSAL, "correction") if self._workspace.settings["compact.archive"] else (TOPIC,)
        )
        return cited_turns(self._workspace.index, entry, followers)

    def _edited_turns(self, page: Page) -> set[str]:
        """Return the turns that a person changed, added to or wrote."""
        checks = self._imported.turns(page.id) or self._imported.turns(first_page_id(page))
        return {turn.id for turn in page.turns if checks and checks.get(turn.id) != text_check(turn.text)}

    def _generated_paragraphs(self, task: Entry) -> set[str]:
        """Return the paragraphs that the task began with or that memkit added. Any other is a person's."""
        own: set[str] = set()
        seen: set[str] = set()
        for version, data in reversed(self._history.versions(Known(task.id, task.path, True))):
            texts = {turn.text for turn in _paragraphs(parse_page(version.path, data or b""))}
            if not seen or _TASK_WRITTEN.match(version.message):
                own |= texts - seen
            seen |= texts
        return own


def first_page_id(page: Page) -> str:
    """Return the id that a session's records use, however many pages it runs over."""
    return session_page_id(text_of(page.fields, "agent"), text_of(page.fields, "session"))


def _paragraphs(page: Page) -> list[Turn]:
    """Return a task's paragraphs as turns, since it has none."""
    paragraphs = []
    for found in re.compile(r"^# .*\n?|(?:^.*\S.*\n?)+", re.MULTILINE).finditer(page.text, page.header.body):
        block_id = next(iter(_BLOCK_ID.findall(found[0])), "")
        text = unescape_prose(_BLOCK_ID.sub("", found[0])).strip()
        paragraphs.append(Turn(block_id, PAGE, text, start=found.start(), end=found.end()))
    return paragraphs
