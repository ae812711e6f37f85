"""A small wiki of old sessions, and short ways to compact it."""

import re

from indexer.db.catalog import Scope, entries, of_session
from indexer.syntax.page import read_page
from memkit.compaction.planning import carry_out, make_plan, saved_plan
from memkit.compaction.plans import Plan
from memkit.compaction.restoring import restore_pages
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.learning.run import learn_sessions
from memkit.llm import configured_model
from memkit.workspace.workspace import Workspace
from tests.kit.support import claude_log

POOL = [
    "Checkout times out under load, can you find out why?",
    "The pool is capped at 20 in db/pool.py. Each checkout holds a connection during the payment call.",
    "Would pgbouncer help with that at all?",
    "We rejected pgbouncer because prepared statements break. Staging uses the zanzibar replica.",
    "Then release the connection before the payment call.",
    "The connection is now released before the payment call. The ECONNRESET errors are gone in 3f9a2c1.",
]
IMAGES = [
    "Thumbnails look blurry on retina screens.",
    "Thumbnails are now rendered at double density by vips.",
]


def extracts(message):
    """The first sentence of each of the agent's turns, and a yes to every claim."""
    if claims := re.findall(r"(?m)^Claim (\d+):", message):
        return "\n".join(f"{number}: yes" for number in claims)
    said = re.findall(r"(?m)^\[(t\d+)\] (?:Agent|Note): (.*?\.)(?: |$)", message)
    return "\n".join(f"- {sentence} [{label}]" for label, sentence in said)


class Shop:
    def __init__(self, home):
        self.root, self.logs, self.notices = home / "memkit", home / "logs", []
        self.add(pool=POOL, images=IMAGES)
        self.file = self.root / self.entry("pool").path
        self.id = self.entry("pool").id
        self.original = self.file.read_bytes()
        self.turns = [turn.id for turn in read_page(self.root, self.entry("pool").path).turns if turn.id]

    @property
    def workspace(self):
        return Workspace(self.root, notify=self.notices.append)

    @property
    def text(self):
        return self.file.read_text(encoding="utf-8")

    def add(self, day="2020-03-04", **sessions):
        for name, texts in sessions.items():
            claude_log(self.logs, name, texts, start=f"{day}T10:00:00")
        import_logs(self.workspace, ImportRequest(paths=[self.logs]))

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, encoding="utf-8")

    def entry(self, session):
        return of_session(self.workspace.refresh(), session)[0]

    def learn(self):
        workspace = self.workspace
        sessions = entries(workspace.refresh(), Scope(types=["session"]))[::-1]
        return learn_sessions(workspace, sessions, configured_model(workspace))

    @property
    def topics(self):
        return "\n".join(page.read_text(encoding="utf-8") for page in self.root.glob("topics/**/*.md"))

    def plan(self, *refs):
        return make_plan(self.workspace, configured_model(self.workspace), refs)

    def apply(self):
        return carry_out(self.workspace, saved_plan(self.workspace))

    def compact(self, *refs):
        planned, done = self.plan(*refs), self.apply()
        return done._replace(verdicts=done.verdicts + [v for v in planned.verdicts if v.reasons])

    def restore(self, *refs, to=""):
        return restore_pages(self.workspace, refs or None, to)

    def edit_plan(self, old, new):
        file = Plan(self.workspace).file
        text = file.read_text(encoding="utf-8")
        assert old in text
        file.write_text(text.replace(old, new), encoding="utf-8")
