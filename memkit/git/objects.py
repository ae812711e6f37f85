"""Reads and writes commits, trees and file contents without touching the working files."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memkit.git.repository import Repository

PLAIN_MODE = "100644"
EXECUTABLE_MODE = "100755"
_AUTHOR = re.compile(rb"(?m)^author .*")


class File(NamedTuple):
    blob: str
    mode: str = PLAIN_MODE

    @property
    def is_regular(self) -> bool:
        """Neither a symbolic link nor a submodule."""
        return self.mode in (PLAIN_MODE, EXECUTABLE_MODE)


Tree = dict[str, File]


class Commit(NamedTuple):
    id: str
    parents: list[str]
    message: str
    files: dict[str, File | None]  # what differs from the first parent; None is a deletion


def is_page(path: str) -> bool:
    return path[-3:].lower() == ".md"


def differing(one: Tree, other: Tree) -> set[str]:
    return {path for path, _ in one.items() ^ other.items()}


class Objects:
    """The objects of a wiki's own repository. New contents reach git only with a tree that holds them."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.empty_tree = repository.run("mktree")
        self._contents: dict[str, bytes] = {}
        self._unsaved: set[str] = set()

    def tree(self, commit: str | None) -> Tree:
        listing = self.repository.run("ls-tree", "-r", "-z", commit) if commit else ""
        rows = (row.partition("\t") for row in listing.split("\0") if row)
        return {path: File(about.split()[2], about.split()[0]) for about, _, path in rows}

    def read(self, file: File | None) -> bytes:
        if file is None or not file.is_regular:
            return b""
        self.load([file])
        return self._contents[file.blob]

    def load(self, files: Iterable[File | None]) -> None:
        """Fetch many contents with few processes, ahead of `read`."""
        wanted = {file.blob for file in files if file and file.is_regular and file.blob not in self._contents}
        self._contents.update(self.repository.read_objects(sorted(wanted)))

    def add(self, data: bytes, mode: str = PLAIN_MODE) -> File:
        algorithm = "sha1" if len(self.empty_tree) == 40 else "sha256"
        blob = hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()
        if blob not in self._contents:
            self._contents[blob] = data
            self._unsaved.add(blob)
        return File(blob, mode)

    def save(self, files: Iterable[File | None]) -> None:
        blobs = self._unsaved & {file.blob for file in files if file}
        if blobs:
            with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
                for blob in blobs:
                    Path(folder, blob).write_bytes(self._contents[blob])
                names = os.fsencode("\n".join(os.path.join(folder, blob) for blob in blobs))
                self.repository.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names)
            self._unsaved -= blobs

    def commit(self, tree: Tree, parents: list[str], message: str) -> str:
        """Make a commit that no branch points to yet."""
        self.save(tree.values())
        with self.repository.scratch_index(self.empty_tree) as env:
            self.repository.run(
                "update-index", "-z", "--index-info", stdin=self.index_rows(tree, tree), **env
            )
            return self.repository.commit_tree(self.repository.run("write-tree", **env), parents, message)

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

    def merge_base(self, one: str | None, other: str | None) -> str | None:
        return self.repository.attempt("merge-base", one, other) if one and other else None
