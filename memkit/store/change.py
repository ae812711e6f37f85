"""A command's writes: made under the wiki's lock, then committed together."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from indexer.db.index import Progress
from indexer.db.outcomes import mark_fresh
from indexer.errors import MemkitError
from indexer.syntax.derived import SUMMARY
from indexer.syntax.files import decode, is_placeholder
from memkit.format.filenames import Names
from memkit.format.folders import LOCAL_FOLDER
from memkit.git.attributes import ATTRIBUTES_FILE, as_pattern
from memkit.git.journal import Journal, is_inside
from memkit.git.repository import Repository
from memkit.git.runner import GitError
from memkit.machine.atomic import write_atomically
from memkit.retention.uses import use_files_to_commit
from memkit.store.backups import Backups, drops_text
from memkit.store.commits import Commits
from memkit.store.lock import locked
from memkit.workspace.settings import WIKI_FILE
from memkit.workspace.workspace import FORMAT, Workspace

_DURABLE_ONE_BY_ONE = 50
_INDEXED_BY_NAME = 300
_LEFT_TO_THE_NEXT_READER = 10  # so few pages are indexed in no time
_NEW_WIKI_FILE = f"""\
# This folder is a memkit wiki. Settings that a team shares can follow; see `memkit config`.
format = {FORMAT}
epoch = 1
"""


class EditedMeanwhileError(MemkitError):
    """A person saved the file after memkit read it, so memkit did not write."""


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


class Change:
    """One command's writes. Paths are relative to the wiki, with `/`; `message` may be set until the end."""

    def __init__(self, workspace: Workspace, message: str) -> None:
        self.workspace = workspace
        self.root = workspace.root
        self.message = message
        self.names = Names(self.root)
        self.journal = Journal(self.root)
        self.needs_deriving = bool(self.journal.checksums)  # may summaries and overviews be out of date?
        self._is_indexed = False
        self.commits = Commits(workspace, self.journal)
        self._backups = Backups(workspace)
        self._expendable: set[str] = set()  # need no backup
        self._holders: dict[int, str] = {}  # where this change wrote each content, by its hash
        self._safe_folders: set[str] = set()
        self._unsynced = False

    @property
    def repository(self) -> Repository:
        return self.commits.repository

    @property
    def is_due(self) -> bool:
        return bool(
            time.time() - self.journal.since >= 60 * self.workspace.settings["capture.commit_minutes"]
        )

    def ensure_wiki(self) -> None:
        if not self.workspace.initialised:
            from memkit.format.scaffold import starting_files

            for path, text in starting_files().items():
                self.create_if_missing(path, text)
            self.create(WIKI_FILE, _NEW_WIKI_FILE)  # last: a killed start is begun again

    def read(self, path: str) -> bytes | None:
        return _bytes_in(self._target(path))

    def create(self, path: str, content: str | bytes) -> None:
        self.replace(path, None, content.encode() if isinstance(content, str) else content)

    def create_if_missing(self, path: str, content: str | bytes) -> bool:
        path = self.names.existing_spelling(path)
        if os.path.lexists(self.root / path) or is_placeholder(str(self.root), path):
            return False
        self.create(path, content)
        return True

    def edit(self, path: str, rewrite: Callable[[str], str]) -> None:
        """Apply `rewrite` to the file's text, keeping its encoding; again if a person saves it meanwhile."""
        for tries_left in (2, 1, 0):
            old = self.read(path)
            if old is None:
                raise MemkitError(f"{path} was moved or deleted meanwhile. Run the command again.")
            decoded = decode(old)
            text = rewrite(decoded.text)
            try:
                return self.replace(path, old, decoded.encode(text)) if text != decoded.text else None
            except EditedMeanwhileError:
                if not tries_left:
                    raise
        return None

    def append_lines(self, path: str, lines: Collection[str]) -> None:
        """Append lines to a file, such as those in `records/`."""
        if lines:
            old = self.read(path)
            text = decode(old or b"").text
            separator = "\n" if text and not text.endswith("\n") else ""
            self.commits.examined.add(path)
            self.replace(path, old, (text + separator + "\n".join(lines) + "\n").encode())

    def replace(self, path: str, old: bytes | None, new: bytes | None) -> None:
        """Write `new` (None deletes) if the file still holds `old` (None: if there is none).

        Text that this drops is first committed or, where git cannot take it, backed up.
        """
        target = self._target(path)
        if old == new:
            return
        if old is not None:
            self.keep_hand_edits([path])
            self._back_up(path, old, new)
        elif is_placeholder(str(self.root), path):
            raise MemkitError(f"{path} is only an iCloud placeholder here. Download it, then try again.")
        self.journal.add(path, new, checked=path not in self.commits.unchecked)

        def check_unchanged() -> None:
            if _bytes_in(target) != old:
                self.commits.written.discard(path)
                self.commits.examined.discard(path)
                self._expendable.discard(path)
                raise EditedMeanwhileError(
                    f"{path} was saved by someone else meanwhile. Run the command again."
                )

        if new is None:
            check_unchanged()
            target.unlink()
        else:
            # Waiting for the disk once per file would take most of a first import's time.
            durable = (
                old is not None or len(self.commits.written) < _DURABLE_ONE_BY_ONE or not hasattr(os, "sync")
            )
            self._unsynced |= not durable
            write_atomically(target, new, durable=durable, last_check=check_unchanged)
        self.commits.written.add(path)
        self.needs_deriving, self._is_indexed = True, False
        self._holders[hash(new)] = path
        if old is None:
            self._expendable.add(path)

    def _back_up(self, path: str, old: bytes, new: bytes | None) -> None:
        holder = self._holders.get(hash(old), path)
        is_copied = holder != path and self.commits.peek(holder) == old
        if path in self._expendable or is_copied or not drops_text(old, new):
            return
        if not self.commits.holds(path, old):
            self._backups.save(path, old)
        self._expendable.add(path)  # its later states are this change's own

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Return the paths that git ignores. Not even their names may go into a page that it commits."""
        repository = self.commits.existing_repository if paths else None
        return repository.attributes.ignored(paths) if repository else set()

    def is_less_private(self, path: str, source: str) -> bool:
        """Whether git ignores or filters `source`, and would not do so for its text at `path`."""
        if not (repository := self.commits.existing_repository):
            return False
        ignored, filters = self.ignored([path, source]), repository.attributes.filters([path, source])
        return path not in ignored and (
            source in ignored or filters.get(source) not in (None, filters.get(path))
        )

    def keep_as_private(self, copies: Mapping[str, str]) -> None:
        """Have git ignore or filter each file as it does the one whose text it takes, given as its value."""
        if not (repository := self.commits.existing_repository):
            return
        paths = [*copies, *copies.values()]
        ignored, filters = repository.attributes.ignored(paths), repository.attributes.filters(paths)
        for copy, source in copies.items():
            if source in ignored and copy not in ignored:
                repository.attributes.exclude([copy])
            elif filters.get(source) not in (None, filters.get(copy)):
                folder, slash, name = copy.rpartition("/")
                self.append_lines(
                    folder + slash + ATTRIBUTES_FILE, [f"{as_pattern(name)} filter={filters[source]}"]
                )

    def skip_backup(self, paths: Collection[str]) -> None:
        """Allow writes that drop text from these files: it is meant to go, or memkit can make it again."""
        self._expendable.update(paths)

    def flush(self) -> None:
        """Wait until all that was written so far would survive a power cut."""
        if self._unsynced:
            os.sync()
            self._unsynced = False

    def keep_hand_edits(self, paths: Collection[str] | None = None) -> list[str]:
        """Commit what a person changed in these files, or anywhere, as a commit of its own.

        `replace` does so file by file; call this first before replacing many. Returns the files that
        are left uncommitted because they hold a secret.
        """
        try:
            self.commits.commit_hand_edits(paths)
        except GitError as error:
            self.workspace.notify(f"Hand edits could not be committed first: {error}.")
        return sorted(self.commits.withheld)

    def index_writes(self, progress: Progress | None = None) -> None:
        """Index what was written. The caller has refreshed the index since it took the lock."""
        few = len(self.journal.checksums) < _INDEXED_BY_NAME
        self.workspace.refresh(progress, complete=True, written=self.journal.checksums if few else ())
        self._is_indexed = True

    def derive(self) -> dict[str, str]:
        """Rewrite the outdated summaries and overviews, as each commit does. Return their kinds by path."""
        if not self.needs_deriving or not self.workspace.initialised:
            return {}
        from memkit.store.deriving import derivation

        self.needs_deriving = False
        try:
            index = self.workspace.index if self._is_indexed else self.workspace.refresh(complete=True)
            rewrites, stale = derivation(index, self.workspace, self.commits.existing_repository)
            self.commits.examined |= {each.path for each in rewrites if not each.is_personal}
            self.skip_backup([each.path for each in rewrites if not each.is_personal or each.kind == SUMMARY])
            self.keep_hand_edits([each.path for each in rewrites])
            for each in rewrites:
                self.replace(each.path, each.old, each.new)
            mark_fresh(index, stale)
            if len(rewrites) > _LEFT_TO_THE_NEXT_READER:
                self.index_writes()
        except MemkitError as error:  # the command's own work is done, and must be committed
            if not (self.commits.uses_git and isinstance(error, GitError)):  # else the commit names it
                self.workspace.notify(f"The overviews stay as they are until the next change: {error}")
            return {}
        self.needs_deriving = False
        return {each.path: each.kind for each in rewrites}

    def commit_everything(self) -> list[str]:
        """Commit this change, hand edits and use counts, or raise. Return the files that hold a secret."""
        self.needs_deriving = True  # an uncommitted overview may quote a page that git ignores by now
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
        was_indexed = self._is_indexed
        rewritten = self.derive()
        commit = self.commits.commit_journal(message)
        if rewritten and was_indexed and not self._is_indexed:  # or the search after an import would wait
            with suppress(MemkitError):
                self.index_writes()
        self.flush()
        self.journal.clear()
        return commit

    def _target(self, path: str) -> Path:
        target, folder = self.root / path, path.rpartition("/")[0]
        if folder not in self._safe_folders and target.parent.resolve().is_relative_to(self.root):
            self._safe_folders.add(folder)
        if not is_inside(path) or folder not in self._safe_folders or os.path.islink(target):
            raise MemkitError(f"{path} leads out of the wiki, so memkit will not touch it. Remove the link.")
        return target


def _bytes_in(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None
