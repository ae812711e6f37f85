"""A tool call as one line: what it acted on, whether it failed, and which files it changed."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from indexer.syntax.turns import PULL_REQUEST
from memkit.sources.model import Said, Session
from memkit.sources.paths import relative
from memkit.sources.shapes import Record, fingerprint, mappings, string

_KEPT_AT_EACH_END = 100_000
_MOST_WAITING = 256
_LONGEST_CHECKLIST = 1500
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "path", "dir_path")
_SUBJECT_KEYS = ("pattern", "query", "url", "uri", "skill", "title", "subject", "description", "name")
_EDITOR = re.compile(
    r"(multi|notebook)?edit|edit_file(_v2)?|write(_file|_to_file)?|patch|delete(_file)?"
    r"|(search_|str_?)?replace|(multi_)?replace_file_content",
    re.IGNORECASE,
)
_CHECKLISTS = ("todo", "todo_write", "todowrite", "write_todos", "update_plan")
_USUAL_NAMES = {
    "AbsolutePath": "path",
    "CommandLine": "command",
    "DirectoryPath": "path",
    "Pattern": "pattern",
    "Query": "query",
    "SearchDirectory": "path",
    "SearchPath": "path",
    "TargetFile": "path",
    "Url": "url",
    "glob_pattern": "pattern",
    "globPattern": "pattern",
    "relativeWorkspacePath": "path",
    "target_directory": "path",
    "targetFile": "path",
}
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_COMMITTED = re.compile(r"^\[[^\]\n]{1,200} [0-9a-f]{7,64}\] .+", re.MULTILINE)
_OPENS_REQUEST = re.compile(r"\b(?:gh pr|glab mr) create\b|create_(?:pull|merge)_request")
_REQUEST_URL = re.compile(r"https://[\w.-]+(?:/[\w.-]+){2,8}/(?:pull|merge_requests)/\d+")
_OWN_TOOL = re.compile(r"(?:^|[_.:/-])memkit(?:$|[_.:/-])")
_OWN_COMMAND = re.compile(
    r"(?:^|[;&|(`\n]|\s-m|\b(?:run|uvx|exec|time|sudo|env)(?=\s))[ \t]*(?:\w+=\S*[ \t]+){0,8}"
    r"(?:[\w.~:/\\-]{0,200}[/\\])?memkit(?:\.exe)?(?:\s|$)"
)


def command_line(command: object) -> str:
    """Return a command as it was typed, without the `bash -lc` around it."""
    if not isinstance(command, list):
        return string(command)
    words = [string(word) for word in command]
    if len(words) >= 3 and words[-2].lower() in ("-c", "-lc", "-command", "/c"):
        return words[-1]
    return shlex.join(words)


def tool_call(name: str, arguments: Record, cwd: str, key: str = "", time: datetime | None = None) -> Said:
    """Describe a call as if it worked; `failed` adds an error."""
    arguments = {_USUAL_NAMES.get(argument, argument): value for argument, value in arguments.items()}
    command = command_line(arguments.get("command") or arguments.get("cmd"))
    patch = string(arguments.get("patchText") or arguments.get("patch") or arguments.get("input"))
    if "apply_patch" in command[:200]:
        patch = (
            "\n".join(map(string, words)) if isinstance(words := arguments.get("command"), list) else command
        )
    if patched := tuple(relative(path.strip(), cwd) for path in _PATCHED_FILE.findall(patch)):
        return Said("tool", ", ".join(patched), key, time, name, changed=patched)
    path = relative(_first(arguments, _PATH_KEYS), cwd)
    if path and _EDITOR.fullmatch(name):
        return Said("tool", path, key, time, name, changed=(path,))
    if command and (purpose := string(arguments.get("description"))):
        command += f"  # {purpose}"
    subject = _first(arguments, _SUBJECT_KEYS[:2] if path else _SUBJECT_KEYS)
    target = f"{subject} in {path}" if subject and path else subject or path
    return Said("tool", command or target or _first(arguments, arguments), key, time, name)


def _first(arguments: Record, keys: Iterable[str]) -> str:
    return next((value for key in keys if (value := string(arguments.get(key)))), "")


def failed(call: Said, output: str) -> Said:
    """Return `call` with its error. Of a huge one both ends are kept, cut where no secret can be split."""
    if len(output) > 2 * _KEPT_AT_EACH_END:
        head, tail = output[:_KEPT_AT_EACH_END], output[-_KEPT_AT_EACH_END:]
        head = head.rpartition("\n" if "\n" in head else " ")[0]
        tail = tail.partition("\n" if "\n" in tail.rstrip() else " ")[2]
        output = f"{head}\n…\n{tail}"
    return replace(call, error=output.strip(), changed=())


def succeeded(call: Said, output: str) -> Iterator[Said]:
    """Yield `call` with the commits that it reported, and then the pull request that it opened."""
    committed = _COMMITTED.findall(output) if "git " in call.text and "commit" in call.text else ()
    yield replace(call, output=output, outcome="\n".join(committed) or call.outcome)
    if _OPENS_REQUEST.search(f"{call.tool} {call.text}") and (urls := _REQUEST_URL.findall(output)):
        yield pull_request(urls[-1], call.time)


def pull_request(url: str, time: datetime | None) -> Said:
    return Said("tool", url, fingerprint(url), time, PULL_REQUEST)


def runs_memkit(call: Said) -> bool:
    """Whether the call ran memkit, whose output is the wiki's own text."""
    if "memkit" in call.tool and _OWN_TOOL.search(call.tool):
        return True
    return "memkit" in call.text and not call.changed and bool(_OWN_COMMAND.search(call.text))


