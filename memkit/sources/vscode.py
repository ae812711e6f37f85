"""VS Code's chat: a file for each chat, which is either its state or the changes that make it."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from indexer.syntax.turns import ANSWER
from memkit.format.injected import without_injected
from memkit.sources.calls import Calls, failed, refused, succeeded, tool_call
from memkit.sources.dialogs import choice_of
from memkit.sources.homes import VS_CODE, user_folder
from memkit.sources.json_files import companion, object_in, opening
from memkit.sources.jsonl import records
from memkit.sources.model import STOPPED, Log, Occurrences, Said, Session, Source
from memkit.sources.paths import relative, uri_path
from memkit.sources.shapes import Record, decoded, mapping, mappings, parse_time, string

_WHOLE, _SET, _APPEND, _DELETE = range(4)  # kinds of change
_PENDING, _CANCELLED, _NEEDS_INPUT = 0, 2, 4  # states of a response
_REFUSED = (False, {"type": 0}, {"type": 5})  # a call that the user denied or skipped
_CHANGES = re.compile(r'\{"kind": ?0, ?"v": ?\{')
_STATE = re.compile(r'\s*\{\s*(?:"version":\s*\d+,\s*)?"re(?:quest|spond)erUsername":')
_SORTED_STATE = re.compile(r'\s*\{[^{\[]*"requests":\s*\[\s*\{')  # as `jq -S` leaves it
_EDITS = ("textEditGroup", "notebookEditGroup")
# Calls that the response shows again: as their edits, or as the call that they asked about.
_PRELUDE = re.compile(
    r"(?i)_(?:(?:multi)?replaceString|applyPatch|createFile|insertEdit|editFile)|^vscode_get_\w*confirmation"
)
_FENCE_AT_END = re.compile(r"(?:^`{3,}\w*\n+){1,2}\Z", re.MULTILINE)
_FENCE_AT_START = re.compile(r"\A\s*`{3,}$", re.MULTILINE)
_FILE_LINK = re.compile(r"\[[^\]\n]*\]\(([\w-]+://[^\s)#]*)[^\s)]*\)")


def _change(state: Record, change: Record) -> None:
    """Apply one change. A lookup or type error means that it does not fit the state."""
    *steps, last = change["k"]
    holder: Any = state
    for step in steps:
        holder = holder[step]
    if change["kind"] == _APPEND:
        items = (holder.get(last) if isinstance(holder, dict) else holder[last]) or []
        holder[last] = items[: change.get("i")] + change.get("v", [])
    else:
        holder[last] = change.get("v") if change["kind"] == _SET else None


def _replay(path: str, session: Session) -> tuple[Record, list[Record]]:
    """Return the chat's last state, and every request that it ever held."""
    state: Record = {}
    ever: dict[str, Record] = {}
    for change in records(path, session.skipped):
        if change.get("kind") == _WHOLE:
            state = mapping(change.get("v"))
        elif change.get("kind") not in (_SET, _APPEND, _DELETE):
            session.skip_unknown()
        else:
            try:
                _change(state, change)
            except (LookupError, TypeError, ValueError):
                session.skipped["change that does not fit the chat"] += 1
        for place, request in enumerate(mappings(state.get("requests"))):
            ever[string(request.get("requestId")) or str(place)] = request
    return state, list(ever.values())


def _path(uri: object) -> str:
    return (
        uri_path(uri) if isinstance(uri, str) else re.sub(r"^/(?=\w:)", "", string(mapping(uri).get("path")))
    )


def _markdown(value: object) -> str:
    return string(value) or string(mapping(value).get("value"))


