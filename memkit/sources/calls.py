"""Tool calls: what each acted on and changed, paired with the result that a log gives later."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from indexer.syntax.turns import PULL_REQUEST
from memkit.sources.dialogs import DIALOG_TOOL, choices_in, turns_of
from memkit.sources.model import STOPPED, UNIQUE_KEY_CHARACTERS, Said, Session, fingerprint
from memkit.sources.paths import relative
from memkit.sources.shapes import Record, decoded, first_string, mappings, string

_KEPT_AT_EACH_END = 100_000
_REFUSED = "Stopped by the user."
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "path", "dir_path")
_SUBJECT_KEYS = ("pattern", "query", "url", "uri", "skill", "title", "subject", "description", "name")
_EDITOR = re.compile(
    r"(multi|notebook)?edit|edit_file(_v2)?|write(_file|_to_file)?|patch|delete(_file)?"
    r"|(search_|str_?)?replace|(multi_)?replace_file_content",
    re.IGNORECASE,
)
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
_MOST_WAITING = 256
_LONGEST_CHECKLIST = 1500
_CHECKLISTS = ("todo", "todo_write", "todowrite", "write_todos", "update_plan")


def _command_line(command: object) -> str:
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
    command = _command_line(arguments.get("command") or arguments.get("cmd"))
    patch = string(arguments.get("patchText") or arguments.get("patch") or arguments.get("input"))
    if "apply_patch" in command[:200]:
        words = arguments.get("command")
        patch = "\n".join(map(string, words)) if isinstance(words, list) else command
    if patched := tuple(relative(path.strip(), cwd) for path in _PATCHED_FILE.findall(patch)):
        return Said("tool", ", ".join(patched), key, time, name, changed=patched)
    path = relative(first_string(arguments, _PATH_KEYS), cwd)
    if path and _EDITOR.fullmatch(name):
        return Said("tool", path, key, time, name, changed=(path,))
    if command and (purpose := string(arguments.get("description"))):
        command += f"  # {purpose}"
    subject = first_string(arguments, _SUBJECT_KEYS[:2] if path else _SUBJECT_KEYS)
    target = f"{subject} in {path}" if subject and path else subject or path
    return Said("tool", command or target or first_string(arguments, arguments), key, time, name)


def typed_command(command: str, key: str, time: datetime | None) -> Said:
    """Describe a command that the user ran with `!`."""
    return Said("tool", command, key, time, "Shell", typed=True)


def failed(call: Said, output: str) -> Said:
    """Return `call` with its error. Of a huge one both ends are kept, cut where no secret can be split."""
    if len(output) > 2 * _KEPT_AT_EACH_END:
        head, tail = output[:_KEPT_AT_EACH_END], output[-_KEPT_AT_EACH_END:]
        head = head.rpartition("\n" if "\n" in head else " ")[0]
        tail = tail.partition("\n" if "\n" in tail.rstrip() else " ")[2]
        output = f"{head}\n…\n{tail}"
    return replace(call, error=output.strip(), outcome="", changed=())


def refused(call: Said) -> Said:
    return failed(call, _REFUSED)


def succeeded(call: Said, output: str) -> Iterator[Said]:
    """Yield `call` with the commits that it reported, and then the pull request that it opened."""
    committed = _COMMITTED.findall(output) if "git " in call.text and "commit" in call.text else ()
    call.outcome, call.output = "\n".join(committed), output
    yield call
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
    """A session's tool calls, each held back until its outcome is known.

    A call's `key` names its turn. `call_id` is what its result goes by, where that differs: some providers
    number the calls of each reply anew.
    """

    def __init__(self, session: Session, memo: Record | None = None) -> None:
        self.waiting: dict[str, Said] = {}  # by call id
        self._dialogs: dict[str, Record] = {}  # their arguments, by key
        self._session = session
        self._memo = {} if memo is None else memo

    def start(
        self, key: str, name: str, given: object, time: datetime | None, call_id: str = ""
    ) -> Iterator[Said]:
        """Note a call and its arguments. A plan comes out at once, as it has no outcome to wait for."""
        arguments = decoded(given) or {"input": given}  # a patch is bare text
        if plan := string(arguments.get("plan")) if "plan" in name.lower() else "":
            yield Said("plan", plan, key, time)
        elif name.lower() in _CHECKLISTS:
            yield from self._checklist(key, arguments, time)
        else:
            if DIALOG_TOOL.fullmatch(name):
                self._dialogs[key] = arguments
            yield from self.hold(tool_call(name, arguments, self._session.cwd, key, time), call_id)

    def hold(self, call: Said, call_id: str = "") -> Iterator[Said]:
        if not (call_id := call_id or call.key):  # no result can ever name it
            yield call
            return
        if call_id in self.waiting and self.waiting[call_id].key != call.key:
            yield replace(self.waiting.pop(call_id), changed=())
        self.waiting[call_id] = call
        if len(self.waiting) > _MOST_WAITING:
            yield self.waiting.pop(next(iter(self.waiting)))

    def finish(
        self,
        call_id: str,
        error: str | None = None,
        output: str = "",
        details: Record | None = None,
        *,
        time: datetime | None = None,
    ) -> Iterator[Said]:
        """Yield the call with its outcome. The answers of a dialog are in `details`, or else in `output`."""
        if not (call := self.waiting.pop(call_id, None)):
            return
        asked = self._dialogs.pop(call.key, None)
        if error is not None:
            yield failed(call, error)
        elif asked is None:
            yield from succeeded(call, output)
        else:
            yield call
            for number, choice in enumerate(choices_in(asked, details or decoded(output), output)):
                yield from turns_of(choice, self.unique(call.key), number, call.time, time)

    def refuse(self, call_id: str, reason: str = "", *, time: datetime | None = None) -> Iterator[Said]:
        """Yield a call that the user did not allow, and then the user's words on it."""
        call = self.waiting.pop(call_id, None)
        yield from (refused(call), STOPPED) if call else (STOPPED,)
        if call and reason:
            yield Said("user", reason, f"{self.unique(call.key)}:why", time or call.time)

    def stop(self) -> Iterator[Said]:
        """Yield the waiting calls of an agent that the user has interrupted."""
        yield from map(refused, self.abandon())
        yield STOPPED

    def abandon(self) -> Iterator[Said]:
        """Yield the waiting calls without a result, once the conversation has moved on."""
        while self.waiting:
            yield replace(self.waiting.pop(next(iter(self.waiting))), changed=())

    def unique(self, key: str) -> str:
        """Return a key that stays apart from other sessions' when it is made longer."""
        return key if len(key) >= UNIQUE_KEY_CHARACTERS else f"{self._session.id}:{key}"

    def _checklist(self, key: str, arguments: Record, time: datetime | None) -> Iterator[Said]:
        """Yield a checklist if its steps are new. Agents send it all again to tick one step off."""
        items = mappings(arguments.get("todos") or arguments.get("plan"))
        steps = "\n".join(f"- {first_string(item, ('content', 'step', 'description'))}" for item in items)
        is_new = fingerprint(steps) != self._memo.get("checklist")
        self._memo["checklist"] = fingerprint(steps)
        wanted = is_new and ("plan" in arguments or len(steps) <= _LONGEST_CHECKLIST)
        if text := f"{string(arguments.get('explanation'))}\n\n{steps if wanted else ''}".strip():
            yield Said("plan", text, key, time)
