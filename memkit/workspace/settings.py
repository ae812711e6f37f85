"""Every setting, its default, and how the user's file and a wiki's `memkit.toml` combine."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.files import decode, unix_lines
from memkit.machine import places
from memkit.machine.paths import is_same


class Setting(NamedTuple):
    default: Any
    help: str
    # A wiki may come from someone else, so it sets only what is harmless ("value": the user's own
    # value wins) or tightens protection ("tighten": lists are joined, and true beats false).
    shared: str = ""
    variable: str = ""


SETTINGS: dict[str, Setting] = {
    "wiki": Setting("~/memkit", "The wiki to use when none is named.", variable="MEMKIT_WIKI"),
    "user": Setting("", "Your name on notes, handoffs and claims. Default: git's user.name."),
    "git.commit": Setting(True, "Commit changes. Turn off to leave git to a tool such as obsidian-git."),
    "capture.exclude_projects": Setting([], "Projects that are never imported.", "tighten"),
    "capture.exclude_paths": Setting([], "Folders (globs) whose sessions are never imported.", "tighten"),
    "capture.commit_minutes": Setting(10.0, "Minutes between commits of what hooks capture."),
    "redact.patterns": Setting([], "More secrets to replace, as RE2 patterns.", "tighten"),
    "redact.allow": Setting([], "False alarms to leave alone, as RE2 patterns."),
    "context.start_tokens": Setting(2500, "Most tokens injected at the start of a session."),
    "context.prompt_tokens": Setting(800, "Most tokens injected on a prompt."),
    "context.cards": Setting(2, "Most facts, notes and sessions quoted on a prompt."),
    "context.bar": Setting(0.5, "How well a passage must match a prompt to be injected, from 0 to 1."),
    "context.folders": Setting([], "Folders of your own notes that agents and models may read."),
    "context.groups": Setting([], "Projects whose agents may search each other's pages, each as `a+b+c`."),
    "trust.hold_agent_notes": Setting(False, "Hold back notes by agents until approved.", "tighten"),
    "decay.session_days": Setting(60.0, "Half-life of sessions.", "value"),
    "decay.project_days": Setting(21.0, "Half-life of project notes.", "value"),
    "decay.task_days": Setting(30.0, "Half-life of closed tasks and finished handoffs.", "value"),
    "decay.note_days": Setting(365.0, "Half-life of decisions, references and other pages.", "value"),
    "decay.cold_below": Setting(0.25, "The score under which a page is cold.", "value"),
    "compact.archive": Setting(True, "Keep the originals of compacted pages in archive/."),
    "compact.verify": Setting(True, "Have a second model call check the meaning of each fact.", "tighten"),
    "compact.questions": Setting("", "Your own questions file, for the gate and `memkit eval`."),
    "learn.auto": Setting(False, "Learn each session in the background, once it has ended or gone idle."),
    "learn.daily_tokens": Setting(200_000, "Most tokens that learning in the background spends in a day."),
    "learn.idle_minutes": Setting(20.0, "Minutes without a turn after which a session counts as ended."),
    "llm.url": Setting("", "Base address of the model's API.", variable="MEMKIT_LLM_URL"),
    "llm.model": Setting("", "The model's name.", variable="MEMKIT_LLM_MODEL"),
    "llm.key": Setting("", "The API key.", variable="MEMKIT_LLM_KEY"),
    "llm.api": Setting("openai", "The API's shape: openai or anthropic."),
    "llm.command": Setting("", "A command that reads a prompt and prints a reply, instead of an API."),
    "llm.context_tokens": Setting(16000, "The model's context size; longer pages are sent in parts."),
    "llm.timeout": Setting(180.0, "Seconds to wait for one reply."),
    "embed.model": Setting("", "Embedding model: english (default), multilingual, a hub name or a folder."),
    "embed.url": Setting("", "An OpenAI-compatible address to embed with, instead of a local model."),
    "embed.key": Setting("", "The API key for embed.url.", variable="MEMKIT_EMBED_KEY"),
    "embed.auto": Setting(True, "Embed new text in the background, once a local model has made vectors."),
    "embed.reranker": Setting("", "Cross-encoder for --rerank: a hub name or a folder."),
    "claims.lease_minutes": Setting(240.0, "How long a claim lasts unless it is renewed.", "value"),
    "sync.auto": Setting(False, "Sync at the start and the end of each agent session."),
    "sync.scanner": Setting("", "An outside secret scanner that must pass before a push."),
}

# Keys of memkit.toml that describe the wiki and are not settings.
WIKI_KEYS = ("format", "epoch")
WIKI_FILE = "memkit.toml"

_SHARES = ("context.bar", "decay.cold_below")
_USUAL_BYTES = 1000
_MAX_BYTES = 1 << 20
_MAX_KEY_PARTS = 20


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a TOML file. A missing file is an empty one."""
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    lines = [line.split() for line in decode(data).text.splitlines() if line.strip() and line[0] != "#"]
    if len(data) < _USUAL_BYTES and all(
        len(words) == 3 and words[0] in WIKI_KEYS and words[1] == "=" and words[2].isdecimal()
        for words in lines
    ):
        return {key: int(value) for key, _, value in lines}  # the usual memkit.toml: a hook skips the parser
    try:
        return parse_toml(data)
    except ValueError as error:
        raise MemkitError(f"{path} is not valid TOML ({error}). Fix it and try again.") from None


