"""A file that memkit is wired into, with and without memkit. None stands for a file that does not exist."""

import json
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from indexer.syntax.files import decode
from memkit.agents.connect import launch
from memkit.agents.connect.entries import Entry, Permission
from memkit.agents.connect.formats import Document
from memkit.agents.connect.formats.keys import Keys, value_at

_SCRIPT_MARK = b"// Written by `memkit connect`"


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
