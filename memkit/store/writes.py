"""Writes files under the wiki's lock, so that no text is lost and the journal knows what to commit."""

import os
import posixpath
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from indexer.errors import MemkitError
from indexer.syntax.files import decode, is_placeholder
from indexer.syntax.names import Wikilink, replace_wikilinks
from memkit.format.filenames import Names
from memkit.git.attributes import ATTRIBUTES_FILE, as_pattern
from memkit.git.journal import Journal, is_inside
from memkit.git.repository import Repository
from memkit.git.runner import GitError
from memkit.machine.atomic import write_atomically
from memkit.store.backups import Backups, drops_text
from memkit.store.commits import Commits, id_in
from memkit.workspace.workspace import Workspace

_DURABLE_ONE_BY_ONE = 50


class EditedMeanwhileError(MemkitError):
    """A person saved the file after memkit read it, so memkit did not write."""


class Writes:
    """The files that one command writes. Paths are relative to the wiki, with `/`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.root = workspace.root
        self.names = Names(self.root)
        self.journal = Journal(self.root)
        self.needs_deriving = bool(self.journal.checksums)  # may summaries and overviews be out of date?
        self.is_indexed = False  # does the index hold all that was written?
        self.commits = Commits(workspace, self.journal)
        self._backups = Backups(workspace)
        self._expendable: set[str] = set()  # need no backup
        self._holders: dict[int, str] = {}  # where this change wrote each content, by its hash
        self.created: set[str] = set()
        self.overviews: set[str] = set()  # written, and not in the journal since git ignores them
        self.verbatim: set[str] = set()  # pages whose summaries stay as they were written
        self._hubs: dict[str, str] = {}  # the link to each project's page
        self._safe_folders: set[str] = set()
        self._unsynced = False

    @property
    def repository(self) -> Repository:
        return self.commits.repository

    def link_to_project(self, project: str) -> str:
        """Return a link to the project's page, wherever a person has moved it. A missing one is made."""
        if project not in self._hubs:
            from memkit.format.scaffold import project_link, project_page, project_path

            moved = self.page_of_project(project) if self.read(project_path(project)) is None else ""
            if not moved:
                self.create_if_missing(project_path(project), project_page(project))
            self._hubs[project] = project_link(project, moved)
        return self._hubs[project]

    def page_of_project(self, project: str) -> str:
        """Return the path of the project's page, or with no project that of Home; empty if there is none."""
        from indexer.db.outcomes import newest

        pages = newest(self.workspace.index, "hub" if project else "home", project, (), -1)
        return next((page.path for page in pages if (self.root / page.path).is_file()), "")

    def read(self, path: str) -> bytes | None:
        return _bytes_in(self.target(path))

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
        target = self.target(path)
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
        self.needs_deriving, self.is_indexed = True, False
        self._holders[hash(new)] = path
        if old is None:
            self._expendable.add(path)
            self.created.add(path)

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

    def target(self, path: str) -> Path:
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