class _Response:
    """The turns of one response, whose text comes in pieces."""

    def __init__(self, session: Session, key: str, time: datetime | None, calls: Calls) -> None:
        self._session, self._request, self._time, self._calls = session, key, time, calls
        self._occurrences = Occurrences()
        self._pieces: list[str] = []

    def turns(self, parts: list[Record]) -> Iterator[Said]:
        fenced = False  # the editor puts an empty code block around an edit
        for part in parts:
            kind = part.get("kind")
            if kind in (None, "markdownContent", "markdownVuln"):
                text = _markdown(part.get("content", part))
                self._pieces.append(_FENCE_AT_START.sub("", text) if fenced else text)
                fenced = False
            elif kind == "inlineReference":
                self._pieces.append(f"`{self._reference(part)}`")
            elif kind == "toolInvocationSerialized":
                yield from self._text()
                yield from self._call(part)
            elif kind in _EDITS and (path := relative(_path(part.get("uri")), self._session.cwd)):
                before, opened = _FENCE_AT_END.subn("", "".join(self._pieces))
                self._pieces, fenced = [before], fenced or bool(opened)
                yield from self._text()
                yield Said("tool", path, self._key(path), self._time, "edit", changed=(path,))
            elif kind == "questionCarousel":
                yield from self._text()
                yield from self._questions(part)
        yield from self._text()

    def _key(self, *content: object) -> str:
        return f"{self._request}:{self._occurrences.key(*content)}"

    def _text(self) -> Iterator[Said]:
        text, self._pieces = "".join(self._pieces).strip(), []
        if text:
            yield Said("agent", text, self._key(text), self._time)

    def _reference(self, part: Record) -> str:
        target = mapping(part.get("inlineReference"))  # a file, a place in one, or a symbol
        name = string(part.get("name")) or string(target.get("name"))
        return name or relative(_path(target.get("uri", target)), self._session.cwd)

    def _call(self, part: Record) -> Iterator[Said]:
        name, data = string(part.get("toolId")), mapping(part.get("toolSpecificData"))
        key, details = self._key(name, part.get("toolCallId")), mapping(part.get("resultDetails"))
        if data.get("kind") == "subagent" and data.get("prompt"):
            yield Said("brief", string(data.get("prompt")), key, self._time)
            yield Said("subagent", string(data.get("result")), f"{key}:reply", self._time)
            return
        if data.get("kind") == "todoList":
            todos = [{"content": item.get("title")} for item in mappings(data.get("todoList"))]
            yield from self._calls.start(key, "todo", {"todos": todos}, self._time)
            return
        call = tool_call(name, self._arguments(part, data, details), self._session.cwd, key, self._time)
        output = string(mapping(data.get("terminalCommandOutput")).get("text"))
        output = output or "\n".join(string(item.get("value")) for item in mappings(details.get("output")))
        if part.get("isConfirmed") in _REFUSED:
            yield from (refused(call), STOPPED)
        elif details.get("isError") or mapping(data.get("terminalCommandState")).get("exitCode"):
            yield failed(call, output)
        elif not _PRELUDE.search(name):
            yield from succeeded(call, output)

    def _arguments(self, part: Record, data: Record, details: Record) -> Record:
        """Return what a call acted on. Of a built-in tool the chat keeps only the sentence that it showed."""
        line = mapping(data.get("commandLine"))
        command = line.get("userEdited") or line.get("toolEdited") or line.get("original")
        if command := string(command or data.get("command")).strip():
            return {"command": command}
        shown = _markdown(part.get("invocationMessage"))
        shown = _FILE_LINK.sub(lambda link: relative(uri_path(link[1]), self._session.cwd), shown)
        return mapping(data.get("rawInput")) or decoded(details.get("input")) or {"description": shown}

    def _questions(self, part: Record) -> Iterator[Said]:
        answers = {} if part.get("autoReply") else mapping(part.get("data"))
        for question in mappings(part.get("questions")):
            asked = _markdown(question.get("message")) or string(question.get("title"))
            choice, key = choice_of(question, answers.get(string(question.get("id")))), self._key(asked)
            yield Said("agent", asked, key, self._time)
            yield Said("agent", choice.meaning, f"{key}:meaning", self._time)
            yield Said("user", choice.answer, f"{key}:answer", self._time, mark=ANSWER)


def _exchange(request: Record, session: Session, calls: Calls, is_last: bool) -> Iterator[Said]:
    message, time = request.get("message"), parse_time(request.get("timestamp")) or session.started
    text, key = string(message) or string(mapping(message).get("text")), string(request.get("requestId"))
    session.model = string(request.get("modelId")) or session.model
    if not message:
        session.skip_empty()
    elif not (request.get("isSystemInitiated") or request.get("confirmation")):  # a notice, or a button
        yield Said("user", without_injected(text), key, time)
    state, result = mapping(request.get("modelState")).get("value"), mapping(request.get("result"))
    stopped = state == _CANCELLED or request.get("isCanceled")
    if is_last and (state in (_PENDING, _NEEDS_INPUT) or (state is None and not (result or stopped))):
        return
    yield from _Response(session, key or str(time), time, calls).turns(mappings(request.get("response")))
    if summary := string(mapping(mapping(result.get("metadata")).get("summary")).get("text")):
        yield Said("recap", summary, f"{key}:recap", time)
    if stopped:
        yield STOPPED


def _folder(path: str, state: Record, requests: list[Record]) -> str:
    """Return the window's folder. For a workspace of several, it is the one that a response names."""
    window = mapping(companion(Path(path).parent.parent / "workspace.json"))
    bases = (part.get("baseUri") for request in requests for part in mappings(request.get("response")))
    folder = window.get("folder") or state.get("workingDirectory") or next(filter(None, bases), "")
    return _path(folder).rstrip("/")


def _read(log: Log, session: Session) -> Iterator[Said]:
    with open(log.path, "rb") as file:
        is_changes = _CHANGES.match(opening(file.read(64)))
    if is_changes:
        state, requests = _replay(log.path, session)
    else:
        state = object_in(log.path, "requests")
        requests = mappings(state.get("requests"))
    first = string(requests[0].get("requestId")) if requests else ""  # an export has no id of its own
    session.id = string(state.get("sessionId")) or first or Path(log.path).stem
    session.title = string(state.get("customTitle")) or string(state.get("computedTitle"))
    session.started, session.cwd = parse_time(state.get("creationDate")), _folder(log.path, state, requests)
    standing = [r.get("requestId") for r in mappings(state.get("requests"))]
    calls = Calls(session)
    for request in requests:
        for said in _exchange(request, session, calls, request is requests[-1]):
            if request.get("requestId") not in standing and said.key and said.speaker != "tool":
                session.rewound.add(said.key)
            yield said
    session.started = session.started or parse_time(log.modified)


def _homes() -> list[Path]:
    places = ("workspaceStorage/*/chatSessions", "globalStorage/emptyWindowChatSessions")
    return sorted(folder for name in VS_CODE for place in places for folder in user_folder(name).glob(place))


def _recognises(_path: str, head: bytes) -> bool:
    text = opening(head)
    if _SORTED_STATE.match(text) and b'"request_' in head:
        return True
    return bool(_STATE.match(text) or (_CHANGES.match(text) and '"version"' in text))


SOURCE = Source("vscode", "VS Code", _homes, _recognises, _read)
