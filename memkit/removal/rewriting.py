"""Cleaning git's history. The new commits are made on the side, and the refs then move all at once."""

import os
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from indexer.errors import MemkitError
from memkit.git.history import drop_remote_refs, refs_of, rewrite_commits, rewrite_tip
from memkit.git.locks import clear_stale_locks
from memkit.git.objects import Commit, File, Objects, Tree
from memkit.git.repository import Repository
from memkit.git.runner import GitError
from memkit.machine.atomic import write_atomically
from memkit.removal.cleaning import Cleaner, Content
from memkit.removal.epochs import epoch_in, plain_message, replacing, with_epoch
from memkit.workspace.settings import WIKI_FILE


def check_rewritable(repository: Repository) -> None:
    """Refuse where a rewrite would reach more than the wiki, or could not reach all of it."""
    top, code = repository.checkout.top, repository.source_file()
    if not repository.is_own or code:
        raise MemkitError(
            f"The repository {top} holds more than the wiki{f' ({code})' if code else ''}, so memkit "
            "will not rewrite it. Run `memkit scrub` for the pages; then clean its history yourself with "
            "git-filter-repo, or move the wiki to a repository of its own."
        )
    if repository.run("rev-parse", "--is-shallow-repository") == "true":
        raise MemkitError(
            f"{top} is a shallow clone, with only a part of the history. Run `git fetch --unshallow`."
        )
    if refs_of(repository, "refs/stash"):
        raise MemkitError(f"{top} has stashes, which would keep the old history. Apply or drop them first.")
    if repository.run("worktree", "list", "--porcelain").count("\nHEAD ") > 1:
        raise MemkitError(f"{top} has other worktrees, which would keep the old history. Remove them first.")


class Rewrite:
    """What the commits in `revisions` would become. The files of `kept` stay as they are."""

    def __init__(self, objects: Objects, cleaner: Cleaner, revisions: list[str], kept: Tree) -> None:
        self._objects = objects
        self._repository = objects.repository
        self._cleaner = cleaner
        self._commits = objects.commits(*revisions)
        self._paths: dict[str, set[str]] = defaultdict(set)  # by blob, newest first
        for commit in reversed(self._commits):
            for path, file in commit.files.items():
                if file and file.is_regular:
                    self._paths[file.blob].add(path)
        cleaner.survey(version for _, version in self._versions())
        self._blobs: dict[tuple[str, str], File | None] = {}
        for blob, version in self._versions():
            is_kept = version.path in kept and kept[version.path].blob == blob
            if not is_kept and (data := cleaner.cleaned(version)) != version.data:
                self._blobs[blob, version.path] = (
                    None if data is None else objects.add_in_place_of(blob, data)
                )
        self._messages = {each.id: cleaner.message(plain_message(each), each.files) for each in self._commits}
        self.affected = {
            commit.id
            for commit in self._commits
            if self._messages[commit.id] != plain_message(commit)
            or any(self._is_changed(path, file) for path, file in commit.files.items())
        }

    def _versions(self) -> Iterator[tuple[str, Content]]:
        for blob, data in self._objects.stream(list(self._paths)):
            for path in sorted(self._paths[blob]):
                yield blob, Content(path, data)

    def _is_changed(self, path: str, file: File | None) -> bool:
        return file is not None and ((file.blob, path) in self._blobs or path in self._cleaner.moves)

    def apply_after(self, pushed: str | None) -> None:
        """Only to the commits that `pushed` lacks. No other clone has those, so the epoch stays."""
        changed = (commit for commit in self._commits if self._messages[commit.id] != plain_message(commit))
        self._switch({commit.id: self._messages[commit.id] for commit in changed}, pushed, None)

    def apply_to_all(self) -> int:
        """Returns the new epoch."""
        settings = (self._repository.root / WIKI_FILE).read_bytes()
        epoch = epoch_in(settings) + 1
        messages = {commit.id: replacing(commit, self._messages[commit.id]) for commit in self._commits}
        self._switch(messages, None, with_epoch(settings, epoch))
        return epoch

    def _switch(self, messages: dict[str, str], pushed: str | None, settings: bytes | None) -> None:
        repository, objects = self._repository, self._objects
        others = ("refs/remotes/", "refs/stash")
        old = {name: tip for name, tip in refs_of(repository).items() if not name.startswith(others)}
        new = self._rewritten(old, messages, pushed)
        branch = f"refs/heads/{repository.checkout.branch}"
        tree = objects.tree(old[branch]) | ({WIKI_FILE: objects.add(settings)} if settings else {})
        if tree != objects.tree(new[branch]):
            subject = f"Start epoch {epoch_in(settings)}" if settings else "Keep the pages as they were"
            new[branch] = objects.commit(tree, [new[branch]], subject)
        clear_stale_locks(repository.checkout)
        if settings:
            # Before the refs, or after a kill the old file would pass for a hand edit that lowers the epoch.
            write_atomically(repository.root / WIKI_FILE, settings)
        updates = "".join(f"update {name} {new[name]} {tip}\n" for name, tip in old.items())
        repository.run("update-ref", "--stdin", stdin=os.fsencode(updates))
        if settings:
            drop_remote_refs(repository)
            repository.run("update-index", "--add", WIKI_FILE)

    def _rewritten(
        self, refs: dict[str, str], messages: dict[str, str], pushed: str | None
    ) -> dict[str, str]:
        """Make the cleaned commits and tags, and return where each ref must point."""

        def cleaned(commit: Commit) -> Commit:
            files: dict[str, File | None] = {}
            for path, file in commit.files.items():
                moved = self._cleaner.moves.get(path, path)
                files |= {name: files.get(name) for name in (path, moved)}
                if file and (kept := self._blobs.get((file.blob, path), file)):
                    files[moved] = File(kept.blob, file.mode)
            return commit._replace(message=messages.get(commit.id, commit.message), files=files)

        self._objects.save(self._blobs.values())
        try:
            commits = rewrite_commits(self._objects, [*refs, *([f"^{pushed}"] if pushed else [])], cleaned)
        except GitError as error:
            raise MemkitError(
                f"The history could not be rewritten ({error}). It is as it was; try again."
            ) from None
        message = partial(self._cleaner.message, paths=())
        return {name: rewrite_tip(self._objects, tip, commits, message) for name, tip in refs.items()}
