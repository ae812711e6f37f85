"""Merging two states of a wiki in memory. Pages are paired by id, wherever each side keeps them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from indexer.syntax.header import read_header
from indexer.syntax.names import is_archived, name_key, page_name
from indexer.syntax.page import Page
from memkit.format.relinking import Relinker, with_tag
from memkit.format.topics import LEARNED
from memkit.git.objects import File, Objects, Tree, differing, is_page
from memkit.merge.facts import FactMerge, may_hold_facts
from memkit.merge.files import merge_file
from memkit.merge.lines import Merged, both_changed, changed_one


class Placed(NamedTuple):
    path: str
    file: File


class _Versions(NamedTuple):
    base: Placed | None
    ours: Placed | None
    theirs: Placed | None


@dataclass
class MergedTree:
    tree: Tree
    conflicts: list[str] = field(default_factory=list)


def merge_trees(objects: Objects, base: Tree, ours: Tree, theirs: Tree) -> MergedTree:
    if base in (ours, theirs):
        return MergedTree(dict(changed_one(base, ours, theirs)))
    return _Merge(objects, base, ours, theirs).run()


def page_id(objects: Objects, path: str, file: File) -> str:
    if not is_page(path):
        return ""
    text = objects.text(file)
    return Page(path, text, read_header(text), []).id


def changed_pages(objects: Objects, tree: Tree, paths: set[str]) -> dict[tuple[str, bool], Placed]:
    """Return the pages at these paths that have an id, keyed by it and by whether they are archived."""
    files = {path: tree[path] for path in sorted(paths & tree.keys()) if is_page(path)}
    objects.load(files.values())
    found: dict[tuple[str, bool], Placed] = {}
    for path, file in sorted(files.items(), key=lambda item: len(item[0])):  # a copy has the longer name
        if known := page_id(objects, path, file):
            found.setdefault((known, is_archived(path)), Placed(path, file))
    return found


def case_twins(paths: Iterable[str]) -> list[list[str]]:
    """Group the paths that a disk which ignores case would take for one."""
    groups = defaultdict(list)
    for path in sorted(paths):
        groups[name_key(path)].append(path)
    return [group for group in groups.values() if len(group) > 1]


class _Merge:
    def __init__(self, objects: Objects, base: Tree, ours: Tree, theirs: Tree) -> None:
        self._objects = objects
        self._sides = (base, ours, theirs)
        self._changed = differing(ours, theirs)
        self._result = MergedTree({path: file for path, file in ours.items() if path not in self._changed})
        self._taken = {name_key(path) for path in self._result.tree}
        self._folders: set[str] = set()
        self._moves: dict[str, str | None] = {}  # of local pages that give way

    def run(self) -> MergedTree:
        paired = self._paired()
        facts = self._with_facts_merged(paired)
        outcomes = [(each, *self._merged(each, facts.get(each))) for each in paired]
        # The remote's pages choose their paths first, since other clones already have them.
        outcomes.sort(key=lambda outcome: outcome[0].theirs is None)
        self._folders = _folders_of(
            [*self._result.tree, *(new.path for _, files, _ in outcomes for new in files)]
        )
        for versions, files, conflict in outcomes:
            paths = [self._place(placed) for placed in files]
            self._result.conflicts += paths[-1:] if conflict else []
            ours, base = versions.ours, versions.base
            if paths and ours and paths[0] != ours.path and (base is None or base.path != ours.path):
                self._moves[ours.path] = paths[0]
        self._follow_moves()
        return self._result

    def _paired(self) -> list[_Versions]:
        sides = [{path: side[path] for path in sorted(self._changed) if path in side} for side in self._sides]
        self._objects.load(file for side in sides for path, file in side.items() if is_page(path))
        keys = [{path: self._key(path, file) for path, file in side.items()} for side in sides]
        copied = {key for side in keys for key, count in Counter(side.values()).items() if count > 1}
        copied |= self._copied_on_both_sides(keys)
        for side_keys in keys:
            side_keys |= {path: path for path, key in side_keys.items() if key in copied}
        _share_ids(keys)
        for side, side_keys in zip(sides[1:], keys[1:], strict=True):
            _follow_renames(sides[0], keys[0], side, side_keys)
        placed = [
            {side_keys[path]: Placed(path, file) for path, file in side.items()}
            for side, side_keys in zip(sides, keys, strict=True)
        ]
        return [_Versions(*(side.get(key) for side in placed)) for key in sorted({*placed[1], *placed[2]})]

    def _copied_on_both_sides(self, keys: list[dict[str, str]]) -> set[str]:
        """Return the keys of pages that each side copied from one page which neither changed."""
        base, ours, theirs = ({key: path for path, key in side.items()} for side in keys)
        new = {key for key in ours.keys() & theirs.keys() - base.keys() if ours[key] != theirs[key]}
        if not new:
            return new
        # A copy lies beside its original, and to read every page would take long.
        folders = {side[key].rpartition("/")[0] for side in (ours, theirs) for key in new}
        beside = {
            path: file for path, file in self._result.tree.items() if path.rpartition("/")[0] in folders
        }
        self._objects.load(file for path, file in beside.items() if is_page(path))
        return new & {self._key(path, file) for path, file in beside.items()}

    def _key(self, path: str, file: File) -> str:
        found = page_id(self._objects, path, file)
        return f"/{found}/{is_archived(path)}" if found else path

    def _with_facts_merged(self, paired: list[_Versions]) -> dict[_Versions, Merged | None]:
        """Merge the pages that hold facts all together, since a fact may have moved between them."""
        read = self._objects.read
        pages = [each for each in paired if any(at and may_hold_facts(at.path, read(at.file)) for at in each)]
        texts: list[dict[str, str]] = [{}, {}, {}]
        for key, versions in enumerate(pages):
            for side, at in zip(texts, versions, strict=True):
                side |= {str(key): self._objects.text(at.file)} if at else {}
        records = [self._objects.text(side.get(LEARNED)) if pages else "" for side in self._sides]
        merge = FactMerge(texts[0], texts[1], texts[2], records)
        return {versions: merge.page(str(key)) for key, versions in enumerate(pages)}

    def _merged(self, versions: _Versions, with_facts: Merged | None) -> tuple[list[Placed], bool]:
        """Return what remains of one file (none, one, or two copies), and whether it conflicts."""
        base, ours, theirs = versions
        only = ours or theirs
        assert only is not None
        if None in (ours, theirs) and only == base:  # an edit outweighs a deletion, and this is none
            return [], False
        path = changed_one(base and base.path, only.path, (theirs or only).path) or only.path
        if with_facts:
            return [Placed(path, self._objects.with_text(only.file, with_facts.text))], with_facts.conflict
        if ours is None or theirs is None:
            return [only], False
        old = base.file if base else None
        if not both_changed(old, ours.file, theirs.file):
            return [Placed(path, ours.file if theirs.file == old else theirs.file)], False
        read, merged = self._objects.read, None
        if ours.file.is_regular and theirs.file.is_regular:
            merged = merge_file(path, read(old) if old else None, read(ours.file), read(theirs.file))
        if merged:
            return [Placed(path, self._objects.add(merged.data, theirs.file.mode))], merged.conflict
        if path.startswith("."):  # an editor's own state; the other version stays in history
            return [Placed(path, ours.file)], False
        copy = Placed(with_tag(path, f"conflict {ours.file.blob[:6]}"), ours.file)
        return [Placed(path, theirs.file), copy], True

    def _place(self, placed: Placed) -> str:
        """Add a file to the result, renamed if its path is taken in any letter case."""
        path = placed.path
        is_shared = all(path in side for side in self._sides[::2])
        if name_key(path) in self._folders or (name_key(path) in self._taken and not is_shared):
            known = page_id(self._objects, *placed) or placed.file.blob[:10]
            choices = (with_tag(path, tag) for tag in (known[-4:], known, placed.file.blob))
            path = next(choice for choice in choices if name_key(choice) not in self._taken)
        elif path in self._result.tree:
            path = with_tag(path, placed.file.blob[:10])
        self._taken.add(name_key(path))
        self._result.tree[path] = placed.file
        return path

    def _follow_moves(self) -> None:
        """Point links that were written here at the local pages that the merge moved."""
        if not self._moves:
            return
        relink, tree = Relinker(self._moves, set()), self._result.tree
        base, ours, theirs = self._sides
        for old in differing(base, ours) & self._changed & ours.keys():
            path = self._moves.get(old) or old
            if is_page(path) and path in tree and tree[path].is_regular:
                shared = set(self._objects.text(theirs.get(path)).split("\n"))
                tree[path] = self._objects.edited(tree[path], partial(_with_own_lines, relink, shared))


def _with_own_lines(rewrite: Callable[[str], str], shared: set[str], text: str) -> str:
    return "\n".join(line if line.rstrip("\r") in shared else rewrite(line) for line in text.split("\n"))


def _folders_of(paths: list[str]) -> set[str]:
    parents = {name_key(path.rpartition("/")[0]) for path in paths}
    return {parent.rsplit("/", up)[0] for parent in parents for up in range(parent.count("/") + 1)}


def _share_ids(keys: list[dict[str, str]]) -> None:
    """Pair a page that gained or lost its id on one side with the page that was at its path."""
    for path in keys[0]:
        ids = {side[path] for side in keys if path in side} - {path}
        if len(ids) == 1:
            key = ids.pop()
            for side in keys:
                if side.get(path) == path and key not in side.values():
                    side[path] = key


def _follow_renames(base: Tree, base_keys: dict[str, str], side: Tree, keys: dict[str, str]) -> None:
    """Pair a vanished file that has no id with a new one that has its content, or else its name."""
    present = set(keys.values())
    gone = [path for path, key in base_keys.items() if key == path and key not in present]
    by_content, by_name = {base[path]: path for path in gone}, {page_name(path): path for path in gone}
    for path in side:
        old = by_content.get(side[path]) or by_name.get(page_name(path))
        if old and keys[path] == path and path not in base and old not in present:
            keys[path] = old
            present.add(old)
