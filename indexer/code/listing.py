"""A folder's files as git sees them, so that every form of ignore rule means what it does there."""

import os
import stat
import subprocess
import tempfile
from functools import cache

from indexer.errors import MemkitError
from indexer.syntax.files import is_storable, settled_stamp

# Left out unless they are committed, for the folders whose owner never wrote a .gitignore.
_INSTALLED = ("node_modules", "site-packages", "__pycache__", ".venv", ".tox", ".hg", ".svn", ".*_cache")


def list_files(root: str) -> dict[str, int]:
    """Each regular file's stamp by its path. Symbolic links are not followed: they can lead anywhere."""

    @cache
    def is_real(folder: str) -> bool:
        return not folder or (
            is_real(folder.rpartition("/")[0]) and not os.path.islink(os.path.join(root, folder))
        )

    stamps = {}
    for path in filter(is_storable, _names(root)):
        path = path.rstrip("/")
        full = os.path.join(root, path)
        try:
            status = os.lstat(full)
        except OSError:  # committed, but deleted since
            continue
        if not is_real(path.rpartition("/")[0]):
            continue
        if stat.S_ISREG(status.st_mode):
            stamps[path] = settled_stamp(status)
        elif stat.S_ISDIR(status.st_mode) and os.path.exists(os.path.join(full, ".git")):
            stamps |= {f"{path}/{inner}": seen for inner, seen in list_files(full).items()}
    return stamps


def _names(root: str) -> list[str]:
    """A submodule or a nested repository is one name."""
    names = _ask_git(root, "ls-files", "--cached", *_untracked_options())
    if names and names != ["./"]:
        return names
    # No repository, or one that ignores this whole folder: an empty one stands in.
    with tempfile.TemporaryDirectory(prefix="memkit-code-") as empty:
        _ask_git(empty, "init", "--quiet", "--bare", "--template=")
        names = _ask_git(root, f"--git-dir={empty}", "--work-tree=.", "ls-files", *_untracked_options())
    if names is None:
        raise MemkitError(f"git cannot list the files in {root}. Check the folder's permissions.")
    return names


def _untracked_options() -> list[str]:
    return ["-z", "--others", "--exclude-standard", *(f"--exclude={name}/" for name in _INSTALLED)]


def _ask_git(folder: str, *arguments: str) -> list[str] | None:
    # Inside a git hook, these would point at another repository.
    located = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    environment = {name: value for name, value in os.environ.items() if name not in located}
    # A repository's own configuration can name a monitor program, which listing would run.
    command = ["git", "-C", folder, "-c", "core.fsmonitor=", *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
    except FileNotFoundError:
        raise MemkitError("Code search needs git to read .gitignore files. Install git.") from None
    return None if done.returncode else [os.fsdecode(name) for name in done.stdout.split(b"\0") if name]
