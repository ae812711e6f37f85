"""Runs, through GitPython, the git commands that write or sync."""

import io
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from indexer.errors import MemkitError
from memkit.git.files import Checkout, find_checkout
from memkit.git.locks import STARTED_BY, clear_half_made_objects, clear_stale_locks
from memkit.machine.atomic import TEMPORARY_SUFFIX, write_atomically

_BULK_PATHS = 200
_BULK_BYTES = 16 << 20
_LOOSE_OBJECTS = 40
_READ_AT_ONCE = 200
_NEARLY_FULL_BYTES = 64 << 10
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


class GitError(MemkitError):
    """git failed, or is missing. `complaint` is all that it printed about it."""

    def __init__(self, message: str, complaint: str = "") -> None:
        super().__init__(message)
        self.complaint = complaint


def git_command(folder: str | Path) -> Any:
    try:
        from git import Git
    except ImportError:
        raise GitError("git is not installed, or not on the PATH. Install it and try again.") from None
    return Git(folder)


def _is_nearly_full(folder: Path) -> bool:
    return folder.is_dir() and shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End a git that has a session of its own, with the ssh that it started."""
    if process.poll() is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM) if hasattr(os, "killpg") else process.kill()


class Repository:
    """The repository around a wiki. Paths are relative to the wiki; `prefix` leads there from the top."""

    def __init__(self, root: Path, checkout: Checkout) -> None:
        self.root = root
        self.checkout = checkout
        self.git_dir = Path(checkout.git_dir)
        self.is_own = Path(checkout.top) == root
        self.prefix = "" if self.is_own else root.relative_to(checkout.top).as_posix() + "/"
        self._git = git_command(checkout.top)
        # Inside another repository's hook git's own variables point there, and GitPython passes them on.
        self._environment = {
            "GIT_DIR": checkout.git_dir,
            "GIT_WORK_TREE": checkout.top,
            "GIT_INDEX_FILE": str(self.git_dir / "index"),
            "GIT_COMMON_DIR": checkout.common_dir,
            "GIT_OBJECT_DIRECTORY": os.path.join(checkout.common_dir, "objects"),
            "GIT_NAMESPACE": "",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_TERMINAL_PROMPT": "0",
            STARTED_BY: str(os.getpid()),
        }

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
        if around and (around.is_own or around._welcomes_wiki()):
            return around
        return cls.start(root)

    @classmethod
    def start(cls, root: Path) -> "Repository":
        git_dir = str(root / ".git")
        new = cls(root, Checkout(str(root), git_dir, git_dir))
        clear_stale_locks(new.checkout)
        if not (new.git_dir / "config").exists():
            write_atomically(new.git_dir / "config", _FIRST_CONFIG)
        new.run("-c", "init.defaultBranch=main", "init", "--quiet", "--template=")
        return new

    def _welcomes_wiki(self) -> bool:
        is_ignored = self.attempt("check-ignore", self.prefix + "memkit.toml", GIT_LITERAL_PATHSPECS="0")
        return Path(self.checkout.top) != Path.home().resolve() and is_ignored is None

    def run_bytes(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}, seconds: float | None = None
    ) -> bytes:
        """Run git at the repository's top, and return all that it printed.

        With a limit of `seconds` it runs in a session of its own, where ssh has no terminal to ask at.
        """
        with tempfile.TemporaryFile() if stdin else open(os.devnull, "rb") as source:
            if stdin:  # from a file, since a killed memkit would leave git half of what a pipe holds
                source.write(stdin)
                source.seek(0)
            running = self._git.execute(
                ["git", *arguments],
                istream=source,
                env={**self._environment, **env},
                as_process=True,
                start_new_session=bool(seconds),
            )
        with running.proc as process:
            try:
                output, complaint = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                output, complaint = b"", f"no answer in {seconds:.0f} s".encode()
            finally:
                if seconds:
                    _stop(process)
        if process.returncode:
            raise self._failure(complaint.decode(errors="replace") or f"status {process.returncode}")
        return bytes(output)

    def _failure(self, complaint: str) -> GitError:
        lines = [line for line in complaint.splitlines() if line.startswith(("fatal", "error"))]
        said = f"git says: {(lines or complaint.splitlines())[0]}"
        # git often words a full disk as "failed to write".
        if "No space left" not in complaint and not _is_nearly_full(self.git_dir):
            return GitError(said, complaint)
        if self.is_own:
            clear_half_made_objects(self.checkout)
        return GitError(f"the disk under {self.git_dir} is out of space ({said})", complaint)

    def run(self, *arguments: str, stdin: bytes = b"", **env: str) -> str:
        output = self.run_bytes(*arguments, stdin=stdin, env=env)
        return output.decode("utf-8", "surrogateescape").removesuffix("\n")

    def attempt(self, *arguments: str, **env: str) -> str | None:
        """Run git and return its output; None if it fails."""
        try:
            return self.run(*arguments, stdin=b"", **env)
        except GitError:
            return None

    def head(self) -> str | None:
        return self.attempt("rev-parse", "--quiet", "--verify", "HEAD")

    def content(self, revision: str, path: str) -> bytes | None:
        """Return a file's bytes in a revision; None if it has no such file."""
        try:
            return self.run_bytes("cat-file", "blob", f"{revision}:{self.prefix}{path}")
        except GitError:
            return None

    def read_objects(self, ids: Sequence[str], *, skip_missing: bool = False) -> Iterator[tuple[str, bytes]]:
        """Yield each object's id and content, holding few in memory."""
        for start in range(0, len(ids), _READ_AT_ONCE):
            asked = "\n".join(ids[start : start + _READ_AT_ONCE]).encode()
            output = io.BytesIO(self.run_bytes("cat-file", "--batch", stdin=asked))
            while heading := output.readline().split():
                if heading[-1] != b"missing":
                    yield heading[0].decode(), output.read(int(heading[2]))
                    output.readline()
                elif not skip_missing:
                    raise GitError(f"object {heading[0].decode()} is missing from {self.git_dir}")

    def uncommitted(self, paths: Collection[str] = ()) -> list[str]:
        """List the changed, added and deleted files among `paths`, or in the whole wiki."""
        few = [self.prefix + path for path in paths] if len(paths) <= 50 else []
        listing = self.run(
            *("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--"),
            *(few or [self.prefix or "."]),
        )
        rows = (row for row in listing.split("\0") if row and not row.endswith(TEMPORARY_SUFFIX))
        changed = [row[3 + len(self.prefix) :] for row in rows]
        return sorted(set(changed) & set(paths)) if paths else changed

    def commit(self, paths: Collection[str], message: str) -> str | None:
        """Commit these files as they are now; None if they have not changed.

        Plumbing leaves the user's staged work alone and runs none of the repository's hooks.
        """
        self.check_ready()
        full = {self.prefix + path for path in paths}
        # With this threshold git streams every blob into one pack instead of a file each.
        in_bulk = ("-c", "core.bigFileThreshold=1", "-c", "pack.compression=1")
        self.run(
            *(in_bulk if self._is_bulk(paths) else ()),
            *("update-index", "--add", "--remove", "-z", "--stdin"),
            stdin=b"".join(os.fsencode(path) + b"\0" for path in sorted(full)),
        )
        parent = self.head()
        tree = self._tree_with(full, parent or self.run("mktree"))
        if tree is None:
            return None
        commit = self.commit_tree(tree, [parent] if parent else [], message)
        self.run("update-ref", "-m", "memkit", "HEAD", commit, parent or "")
        self.pack_if_needed()
        return commit

    def _is_bulk(self, paths: Collection[str]) -> bool:
        """Return whether a repack of these files would take longer than the command."""
        files = (self.root / path for path in paths)
        return len(paths) > _BULK_PATHS or sum(f.stat().st_size for f in files if f.is_file()) > _BULK_BYTES

    def commit_tree(self, tree: str, parents: list[str], message: str) -> str:
        identity = {} if self.attempt("var", "GIT_COMMITTER_IDENT") else _NOBODY
        flags = [flag for parent in parents for flag in ("-p", parent)]
        text = message.encode(errors="replace") + b"\n"
        return self.run("commit-tree", "--no-gpg-sign", tree, *flags, stdin=text, **identity)

    @contextmanager
    def scratch_index(self, base: str) -> Iterator[dict[str, Any]]:
        """Yield the environment for a temporary index that starts as `base`."""
        with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
            env: dict[str, Any] = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            self.run("read-tree", base, **env)
            yield env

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
        rows = "".join(f"{row[1]} {row[3]}\t{path}\0" for path, row in ours.items())
        with self.scratch_index(base) as env:
            self.run("update-index", "-z", "--index-info", stdin=os.fsencode(rows), **env)
            return self.run("write-tree", **env)

    def pack_if_needed(self) -> None:
        """Pack loose objects once there are many: only a pack stores a page's versions as differences."""
        with suppress(GitError):  # housekeeping must not fail a command whose work is committed
            if self.is_own and int(self.run("count-objects").split()[0]) > _LOOSE_OBJECTS:
                self.run("repack", "-d", "-n", "-q", "--geometric=2", "--window-memory=32m")
