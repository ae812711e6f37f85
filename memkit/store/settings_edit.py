"""Changing settings in a TOML file while its comments, order, encoding and line ends stay."""

import os
import re
import tomllib
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomlkit

from indexer.errors import MemkitError
from indexer.syntax.files import decode, unix_lines
from memkit.machine import local_files, places
from memkit.machine.atomic import write_atomically
from memkit.machine.paths import absolute, is_same
from memkit.workspace.settings import WIKI_FILE, checked, flatten, read_toml
from memkit.workspace.settings_values import require_known

if TYPE_CHECKING:
    from memkit.workspace.workspace import Workspace

Table = MutableMapping[str, Any]


class SettingsDocument:
    """The user's settings, or a wiki's `memkit.toml`. Changes are in memory until they are saved."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or places.config_file()
        read_toml(self.path)  # names the line of any mistake
        self._decoded = decode(self.path.read_bytes() if self.path.exists() else b"")
        self._document = tomlkit.parse(unix_lines(self._decoded.text))

    def values(self, bound: Path | None = None) -> dict[str, Any]:
        """What the file sets, by dotted name; with `bound`, what that wiki's bindings set."""
        data = tomllib.loads(tomlkit.dumps(self._document))
        tables = [table for table in data.get("bind", []) if _binds(table, bound)] if bound else [data]
        return {name: value for table in tables for name, value in flatten(table)}

    def set(self, name: str, value: Any, bound: Path | None = None) -> None:
        require_known(name)
        table = self._bindings(bound)[-1] if bound else self._document
        *sections, key = [name] if name in table else name.split(".")
        for section in sections:
            if section not in table:
                table[section] = tomlkit.table()
            table = table[section]
            if not isinstance(table, MutableMapping):
                raise MemkitError(
                    f"{self.path}: `{section}` must be a table. Run `memkit config unset {section}`."
                )
        table[key] = value

    def extend(self, name: str, items: Sequence[str], bound: Path | None = None) -> list[str]:
        """Add to a list what it lacks, and return the whole."""
        present = checked(name, self.values(bound).get(name, []), self.path)
        whole = list(dict.fromkeys([*present, *items]))
        if whole != present:
            self.set(name, whole, bound)
        return whole

    def unset(self, name: str, bound: Path | None = None) -> bool:
        """Whether it was set. A misspelt name that is in the file can be removed too."""
        if name not in self.values(bound):
            require_known(name)
        if bound and name == "wiki":
            raise MemkitError(f"A binding needs its `wiki`. To remove it: memkit config unbind {bound}")
        tables = self._bindings(bound) if bound else [self._document]
        return sum(_delete(table, name) for table in tables) > 0

    def bind(self, wiki: Path, projects: Sequence[str], folders: Sequence[Path]) -> None:
        """Give `wiki` these projects and folders, taking them from any other binding."""
        wanted = {"projects": list(projects), "folders": [str(absolute(folder)) for folder in folders]}
        if "bind" not in self._document:
            if tomlkit.dumps(self._document)[-2:].strip():
                self._document.add(tomlkit.nl())
            self._document["bind"] = tomlkit.aot()
        bindings: Any = self._document["bind"]
        if not any(_binds(table, wiki) for table in bindings):
            bindings.append({"wiki": str(absolute(wiki))})
        for table in bindings:
            for key, items in wanted.items():
                present = [table[key]] if isinstance(table.get(key), str) else list(table.get(key, []))
                others = [item for item in present if item not in items]
                changed = list(dict.fromkeys(present + items)) if _binds(table, wiki) else others
                if changed != present:
                    table[key] = changed

    def unbind(self, wiki: Path) -> None:
        self._bindings(wiki)
        bindings: Any = self._document["bind"]
        for place in reversed(range(len(bindings))):
            if _binds(bindings[place], wiki):
                del bindings[place]
        if not bindings:
            del self._document["bind"]

    def _bindings(self, wiki: Path) -> list[Table]:
        if found := [table for table in self._document.get("bind", []) if _binds(table, wiki)]:
            return found
        raise MemkitError(f"Nothing is bound to {wiki}. `memkit config` lists the bindings.")

    def content(self) -> bytes:
        text = tomlkit.dumps(self._document)
        try:
            tomllib.loads(text)
            text.encode()
        except ValueError:
            raise MemkitError(f"{self.path} cannot hold that change. Make it in an editor.") from None
        return self._decoded.encode_lines(text)

    @property
    def is_changed(self) -> bool:
        return tomlkit.dumps(self._document) != unix_lines(self._decoded.text)


@contextmanager
def editing_own() -> Iterator[SettingsDocument]:
    """The user's file, which may hold keys and may be a link into a dotfiles repository."""
    from filelock import FileLock

    with FileLock(places.private_folder(places.state_folder()) / local_files.SETTINGS_LOCK):
        document = SettingsDocument()
        yield document
        if document.is_changed:
            path, content = Path(os.path.realpath(document.path)), document.content()
            if path.exists() and re.search(r"\bkey\b\W*=", decode(content).text):
                path.chmod(0o600)
            write_atomically(path, content, new_mode=0o600)


@contextmanager
def editing_shared(workspace: "Workspace", message: str) -> Iterator[SettingsDocument]:
    """The wiki's `memkit.toml`; the change is committed."""
    from memkit.store.change import writing

    with writing(workspace, message) as change:
        before = change.read(WIKI_FILE)
        document = SettingsDocument(workspace.root / WIKI_FILE)
        yield document
        if document.is_changed:
            change.replace(WIKI_FILE, before, document.content())


def _binds(table: Any, wiki: Path) -> bool:
    named = table.get("wiki") if isinstance(table, MutableMapping) else None
    return isinstance(named, str) and is_same(named, wiki)


def _delete(table: Table, name: str) -> bool:
    if name in table:
        del table[name]
        return True
    section, _, rest = name.partition(".")
    inner = table.get(section)
    if not isinstance(inner, MutableMapping) or not _delete(inner, rest):
        return False
    if not table.get(section, True) and "#" not in tomlkit.dumps({section: table[section]}):
        del table[section]
    return True
