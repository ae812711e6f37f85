"""Finds which project a folder belongs to, and what the wiki calls it."""

import os
import re
import zlib
from fnmatch import fnmatch
from pathlib import Path

from indexer.syntax.files import lines_of
from indexer.syntax.names import is_reserved
from memkit.git.files import find_checkout
from memkit.workspace.settings import Settings

RECORD = "records/projects.txt"
_WORKTREE_FOLDER = re.compile(r"/(?:\.claude/worktrees|\.worktrees|\.git/worktrees)/.*")


def project_name(text: str) -> str:
    """Return `text` in the form that names a project and its folder."""
    name = re.sub(r"[^\w.-]+", "-", text.lower()).strip("-.")[:60].strip("-.")
    return f"_{name}" if is_reserved(name) else name


def _remote_key(address: str) -> str:
    """Return a remote's key: the same for ssh and https, and without credentials."""
    address = re.sub(r"^[\w+]+://|[?#].*", "", address.strip())
    address = re.sub(r"^([^/:]+)(?::\d+(?=/))?[:/]/?", r"\1/", address.rpartition("@")[2])
    return "remote:" + address.rstrip("/").removesuffix(".git").lower()


def _folder_key(folder: str) -> str:
    folder = re.sub(r"[\x00-\x1f\ud800-\udfff]", "", folder).replace("\\", "/")
    return "folder:" + _WORKTREE_FOLDER.sub("", folder).rstrip("/")


def identity(cwd: str, remote: str = "") -> list[str]:
    """Return the keys of a session's project, strongest first: its remote, then its repository or folder."""
    checkout = find_checkout(cwd) if cwd else None
    if checkout and checkout.top == os.path.expanduser("~") != cwd:
        checkout = None  # a repository of dotfiles does not make one project of everything below it
    if checkout:
        remote = remote or checkout.remote
        is_plain = os.path.basename(checkout.common_dir) == ".git"
        cwd = os.path.dirname(checkout.common_dir) if is_plain else checkout.common_dir.removesuffix(".git")
    return ([_remote_key(remote)] if remote else []) + ([_folder_key(cwd)] if cwd else [])


def _is_below(folder: str, parent: str) -> bool:
    parent = parent.replace("\\", "/").rstrip("/")
    return (folder.replace("\\", "/") + "/").startswith(parent + "/")


def _holds_many_projects(folder: str) -> bool:
    """Tell whether this is a home or a folder such as ~/code, whose subfolders are separate projects."""
    general = r"code|src|dev|work|workspace|projects|repos|git|documents|desktop|tmp"
    return bool(
        re.fullmatch(rf"(?i)(?:\w:)?(?:/[^/]*|/(?:home|users)/[^/]+(?:/(?:{general}))?)?", folder)
    ) or (folder == os.path.expanduser("~"))


def bound_wiki(settings: Settings, cwd: str, remote: str = "", project: str = "") -> Path | None:
    """Return the wiki that the user's configuration gives this folder or project, if any."""
    if not settings.bindings:
        return None
    keys = identity(cwd, remote)
    names = {project, *(project_name(key.rpartition("/")[2]) for key in keys)}
    folders = [cwd, *(key.removeprefix("folder:") for key in keys if key.startswith("folder:"))]
    best: tuple[int, Path] | None = None
    for binding in settings.bindings:
        bound = [os.path.expanduser(folder) for folder in _as_list(binding.get("folders"))]
        bound += map(os.path.realpath, list(bound))
        closeness = [len(parent) for parent in bound if any(_is_below(folder, parent) for folder in folders)]
        if names & set(map(project_name, _as_list(binding.get("projects")))):
            closeness.append(0)
        if closeness and (best is None or max(closeness) > best[0]):
            best = (max(closeness), Path(binding["wiki"]).expanduser().resolve())
    return best[1] if best else None


