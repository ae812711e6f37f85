"""Reads paths as people and programs write them, and tells when two spellings are one path."""

import os
import posixpath
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

_RESPELLINGS = (
    (r"^//[?.]/(?i:UNC/)", "//"),
    (r"^//[?.]/", ""),
    (r"(?i)^//wsl(?:\$|\.localhost)/[^/]+", ""),  # a WSL folder as Windows names it
    (r"^(?:/mnt/|/cygdrive/|/(?=.:))([A-Za-z]):?(?=/|$)", r"\1:"),  # a drive as WSL, Cygwin or a URL names it
    (r"^/System/Volumes/Data(?=/)|^/private(?=/(?:tmp|var)\b)", ""),
)
# Windows' and macOS's paths. It goes by the path and not the disk, so that every machine agrees.
_IGNORES_CASE = r"(?i)[a-z]:|//|/(?:Users|Volumes)/"


def absolute(path: str | Path) -> Path:
    """Expand `~`, which no shell does in a settings file, and make the path absolute."""
    return Path(os.path.abspath(os.path.expanduser(path)))


def real(path: str | Path) -> Path:
    """Return `absolute(path)` with its links followed."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def app_data() -> Path:
    """Return the folder in which this system's desktop programs keep their settings."""
    if sys.platform == "win32":
        return folder_in("APPDATA", "~/AppData/Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return folder_in("XDG_CONFIG_HOME", "~/.config")


def folder_in(variable: str, default: str = "") -> Path:
    """Return the folder that an environment variable names, else `default`."""
    return absolute(os.environ.get(variable) or default)


def command_words(command: str) -> list[str]:
    """Split a configured command as a shell would, `~` included. Raises ValueError."""
    import shlex

    words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    return [os.path.expanduser(word) for word in words]


def path_key(path: str | Path) -> str:
    """Return a form that is equal for all spellings of a path, whichever system wrote it."""
    key = unicodedata.normalize("NFC", os.fspath(path)).replace("\\", "/")
    for pattern, replacement in _RESPELLINGS:
        key = re.sub(pattern, replacement, key)
    key = posixpath.normpath(key).rstrip("/") if key else ""
    return key.casefold() if re.match(_IGNORES_CASE, key) else key


def spellings(path: str) -> list[str]:
    """Return the path with this machine's links followed, then as it is if that differs."""
    followed = os.path.realpath(path) if Path(path).is_absolute() and "\0" not in path else path
    return list(dict.fromkeys([followed, path]))


def is_same(one: str | Path, other: str | Path) -> bool:
    """Tell whether two paths on this machine are one file or folder, which need not exist."""
    try:
        return real(one).samefile(real(other))
    except OSError:
        return path_key(real(one)) == path_key(real(other))


def is_within(folder: str, parent: str, *, glob: bool = False) -> bool:
    """Tell whether `folder` is the `parent` that a setting names, or lies below it.

    Such settings protect, so letter case counts only where this disk holds both spellings as two folders.
    """
    parent = os.path.expanduser(parent)
    wildcard = re.search(r"[/\\]?[^/\\]*[*?\[].*", parent) if glob else None
    start, rest = (parent[: wildcard.start()], wildcard[0]) if wildcard else (parent, "")
    rest = unicodedata.normalize("NFC", rest).replace("\\", "/").rstrip("/").removesuffix("/**")
    pairs = [(path_key(one), path_key(other)) for one in spellings(folder) for other in spellings(start)]
    if any(_is_below(key, above, rest) for key, above in pairs):
        return True
    if rest and start:
        from glob import iglob

        if any(is_within(folder, found) for found in iglob(parent) if os.path.islink(found)):
            return True
    if os.path.isabs(folder) and os.path.isdir(folder) and os.path.isdir(start):
        if not any(is_same(above, start) for above in (real(folder), *real(folder).parents)):
            return False
        if not rest:
            return True
    return any(_is_below(key.casefold(), above.casefold(), rest.casefold()) for key, above in pairs)


def _is_below(key: str, above: str, pattern: str) -> bool:
    """Tell whether `key` is at or below `above` followed by a glob, or by those very characters."""
    if not key.startswith(above):
        return False
    below = key[len(above) :] + "/"
    return below.startswith(f"{pattern}/") or fnmatchcase(below, f"{pattern}/*")


def folders_called(slug: str, slug_of: Callable[[str], str], parent: str) -> Iterator[str]:
    """Yield the paths under `parent` that become `slug`, in which a hyphen may stand for any sign."""
    with suppress(OSError):
        for path in (os.path.join(parent, name) for name in sorted(os.listdir(parent))):
            if slug_of(path) == slug:
                yield path
            elif slug_of(path) != slug_of(parent) and slug.startswith(slug_of(path) + "-"):
                yield from folders_called(slug, slug_of, path)
