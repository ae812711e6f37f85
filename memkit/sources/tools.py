"""A tool call as one line: what it acted on, whether it failed, and which files it changed."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from indexer.syntax.turns import PULL_REQUEST
from memkit.sources.keys import fingerprint
from memkit.sources.model import Said
from memkit.sources.paths import relative
from memkit.sources.shapes import Record, first_string, string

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
    path = relative(first_string(arguments, _PATH_KEYS), cwd)
    if path and _EDITOR.fullmatch(name):
        return Said("tool", path, key, time, name, changed=(path,))
    if command and (purpose := string(arguments.get("description"))):
        command += f"  # {purpose}"
    subject = first_string(arguments, _SUBJECT_KEYS[:2] if path else _SUBJECT_KEYS)
    target = f"{subject} in {path}" if subject and path else subject or path
    return Said("tool", command or target or first_string(arguments, arguments), key, time, name)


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
