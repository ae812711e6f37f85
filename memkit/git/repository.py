"""Finds or starts the repository around a wiki, and commits memkit's paths and nothing else."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from indexer.syntax.files import is_placeholder
from indexer.syntax.names import name_key
from memkit.git.attributes import Attributes
from memkit.git.files import Checkout, find_checkout
from memkit.git.locks import clear_stale_locks
from memkit.git.runner import GitError, Runner, nul_separated
from memkit.machine.atomic import TEMPORARY_SUFFIX, write_atomically
from memkit.machine.paths import is_same

_BULK_PATHS = 200
_BULK_BYTES = 16 << 20
_LOOSE_OBJECTS = 40
# What file managers, sync services and editors leave beside the files.
_LITTER = re.compile(
    r"(?i)\.DS_Store|\._.*|\..*\.icloud|Thumbs\.db|desktop\.ini|Icon\r|\.directory|\..*\.sw[a-p]|.*~|\.#.*|#.*#"
)
_SOURCE_CODE = re.compile(
    r"(?!\.|(?i:templates|attachments|assets)/).*\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|c|cc|cpp|h|cs|rb|php|swift)"
)
_FIRST_CONFIG = b"[core]\n\tautocrlf = false\n"  # a page's bytes are the same on every machine
_UNDER_WAY = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "memkit"), ("EMAIL", "memkit@localhost"))
}


def blob_id(data: bytes, length: int) -> str:
    """Return git's id for these bytes, in a repository whose ids have this length."""
    return hashlib.new("sha1" if length == 40 else "sha256", b"blob %d\0%b" % (len(data), data)).hexdigest()


def private_message(message: str) -> str:
    """Keep only a message's verb. The rest may quote a page, and git neither ignores nor encrypts it."""
    return f"{message.partition(' ')[0]} (private files)"


