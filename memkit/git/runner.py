"""Runs, through GitPython, the git commands that write or sync."""

import io
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from indexer.errors import MemkitError
from memkit.git.files import Checkout
from memkit.git.locks import STARTED_BY, clear_half_made_objects

_READ_AT_ONCE = 200
_NEARLY_FULL_BYTES = 64 << 10


class GitError(MemkitError):
    """git failed, or is missing. `complaint` is all that it printed about it."""

    def __init__(self, message: str, complaint: str = "", status: int = 0) -> None:
        super().__init__(message)
        self.complaint = complaint
        self.status = status


def nul_separated(rows: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{row}\0" for row in rows))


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


class Runner:
    """Runs git in one repository. `is_own` says that nothing but the wiki uses it."""

    def __init__(self, checkout: Checkout, *, is_own: bool) -> None:
        self.checkout = checkout
        self.git_dir = Path(checkout.git_dir)
        self.is_own = is_own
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

    @cached_property
    def _git(self) -> Any:
        return git_command(self.checkout.top)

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
            raise self._failure(complaint.decode(errors="replace"), process.returncode)
        return bytes(output)

    def _failure(self, complaint: str, status: int) -> GitError:
        complaint = complaint.strip() or f"status {status}"
        lines = [line for line in complaint.splitlines() if line.startswith(("fatal", "error"))]
        lines = [line for line in lines if "external filter" not in line]  # the next one names the file
        said = f"git says: {(lines or complaint.splitlines())[0]}"
        # git often words a full disk as "failed to write".
        if "No space left" not in complaint and not _is_nearly_full(self.git_dir):
            return GitError(said, complaint, status)
        if self.is_own:
            clear_half_made_objects(self.checkout)
        return GitError(f"the disk under {self.git_dir} is out of space ({said})", complaint, status)

    def run(self, *arguments: str, stdin: bytes = b"", **env: str) -> str:
        output = self.run_bytes(*arguments, stdin=stdin, env=env)
        return output.decode("utf-8", "surrogateescape").removesuffix("\n")

    def attempt(self, *arguments: str, **env: str) -> str | None:
        """Run git and return its output; None if it fails."""
        try:
            return self.run(*arguments, stdin=b"", **env)
        except GitError:
            return None

    @cached_property
    def empty_tree(self) -> str:
        return self.run("mktree")

    def listed_files(self, commit: str, *paths: str) -> list[tuple[str, str, str]]:
        """Return the path, blob and mode of each file in a commit."""
        listing = self.run("ls-tree", "-r", "-z", commit, "--", *paths)
        rows = (row.partition("\t") for row in listing.split("\0")[:-1])
        return [(path, about.split()[2], about.split()[0]) for about, _, path in rows]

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

    @contextmanager
    def scratch_index(self, rows: bytes, base: str = "") -> Iterator[dict[str, Any]]:
        """Yield the environment for a temporary index: `base`, changed by rows for `--index-info`."""
        with tempfile.TemporaryDirectory(prefix="memkit-") as folder:
            env: dict[str, Any] = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            if base:
                self.run("read-tree", base, **env)
            self.run("update-index", "-z", "--index-info", stdin=rows, **env)
            yield env
