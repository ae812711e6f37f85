"""The things that memkit adds to a settings file: a hook, an MCP server, a permission."""

import re
from dataclasses import dataclass
from typing import Any, Protocol

from memkit.agents.connect.formats import Document
from memkit.agents.connect.formats.keys import Keys, value_at
from memkit.agents.connect.launch import SIGNATURE
from memkit.agents.hooks.overlap import HOOK_COMMAND

SERVER_NAME = "memkit"
_OWN_HOOK = re.escape(f"{SIGNATURE} hook ")


class Entry(Protocol):
    @property
    def label(self) -> str: ...

    def add(self, document: Document) -> None:
        """Add it, or bring its command up to date. What the user wrote or adjusted is left as it is."""

    def added(self, data: Any, original: Any) -> Keys | None:
        """Return its keys, if memkit put it there. `original` is the data before memkit touched it."""


def _length(data: Any, keys: Keys) -> int:
    items = value_at(data, keys)
    return len(items) if isinstance(items, list) else 0


@dataclass(frozen=True)
class Hook:
    event: str
    command: str
    timeout: int
    matcher: str = ""

    @property
    def label(self) -> str:
        return "hooks"

    def find(self, data: Any, pattern: str = _OWN_HOOK) -> Keys | None:
        for group in range(_length(data, ("hooks", self.event))):
            handlers = ("hooks", self.event, group, "hooks")
            for handler in range(_length(data, handlers)):
                if re.search(pattern, str(value_at(data, (*handlers, handler, "command")))):
                    return (*handlers, handler)
        return None

    def add(self, document: Document) -> None:
        if keys := self.find(document.data):
            if value_at(document.data, (*keys, "command")) != self.command:
                document.put((*keys, "command"), self.command)
        elif not self.find(document.data, HOOK_COMMAND):
            # At the end, because Codex ties its trust in the other hooks to their positions.
            group: dict[str, Any] = {"matcher": self.matcher} if self.matcher else {}
            group["hooks"] = [{"type": "command", "command": self.command, "timeout": self.timeout}]
            document.put(("hooks", self.event, _length(document.data, ("hooks", self.event))), group)

    def added(self, data: Any, original: Any) -> Keys | None:
        keys = self.find(data)
        alone_in_group = keys and _length(data, keys[:-1]) == 1
        return keys[:-2] if keys and alone_in_group else keys


@dataclass(frozen=True)
class FlatHook:
    """A hook of Copilot CLI or Cursor, which list handlers without groups. `field` holds the command."""

    event: str
    field: str
    handler: dict[str, Any]

    @property
    def label(self) -> str:
        return "hooks"

    def _find(self, data: Any, pattern: str) -> Keys | None:
        handlers = (("hooks", self.event, place) for place in range(_length(data, ("hooks", self.event))))
        return next(
            (keys for keys in handlers if re.search(pattern, str(value_at(data, (*keys, self.field))))), None
        )

    def add(self, document: Document) -> None:
        if keys := self._find(document.data, _OWN_HOOK):
            if value_at(document.data, (*keys, self.field)) != self.handler[self.field]:
                document.put((*keys, self.field), self.handler[self.field])
        elif not self._find(document.data, HOOK_COMMAND):
            document.put(("hooks", self.event, _length(document.data, ("hooks", self.event))), self.handler)

    def added(self, data: Any, original: Any) -> Keys | None:
        return self._find(data, _OWN_HOOK)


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

    @property
    def label(self) -> str:
        return "MCP server"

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

    @property
    def label(self) -> str:
        return "permission for memkit's tools"

    def _find(self, data: Any) -> Keys | None:
        rules = value_at(data, self.rules)
        return (
            (*self.rules, rules.index(self.rule)) if isinstance(rules, list) and self.rule in rules else None
        )

    def add(self, document: Document) -> None:
        if not self._find(document.data):
            document.put((*self.rules, _length(document.data, self.rules)), self.rule)

    def added(self, data: Any, original: Any) -> Keys | None:
        return None if self._find(original) else self._find(data)