class Repository(Runner):
    """The repository around a wiki. Paths are relative to the wiki; `prefix` leads there from the top."""

    def __init__(self, root: Path, checkout: Checkout) -> None:
        super().__init__(checkout, is_own=Path(checkout.top) == root)
        self.root = root
        self.prefix = "" if self.is_own else root.relative_to(checkout.top).as_posix() + "/"
        self.attributes = Attributes(self, self.prefix)

    @classmethod
    def find(cls, root: Path) -> "Repository | None":
        checkout = find_checkout(root)
        # `git init` makes this folder last, so one that was killed is begun again.
        is_whole = checkout and os.path.isdir(os.path.join(checkout.common_dir, "objects"))
        return cls(root, checkout) if checkout and is_whole else None

    @classmethod
    def create(cls, root: Path) -> "Repository":
        """Use the repository that the wiki is in, unless that one ignores it or is the whole home."""
        around = cls.find(root)
        return around if around and around.welcomes_wiki() else cls.start(root)

    @classmethod
    def start(cls, root: Path, *options: str) -> "Repository":
        git_dir = str(root / ".git")
        new = cls(root, Checkout(str(root), git_dir, git_dir))
        clear_stale_locks(new.checkout)
        if not (new.git_dir / "config").exists():
            write_atomically(new.git_dir / "config", _FIRST_CONFIG)
        new.run("-c", "init.defaultBranch=main", "init", "--quiet", "--template=", *options)
        return new

    def welcomes_wiki(self) -> bool:
        is_home = is_same(self.checkout.top, "~")
        return self.is_own or not (is_home or self.attributes.ignored(["memkit.toml"]))

    def source_file(self) -> str:
        """Return a file of source code that git tracks, or empty."""
        return next(filter(_SOURCE_CODE.fullmatch, self.run("ls-files", "-z").split("\0")), "")

    def head(self) -> str | None:
        return self.attempt("rev-parse", "--quiet", "--verify", "HEAD")

    def content(self, revision: str, path: str) -> bytes | None:
        """Return a file's bytes as a checkout of `revision` gives them; None if it has no such file."""
        name = f"{revision}:{self.prefix}{path}"
        if self.attempt("cat-file", "-t", name) != "blob":
            return None
        if not self.attributes.filters([path]):
            return self.run_bytes("cat-file", "--filters", name)
        then = self.attributes.filters([path], self.attributes.files_in(revision)).get(path)
        return self.attributes.smudged(path, then, name) if then else self.run_bytes("cat-file", "blob", name)

    def committed_blobs(self) -> dict[str, str]:
        """Return the blob of each of the wiki's files in the last commit."""
        try:
            files = self.listed_files("HEAD", self.prefix or ".")
        except GitError:  # there is no commit yet
            return {}
        return {path.removeprefix(self.prefix): blob for path, blob, _ in files}

    def stores_as(self, path: str, data: bytes, blob: str) -> bool:
        """Return whether a working file with these bytes has that blob's content, after git's conversions."""
        if blob_id(data, len(blob)) == blob:
            return True
        with suppress(GitError):
            return self.run("hash-object", f"--path={self.prefix}{path}", "--stdin", stdin=data) == blob
        return False

    def private(self, paths: Collection[str]) -> set[str]:
        """Return the paths that git ignores or filters. Their text must not be pushed in another file."""
        return self.attributes.ignored(paths) | self.attributes.filters(paths).keys()

    def uncommitted(self, paths: Collection[str] = ()) -> list[str]:
        """List the changed, added and deleted files among `paths`, or in the whole wiki."""
        few = [self.prefix + path for path in paths] if len(paths) <= 50 else []
        listing = self.run(
            *("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--"),
            *(few or [self.prefix or "."]),
        )
        states = {row[3 + len(self.prefix) :]: row[:2] for row in listing.split("\0") if row}
        changed = [path for path, state in states.items() if self._is_an_edit(path, state)]
        if (
            " M" in states.values()
        ):  # where two names reach one file, git takes one page for an edit of the other
            hidden = {path for path, found in self._spellings().items() if found is None}
            changed = [path for path in changed if path not in hidden]
        return sorted(set(changed) & set(paths)) if paths else changed

    def _is_an_edit(self, path: str, state: str) -> bool:
        if state == "??":
            is_litter = path.startswith(".trash/") or _LITTER.fullmatch(path.rpartition("/")[2])
            return not is_litter and not path.endswith(TEMPORARY_SUFFIX)
        return state != " D" or not is_placeholder(str(self.root), path)

    def respelled(self) -> dict[str, str]:
        """Return the new path of each file renamed only in case. git misses these on some disks."""
        return {path: found for path, found in self._spellings().items() if found}

    def _spellings(self) -> dict[str, str | None]:
        """Return the path on disk of each file that git spells otherwise; None if that is another's."""
        if not self.ignores_case:
            return {}

        @cache
        def names_in(folder: str) -> dict[str, str]:
            names = os.listdir(self.root / folder) if (self.root / folder).is_dir() else []
            return {name_key(name): unicodedata.normalize("NFC", name) for name in names}

        def on_disk(path: str) -> str:
            folder, slash, name = path.rpartition("/")
            found = names_in(folder).get(name_key(name), name)
            is_same = found == unicodedata.normalize("NFC", name)
            return (folder and on_disk(folder)) + slash + (name if is_same else found)

        tracked = self.committed_blobs()
        return {path: None if new in tracked else new for path in tracked if (new := on_disk(path)) != path}

    @cached_property
    def ignores_case(self) -> bool:
        return (self.git_dir / "head").exists()

    def commit(self, paths: Collection[str], message: str, *, removed: Collection[str] = ()) -> str | None:
        """Commit these files as they are now, unless git ignores them; None if they have not changed.

        Plumbing leaves the user's staged work alone and runs none of the repository's hooks.
        """
        self.check_ready()
        if not paths:
            return None
        paths, is_private = self.stage(paths, removed)
        message = private_message(message) if is_private else message
        full = {self.prefix + path for path in (*paths, *removed)}
        parent = self.head()
        tree = self._tree_with(full, parent or self.empty_tree)
        if tree is None:
            return None
        commit = self.commit_tree(tree, [parent] if parent else [], message)
        self.run("update-ref", "-m", "memkit", "HEAD", commit, parent or "")
        self.pack_if_needed()
        return commit

    def stage(self, paths: Collection[str], removed: Collection[str] = ()) -> tuple[set[str], bool]:
        """Put the files in git's index. Return those not ignored, and whether any is ignored or filtered."""
        self.check_ready()
        if removed:
            gone = nul_separated(self.prefix + path for path in removed)
            self.run("update-index", "--force-remove", "-z", "--stdin", stdin=gone)
        ignored = self.attributes.ignored(paths)
        paths = set(paths) - ignored
        filters = self.attributes.filters(paths)
        present = {path: name for path, name in filters.items() if os.path.lexists(self.root / path)}
        # With this threshold git streams every blob into one pack instead of a file each.
        in_bulk = ("-c", "core.bigFileThreshold=1", "-c", "pack.compression=1")
        self.run(
            *self.attributes.strict_options(present, "clean"),
            *(in_bulk if self._is_bulk(paths) else ()),
            *(("-c", "core.ignoreCase=false") if removed else ()),
            *("update-index", "--add", "--remove", "-z", "--stdin"),
            stdin=nul_separated(self.prefix + path for path in sorted(paths)),
        )
        return paths, bool(ignored or filters)

    def _is_bulk(self, paths: Collection[str]) -> bool:
        """Return whether a repack of these files would take longer than the command."""
        files = (self.root / path for path in paths)
        return len(paths) > _BULK_PATHS or sum(f.stat().st_size for f in files if f.is_file()) > _BULK_BYTES

    def commit_tree(self, tree: str, parents: list[str], message: str) -> str:
        identity = {} if self.attempt("var", "GIT_COMMITTER_IDENT") else _NOBODY
        flags = [flag for parent in parents for flag in ("-p", parent)]
        text = message.encode(errors="replace") + b"\n"
        return self.run("commit-tree", "--no-gpg-sign", tree, *flags, stdin=text, **identity)

    def check_ready(self) -> None:
        for marker, work in _UNDER_WAY.items():
            if (self.git_dir / marker).exists():
                raise GitError(f"{work} is under way in {self.checkout.top}")
        if not self.checkout.branch:
            raise GitError(f"{self.checkout.top} is on no branch")
        clear_stale_locks(self.checkout)

    def _tree_with(self, full: set[str], base: str) -> str | None:
        """Write `base` with the staged state of these paths only; None if that changes nothing."""
        listing = self.run("diff-index", "--cached", "--raw", "-z", "--no-renames", base).split("\0")
        staged = dict(zip(listing[1::2], listing[0::2], strict=False))
        ours = {path: row.split() for path, row in staged.items() if path in full}
        if not ours:
            return None
        if len(ours) == len(staged):
            return self.run("write-tree")
        rows = nul_separated(f"{row[1]} {row[3]}\t{path}" for path, row in ours.items())
        with self.scratch_index(rows, base) as env:
            return self.run("write-tree", **env)

    def pack_if_needed(self) -> None:
        """Pack loose objects once there are many: only a pack stores a page's versions as differences."""
        with suppress(GitError):  # housekeeping must not fail a command whose work is committed
            if self.is_own and int(self.run("count-objects").split()[0]) > _LOOSE_OBJECTS:
                self.run("repack", "-d", "-n", "-q", "--geometric=2", "--window-memory=32m")
