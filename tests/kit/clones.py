"""Machines that share a bare remote, driven through the library."""

import subprocess
from pathlib import Path

from indexer.db.catalog import Scope, entries
from indexer.syntax.facts import fact_lines
from indexer.syntax.page import read_page
from memkit.compaction.planning import carry_out, make_plan, saved_plan
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.learning.run import learn_sessions
from memkit.llm import Model
from memkit.sync.run import init_from, sync
from memkit.workspace.workspace import Workspace
from tests.kit.scripted_models import Quoting, Saying
from tests.kit.support import git, snapshot

# Put together here, so that no scanner takes this file for a leak.
KEY = "ghp_" + "R8mQ2xLw7Tz4Vb9Nc3Kd6Hf1Js5Pg0YaUe4W"


class Clone:
    def __init__(self, root, remote=None):
        self.root = Path(root)
        self.notices = []
        if remote:
            init_from(self.workspace, str(remote))

    @property
    def workspace(self):
        return Workspace(self.root, notify=self.notices.append)

    def sync(self, **options):
        return sync(self.workspace, **options)

    def take(self, log, **options):
        return import_logs(self.workspace, ImportRequest([log], **options))

    def learn(self, reply):
        """Learn every unread session with a model that says `reply`, and return how often it was called."""
        workspace, backend = self.workspace, Saying(reply)
        sessions = entries(workspace.refresh(), Scope(types=["session"]))
        learn_sessions(workspace, sessions[::-1], Model(workspace, backend))
        return backend.calls

    def facts(self):
        """Each fact's text, with its page's name and its section."""
        pages = (read_page(self.root, path) for path in self.files() if path.endswith(".md"))
        found = [
            (fact.text, (Path(page.path).stem, fact.section)) for page in pages for fact in fact_lines(page)
        ]
        assert len(dict(found)) == len(found)
        return dict(found)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text.encode() if isinstance(text, str) else text)

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def files(self):
        """Every file but those that are one machine's own, as the review page's boxes are."""
        own = (".memkit/", "overviews/Review.md")
        return {path: data for path, data in snapshot(self.root).items() if not path.startswith(own)}

    def sessions(self):
        return [read_page(self.root, path) for path in sorted(self.files()) if path.startswith("sessions/")]

    def said(self):
        (page,) = self.sessions()
        return [turn.text for turn in page.turns if turn.id]


def bare(folder, branch="main"):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "--quiet", "--bare", f"--initial-branch={branch}")
    return folder


def converge(*clones):
    for clone in (*clones, *clones[:-1]):
        clone.sync()
    assert all(clone.files() == clones[0].files() for clone in clones)
    assert all(git(clone.root, "status", "--porcelain") == "" for clone in clones)


def long_turns(count):
    sentence = "The part{0}x{1} service keeps its stock{0}x{1} queue on disk."
    return [" ".join(sentence.format(turn, number) for number in range(8)) for turn in range(count)]


def compact(clone, ref):
    workspace = clone.workspace
    make_plan(workspace, Model(workspace, Quoting()), [ref])
    assert carry_out(workspace, saved_plan(workspace, [ref])).passing


def in_git(folder, text):
    """In any object, reachable or not."""
    command = ["git", "-C", str(folder), "cat-file", "--batch-all-objects", "--batch"]
    return text.lower().encode() in subprocess.run(command, check=True, capture_output=True).stdout.lower()


def use_cipher():
    """Set up a stand-in for git-crypt. Its output differs each time, as with age or gpg."""
    git(".", "config", "--global", "filter.cipher.clean", "echo $$; base64")
    git(".", "config", "--global", "filter.cipher.smudge", "tail -n +2 | base64 --decode")


def backups(root):
    """The text of every backup, as one string."""
    return "".join(data.decode() for data in snapshot(Path(root) / ".memkit/backups").values())
