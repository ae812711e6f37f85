"""A command's writes: made under the wiki's lock, then committed together."""

import os
import posixpath
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.db.index import Index, Progress
from indexer.db.outcomes import generated_pages, mark_all_stale, mark_fresh, mark_summarised, newest
from indexer.errors import MemkitError
from indexer.syntax.derived import derived_in
from indexer.syntax.escaping import escape_prose
from indexer.syntax.files import decode, is_placeholder
from indexer.syntax.link_syntax import Wikilink, replace_wikilinks
from indexer.syntax.names import page_name
from memkit.format.filenames import Names
from memkit.format.folders import LOCAL_FOLDER, OVERVIEWS_IGNORE_FILE
from memkit.git.attributes import ATTRIBUTES_FILE, as_pattern
from memkit.git.journal import Journal, is_inside
from memkit.git.repository import Repository
from memkit.git.runner import GitError
from memkit.machine.atomic import write_atomically
from memkit.overviews.folder import keep_out_of_git, note_written, typed_on, with_ticks
from memkit.retention.uses import use_files_to_commit
from memkit.store.backups import Backups, drops_text
from memkit.store.commits import Commits, id_in
from memkit.store.lock import is_locked, locked
from memkit.workspace.settings import WIKI_FILE
from memkit.workspace.workspace import FORMAT, Workspace

if TYPE_CHECKING:
    from memkit.migrations import Step

