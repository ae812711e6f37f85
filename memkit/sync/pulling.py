"""Taking in the remote's tip: by a merge, or, after its history was rewritten, by a replay."""

from dataclasses import dataclass, field

from indexer.errors import MemkitError
from memkit.format.folders import LOCAL_FOLDER
from memkit.format.relinking import with_tag
from memkit.git.attributes import FilterError
from memkit.git.history import drop_remote_refs, purge, refs_of
from memkit.git.objects import Commit, Objects, Tree, differing
from memkit.merge.tree import MergedTree, case_twins, merge_trees
from memkit.redaction import Redactor
from memkit.removal import traces
from memkit.removal.cleaning import Cleaner, versions_in
from memkit.removal.edits import clean_backups
from memkit.removal.epochs import epoch_in, held_by, plain_message, replacing
from memkit.removal.scrubbing import page_cleaner
from memkit.store.backups import Backups
from memkit.store.change import Change
from memkit.store.checkout import check_out
from memkit.store.overviews import delete_overviews
from memkit.store.tombstones import FORGOTTEN, Tombstones
from memkit.sync.compactions import with_compactions_settled
from memkit.sync.deletions import without_deleted, without_forgotten
from memkit.sync.incoming import shared_settings, unsafe_paths
from memkit.sync.project_names import with_projects_renamed
from memkit.sync.remote import Remote
from memkit.workspace.settings import WIKI_FILE
from memkit.workspace.workspace import SCRUBBED, Workspace

_PURGE_DUE = f"{LOCAL_FOLDER}/purge"


@dataclass
class Pulled:
    changed: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    replayed: bool = False


def pull(workspace: Workspace, remote: Remote, tip: str | None, change: Change | None) -> Pulled:
    """Take in `tip`. Call it under both locks, after `change` has committed all that it may."""
    repository = remote.repository
    repository.check_ready()
    head, pulled = repository.head(), Pulled()
    if tip:
        try:
            pulled = _Pull(workspace, remote, head, tip).run()
        except FilterError as error:
            raise MemkitError(
                f"Nothing was taken in: {error}. Set the filter up, or use `git pull`."
            ) from None
    if (due := workspace.root / _PURGE_DUE).exists():
        drop_remote_refs(repository, keep=remote.tracking_ref)
        purge(repository)
    workspace.reload()
    if due.exists() or {FORGOTTEN, SCRUBBED} & set(pulled.changed):
        if change:
            delete_overviews(change)
        clean_backups(workspace.root, page_cleaner(workspace, workspace.redactor, private=False))
        traces.erase(workspace)
        due.unlink(missing_ok=True)
    return pulled


