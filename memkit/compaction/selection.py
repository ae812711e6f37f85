"""Chooses the pages to compact, and says why others cannot be."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from indexer.db.catalog import Entry, entries, overrides_of, resolve, with_id
from indexer.syntax.compacted import COMPACTED
from indexer.syntax.header import is_true, text_of
from memkit.compaction.material import Material, load_material
from memkit.format.work_fields import state_named
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.reading.viewer import Level, Viewer
from memkit.retention.scores import cold_pages
from memkit.store.records import Imported
from memkit.store.versions import History
from memkit.workspace.workspace import Workspace

DEFAULT_LIMIT = 50

_TYPES = ("session", "task")
# A task this short is already what a summary would be.
_SHORTEST_TASK = 600


class Refusal(NamedTuple):
    """A page that did not reach the gate."""

    path: str
    reason: str
    size: int


class Decisions:
    """The ids of the pages that the user rejected or the gate refused, kept on this machine."""

    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.state / local_files.COMPACTION_DECISIONS
        try:
            self._by_page: dict[str, str] = dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._by_page = {}

    def of(self, page_id: str) -> str:
        return self._by_page.get(page_id, "")

    def record(self, page_ids: Iterable[str], decision: str) -> None:
        """Save "rejected" or "refused" for the pages; an empty `decision` drops an earlier one."""
        changed = {
            page: word for page, word in (self._by_page | dict.fromkeys(page_ids, decision)).items() if word
        }
        if changed != self._by_page:
            self._by_page = changed
            private_folder(self._file.parent)
            write_atomically(self._file, json.dumps(changed).encode())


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

    def load(self, entry: Entry) -> Material | Refusal:
        if reason := self._why_not_offered(entry):
            return Refusal(entry.path, reason, (self._workspace.root / entry.path).stat().st_size)
        material = load_material(self._workspace, entry, self._imported, self._history)
        reason = _why_not_compacted(material)
        return Refusal(entry.path, reason, len(material.data)) if reason else material

    def coldest(self, limit: int) -> list[Material]:
        """Return the coldest pages. Those that the gate refused come last, or they would fill every run."""
        decisions = Decisions(self._workspace)
        cold = [score.entry for score in cold_pages(self._workspace, types=_TYPES)]
        chosen: list[Material] = []
        for entry in sorted(cold, key=lambda entry: decisions.of(entry.id) == "refused"):
            if len(chosen) == limit:
                break
            if decisions.of(entry.id) == "rejected":
                continue
            page = self.load(entry)
            if isinstance(page, Material) and (entry.type != "task" or len(page.page.body) >= _SHORTEST_TASK):
                chosen.append(page)
        return chosen

    def _why_not_offered(self, entry: Entry) -> str:
        index = self._workspace.index
        if entry.archived:
            return "it is the original of a compacted page"
        if entry.path not in self._allowed or not entry.id:
            return "only imported sessions and closed tasks are compacted, never hand-written notes"
        if len(with_id(index, entry.id)) > 1:
            return "another page has the same id; `memkit lint` names it"
        if any(override.kind == "retracts" and not override.turn for override in overrides_of(index, entry)):
            return "it was retracted"
        return ""


def _why_not_compacted(material: Material) -> str:
    page = material.page
    if page.header.problem:
        return f"line {page.header.problem_line}: {page.header.problem}"
    if is_true(page.fields, "pinned"):
        return "it is pinned"
    if page.type == "task" and state_named(text_of(page.fields, "status")) != "finished":
        return "the task is not closed"
    if not material.replaced:
        return (
            "it is already compacted" if COMPACTED in page.fields else "it has no turn that could be replaced"
        )
    return ""
