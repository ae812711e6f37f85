"""Decides which files a command commits: its own writes, and before them a person's edits with no secret."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

from indexer.syntax.files import decode
from indexer.syntax.header import read_header, text_of
from memkit.format.folders import USES_FOLDER
from memkit.git.journal import Journal, checksum
from memkit.git.repository import Repository
from memkit.retention.tracking import record_edits
from memkit.retention.uses import use_files_to_commit
from memkit.store.secrets import PRIVATE, note_private_lines, secrets_in
from memkit.workspace.workspace import Workspace

_STAGED_EARLY = 1000


class Commits:
    """The git side of one `Change`."""

    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self.workspace = workspace
        self.root = workspace.root
        self.journal = journal
        self.uses_git = bool(workspace.settings["git.commit"])
        self.written: set[str] = set()
        self.examined: set[str] = set()  # for hand edits
        self.unchecked: set[str] = set()  # hold a person's text that git does not have yet
        self.withheld: set[str] = set()  # hold a secret, and so stay out of git
        self._staged: set[str] = set()
        self._committed: dict[str, str] | None = None  # blobs by path

    @cached_property
    def repository(self) -> Repository:
        return Repository.create(self.root)

    @property
    def existing_repository(self) -> Repository | None:
        return self.repository if self.uses_git else Repository.find(self.root)

    @cached_property
    def _respelled(self) -> dict[str, str]:
        return self.repository.respelled()

    def holds(self, path: str, data: bytes) -> bool:
        """Whether the last commit has the file with these bytes."""
        if (repository := self.existing_repository) and self._committed is None:
            self._committed = repository.committed_blobs()
        blob = (self._committed or {}).get(path)
        return bool(repository and blob and repository.stores_as(path, data, blob))

    def skip_hand_edits(self, paths: Collection[str]) -> None:
        """Let hand edits to these files go into this change's commit, not into an earlier one."""
        self.examined.update(paths)
        self.unchecked.update(paths)

    def commit_hand_edits(self, paths: Collection[str] | None) -> None:
        """Commit what a person changed in these files; with None, anywhere."""
        suspects = [path for path in paths or () if path not in self.examined and not self._is_ours(path)]
        if not self.uses_git or not (suspects or paths is None):
            return
        self.skip_hand_edits(suspects)
        respelled = self._respelled
        edited = [respelled.get(path, path) for path in (*self.repository.uncommitted(suspects), *respelled)]
        edited = [
            path
            for path in dict.fromkeys(edited)
            if not path.startswith(USES_FOLDER + "/") and not self._is_ours(path)
        ]
        if edited := list(filter(self._is_free_of_secrets, edited)):
            record_edits(self.workspace)
            what = edited[0] if len(edited) == 1 else f"{len(edited)} files"
            self._committed = None
            self.repository.commit(
                [*edited, *(self._former_paths(edited) if suspects else ())],
                self.workspace.redactor.redact(f"Edit {what} by hand"),
                removed=[old for old, new in respelled.items() if new in edited],
            )
        self.unchecked -= set(suspects) - self.withheld

    def commit_journal(self, message: str) -> str | None:
        commit = None
        has_topic = any(path.startswith("topics/") for path in self.journal.checksums)
        if has_topic and (repository := self.existing_repository) and repository.is_own:
            repository.attributes.merge_by_memkit(["/topics/**/*.md", "/records/**/*.txt"])
        if self.journal.checksums and self.uses_git:
            paths = [
                path
                for path in self.journal.checksums
                if (self._is_ours(path) and path not in self.unchecked) or self._is_free_of_secrets(path)
            ]
            self._committed = None
            commit = self.repository.commit(
                {*paths, *use_files_to_commit(self.workspace)} - self.withheld,
                self.workspace.redactor.redact(message),
            )
        return commit

    @contextmanager
    def staging(self) -> Iterator[None]:
        """Let git store many new files while the block runs. The block must not stage or commit."""
        paths = self.written - self.unchecked - self.withheld - self._staged
        if not self.uses_git or len(paths) < _STAGED_EARLY:
            yield
            return
        from concurrent.futures import ThreadPoolExecutor

        self._staged |= paths
        with ThreadPoolExecutor(1) as pool:
            pool.submit(self.repository.stage, paths)  # if it fails, the commit tries again and says why
            yield

    def _is_ours(self, path: str) -> bool:
        if path in self.written:
            return True
        return path in self.journal.checksums and self.journal.checksums[path] == checksum(self.peek(path))

    def peek(self, path: str) -> bytes | None:
        file = self.root / path
        return file.read_bytes() if os.path.isfile(file) and not file.is_symlink() else None

    def _is_free_of_secrets(self, path: str) -> bool:
        findings = secrets_in(self.workspace.redactor, path, self.peek(path) or b"")
        if not findings:
            self.withheld.discard(path)
        elif path not in self.withheld:
            self.withheld.add(path)
            note_private_lines(self.root, self.workspace.redactor, self.peek(path) or b"")
            kind, line = findings[0][:2]
            what = "a <private> block" if kind == PRIVATE else f"a secret ({kind})"
            self.workspace.notify(
                f"{path}:{line} holds {what} and is left uncommitted. Remove it, or run `memkit scrub`."
            )
        return not findings

    def _former_paths(self, edited: list[str]) -> list[str]:
        """Return where renamed pages were, so that a commit never holds one page twice."""
        ids = {id_in(self.peek(path)) for path in edited} - {""}
        gone = (
            [path for path in self.repository.uncommitted() if not (self.root / path).exists()] if ids else []
        )
        return [path for path in gone if id_in(self.repository.content("HEAD", path)) in ids]


def id_in(data: bytes | None) -> str:
    return text_of(read_header(decode(data or b"").text).fields, "id")
