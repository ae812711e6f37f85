"""Deletes what git wrote. Its objects are read-only, and Windows will not delete such a file."""

import os
import shutil
import stat
from pathlib import Path


def delete(path: Path) -> None:
    """Delete a file, or a folder with all that it holds."""
    is_folder = path.is_dir() and not path.is_symlink()
    if os.name == "nt":
        for file in path.rglob("*") if is_folder else [path]:
            if not file.is_symlink():
                file.chmod(stat.S_IWRITE)
    shutil.rmtree(path) if is_folder else path.unlink()
