"""The files that memkit is wired into, and the entries that it adds: a hook, an MCP server, a permission.

As the content of a file, None stands for one that does not exist.
"""

import json
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Protocol

from indexer.syntax.files import decode
from memkit.agents.connect import launch
from memkit.agents.connect.formats import Document
from memkit.agents.connect.formats.keys import Keys, value_at
from memkit.agents.connect.launch import SIGNATURE
from memkit.agents.hooks.overlap import HOOK_COMMAND

SERVER_NAME = "memkit"
_OWN_HOOK = re.escape(f"{SIGNATURE} hook ")
_SCRIPT_MARK = b"// Written by `memkit connect`"


class Entry(Protocol):
    @property
    def label(self) -> str: ...

    def add(self, document: Document) -> None:
        """Add it, or bring its command up to date. What the user wrote or adjusted is left as it is."""

    def added(self, data: Any, original: Any) -> Keys | None:
        """Return its keys, if memkit put it there. `original` is the data before memkit touched it."""


def _items(data: Any, keys: Keys) -> list[Keys]:
    """Return the keys of each item of the list at `keys`."""
    items = value_at(data, keys)
    return [(*keys, place) for place in range(len(items) if isinstance(items, list) else 0)]


@dataclass(frozen=True)
class Hook:
    event: str
    handler: dict[str, Any]
    matcher: str = ""
    field: str = "command"  # of the handler, which holds its line
    grouped: bool = True  # Copilot CLI and Cursor list handlers without groups
    label = "hooks"

    def find(self, data: Any, pattern: str = _OWN_HOOK) -> Keys | None:
        places = _items(data, ("hooks", self.event))
        if self.grouped:
            places = [handler for group in places for handler in _items(data, (*group, "hooks"))]
        return next((k for k in places if re.search(pattern, str(value_at(data, (*k, self.field))))), None)

    def add(self, document: Document) -> None:
        if keys := self.find(document.data):
            for name in self.handler.keys() & {self.field, "shell"}:
                if value_at(document.data, (*keys, name)) != self.handler[name]:
                    document.put((*keys, name), self.handler[name])
        elif not self.find(document.data, HOOK_COMMAND):
            matcher = {"matcher": self.matcher} if self.matcher else {}
            entry = {**matcher, "hooks": [self.handler]} if self.grouped else self.handler | matcher
            # At the end, because Codex ties its trust in the other hooks to their positions.
            document.put(("hooks", self.event, len(_items(document.data, ("hooks", self.event)))), entry)

    def added(self, data: Any, original: Any) -> Keys | None:
        keys = self.find(data)
        return keys[:-2] if keys and self.grouped and len(_items(data, keys[:-1])) == 1 else keys


class HooksVersion:
    """The version that a file of flat hooks must state. It stays for hooks that the user has added since."""

    label = "hooks"

    def add(self, document: Document) -> None:
        if value_at(document.data, ("version",)) is None:
            document.put(("version",), 1)

    def added(self, data: Any, original: Any) -> Keys | None:
        is_new = value_at(data, ("version",)) == 1 and value_at(original, ("version",)) is None
        is_needed = value_at(data, ("hooks",)) != value_at(original, ("hooks",))
        return ("version",) if is_new and not is_needed else None


@dataclass(frozen=True)
class Server:
    table: str
    settings: dict[str, Any]
    label = "MCP server"

    def add(self, document: Document) -> None:
        keys = (self.table, SERVER_NAME)
        if value_at(document.data, keys) is None:
            document.put(keys, self.settings)
        elif self.added(document.data, {}):
            command: Keys = (*keys, "command")
            wanted = self.settings["command"]
            present = value_at(document.data, command)
            if isinstance(wanted, list) and isinstance(present, list):
                command, wanted = (*command, 0), wanted[0]
            if value_at(document.data, command) != wanted:
                document.put(command, wanted)

    def added(self, data: Any, original: Any) -> Keys | None:
        keys = (self.table, SERVER_NAME)
        words = value_at(data, (*keys, "args")) or value_at(data, (*keys, "command"))
        return keys if isinstance(words, list) and SIGNATURE in " ".join(map(str, words)) else None


