"""Where memkit keeps its files on this machine, outside any wiki. `MEMKIT_HOME` moves all of them."""

import os
import sys
import zlib
from pathlib import Path

from memkit.machine.paths import folder_in


def _user_folder(kind: str, xdg_variable: str, xdg_default: str) -> Path:
    if os.environ.get("MEMKIT_HOME"):
        return folder_in("MEMKIT_HOME") / kind
    if os.environ.get(xdg_variable):
        return folder_in(xdg_variable) / "memkit"
    if sys.platform == "win32" and (base := os.environ.get("LOCALAPPDATA")):
        return Path(base) / "memkit" / kind
    return Path.home() / xdg_default / "memkit"


def config_file() -> Path:
    """Return the file of the user's own settings."""
    return _user_folder("config", "XDG_CONFIG_HOME", ".config") / "config.toml"


def cache_folder(owner: Path | None = None) -> Path:
    """Return the folder of derived data, safe to delete; with `owner`, that wiki's or repository's part."""
    return _part_for(owner, _user_folder("cache", "XDG_CACHE_HOME", ".cache"))


def state_folder(owner: Path | None = None) -> Path:
    """Return the folder of what only this machine knows, such as approvals; with `owner`, a wiki's part."""
    return _part_for(owner, _user_folder("state", "XDG_STATE_HOME", ".local/state"))


def _part_for(owner: Path | None, folder: Path) -> Path:
    if owner is None:
        return folder
    path = os.fsencode(os.path.realpath(owner))
    # Two checksums instead of hashlib, whose import would slow every hook.
    return folder / f"{Path(os.fsdecode(path)).name[:40]}-{zlib.crc32(path):08x}{zlib.adler32(path):08x}"


def private_folder(folder: Path) -> Path:
    """Create `folder` if it is missing, for its owner's eyes only."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
