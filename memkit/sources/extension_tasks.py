"""A task of Cline's extension, or of its forks Roo Code and Kilo Code: `tasks/<id>/ui_messages.json`.

That file is the chat as it was shown. It marks what the user typed and is never condensed. The model's own
history beside it mixes the user's words with the client's, and is read only for the results of calls.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path

from indexer.errors import MemkitError
from indexer.syntax.turns import ANSWER
from memkit.format.injected import without_injected
from memkit.sources.calls import failed, refused, succeeded, tool_call
from memkit.sources.homes import extension_folders
from memkit.sources.json_files import companion, items_in, opening
from memkit.sources.model import STOPPED, Log, Occurrences, Said, Session, Source, sides
from memkit.sources.paths import relative
from memkit.sources.shapes import Record, blocks, decoded, mapping, mappings, parse_time, string, text_of
from memkit.sources.sqlite_store import first_row, read_only

CHAT = "ui_messages.json"
_EXTENSIONS = {
    "cline": ("saoudrizwan.claude-dev",),
    "roo": (
        "rooveterinaryinc.roo-cline",
        "rooveterinaryinc.roo-code-nightly",
        "zoocodeorganization.zoo-code",
    ),
    "kilo": ("kilocode.kilo-code",),
}
_FIRST_MESSAGE = re.compile(r'\s*\[\s*\{\s*"ts":\s*\d+,\s*"type":\s*"say",\s*"say":')
_ONLY_CLINE = re.compile(rb'"say":\s*"(?:task|task_progress|checkpoint_created)"|"conversationHistoryIndex":')
_TASK_ID = re.compile(r"\d{13}|[0-9a-f]{8}-[0-9a-f-]{27}")
_FOLDER = re.compile(r"^# Current Work(?:ing|space) Directory \((.+)\) Files$", re.MULTILINE)
_UNDATED = datetime.min.replace(tzinfo=UTC)
_CALLS = ("command", "tool", "use_mcp_server", "browser_action_launch")
_ERRORS = ("error", "diff_error", "clineignore_error", "rooignore_error", "command_permission_denied")
_EDITS = (
    "editedExistingFile",
    "newFileCreated",
    "fileDeleted",
    "appliedDiff",
    "insertContent",
    "searchAndReplace",
)
_DIALOGS = {"followup": "question", "plan_mode_respond": "response", "plan_mode_response": "response"}
_RESULT_HEADING = re.compile(r"^\[\w+(?: [^\n]*(?:\n(?!\[)[^\n]*){0,200}?)?\] Result:\s*", re.MULTILINE)
_DENIED = re.compile(r'The user denied this (?:\w+ )?operation|\{"status":"denied"')
_FAILED = re.compile(
    r'The tool execution failed|\{"status":"error"|Command failed with exit code|Error:\n'
    r"|Command executed[^\n]*(?:was not successful|Exit code: [1-9])"
)


def homes(agent: str) -> list[Path]:
    folders = (folder for extension in _EXTENSIONS[agent] for folder in extension_folders(extension))
    return sorted(chat for folder in folders for chat in folder.glob(f"tasks/*/{CHAT}"))


def owner(path: str, head: bytes) -> str:
    """Return the agent whose task this is, or nothing. Out of place, Kilo's passes for Roo's."""
    if not _FIRST_MESSAGE.match(opening(head)):
        return ""
    folders = set(Path(path.lower()).parts)
    named = (agent for agent, extensions in _EXTENSIONS.items() if folders.intersection(extensions))
    return next(named, "kilo" if ".kilocode" in folders else "cline" if _ONLY_CLINE.search(head) else "roo")


@lru_cache(maxsize=1)
def _listed_tasks(extension: Path, _modified: float) -> dict[str, Record]:
    """Return the extension's list of tasks, from its own file or from the editor's store."""
    tasks = companion(extension / "state" / "taskHistory.json")
    if not tasks and (store := extension.with_name("state.vscdb")).is_file():
        with suppress(MemkitError), read_only(str(store)) as database:
            query = "SELECT CAST(value AS BLOB) AS value FROM ItemTable WHERE lower(key) = ?"
            tasks = decoded(first_row(database, query, extension.name).get("value")).get("taskHistory")
    return {string(task.get("id")): task for task in mappings(tasks)}


def _kind(message: Record) -> str:
    return string(message.get("say")) or string(message.get("ask"))


def _results_in(text: str) -> list[str]:
    return _RESULT_HEADING.split(text.partition("<environment_details>")[0])[1:]


class _Task:
    def __init__(self, log: Log, session: Session) -> None:
        self._session, self._folder = session, Path(log.path).absolute().parent
        self._messages = [mapping(item) for item in items_in(log.path)]
        self._occurrences = Occurrences()
        name, start = self._folder.name, self._messages[0].get("ts") if self._messages else None
        about = mapping(companion(self._folder / "history_item.json"))
        about = about or _listed_tasks(self._folder.parent.parent, log.modified).get(name, {})
        session.id, session.started = name if _TASK_ID.fullmatch(name) else str(start), parse_time(start)
        session.parent = string(about.get("parentTaskId"))
        session.cwd = string(about.get("workspace") or about.get("cwdOnTaskInitialization")) or self._cwd()

    @cached_property
    def _sent(self) -> list[Record]:
        """The messages that went to the model in the user's name."""
        history = mappings(companion(self._folder / "api_conversation_history.json"))
        return [message for message in history if message.get("role") == "user"]

    def _cwd(self) -> str:
        requests = (string(decoded(message.get("text")).get("request")) for message in self._messages[:9])
        sent = [*requests, *(text_of(message.get("content")) for message in self._sent[:1])]
        return found[1] if (found := _FOLDER.search("\n".join(sent))) else ""

    def turns(self) -> Iterator[Said]:
        """Yield the turns of each round, which lasts until the next request to the model."""
        current: list[Record] = []
        for message in self._messages:
            if _kind(message) == "api_req_started":
                yield from self._round(current, message)
                current = []
            current.append(message)
        yield from self._round(current, None)

    def _round(self, messages: list[Record], request: Record | None) -> Iterator[Said]:
        calls = [m for m in messages if _kind(m) in _CALLS and not m.get("partial")]
        results = self._results(calls, request) if calls and request else []
        for place, message in enumerate(messages):
            kind, time = _kind(message), parse_time(message.get("ts"))
            key = self._occurrences.key(message.get("ts"), kind)
            model = string(mapping(message.get("modelInfo")).get("modelId"))
            self._session.model = model or self._session.model
            if not kind:
                self._session.skip_unknown()
            elif kind not in _CALLS:
                if not message.get("partial") or request:  # else it is still being written
                    following = messages[place + 1] if place + 1 < len(messages) else request
                    yield from self._words(kind, message, key, following or {})
            elif request and not message.get("partial"):
                result = results.pop(0) if results else ""
                yield from self._call(message, key, time, messages[place + 1 :], result)
        if messages and decoded(messages[0].get("text")).get("cancelReason") == "user_cancelled":
            yield STOPPED

    def _results(self, calls: list[Record], request: Record) -> list[str]:
        """Return a result for each call, if they can be paired. Cline shows them, and Roo dates them."""
        results = _results_in(string(decoded(request.get("text")).get("request")))
        if not results and (since := parse_time(calls[-1].get("ts"))):
            place = bisect_left(self._sent, since, key=lambda sent: parse_time(sent.get("ts")) or _UNDATED)
            content = blocks(self._sent[place].get("content")) if place < len(self._sent) else []
            results = [text_of(b.get("content")) for b in content if b.get("type") == "tool_result"]
            results = [_RESULT_HEADING.sub("", text, 1) for text in results] or _results_in(text_of(content))
        return results if len(calls) in (1, len(results)) else []

    def _words(self, kind: str, message: Record, key: str, following: Record) -> Iterator[Said]:
        text, time = string(message.get("text")), parse_time(message.get("ts"))
        asker, answerer = sides(self._session.parent)
        if message is self._messages[0]:  # Roo shows the task as plain text
            yield Said(asker, without_injected(text), key, time)
        elif kind == "user_feedback":
            yield Said("user", without_injected(text), key, time)
        elif kind in ("text", "completion_result", "plan_completion_result"):
            yield Said(answerer, text.removesuffix("HAS_CHANGES"), key, time)
        elif kind in _DIALOGS:
            dialog = decoded(text)
            yield Said(answerer, string(dialog.get(_DIALOGS[kind])) if dialog else text, key, time)
            answered = parse_time(following.get("ts")) or time  # the task goes on as soon as one is chosen
            yield Said("user", string(dialog.get("selected")), f"{key}:", answered, mark=ANSWER)
        elif kind in ("condense", "new_task", "condense_context"):
            summary = string(mapping(message.get("contextCondense")).get("summary"))
            yield Said("recap", summary or text, key, time)

    def _call(
        self, message: Record, key: str, time: datetime | None, later: list[Record], result: str
    ) -> Iterator[Said]:
        said = self._describe(_kind(message), string(message.get("text")), key, time)
        if said.speaker != "tool":
            yield said
            return
        own = later[: next((n for n, m in enumerate(later) if _kind(m) in _CALLS), len(later))]
        errors = [string(m.get("text")) for m in own if _kind(m) in _ERRORS]
        if _DENIED.match(result):
            yield from (refused(said), STOPPED)
        elif _FAILED.match(result) or errors:
            yield failed(said, "\n".join(errors) or string(decoded(result).get("error")) or result)
        elif not result and any(_kind(m) == "resume_task" for m in own):  # closed before it ran
            yield refused(said)
        else:
            shown = "\n".join(string(m.get("text")) for m in own if _kind(m) == "command_output")
            yield from succeeded(said, result or shown)

    def _describe(self, kind: str, text: str, key: str, time: datetime | None) -> Said:
        cwd, call = self._session.cwd, decoded(text)
        if kind == "use_mcp_server":
            name = f"mcp__{string(call.get('serverName'))}__{string(call.get('toolName')) or 'resource'}"
            return tool_call(name, decoded(call.get("arguments")) or {"uri": call.get("uri")}, cwd, key, time)
        if kind != "tool":
            return Said("tool", text.removesuffix("REQ_APP"), key, time, kind)
        name = string(call.get("tool"))
        if name == "summarizeTask":
            return Said("recap", string(call.get("content")), key, time)
        files = [call, *mappings(call.get("batchFiles")), *mappings(call.get("batchDiffs"))]
        paths = tuple(relative(path, cwd) for file in files if (path := string(file.get("path"))))
        subject = [string(call.get("regex") or call.get("query")), ", ".join(paths)]
        text = " in ".join(filter(None, subject)) or string(call.get("mode") or call.get("skill"))
        return Said("tool", text, key, time, name, changed=paths if name in _EDITS else ())


def read(log: Log, session: Session) -> Iterator[Said]:
    return _Task(log, session).turns()


ROO = Source("roo", "Roo Code", lambda: homes("roo"), lambda path, head: owner(path, head) == "roo", read)
