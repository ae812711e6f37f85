"""Reads and writes commits, trees and file contents without touching the working files."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from indexer.syntax.files import decode, unix_lines
from memkit.git.attributes import is_attributes_file
from memkit.git.repository import Repository, blob_id

PLAIN_MODE = "100644"
EXECUTABLE_MODE = "100755"
_OWN_SUFFIXES = (".md", ".txt", ".toml")
_AUTHOR = re.compile(rb"(?m)^author .*")


class File(NamedTuple):
    blob: str
    mode: str = PLAIN_MODE

    @property
    def is_regular(self) -> bool:
        """Neither a symbolic link nor a submodule."""
        return self.mode in (PLAIN_MODE, EXECUTABLE_MODE)


Tree = dict[str, File]
_Rules = frozenset[tuple[str, str]]  # the path and blob of each .gitattributes in a tree


class Commit(NamedTuple):
    id: str
    parents: list[str]
    message: str
    files: dict[str, File | None]  # what differs from the first parent; None is a deletion


def is_page(path: str) -> bool:
    return path[-3:].lower() == ".md"


def differing(one: Tree, other: Tree) -> set[str]:
    return {path for path, _ in one.items() ^ other.items()}


def beyond(commit: str, tip: str | None) -> list[str]:
    """Return the revisions that name what `commit` has and `tip` lacks."""
    return [commit, f"^{tip}"] if tip else [commit]


def _rules_in(tree: Tree) -> _Rules:
    return frozenset(
        (path, file.blob) for path, file in tree.items() if is_attributes_file(path) and file.is_regular
    )


class Objects:
    """The objects of a wiki's own repository. New contents reach git only with a tree that holds them.

    Contents are plain: what git stores through a filter is smudged when read, and cleaned when stored.
    """

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.empty_tree = repository.empty_tree
        self._recent_trees = lru_cache(4)(self._read_tree)
        self._contents: dict[str, bytes] = {}
        self._unsaved: set[str] = set()
        self._filtered: dict[str, tuple[str, str]] = {}  # by blob: a path that has it, and that path's filter
        self._plain: set[str] = set()  # blobs that some tree holds with no filter
        self._early: set[str] = set()  # filtered, though a tree's attributes do not say so
        self._filters: dict[_Rules, dict[str, str]] = {}  # by path

    def tree(self, commit: str | None) -> Tree:
        """Return the files of the commit with this id."""
        return dict(self._recent_trees(commit))

    def _read_tree(self, commit: str | None) -> Tree:
        files = self.repository.listed_files(commit) if commit else []
        tree = {path: File(blob, mode) for path, blob, mode in files}
        self._note_filters(tree.items(), _rules_in(tree))
        return tree

    def _filters_of(self, paths: Collection[str], rules: _Rules) -> dict[str, str]:
        """Return the filter that these attribute files give each path that has one."""
        attributes = self.repository.attributes
        if not rules and not attributes.any_set_up:
            return {}
        known = self._filters.setdefault(rules, {})
        asked = [path for path in paths if path not in known]
        known |= dict.fromkeys(asked, "") | attributes.filters(asked, dict(rules))
        # As in git, a picture stays a pointer on a machine without LFS. memkit reads only its own files.
        return {
            path: name
            for path in paths
            if (name := known[path]) and (attributes.is_set_up(name) or path.lower().endswith(_OWN_SUFFIXES))
        }

    def _note_filters(self, files: Collection[tuple[str, File]], rules: _Rules) -> None:
        filters = self._filters_of({path for path, _ in files}, rules)
        self._note_early_ciphers({f.blob: path for path, f in files if path not in filters and f.is_regular})
        for path, file in files:
            if path in filters:
                self._filtered[file.blob] = path, filters[path]
            elif file.blob not in self._early:
                self._plain.add(file.blob)

    def _note_early_ciphers(self, paths: dict[str, str]) -> None:
        """Find which of these blobs went through a filter before any commit held its `.gitattributes`."""
        attributes = self.repository.attributes
        unseen = {blob: path for blob, path in paths.items() if blob not in self._plain}
        unseen = {blob: path for blob, path in unseen.items() if blob not in self._early}
        now = attributes.filters(set(unseen.values())) if unseen and attributes.any_set_up else {}
        suspects = [blob for blob, path in unseen.items() if path in now]
        for blob, stored in list(self.repository.read_objects(suspects)) if suspects else ():
            path = unseen[blob]
            if attributes.is_cipher(path, now[path], blob, stored):
                self._filtered[blob] = path, now[path]
                self._early.add(blob)

    def is_filtered(self, file: File) -> bool:
        return file.blob in self._filtered and file.blob not in self._plain

    def read(self, file: File | None) -> bytes:
        if file is None or not file.is_regular:
            return b""
        self.load([file])
        return self._contents[file.blob]

    def text(self, file: File | None) -> str:
        """Return a file's text with Unix line ends; empty if there is no file."""
        return unix_lines(decode(self.read(file)).text)

    def edited(self, file: File, rewrite: Callable[[str], str]) -> File:
        """Add the file as `rewrite` changes its text, in the same encoding."""
        old = decode(self.read(file))
        new = rewrite(old.text)
        return file if new == old.text else self.add(old.encode(new), file.mode)

    def with_text(self, file: File, text: str) -> File:
        """Add a text with Unix line ends, saved as `file` is."""
        return self.add(decode(self.read(file)).encode_lines(text), file.mode)

    def load(self, files: Iterable[File | None]) -> None:
        """Fetch many contents with few processes, ahead of `read`."""
        wanted = {file.blob for file in files if file and file.is_regular and file.blob not in self._contents}
        self._contents.update(self.stream(sorted(wanted)))

    def stream(self, blobs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Yield contents without keeping them in memory, for a walk over a whole history."""
        for blob, data in self.repository.read_objects(blobs):
            if self.is_filtered(File(blob)):
                data = self.repository.attributes.smudged(*self._filtered[blob], blob)
            yield blob, data

    def add(self, data: bytes, mode: str = PLAIN_MODE) -> File:
        blob = blob_id(data, len(self.empty_tree))
        if blob not in self._contents:
            self._contents[blob] = data
            self._unsaved.add(blob)
        return File(blob, mode)

    def add_in_place_of(self, blob: str, data: bytes) -> File:
        """Add a content that replaces a blob, through that blob's filter if it has one."""
        if blob not in self._filtered:
            return self.add(data)
        return File(self.repository.attributes.cleaned(*self._filtered[blob], data))

    def save(self, files: Iterable[File | None]) -> None:
        blobs = self._unsaved & {file.blob for file in files if file}
        if blobs:
            with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
                for blob in blobs:
                    Path(folder, blob).write_bytes(self._contents[blob])
                names = os.fsencode("\n".join(os.path.join(folder, blob) for blob in blobs))
                self.repository.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names)
            self._unsaved -= blobs
            self._plain |= blobs

    def commit(self, tree: Tree, parents: list[str], message: str) -> str:
        """Make a commit that no branch points to yet."""
        tree = tree | self._refiltered(tree)
        self.save(tree.values())
        with self.repository.scratch_index(self.index_rows(tree, tree)) as env:
            return self.repository.commit_tree(self.repository.run("write-tree", **env), parents, message)

    def _refiltered(self, tree: Tree) -> Tree:
        """Store through its filter each plain content that `tree` has at a filtered path."""
        rules = _rules_in(tree)
        self.save(File(blob) for _, blob in rules)
        stored = {}
        for path, name in self._filters_of(tree, rules).items():
            if tree[path].is_regular and not self.is_filtered(tree[path]):
                blob = self.repository.attributes.cleaned(path, name, self.read(tree[path]))
                stored[path] = tree[path]._replace(blob=blob)
        return stored

    def with_author_of(self, original: str, commit: str) -> str:
        """Copy `commit`, with the author and the date of `original`."""
        old, new = (self.repository.run_bytes("cat-file", "commit", each) for each in (original, commit))
        author = b"".join(_AUTHOR.findall(old)[:1])
        credited = _AUTHOR.sub(lambda own: author or own[0], new, count=1)
        return self.repository.run("hash-object", "-t", "commit", "-w", "--stdin", stdin=credited)

    def index_rows(self, tree: Tree, paths: Iterable[str]) -> bytes:
        """Return the input for `update-index --index-info` that sets these paths as in `tree`."""
        gone = File("0" * len(self.empty_tree), "0")
        rows = sorted((path in tree, path, tree.get(path, gone)) for path in paths)
        return os.fsencode("".join(f"{file.mode} {file.blob}\t{path}\0" for _, path, file in rows))

    def commits(self, *revisions: str, with_files: bool = True) -> list[Commit]:
        """List commits, oldest first. `revisions` are as for `git rev-list`."""
        order = self.repository.run("rev-list", "--reverse", "--topo-order", *revisions, "--").split()
        commits = {}
        for commit, data in self.repository.read_objects(order):
            head, _, message = data.decode(errors="replace").partition("\n\n")
            parents = [line[7:] for line in head.split("\n") if line.startswith("parent ")]
            commits[commit] = Commit(commit, parents, message.rstrip("\n"), {})
        if with_files and commits:
            self._add_files(commits)
            self._note_filters_in(commits)
        return list(commits.values())

    def _add_files(self, commits: dict[str, Commit]) -> None:
        pairs = "".join(" ".join([commit.id, *commit.parents[:1]]) + "\n" for commit in commits.values())
        options = ("-r", "-z", "--root", "--no-renames", "--no-abbrev")
        words = iter(self.repository.run("diff-tree", "--stdin", *options, stdin=pairs.encode()).split("\0"))
        files: dict[str, File | None] = {}
        for word in words:
            if word.startswith(":"):
                _, mode, _, blob, status = word.split()
                files[next(words)] = None if status == "D" else File(blob, mode)
            elif word:
                files = commits[word].files

    def _note_filters_in(self, commits: dict[str, Commit]) -> None:
        """Note the filter of each file that these commits add, by the attributes of its own commit."""
        states: dict[str, _Rules] = {"": frozenset()}
        added: dict[_Rules, list[tuple[str, File]]] = defaultdict(list)
        for commit in commits.values():
            parent = next(iter(commit.parents), "")
            if parent not in states:
                states[parent] = _rules_in(self.tree(parent))
            files = {path: file for path, file in commit.files.items() if file}
            kept = frozenset(rule for rule in states[parent] if rule[0] not in commit.files)
            states[commit.id] = kept | _rules_in(files)
            added[states[commit.id]] += files.items()
        for rules, rows in added.items():
            self._note_filters(rows, rules)

    def merge_base(self, one: str | None, other: str | None) -> str | None:
        return self.repository.attempt("merge-base", one, other) if one and other else None
