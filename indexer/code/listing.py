"""A folder's files as git sees them, so that every form of ignore rule means what it does there."""

import os
import shutil
import stat
import tempfile
from functools import cache

from indexer.errors import MemkitError
from indexer.git import ask_git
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
    """List the files that git does not ignore. A submodule or a nested repository is one name."""
    untracked = ["-z", "--others", "--exclude-standard", *(f"--exclude={name}/" for name in _INSTALLED)]
    listing = ask_git(root, "ls-files", "--cached", *untracked)
    if listing in (None, "", "./\0"):
        # No repository, or one that ignores this whole folder: an empty one stands in.
        with tempfile.TemporaryDirectory(prefix="memkit-code-") as empty:
            ask_git(empty, "init", "--quiet", "--bare", "--template=")
            listing = ask_git(root, "ls-files", *untracked, git_dir=empty)
    if listing is not None:
        return listing.split("\0")[:-1]
    if not shutil.which("git"):
        raise MemkitError("Code search needs git to read .gitignore files. Install git.")
    raise MemkitError(f"git cannot list the files in {root}. Check the folder's permissions.")