_DURABLE_ONE_BY_ONE = 50
_INDEXED_BY_NAME = 300
_LONG_PAGE_BYTES = 100_000
_LEFT_TO_THE_NEXT_READER = 10  # so few overviews are indexed in no time
_NEW_WIKI_FILE = f"""\
# memkit.toml makes this folder a wiki. Settings that a team shares can follow; see `memkit config`.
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
        if workspace.initialised and workspace.format < FORMAT:
            change.migrate()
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


def ensure_overviews(workspace: Workspace, progress: Progress | None = None) -> None:
    """Make the overviews of a wiki that has none, as after a clone. No page changes, and nothing waits."""
    if workspace.format < FORMAT or is_locked(workspace.root):
        return
    with suppress(OSError, MemkitError), locked(workspace):  # a wiki that cannot be written can still be read
        Change(workspace, "").write_overviews(workspace.refresh(progress, complete=True))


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
        self._created: set[str] = set()
        self._hubs: dict[str, str] = {}  # the link to each project's page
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
            self.workspace.format = FORMAT

    def migrate(self) -> None:
        """Bring an older wiki to today's format, in a commit of its own."""
        from memkit.migrations import STEPS

        self._take_steps(STEPS)
        self.workspace.reload()
        self.commit(f"Migrate the wiki to format {FORMAT}")

    def _take_steps(self, steps: "Iterable[Step]") -> None:
        """Run the steps. Committing a hand edit first would give git the text that is to leave it."""
        for step in steps:
            self.workspace.refresh(complete=True)
            for path, old, new in [rewrite for rewrite in step(self.workspace) if rewrite[1] != rewrite[2]]:
                block = derived_in(decode(old or b"").text)
                self.commits.skip_hand_edits([path])
                self.skip_backup([] if block and block.edited else [path])
                self.replace(path, old, new)

    def link_to_project(self, project: str) -> str:
        """Return a link to the project's page, wherever a person has moved it. A missing one is made."""
        if project not in self._hubs:
            from memkit.format.scaffold import project_link, project_page, project_path

            moved = self._page_that_embeds(project) if self.read(project_path(project)) is None else ""
            if not moved:
                self.create_if_missing(project_path(project), project_page(project))
            self._hubs[project] = project_link(project, moved)
        return self._hubs[project]

    def _page_that_embeds(self, project: str) -> str:
        """Return the path of the project's page, or with no project that of Home; empty if there is none."""
        pages = newest(self.workspace.index, "hub" if project else "home", project, (), -1)
        return next((page.path for page in pages if (self.root / page.path).is_file()), "")

    def read(self, path: str) -> bytes | None:
        return _bytes_in(self._target(path))

    def create(self, path: str, content: str | bytes) -> None:
        data = self._without_private_names(path, content).encode() if isinstance(content, str) else content
        self.replace(path, None, data)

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
            text = self._without_private_names(path, rewrite(decoded.text), decoded.text)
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
            self._created.add(path)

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

    def _without_private_names(self, path: str, text: str, old: str = "") -> str:
        """Make each new link to a more private page go by its id. A page's name is often its first words."""

        def masked(link: Wikilink) -> str:
            folder = "" if "/" in link.target else posixpath.dirname(path)
            target = posixpath.join(folder, f"{link.target}.md")
            data = self.commits.peek(target) if link.text not in old and is_inside(target) else None
            if not (known := id_in(data)) or not self.is_less_private(path, target):
                return link.text
            return f"[[{known}{link.anchor and '#'}{link.anchor}{'|↗' * (link.label == '↗')}]]"

        return replace_wikilinks(text, masked)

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

    def index_writes(self, progress: Progress | None = None, growing: Collection[str] = ()) -> None:
        """Index what was written. The caller has refreshed the index since it took the lock."""
        few = len(self.journal.checksums) < _INDEXED_BY_NAME
        written = self.journal.checksums if few else ()
        self.workspace.refresh(progress, complete=True, written=written, growing=growing)
        self._is_indexed = not growing

    def long_uncommitted_pages(self) -> list[str]:
        """Return the pages that would take much longer to index than a new turn takes to write."""
        files = {path: self.root / path for path in self.journal.checksums if path.endswith(".md")}
        return [
            path for path, file in files.items() if file.is_file() and file.stat().st_size > _LONG_PAGE_BYTES
        ]

    def derive(self) -> None:
        """Rewrite the outdated summaries and overviews, as each commit does."""
        if not self.needs_deriving or not self.workspace.initialised:
            return
        from memkit.store.deriving import outdated_summaries

        try:
            index = self.workspace.index if self._is_indexed else self.workspace.refresh(complete=True)
            if generated_pages(index, inside=False):
                from memkit.migrations import LEAVING_GIT

                self._take_steps(LEAVING_GIT)
                self.workspace.refresh(complete=True)
            summaries = outdated_summaries(
                index, self.workspace, self.journal.checksums.keys() - self._created
            )
            self.skip_backup([path for path, _, _ in summaries])
            self.keep_hand_edits([path for path, _, _ in summaries])
            for rewrite in summaries:
                self.replace(*rewrite)
            mark_summarised(index)
            self.write_overviews(index)
        except MemkitError as error:  # the command's own work is done, and must be committed
            if not (self.commits.uses_git and isinstance(error, GitError)):  # else the commit names it
                self.workspace.notify(f"The overviews stay as they are until the next change: {error}")
        self.needs_deriving = False

    def write_overviews(self, index: Index) -> None:
        """Write the overviews that are due on the index as it is."""
        from memkit.store.deriving import outdated_overviews

        updates, stale = outdated_overviews(index, self.workspace, self.commits.existing_repository)
        own = {page.path for page in generated_pages(index, inside=True)} | {each.path for each in updates}
        ignore_file = self._target(self.names.existing_spelling(OVERVIEWS_IGNORE_FILE))
        keep_out_of_git(ignore_file, own)
        written = sum(self._put_overview(*update) for update in updates)
        mark_fresh(index, stale)
        if written > _LEFT_TO_THE_NEXT_READER:
            self.workspace.refresh(complete=True)

    def clear_overviews(self) -> None:
        """Delete the overviews before a removal, which must also see what was typed on them."""
        index = self.workspace.refresh(complete=True)
        for page in generated_pages(index, inside=True):
            self._put_overview(page.path, page.project, None)
        mark_all_stale(index)
        self.needs_deriving = True

    def _put_overview(self, path: str, project: str, text: str | None) -> bool:
        """Write or delete an overview, and return whether it changed. Typed words move to a page in git."""
        path = self.names.existing_spelling(path)
        target, old = self._target(path), self.read(path)
        new = None if text is None else self.workspace.redactor.redact(with_ticks(text, old or b"")).encode()
        if old not in (None, new):
            if typed := typed_on(self.workspace, path, old or b"", new or b""):
                self._keep_typed(path, project, typed)
            if _bytes_in(target) != old:
                raise EditedMeanwhileError(f"{path} was saved by someone else meanwhile.")
        if new is None:
            target.unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs(target.parent)  # a folder's name may be that of a forgotten project
        elif new != old:
            write_atomically(target, new, durable=False)
        note_written(self.workspace, path, new)
        return new != old

    def _keep_typed(self, overview: str, project: str, typed: str) -> None:
        path = self._page_that_embeds(project) or self.names.existing_spelling("notes/Typed on overviews.md")
        old = self.read(path)
        file, name = decode(old or b""), page_name(overview)
        added = f"\n## Typed on {escape_prose(name)}\n\n{typed}\n".replace("\n", file.newline)
        if not file.text.endswith(added):  # else a killed writer got this far
            self.commits.skip_hand_edits([path])  # so the commit looks for secrets in it
            self.replace(path, old, file.encode(file.text + added))
        self.workspace.notify(f"What was typed on {overview} is now at the end of {path}.")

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
        self.derive()
        commit = self.commits.commit_journal(message)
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
