"""Paths in a log, which may come from another system: nothing here looks at the disk."""

import posixpath
import re
from urllib.parse import unquote

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
_WINDOWS = re.compile(r"[A-Za-z]:|\\\\")
_HOME = re.compile(r"(?:[a-z]:|/mnt/[a-z])?/(?:home|users)/[^/]+|/root(?![^/])", re.IGNORECASE)
_MACOS_ALIAS = re.compile(r"^/private(?=/(?:tmp|var)/)")


def relative(path: str, cwd: str) -> str:
    """Return `path` relative to the working folder if it is inside, else as it is."""
    if not cwd.strip("/\\") or not _ABSOLUTE.match(path):
        return path
    parts, root = _parts(path), _parts(cwd)
    start = len(root) if _shared(path, cwd) == len(root) else _end_of_namesake(path, cwd)
    return ("/".join(parts[start:]) or ".") if start else path


def listed_path(path: str, cwd: str) -> str:
    """Return a changed file as a header lists it, with no absolute path; empty if it is a system's file."""
    if not _ABSOLUTE.match(path):
        return path
    parts, shared = _parts(path), _shared(path, cwd)
    home = _home(path)
    if shared > max(len(home), 1):
        return "/".join([".."] * (len(_parts(cwd)) - shared) + parts[shared:])
    return "/".join(["~", *parts[len(home) :]]) if home else ""


def uri_path(uri: str) -> str:
    """Return the folder that an editor's workspace URI names, local or remote."""
    path = unquote(re.sub(r"^[\w+.-]+://[^/]*", "", uri))
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path


def _parts(path: str) -> list[str]:
    """Split a path. The first part is its drive, or empty."""
    slashed = path.replace("\\", "/") if _WINDOWS.match(path) else _MACOS_ALIAS.sub("", path)
    return posixpath.normpath(slashed).split("/")


def _shared(path: str, cwd: str) -> int:
    """Count the leading parts that the two have in common."""
    fold = str.lower if _WINDOWS.match(cwd) else str
    pairs = list(zip(map(fold, _parts(path)), map(fold, _parts(cwd)), strict=False))
    return next((number for number, (one, other) in enumerate(pairs) if one != other), len(pairs))


def _home(path: str) -> list[str]:
    found = _HOME.match("/".join(_parts(path)))
    return found[0].split("/") if found else []


def _end_of_namesake(path: str, cwd: str) -> int:
    """Count the parts up to the working folder's name, where the log sees one checkout in two places.

    A container or a mount gives a folder in somebody's home a second path outside that home.
    """
    parts, home, name = _parts(path), _home(path), _parts(cwd)[-1]
    if not home or _shared(path, cwd) >= len(home) or name not in parts[len(home) :]:
        return 0
    end = parts.index(name, len(home)) + 1
    return 0 if any(part.startswith(".") or part == "node_modules" for part in parts[:end]) else end