@dataclass(frozen=True)
class Permission:
    rules: Keys
    rule: str
    label = "permission for memkit's tools"

    def _find(self, data: Any) -> Keys | None:
        return next((keys for keys in _items(data, self.rules) if value_at(data, keys) == self.rule), None)

    def add(self, document: Document) -> None:
        if not self._find(document.data):
            document.put((*self.rules, len(_items(document.data, self.rules))), self.rule)

    def added(self, data: Any, original: Any) -> Keys | None:
        return None if self._find(original) else self._find(data)


@dataclass(frozen=True)
class SettingsFile:
    """The client's own file, which memkit shares with the user and other tools."""

    path: Path
    entries: tuple[Entry, ...]

    @property
    def label(self) -> str:
        return ", ".join(dict.fromkeys(entry.label for entry in self.entries))

    def read(self, content: bytes | None) -> Document:
        decoded = decode(content or b"")
        return Document(self.path, decoded.text, decoded.newline)

    def holds_memkit(self, content: bytes | None) -> bool:
        data = self.read(content).data
        return any(entry.added(data, data) for entry in self.entries)

    def is_current(self, content: bytes | None) -> bool:
        """Tell whether nothing needed is missing or stale. A permission is the user's to withdraw."""
        needed = tuple(entry for entry in self.entries if not isinstance(entry, Permission))
        return SettingsFile(self.path, needed).with_memkit(content) == content

    def with_memkit(self, content: bytes | None) -> bytes | None:
        document = self.read(content)
        for entry in self.entries:
            entry.add(document)
        return _saved(document, content)

    def restored(self, content: bytes | None, original: bytes | None) -> bytes | None:
        """Return the file without memkit: the very bytes of `original` if nothing else differs."""
        stripped = self.without_memkit(content, original)
        if stripped == content:
            return content
        unedited = stripped == self.without_memkit(self.with_memkit(original), original)
        return original if unedited and not self.holds_memkit(original) else stripped

    def without_memkit(self, content: bytes | None, original: bytes | None) -> bytes | None:
        document, first = self.read(content), self.read(original)
        for entry in reversed(self.entries):
            while keys := entry.added(document.data, first.data):
                document.remove(_with_emptied_parents(keys, document.data, first.data), first.text)
        return _saved(document, content)


def _with_emptied_parents(keys: Keys, data: Any, original: Any) -> Keys:
    """Return the outermost container that memkit made and that holds nothing but `keys`."""
    while len(keys) > 1 and len(value_at(data, keys[:-1])) == 1:
        parent = value_at(original, keys[:-2])
        if isinstance(parent, dict) and keys[-2] in parent:
            break
        keys = keys[:-1]
    return keys


def _saved(document: Document, content: bytes | None) -> bytes | None:
    decoded = decode(content or b"")
    return content if document.text == decoded.text else decoded.encode(document.text)


@dataclass(frozen=True)
class Script:
    """A plugin or an extension: a file that is memkit's alone."""

    path: Path
    agent: str
    label: str

    def holds_memkit(self, content: bytes | None) -> bool:
        return content is not None and content.startswith(_SCRIPT_MARK)

    def is_current(self, content: bytes | None) -> bool:
        return self.with_memkit(content) == content

    def with_memkit(self, content: bytes | None) -> bytes | None:
        if content is not None and not self.holds_memkit(content):
            raise ValueError("memkit did not write it")
        folder = resources.files(__package__) / "scripts"
        parts = [(folder / name).read_text(encoding="utf-8") for name in ("hook.js", f"{self.agent}.js")]
        command = json.dumps(launch.command("hook", self.agent))
        return "\n".join(parts).replace('["memkit", "hook"]', command).encode()

    def without_memkit(self, content: bytes | None, original: bytes | None) -> bytes | None:
        return None if self.holds_memkit(content) else content

    restored = without_memkit


Target = SettingsFile | Script
