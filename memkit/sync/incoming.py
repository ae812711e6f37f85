"""Checks what a remote holds before any of it reaches the disk. A remote may be anyone's."""

import os
import re
from typing import Any

from indexer.errors import MemkitError
from indexer.syntax.names import name_key
from indexer.text.printable import printable
from memkit.format.folders import LOCAL_FOLDER
from memkit.git.journal import is_inside
from memkit.git.objects import File, Tree, is_page
from memkit.redaction import Redactor
from memkit.workspace.settings import SETTINGS, WIKI_FILE, checked, flatten, parse_toml
from memkit.workspace.workspace import format_in

_OWN_PLACES = frozenset(
    {"sessions", "notes", "handoffs", "tasks", "archive", "records", "projects", WIKI_FILE}
)
# Other spellings of .git and .memkit on Windows and macOS included.
_RESERVED = re.compile(rf"(?:\.git|git~\d|{re.escape(LOCAL_FOLDER)}|memkit~\d)[. ]*(?::.*)?")
_NOT_ON_WINDOWS = re.compile(r'(?i)[<>:"|?*]|[. ]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)')
_NAME_BYTES = 255
_PATH_BYTES = 900


def shared_settings(data: bytes | None) -> dict[str, Any]:
    """Parse the remote's `memkit.toml`, and refuse one that this memkit cannot work with."""
    origin = f"The remote's {WIKI_FILE}"
    try:
        settings = dict(flatten(parse_toml(data or b"")))
    except ValueError as error:
        raise MemkitError(f"{origin} is not valid TOML ({error}). Fix it where it was edited.") from None
    format_in(settings, "The remote")
    known = {name: checked(name, value, origin) for name, value in settings.items() if name in SETTINGS}
    Redactor(patterns=known.get("redact.patterns", ()))  # names a pattern that would stop every later write
    return known


def unsafe_paths(tree: Tree) -> set[str]:
    folders = {path[: slash.start()] for path in tree for slash in re.finditer("/", path)}
    return {path for path, file in tree.items() if path in folders or not _is_safe(path, file)}


def _is_safe(path: str, file: File) -> bool:
    parts = name_key(printable(path)).split("/")
    if not is_inside(path) or re.search(r"[\x00-\x1f\\]", path) or len(os.fsencode(path)) > _PATH_BYTES:
        return False
    if any(part == "." or _RESERVED.fullmatch(part) for part in parts):
        return False
    if any(len(part) > _NAME_BYTES for part in os.fsencode(path).split(b"/")):
        return False
    if os.name == "nt" and any(map(_NOT_ON_WINDOWS.search, parts)):
        raise MemkitError(f"Windows cannot hold the remote's {path}. Rename it on another machine.")
    if parts[0] in _OWN_PLACES and (parts[0] == WIKI_FILE) != (len(parts) == 1):
        return False  # a file where memkit needs a folder, or the reverse
    return file.is_regular or not (is_page(path) or parts[0] in _OWN_PLACES or parts[-1].startswith(".git"))
