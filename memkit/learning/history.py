"""Chooses the sessions that `learn` may read, and records which of their turns it has read."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from indexer.db.catalog import Entry, entries, fields_of, with_id
from indexer.db.injection import retracted_turns
from indexer.syntax.files import lines_of
from indexer.syntax.header import is_true
from indexer.syntax.page import read_page
from indexer.syntax.turns import ANSWER, INTERRUPTING, REWOUND, TOOL, Turn, split_damaged_calls
from memkit.format.topics import LEARNED
from memkit.format.typed import typed_paragraphs
from memkit.learning.material import withheld
from memkit.notes.evidence import UserWords
from memkit.reading.viewer import Level, Viewer
from memkit.store.change import Change
from memkit.trust.authorship import own_pages
from memkit.workspace.workspace import Workspace

RECORD = LEARNED
# Who has read a turn. A model finds rules in turns that ranking passed over, so each has its own record.
RANKING, MODEL = "ranking", "model"


class Exchange(NamedTuple):
    said: UserWords  # what the user typed, without what they pasted
    before: Turn | None  # what the agent had just said or done
    interrupting: bool


class Finding(NamedTuple):
    """A rule, and the user's words that state it. All of them are in one project."""

    text: str
    said: list[UserWords]
    also: tuple[str, ...] = ()  # other words for what it is about

    @property
    def project(self) -> str:
        return self.said[0].page.project

    @property
    def turns(self) -> set[str]:
        return {said.turn for said in self.said}

    @property
    def times(self) -> int:
        return len({said.page.ref for said in self.said})


class History:
    """This user's own sessions in `project`, or with None in every project, oldest first."""

    def __init__(self, workspace: Workspace, project: str | None, since: str = "") -> None:
        self.workspace = workspace
        self.scope = Viewer(workspace, Level.ASKING, project).scope._replace(types=["session"])
        index = workspace.index
        found = entries(index, self.scope._replace(since=since))[::-1]
        barred, headers = withheld(workspace, found), fields_of(index, found)
        found = [p for p in found if p not in barred and not is_true(headers[p.path], "unattended")]
        own = own_pages(workspace, found)
        self.sessions = [page for page in found if page in own]
        self.by_others = len(found) - len(own)
        self.retracted = retracted_turns(index)

    def turns_read_by(self, reader: str) -> set[str]:
        rows = (line.split() for line in lines_of(self.workspace.root / RECORD))
        return {turn for row in rows if row[:1] == [reader] for turn in row[1:]}

    def unread_exchanges(self) -> list[Exchange]:
        """Return the prompts that no model has read. One that a fork repeats comes once."""
        done = self.turns_read_by(MODEL) | self.retracted
        found = {
            exchange.said.turn: exchange
            for page in reversed(self.sessions)
            for exchange in exchanges_on(self.workspace, page)
        }
        unread = (exchange for turn, exchange in found.items() if turn not in done)
        return sorted(unread, key=lambda exchange: (exchange.said.page.time, exchange.said.page.ref))


def exchanges_on(workspace: Workspace, page: Entry) -> Iterable[Exchange]:
    """Yield a session's prompts, from the original if the page is compacted."""
    before = None
    for source in (*with_id(workspace.index, page.id, archived=True), page):
        for turn in read_page(workspace.root, source.path).turns:
            if turn.speaker == "user" and turn.mark not in (ANSWER, REWOUND):
                if typed := "\n\n".join(typed_paragraphs(split_damaged_calls(turn.text)[0])):
                    said = UserWords(page, turn.id, turn.time or page.time, typed)
                    yield Exchange(said, before, turn.mark == INTERRUPTING)
                before = None
            elif turn.speaker in ("agent", TOOL):
                before = turn


def record_as_read(change: Change, reader: str, turns: Collection[str]) -> None:
    ids = sorted(turns)
    change.append_lines(RECORD, [" ".join([reader, *ids[n : n + 50]]) for n in range(0, len(ids), 50)])