class Calls:
    """A session's tool calls, each held back until its outcome is known."""

    def __init__(self, session: Session, memo: Record | None = None) -> None:
        self.waiting: dict[str, Said] = {}
        self._session = session
        self._memo = {} if memo is None else memo

    def start(self, key: str, name: str, arguments: Record, time: datetime | None) -> Iterator[Said]:
        """Note a call. A plan comes out at once, as it has no outcome to wait for."""
        if plan := string(arguments.get("plan")) if "plan" in name.lower() else "":
            yield Said("plan", plan, key, time)
        elif name.lower() in _CHECKLISTS:
            yield from self._checklist(key, arguments, time)
        else:
            yield from self.hold(tool_call(name, arguments, self._session.cwd, key, time))

    def hold(self, call: Said) -> Iterator[Said]:
        if not call.key:  # no result can ever name it
            yield call
            return
        self.waiting[call.key] = call
        if len(self.waiting) > _MOST_WAITING:
            yield self.waiting.pop(next(iter(self.waiting)))

    def finish(self, key: str, error: str | None = None, output: str = "") -> Iterator[Said]:
        if call := self.waiting.pop(key, None):
            yield from succeeded(call, output) if error is None else [failed(call, error)]

    def abandon(self) -> Iterator[Said]:
        """Yield the waiting calls without a result, once the conversation has moved on."""
        while self.waiting:
            yield replace(self.waiting.pop(next(iter(self.waiting))), changed=())

    def _checklist(self, key: str, arguments: Record, time: datetime | None) -> Iterator[Said]:
        """Yield a checklist if its steps are new. Agents send it all again to tick one step off."""
        items = mappings(arguments.get("todos") or arguments.get("plan"))
        steps = "\n".join(f"- {_first(item, ('content', 'step', 'description'))}" for item in items)
        is_new = fingerprint(steps) != self._memo.get("checklist")
        self._memo["checklist"] = fingerprint(steps)
        wanted = is_new and ("plan" in arguments or len(steps) <= _LONGEST_CHECKLIST)
        if text := f"{string(arguments.get('explanation'))}\n\n{steps if wanted else ''}".strip():
            yield Said("plan", text, key, time)
