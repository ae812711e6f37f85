"""What the wiki remembers of learning, so that no clone pays twice and a deleted fact stays deleted.

Lines are only added and their order means nothing, so two clones' files merge as a union:

    facts STAMP TURN…               a session's state when it was learned, and its messages that were read
    tried STAMP                     a state for which one model gave no usable reply
    filed SESSION TOPIC FACT:WORDS… the ids of facts that were filed, each with a hash of its wording
"""

from collections import defaultdict
from collections.abc import Sequence

from indexer.db.catalog import Entry, passage_counts
from indexer.db.injection import retracted_turns
from indexer.syntax.files import lines_of
from memkit.format.ids import derived_id
from memkit.learning.history import RECORD
from memkit.learning.material import Material, load_material
from memkit.workspace.workspace import Workspace

FACTS, TRIED, FILED = "facts", "tried", "filed"


class Record:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._passages = passage_counts(workspace.index)
        self._retracted = retracted_turns(workspace.index)
        self.stamps: set[str] = set()
        self.turns: set[str] = set()  # of all sessions, since a fork repeats its parent's
        self.facts: set[str] = set()
        self.by_topic = defaultdict[str, list[str]](list)
        self.by_wording = defaultdict[str, list[tuple[str, str]]](list)  # each fact with its session
        for kind, first, *rest in (
            row for line in lines_of(workspace.root / RECORD) if len(row := line.split()) > 1
        ):
            if kind in (FACTS, TRIED):
                self.stamps.add(first)
                self.turns.update(rest)
            elif kind == FILED:
                for fact, _, wording in (word.partition(":") for word in rest[1:]):
                    self.facts.add(fact)
                    self.by_topic[rest[0]].append(fact)
                    self.by_wording[wording].append((fact, first))

    def stamp(self, page: Entry) -> str:
        """Return a word that changes when the session grows. While it stays, the page need not be read."""
        return derived_id(10, page.ref, page.ended, str(self._passages.get(page.id)))

    def tried_stamp(self, page: Entry) -> str:
        return derived_id(
            10, self.stamp(page), *(self._workspace.settings[f"llm.{key}"] for key in ("model", "command"))
        )

    def has_page(self, page_id: str) -> bool:
        return page_id in self._passages

    def changed(self, sessions: Sequence[Entry]) -> list[Entry]:
        """Return the sessions that are new, or have changed since they were learned or this model failed."""
        return [
            page for page in sessions if self.stamps.isdisjoint((self.stamp(page), self.tried_stamp(page)))
        ]

    def material(self, page: Entry) -> Material:
        return load_material(self._workspace, page, self.turns, self._retracted)


def unlearned(workspace: Workspace, sessions: Sequence[Entry]) -> list[Entry]:
    """Return the sessions with messages that no model has learned from."""
    record = Record(workspace)
    return [p for p in sessions if record.stamp(p) not in record.stamps and record.material(p).unread]
