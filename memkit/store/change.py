"""A command's writes: made under the wiki's lock, then committed together."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from indexer.db.index import Progress
from indexer.errors import MemkitError
from memkit.format.folders import LOCAL_FOLDER
from memkit.git.journal import Journal
from memkit.git.runner import GitError
from memkit.retention.uses import use_files_to_commit
from memkit.store.lock import locked
from memkit.store.writes import Writes
from memkit.workspace.settings import WIKI_FILE
from memkit.workspace.workspace import FORMAT, Workspace

_INDEXED_BY_NAME = 300
_LONG_PAGE_BYTES = 100_000
_NEW_WIKI_FILE = f"""\
# memkit.toml makes this folder a wiki. Settings that a team shares can follow; see `memkit config`.
format = {FORMAT}
epoch = 1
"""


@contextmanager
def writing(workspace: Workspace, message: str, *, defer: bool = False) -> Iterator["Change"]:
    """Lock the wiki, creating it if need be, and commit what the block writes.

    With `defer`, as for a hook, the commit waits until a later writer finds it due. After an error,
    what was written stays, and the next writer commits it. Do not nest these blocks.
    """
    with locked(workspace):
        workspace.reload()
        change = Change(workspace, message)
        if (workspace.root / LOCAL_FOLDER / "checkout").exists():  # a sync was killed as it wrote its merge
            from memkit.store.checkout import finish_checkout

            finish_checkout(change.repository)
            workspace.reload()
        if workspace.initialised and workspace.format < FORMAT:
            from memkit.store.migrating import migrate

            migrate(change)
            workspace.reload()
            change.commit(f"Migrate the wiki to format {FORMAT}")
            workspace.notify(
                f"Moved the wiki to format {FORMAT}. To finish the upgrade, run `memkit connect` and "
                "`memkit tidy`; CHANGELOG.md says what changed."
            )
        if not defer:
            change.commit_leftovers()
        change.ensure_wiki()
        yield change
        if not defer or change.is_due:
            change.commit()


def commit_leftovers(workspace: Workspace) -> None:
    """Commit what a killed command wrote. For a command that finds nothing else to do."""
    if Journal(workspace.root).checksums:
        with writing(workspace, "Save changes"):
            pass


class Change(Writes):
    """One command's writes, and their commit. `message` may be set until the end."""

    def __init__(self, workspace: Workspace, message: str) -> None:
        super().__init__(workspace)
        self.message = message

    @property
    def is_due(self) -> bool:
        return bool(
            time.time() - self.journal.since >= 60 * self.workspace.settings["capture.commit_minutes"]
        )

    def long_uncommitted_pages(self) -> list[str]:
        """Return the pages that would take much longer to index than a new turn takes to write."""
        files = {path: self.root / path for path in self.journal.checksums if path.endswith(".md")}
        return [
            path for path, file in files.items() if file.is_file() and file.stat().st_size > _LONG_PAGE_BYTES
        ]

    def ensure_wiki(self) -> None:
        if not self.workspace.initialised:
            from memkit.format.scaffold import starting_files

            for path, text in starting_files().items():
                self.create_if_missing(path, text)
            self.create(WIKI_FILE, _NEW_WIKI_FILE)  # last: a killed start is begun again
            self.workspace.format = FORMAT

    def index_writes(self, progress: Progress | None = None, growing: Collection[str] = ()) -> None:
        """Index what was written. The caller has refreshed the index since it took the lock."""
        few = len(self.journal.checksums) < _INDEXED_BY_NAME
        written = {*self.journal.checksums, *self.overviews} if few else ()
        self.workspace.refresh(progress, complete=True, written=written, growing=growing)
        self.is_indexed = not growing

    def commit_everything(self) -> list[str]:
        """Commit this change, hand edits and use counts, or raise. Return the files that hold a secret."""
        self.needs_deriving = True  # a person may have typed on an overview, or put a page beside one
        try:
            self.repository.check_ready()
            self._commit_journal(self.message)
            self.commits.commit_hand_edits(None)
            self.repository.commit(use_files_to_commit(self.workspace), "Count uses")
        except GitError as error:
            raise MemkitError(
                f"Stopped, since the wiki's changes cannot be committed: {error}. Mend that, then try again."
            ) from None
        return sorted(self.commits.withheld)

    def commit_leftovers(self) -> None:
        """Commit what hooks captured, or a killed command wrote."""
        if self.journal.checksums:
            self.commit("Save captured and unfinished changes", quiet=True)

    def commit(self, message: str = "", *, quiet: bool = False) -> str | None:
        """Commit the journal's files and return the commit. If git cannot, the user is told."""
        try:
            return self._commit_journal(message or self.message)
        except GitError as error:
            if not quiet:
                self.workspace.notify(f"Saved, but not committed: {error}. The next change will try again.")
            return None

    def _commit_journal(self, message: str) -> str | None:
        if derives := self.needs_deriving and self.workspace.initialised:
            from memkit.store.deriving import derive

            derive(self)
        commit = self.commits.commit_journal(message)
        if derives and 0 < len(self.journal.checksums) < _INDEXED_BY_NAME:
            with suppress(MemkitError):  # it only spares the next reader a comparison of every page
                self.index_writes()
        self.flush()
        self.journal.clear()
        return commit