class _Pull:
    def __init__(self, workspace: Workspace, remote: Remote, head: str | None, tip: str) -> None:
        self._workspace = workspace
        self._remote = remote
        self._objects = Objects(remote.repository)
        self._head, self._tip = head, tip
        self._renames: dict[str, str] = {}  # of projects

    def run(self) -> Pulled:
        objects, head, tip = self._objects, self._head, self._tip
        base = objects.merge_base(head, tip)
        if base == tip:
            return Pulled()
        ours, theirs = objects.tree(head), objects.tree(tip)
        unsafe = unsafe_paths(theirs) - {path for path in ours if ours[path] == theirs.get(path)}
        for path in sorted(unsafe)[:10]:
            self._workspace.notify(f"Left out {path!r} from the remote: it is a link or an unsafe path.")
        theirs = {path: file for path, file in theirs.items() if path not in unsafe}
        shared_settings(objects.read(theirs.get(WIKI_FILE)))
        replayed = self._needs_replay(base, ours, theirs)
        if replayed:
            (self._workspace.root / _PURGE_DUE).touch()
            new, merged = self._replay(theirs)
            self._workspace.notify(
                "The remote's history was rewritten. This clone's changes were replayed on it."
            )
        else:
            merged = self._combined(objects.tree(base), ours, theirs)[0]
            parents = [head, tip] if head and base != head else [tip]
            is_theirs = base == head and merged.tree == theirs and not unsafe
            new = tip if is_theirs else objects.commit(merged.tree, parents, "Merge the remote")
            if (
                base == head and not unsafe and objects.tree(new) == theirs
            ):  # only git's filter told them apart
                new = tip
        if replayed and unsafe and new == tip:
            new = objects.commit(theirs, [tip], "Leave out unsafe paths")
        if renamed := self._kept_apart(ours, merged.tree):
            merged.tree = {renamed.get(path, path): file for path, file in merged.tree.items()}
            new = objects.commit(merged.tree, [new], "Rename files that differ only by case")
        self._set_aside_ignored(merged.tree.keys() - ours.keys())
        check_out(objects, head, new)
        for old, name in self._renames.items():
            self._workspace.notify(
                f"Project {old} is now {name}, so that each repository has a name of its own in all clones. "
                "`memkit project merge` joins two that belong together."
            )
        return Pulled(sorted(differing(ours, merged.tree)), merged.conflicts, replayed)

    def _kept_apart(self, ours: Tree, tree: Tree) -> dict[str, str]:
        """Return a new path for each arriving file that this disk could not tell from another."""
        renamed = {}
        for twins in case_twins(tree) if self._remote.repository.ignores_case else ():
            for path in set(sorted(twins, key=lambda path: path not in ours)[1:]) - ours.keys():
                renamed[path] = with_tag(path, tree[path].blob[:6])
                self._workspace.notify(f"This disk ignores case, so {path} is now {renamed[path]}.")
        return renamed

    def _set_aside_ignored(self, arriving: set[str]) -> None:
        """Move to a backup each ignored file that the remote's replaces. Merged in, it would be pushed."""
        root, backups = self._workspace.root, Backups(self._workspace)
        there = [
            path for path in arriving if (root / path).is_file() and (root / path).resolve() == root / path
        ]
        for path in self._remote.repository.attributes.ignored(there):
            backups.save(path, (root / path).read_bytes())
            (root / path).unlink()

    def _needs_replay(self, base: str | None, ours: Tree, theirs: Tree) -> bool:
        local, remote = (epoch_in(self._objects.read(side.get(WIKI_FILE))) for side in (ours, theirs))
        if self._head is None or base == self._head or (base and local == remote):
            return False
        if remote > local:
            return True
        sides = ((self._head, f"^{self._tip}"), (self._tip, f"^{self._head}"))
        is_rewritten = bool(held_by(*(self._objects.commits(*side, with_files=False) for side in sides)))
        if is_rewritten and remote < local:
            drop_remote_refs(self._remote.repository)  # the fetch brought the old history back
            purge(self._remote.repository)
            target = f"{self._remote.name} HEAD:{self._remote.branch}"
            command = f'git -C "{self._workspace.root}" push --force {target}'
            raise MemkitError(
                "The remote still has the history from before `scrub --history`, and memkit never forces a "
                f"push. Replace it yourself: {command}"
            )
        return is_rewritten

    def _combined(
        self, base: Tree, ours: Tree, theirs: Tree, redactor: Redactor | None = None
    ) -> tuple[MergedTree, Cleaner]:
        """Merge two trees, each cleaned first so that no conflict keeps removed text."""
        objects = self._objects
        known = [Tombstones(objects.text(side.get(FORGOTTEN)).splitlines()) for side in (ours, theirs)]
        tombstones = Tombstones(known[0].lines | known[1].lines)
        on_ours, on_theirs = map(tombstones.binding_on, known)
        local = Cleaner(on_ours, redactor, sees_all=False)
        if redactor or tombstones.lines != known[0].lines:
            mine = differing(base, ours)
            ours = self._cleaned(local, without_forgotten(objects, ours, base, theirs, on_ours), base, theirs)
            base = local.clean_tree(objects, base, mine) if redactor else base
        if tombstones.lines:
            theirs = without_forgotten(objects, theirs, base, ours, on_theirs)
            knows_all = tombstones.lines == known[1].lines
            theirs = self._cleaned(Cleaner(on_theirs, sees_all=False), theirs, base, ours, knows_all)
        ours, renames = with_projects_renamed(objects, base, ours, theirs)
        self._renames |= renames
        ours, theirs = without_deleted(objects, base, ours, theirs)
        ours, theirs, conflicts = with_compactions_settled(objects, base, ours, theirs)
        merged = merge_trees(objects, base, ours, theirs)
        return MergedTree(merged.tree, merged.conflicts + conflicts), local

    def _cleaned(
        self, cleaner: Cleaner, side: Tree, base: Tree, other: Tree, knows_all: bool = False
    ) -> Tree:
        """Return `side` cleaned. With `knows_all`, it had every tombstone before this pull."""
        changed = differing(base, side)
        cleaner.survey(versions_in(self._objects, side, changed))
        if knows_all:
            cleaner.titles.note_made_since()
        cleaner.survey(versions_in(self._objects, base, changed | differing(base, other)))
        return cleaner.clean_tree(self._objects, side, changed)

    def _replay(self, theirs: Tree) -> tuple[str, MergedTree]:
        """Copy this clone's own commits, cleaned, onto the new history. No old commit is a parent."""
        objects, redactor = self._objects, self._redactor(theirs)
        commits = objects.commits(str(self._head))
        bases = _latest_held(commits, held_by(commits, objects.commits(self._tip, with_files=False)))
        new, merged = self._tip, MergedTree(theirs)
        for commit in _own_line(commits, bases):
            previous = merged.tree
            trees = objects.tree(bases[commit.id]), objects.tree(commit.id), theirs
            merged, cleaner = self._combined(*trees, redactor)
            if merged.tree != previous:
                message = cleaner.message(plain_message(commit), commit.files)
                new = objects.commit(merged.tree, [new], replacing(commit, message))
                new = objects.with_author_of(commit.id, new)
        if others := sorted(refs_of(objects.repository, "refs/heads", "refs/tags", "refs/stash").keys())[1:]:
            self._workspace.notify(
                f"{len(others)} more of this clone's branches, tags or stashes may hold "
                "the old history. Delete them, then run `memkit scrub --history`."
            )
        return new, merged

    def _redactor(self, theirs: Tree) -> Redactor:
        """Return a redactor with today's rules and those that arrive in this pull."""
        patterns, allow, scrubbed = self._workspace.redaction_rules
        shared = shared_settings(self._objects.read(theirs.get(WIKI_FILE))).get("redact.patterns", ())
        arriving = self._objects.text(theirs.get(SCRUBBED)).splitlines()
        return Redactor([*patterns, *shared], allow, {*scrubbed, *arriving})


def _latest_held(commits: list[Commit], held: set[str]) -> dict[str, str | None]:
    """Map each commit to the newest at or before it that the new history holds."""
    places = {commit.id: place for place, commit in enumerate(commits)}
    latest: dict[str, str | None] = {}
    for commit in commits:
        inherited = filter(None, (latest.get(parent) for parent in commit.parents))
        latest[commit.id] = (
            commit.id if commit.id in held else max(inherited, key=places.__getitem__, default=None)
        )
    return latest


def _own_line(commits: list[Commit], bases: dict[str, str | None]) -> list[Commit]:
    """List this clone's commits since the last that the new history holds, oldest first."""
    by_id = {commit.id: commit for commit in commits}
    line: list[Commit] = []
    commit: Commit | None = commits[-1]
    while commit and bases[commit.id] != commit.id:
        line.append(commit)
        commit = by_id.get(commit.parents[0]) if commit.parents else None
    return line[::-1]
