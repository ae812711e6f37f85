"""Changing one page on the remote at once, with nothing else that is unsynced. Claims rest on this."""

import os
import random
import time
from collections.abc import Callable, Iterator

from indexer.errors import MemkitError
from indexer.syntax.files import Decoded, unix_lines
from indexer.syntax.names import is_archived
from memkit.git.attributes import is_attributes_file
from memkit.git.history import history_lock
from memkit.git.objects import Objects, Tree, differing, is_page
from memkit.git.repository import Repository, private_message
from memkit.merge.header import CLAIM_FIELDS, Fielded, claim_of, split_header
from memkit.merge.tree import page_id
from memkit.store.change import Change, writing
from memkit.sync.pulling import pull
from memkit.sync.remote import RefusedError, Remote
from memkit.sync.scanning import scan
from memkit.sync.withholding import ignore_excluded
from memkit.workspace.settings import WIKI_FILE
from memkit.workspace.workspace import Workspace

_TRIES = 40


def remote_of(workspace: Workspace) -> Remote | None:
    """Return the remote; None if the wiki has none, or git is left to the user."""
    return Remote.of(Repository.find(workspace.root)) if workspace.settings["git.commit"] else None


def push_attempts(remote: Remote) -> Iterator[None]:
    """Yield once per attempt, after a random delay that spreads rivals out."""
    for tried in range(_TRIES):
        time.sleep(random.uniform(0, min(1.0, 0.05 * tried)))
        yield
    raise RefusedError(f"{remote.address} kept changing during the push. Try again.")


def publish(
    workspace: Workspace, remote: Remote, path: str, rewrite: Callable[[str], str], message: str
) -> None:
    """Push one commit in which `rewrite` has changed the page at `path`, then bring it into this clone.

    `rewrite` gets the remote's text of the page, or the local one if the remote has none yet. It runs
    again after a lost race, and refuses by raising. Raises `OfflineError` or `RefusedError` if the remote
    cannot be asked or says no. Do not call it inside `writing`.
    """
    with history_lock(remote.repository):
        for _ in push_attempts(remote):
            tip = remote.fetch()
            with writing(workspace, message) as change:
                change.keep_hand_edits()
                page = _Page(remote.repository, path)
                pull(workspace, remote, tip, change)
                if path in ignore_excluded(change):
                    raise MemkitError(f"{path} is in an excluded project, so it is not pushed. Add --local.")
                commit = page.commit_on(tip, rewrite, workspace.redactor.redact(message))
            if commit:
                scan(workspace, page.objects, commit, tip)
            if commit is None or remote.push(commit, tip):
                with writing(workspace, message) as change:
                    page.take_claim(change)
                    pull(workspace, remote, commit or tip, change)
                return


class _Page:
    """One page, followed by its id through whatever a pull does to its path."""

    def __init__(self, repository: Repository, path: str) -> None:
        self.objects = Objects(repository)
        self._path = path
        self._published = ""
        self._had_own_claim = False
        self._local_path = path
        self._before = self.objects.tree(repository.head())
        if path not in self._before:
            raise MemkitError(
                f"{path} is not committed, so it cannot be pushed. Run `memkit sync` to see why."
            )
        self._id = page_id(self.objects, path, self._before[path])

    def commit_on(self, tip: str | None, rewrite: Callable[[str], str], message: str) -> str | None:
        """Commit the rewritten page on `tip`; None if the remote already has that text."""
        objects = self.objects
        ours, theirs = objects.tree(objects.repository.head()), objects.tree(tip)
        local, path = self._path_in(ours), self._path_in(theirs)
        if local is None:
            raise MemkitError(f"{self._path} was deleted on another machine. Nothing was changed.")
        file = theirs[path] if path else ours[local]
        # After the pull the local page has the merged claim, so a release made here counts.
        current = _with_claim_of(objects.text(ours[local]), objects.text(file))
        self._had_own_claim = path is None or current != objects.text(file)
        self._published, self._local_path = rewrite(current), local
        new = objects.with_text(file, self._published)
        if path and objects.read(new) == objects.read(file):
            return None
        tree = theirs | {path or local: new}
        if tip is None and WIKI_FILE in ours:  # an empty remote must learn the format and the epoch
            tree[WIKI_FILE] = ours[WIKI_FILE]
        if objects.repository.attributes.filters([local]):  # the remote may not have heard of the filter
            tree |= {name: file for name, file in ours.items() if is_attributes_file(name)}
            message = private_message(message)
        # Two clones with one user's name could otherwise make the very same commit, and both win.
        return objects.commit(tree, [tip] if tip else [], f"{message}\n\nMemkit-Nonce: {os.urandom(6).hex()}")

    def take_claim(self, change: Change) -> None:
        """Copy the published claim to the local page. A merge misses the release of an unpushed claim."""

        def claimed(text: str) -> str:
            new = _with_claim_of(self._published, unix_lines(text))
            return text if new == unix_lines(text) else new.replace("\n", Decoded(text).newline)

        if self._had_own_claim:
            change.edit(self._local_path, claimed)
            change.commit()

    def _path_in(self, tree: Tree) -> str | None:
        if not self._id:
            return self._path if self._path in tree else None
        changed = sorted(filter(is_page, differing(self._before, tree) & tree.keys()))
        paths = [self._path] if self._path in tree else []
        if not paths or page_id(self.objects, self._path, tree[self._path]) != self._id:
            self.objects.load(tree[path] for path in changed)
            moved = (path for path in changed if not is_archived(path))
            paths = [path for path in moved if not self._was_twin(path)]
        return next((path for path in paths if page_id(self.objects, path, tree[path]) == self._id), None)

    def _was_twin(self, path: str) -> bool:
        """Return whether another page, of which this one may be a copy, had its id at `path`."""
        return path in self._before and page_id(self.objects, path, self._before[path]) == self._id


def _with_claim_of(source: str, text: str) -> str:
    ours, theirs = split_header(source), split_header(text)
    if ours is None or theirs is None or claim_of(ours[0]) == claim_of(theirs[0]):
        return text
    lines = theirs[0].lines | {key: ours[0].lines.get(key, "") for key in CLAIM_FIELDS}
    return Fielded({}, lines).text + theirs[1]