def parse_toml(data: bytes) -> dict[str, Any]:
    """Parse TOML, or raise ValueError. Limits come first: a key's parts cost quadratic time and memory."""
    import re
    import tomllib

    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is over {_MAX_BYTES >> 20} MB")
    text = unix_lines(decode(data).text)
    if re.search(
        rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_MAX_KEY_PARTS}}}""", text
    ):
        raise ValueError(f"a key has over {_MAX_KEY_PARTS} parts")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it nests too deeply") from None


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def unknown_setting(name: str) -> str:
    import difflib

    close = difflib.get_close_matches(name, SETTINGS, n=1)
    return f"unknown setting `{name}`; " + (f"did you mean `{close[0]}`?" if close else "see `memkit config`")


def checked(name: str, value: Any, origin: object) -> Any:
    """Return `value` as the setting's type, or refuse it."""
    default = SETTINGS[name].default
    if isinstance(default, list) and isinstance(value, str):
        return [value]
    if isinstance(default, float) and type(value) is int:
        value = float(value)
    wrong_type = type(value) is not type(default)
    if wrong_type or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
        kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        expected = kind.get(type(default), "a list of texts")
        found = "" if name.endswith(".key") else f", not {value!r}"
        raise MemkitError(f"{origin}: `{name}` must be {expected}{found}. Correct it there.")
    if isinstance(value, int | float) and not value >= 0:
        raise MemkitError(f"{origin}: `{name}` cannot be {value}. Give a number from 0 up.")
    if name in _SHARES and value > 1:
        raise MemkitError(f"{origin}: `{name}` cannot be {value:g}. Give a number from 0 to 1.")
    return value


class Settings:
    """The values in force: the environment, then a binding, the user's file, the wiki's, the default."""

    def __init__(self, wiki: Path | None = None) -> None:
        self.warnings: list[str] = []
        self._values: dict[str, Any] = {}
        own = read_toml(places.config_file())
        # Each [[bind]] table gives `projects` or `folders` a `wiki`, with settings of its own.
        self.bindings: list[dict[str, Any]] = own.pop("bind", [])
        if not isinstance(self.bindings, list) or not all(
            isinstance(binding, dict) and isinstance(binding.get("wiki"), str) for binding in self.bindings
        ):
            raise MemkitError(f'{places.config_file()}: each [[bind]] needs `wiki = "folder"`. Add it there.')
        self._take(own, places.config_file())
        for name, setting in SETTINGS.items():
            if setting.variable and (value := os.environ.get(setting.variable)):
                self._values[name] = value
        self.wiki_table: dict[str, Any] = {}
        if wiki is not None:
            self._take_binding(wiki)
            self.wiki_table = read_toml(wiki / WIKI_FILE)
            self._take_shared(wiki / WIKI_FILE)

    def __getitem__(self, name: str) -> Any:
        return self._values.get(name, SETTINGS[name].default)

    def _known(self, table: Mapping[str, Any], origin: Path) -> Iterator[tuple[str, Any]]:
        for name, value in flatten(table):
            if name in SETTINGS:
                yield name, checked(name, value, origin)
            else:
                self.warnings.append(f"{origin}: {unknown_setting(name)}")

    def _take(self, table: Mapping[str, Any], origin: Path) -> None:
        self._values.update(self._known(table, origin))

    def _take_binding(self, wiki: Path) -> None:
        for binding in self.bindings:
            if not is_same(binding["wiki"], wiki):
                continue
            table = {key: value for key, value in binding.items() if key not in ("projects", "folders")}
            # A binding's model replaces the general one whole, so that no key goes to another address.
            for section in table.keys() & {"llm", "embed"}:
                self._values = {k: v for k, v in self._values.items() if not k.startswith(f"{section}.")}
            self._take(table, places.config_file())

    def _take_shared(self, origin: Path) -> None:
        table = {key: value for key, value in self.wiki_table.items() if key not in WIKI_KEYS}
        for name, value in self._known(table, origin):
            shared = SETTINGS[name].shared
            if shared == "value":
                self._values.setdefault(name, value)
            elif shared == "tighten":
                self._values[name] = self[name] + value if isinstance(value, list) else self[name] or value
            else:
                self.warnings.append(f"{origin}: `{name}` is ignored; set it with `memkit config set`")
