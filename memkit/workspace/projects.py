"""Finds what the wiki calls a folder's project, and whether the settings exclude it or bind it elsewhere."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from indexer.syntax.files import lines_of
from memkit.machine.paths import is_within, real
from memkit.workspace.identity import (
    Identity,
    comparable,
    folders_up_from,
    identity,
    is_outer_worktree,
    last_name,
    name_choices,
    project_name,
)
from memkit.workspace.settings import Settings

RECORD = "records/projects.txt"


def bound_wiki(settings: Settings, cwd: str, remote: str = "", project: str = "") -> Path | None:
    """Return the wiki that the user's configuration gives this folder or project. The nearest folder wins."""
    if not settings.bindings:
        return None
    found = identity(cwd, remote)
    fitting: list[tuple[int, str]] = []
    for binding in settings.bindings:
        parents = (parent for parent in _as_list(binding.get("folders")) if _lies_in(cwd, found, parent))
        fitting += [(len(real(parent).parts), binding["wiki"]) for parent in parents]
        if {project, *found.names} & set(map(project_name, _as_list(binding.get("projects")))):
            fitting.append((0, binding["wiki"]))
    return real(max(fitting, key=lambda row: row[0])[1]) if fitting else None


def is_excluded_folder(settings: Settings, cwd: str) -> bool:
    patterns = settings["capture.exclude_paths"]
    if not patterns or not cwd:
        return False
    found = identity(cwd)
    return any(_lies_in(cwd, found, pattern, glob=True) for pattern in patterns)


def is_excluded_project(settings: Settings, project: str, cwd: str, remote: str = "") -> bool:
    excluded = set(map(project_name, settings["capture.exclude_projects"]))
    if not excluded:
        return False
    found = identity(cwd, remote)
    return not excluded.isdisjoint({project, *([last_name(found.remote)] if found.remote else found.names)})


def _lies_in(cwd: str, found: Identity, parent: str, *, glob: bool = False) -> bool:
    """A worktree lies wherever the repository does that it belongs to."""
    folders = {cwd, *(key.removeprefix("folder:") for key in found.folders)} - {""}
    return bool(parent) and any(is_within(folder, parent, glob=glob) for folder in folders)


def _as_list(value: object) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)] if value else []


def rows_in(lines: Iterable[str]) -> list[tuple[str, str]]:
    """Return the name and the key of each line of the record."""
    rows = ((project_name(name), key.strip()) for name, _, key in (line.partition("\t") for line in lines))
    return [(name, key) for name, key in rows if name and key]


class Projects:
    """The wiki's record of projects: a line each of `name<TAB>key`.

    A key is a part of an `Identity`, or `merged:NAME` for a project that was folded into this one.
    """

    def __init__(self, root: Path) -> None:
        self._names: dict[str, str] = {}  # by key
        self._respelled: dict[str, str] | None = None  # by its comparable form, once a key is not found
        self.new_lines: list[str] = []
        for name, key in rows_in(lines_of(root / RECORD)):
            self._names.setdefault(key, name)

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

    def known_name(self, cwd: str) -> str | None:
        return self._known_name(identity(cwd))

    def assign(self, cwd: str, remote: str = "", chosen: str = "") -> str:
        """Return the session's project, or empty. Whatever is new about it goes into `new_lines`."""
        found = identity(cwd, remote)
        known = self._known_name(found)
        name = self.current_name(project_name(chosen)) if chosen else known or self._unused_name(found)
        if name and (not known or found.remote or found.in_repository):
            for key in found.keys:
                self._record(name, key)
        return name

    def _record(self, name: str, key: str) -> None:
        if self._name_for([key]) is None:
            self._names[key] = self._by_comparable_key()[comparable(key)] = name
            self.new_lines.append(f"{name}\t{key}")

    def _known_name(self, found: Identity) -> str | None:
        name = self._name_for([found.remote]) or self._name_for([found.checkout])
        if name is None and (name := self._name_for(found.folders)) and self._was_reused(name, found):
            return None
        if name is None and not found.remote and not found.in_repository:  # a subfolder, or one that is gone
            above = (up for key in found.folders for up in folders_up_from(key.removeprefix("folder:")))
            name = next(filter(None, (self._name_for([f"folder:{folder}"]) for folder in above)), None)
        name = name or self._by_worktree_name(found)
        return self.current_name(name) if name else None

    def _name_for(self, keys: Iterable[str]) -> str | None:
        given = list(filter(None, keys))
        respelled = (self._by_comparable_key().get(comparable(key)) for key in given)
        return next(filter(None, chain(map(self._names.get, given), respelled)), None)

    def _by_comparable_key(self) -> dict[str, str]:
        if self._respelled is None:
            self._respelled = {comparable(key): name for key, name in reversed(self._names.items())}
        return self._respelled

    def _was_reused(self, name: str, found: Identity) -> bool:
        """Tell whether the folder of project `name` now holds a repository with other remotes, or none."""
        keys = {comparable(key) for key, own in self._names.items() if own == name}
        kinds = {key.partition(":")[0] for key in keys}
        if "remote" not in kinds or not keys.isdisjoint(map(comparable, found.other_remotes)):
            return False
        return bool(found.remote or (found.checkout and "checkout" in kinds))

    def _by_worktree_name(self, found: Identity) -> str | None:
        """Join a removed worktree that a tool kept elsewhere with the one repository of its name."""
        if not found.folders or not (wanted := last_name(found.keys[0])):
            return None
        if is_outer_worktree(found.keys[0]):
            names = {self.current_name(name) for key, name in self._names.items() if last_name(key) == wanted}
            return names.pop() if len(names) == 1 else None
        keys = [key for key, name in self._names.items() if name == wanted]
        return wanted if keys and all(map(is_outer_worktree, keys)) else None

    def _unused_name(self, found: Identity) -> str:
        key, taken = found.remote or next(iter(found.folders), ""), set(self._names.values())
        choices = [*name_choices(key), *name_choices(f"{key}/{found.checkout}")[2:]] if key else []
        return next((name for name in choices if name not in taken), "")