def is_excluded_folder(settings: Settings, cwd: str) -> bool:
    patterns = [os.path.expanduser(pattern).rstrip("/\\") for pattern in settings["capture.exclude_paths"]]
    if not patterns or not cwd:
        return False
    # A worktree is excluded with the repository that it belongs to.
    folders = [cwd, os.path.realpath(cwd), identity(cwd)[-1].partition(":")[2]]
    globs = [glob for pattern in patterns for glob in (pattern, f"{pattern}/*", pattern.removesuffix("/**"))]
    return any(fnmatch(folder, glob) for folder in folders for glob in globs)


def is_excluded_project(settings: Settings, project: str, cwd: str, remote: str = "") -> bool:
    excluded = set(map(project_name, settings["capture.exclude_projects"]))
    return bool(excluded) and not excluded.isdisjoint(
        {project, *(project_name(key.rpartition("/")[2]) for key in identity(cwd, remote)[:1])}
    )


def _as_list(value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)] if value else []


class Projects:
    """The wiki's record of projects: a line each of `name<TAB>key`.

    A key is `remote:…`, `folder:…`, or `merged:NAME` for a project that was folded into this one.
    """

    def __init__(self, root: Path) -> None:
        self._names: dict[str, str] = {}
        self.new_lines: list[str] = []
        for line in lines_of(root / RECORD):
            name, _, key = line.partition("\t")
            if key and project_name(name):
                self._names.setdefault(key.strip(), project_name(name))

    @property
    def names(self) -> set[str]:
        return {self.current_name(name) for name in self._names.values()}

    def keys_by_project(self, kind: str) -> dict[str, list[str]]:
        """Return each project's remotes, folders or merged names, from any machine, by its present name."""
        found: dict[str, list[str]] = {name: [] for name in self.names}
        for key, name in self._names.items():
            if key.startswith(f"{kind}:"):
                found[self.current_name(name)].append(key.removeprefix(f"{kind}:"))
        return found

    def current_name(self, name: str) -> str:
        for _ in range(20):  # bounded, in case two machines merged two projects into each other
            name = self._names.get(f"merged:{name}", name)
        return name

    def known_name(self, cwd: str, remote: str = "") -> str | None:
        keys = identity(cwd, remote)
        name = next((self._names[key] for key in keys if key in self._names), None)
        has_remote = len(keys) > 1
        if name and has_remote and keys[0] not in self._names and self._has_remote(name) and remote:
            name = None  # the same folder now holds another repository
        if name is None and keys and not has_remote and not find_checkout(cwd):
            name = self._project_above(keys[-1].removeprefix("folder:"))
        return self.current_name(name) if name else None

    def assign(self, cwd: str, remote: str = "", chosen: str = "") -> str:
        """Return the session's project, or empty. Whatever is new about it goes into `new_lines`."""
        keys = identity(cwd, remote)
        known = self.known_name(cwd, remote)
        name = self.current_name(project_name(chosen)) if chosen else known or self._unused_name(keys)
        if name and (not known or len(keys) > 1):
            for key in keys:
                self.record(name, key)
        return name

    def record(self, name: str, key: str) -> None:
        if key not in self._names:
            self._names[key] = name
            self.new_lines.append(f"{name}\t{key}")

    def _has_remote(self, name: str) -> bool:
        return any(key.startswith("remote:") and value == name for key, value in self._names.items())

    def _project_above(self, folder: str) -> str | None:
        """Return the project of a folder above this one, as for a subfolder or a removed worktree."""
        while not _holds_many_projects(folder) and "/" in folder:
            beside = re.sub(r"[.-]worktrees$", "", folder)
            if name := self._names.get(f"folder:{folder}") or self._names.get(f"folder:{beside}"):
                return name
            folder = folder.rpartition("/")[0]
        return None

    def _unused_name(self, keys: list[str]) -> str:
        if not keys:
            return ""
        parts = keys[0].partition(":")[2].split("/")
        short, taken = project_name(parts[-1]) or "root", set(self._names.values())
        choices = (short, project_name("-".join(parts[-2:])), f"{short}-{zlib.crc32(keys[0].encode()):08x}")
        return next(name for name in choices if name and name not in taken)
