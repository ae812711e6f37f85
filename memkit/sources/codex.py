"""Codex: `sessions/<date>/rollout-<time>-<id>.jsonl`.

A log tells each message up to three times. Completed items are the best account, older versions have
events instead, and the oldest have only what was sent to the model, mixed with injected text.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from memkit.format.injected import without_injected
from memkit.sources.jsonl import Reader, file_log, json_lines, records
from memkit.sources.model import Log, Said, Session, Source, sides
from memkit.sources.paths import relative
from memkit.sources.shapes import (
    NO_CONTENT,
    UNKNOWN_RECORD,
    USER_ROLES,
    Record,
    decoded,
    fingerprint,
    mapping,
    mappings,
    string,
    text_of,
    texts,
)
from memkit.sources.times import parse_time
from memkit.sources.tools import failed, tool_call

_NAME = "codex"
_RECORD = re.compile(rb'"type": ?"(?:session_meta|response_item|event_msg|turn_context)"')
_OLDEST_RECORD = re.compile(rb'\{"record_type": ?"state"|\{"id":.{0,100}"timestamp":.{0,50}"instructions":')
_ID_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NOISE = "compacted inter_agent_communication_metadata reasoning token_usage_record world_state"
_PROMPT_EVENTS = tuple(f"{role}_message" for role in USER_ROLES)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_CALLS_WITHOUT_ITEM = ("update_plan", "request_user_input")
_QUIET_ITEMS = ("Reasoning", "ContextCompaction", "Extension", "HookPrompt", "CollabAgentToolCall")
_INJECTED = ("# AGENTS.md instructions", "<skill>", "Another language model started to solve this problem")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_REFUSAL = re.compile(r"apply_patch verification failed|(?:exec command|patch) rejected|failed |aborted")
_SEALED = "gAAAA"  # how text that the provider encrypted begins


class _Rollout(Reader):
    noise = frozenset(_NOISE.split())

    def __init__(self, log: Log, session: Session) -> None:
        super().__init__(log, session)
        self._written: object = None  # the current record's timestamp
        self._unconfirmed: list[Said] = []  # prompts sent to the model, in case no event tells of them

    def settled(self) -> bool:
        return super().settled() and not self._unconfirmed

    def take(self, record: Record) -> Iterator[Said]:
        kind, payload = string(record.get("type")), mapping(record.get("payload"))
        ordinal, self._written = record.get("ordinal"), record.get("timestamp")
        if kind == "session_meta" or (not kind and "instructions" in record):
            self._note_session(payload or record)
            return
        self.session.id = self.session.id or "".join(_ID_IN_NAME.findall(self.log.path)[-1:])
        if isinstance(ordinal, int) and ordinal < self.memo.get("inherited", 0):
            return
        if kind == "turn_context":
            self.session.model = string(payload.get("model")) or self.session.model
            self.session.cwd = self.session.cwd or string(payload.get("cwd"))
        elif kind == "event_msg":
            yield from self._event(payload)
        elif kind in ("response_item", "message", *_CALLS, *_OUTPUTS):
            yield from self._model_item(payload or record)
        elif kind not in self.noise and "record_type" not in record:
            self.session.skipped[UNKNOWN_RECORD] += 1

    def _note_session(self, meta: Record) -> None:
        session, git = self.session, mapping(meta.get("git"))
        if session.id:  # a fork or a sub-agent repeats its parent's header
            if meta.get("id") != session.id:
                session.parent = session.parent or string(meta.get("id"))
            return
        session.id, session.cwd = string(meta.get("id")), string(meta.get("cwd"))
        session.started = parse_time(meta.get("timestamp") or self._written)
        session.remote, session.branch = string(git.get("repository_url")), string(git.get("branch"))
        session.commit = string(git.get("commit_hash"))
        subagent = mapping(meta.get("source")).get("subagent")
        spawner = mapping(mapping(subagent).get("thread_spawn")).get("parent_thread_id")
        session.parent = string(meta.get("parent_thread_id") or spawner or meta.get("forked_from_id"))
        if subagent or meta.get("thread_source") == "subagent":
            self.memo["subagent"] = True
        if isinstance(inherited := meta.get("subagent_history_start_ordinal"), int):
            self.memo["inherited"] = inherited
        if meta.get("history_mode") == "paginated":
            self.memo["account"] = "items"

    def _event(self, event: Record) -> Iterator[Said]:
        kind = event.get("type")
        if kind == "item_completed":
            yield from self._item(mapping(event.get("item")))
        elif kind == "agent_message" or kind in _PROMPT_EVENTS:
            if event.get("kind") not in ("environment_context", "user_instructions"):
                yield from self._message("events", kind != "agent_message", event.get("message"))
        elif kind == "thread_name_updated":
            self.session.title = string(event.get("thread_name"))
        elif kind in ("task_complete", "turn_aborted"):
            yield from self.calls.abandon()

    def _message(self, account: str, prompt: bool, content: object, key: str = "") -> Iterator[Said]:
        self.memo.setdefault("account", account)
        self._unconfirmed.clear()
        if content is None:
            self.session.skipped[NO_CONTENT] += 1
        text = _typed(content) if prompt else text_of(content)
        if not text.strip():
            return
        yield from self.calls.abandon()
        words = f"{prompt}:{fingerprint(text)}"
        retold = self.memo.get("words") == words and self.memo.get("teller") != account
        if not retold:
            self.memo.update(words=words, teller=account)
            yield self._said(prompt, text, key)

    def _said(self, prompt: bool, text: str, key: str = "") -> Said:
        speaker = sides(self.memo.get("subagent"))[not prompt]
        return Said(speaker, text, key or self.key_for(self._written, text), parse_time(self._written))

    def _item(self, item: Record) -> Iterator[Said]:
        kind, key = item.get("type"), string(item.get("id"))
        if kind in ("UserMessage", "AgentMessage"):
            yield from self._message("items", kind == "UserMessage", item.get("content"), key)
        elif kind == "Plan":
            yield replace(self._said(False, string(item.get("text")), key), speaker="plan")
        elif call := _completed_call(item, self.session.cwd):
            self.calls.waiting.pop(key, None)
            yield replace(
                call, key=key or self.key_for(self._written, call.text), time=parse_time(self._written)
            )
        elif kind not in (*_QUIET_ITEMS, "SubAgentActivity"):
            self.session.skipped[UNKNOWN_RECORD] += 1

    def _model_item(self, item: Record) -> Iterator[Said]:
        kind, key, account = item.get("type"), string(item.get("call_id")), self.memo.get("account")
        name = string(item.get("name")) or "shell"
        if kind == "message" and not account:
            yield from self._unreported_message(item)
        elif kind == "agent_message" and self.memo.get("subagent"):
            if brief := _brief(item):
                yield self._said(True, brief, string(item.get("id")))
        elif kind in _CALLS and (account != "items" or name in _CALLS_WITHOUT_ITEM):
            yield from self._confirmed()
            yield from self.calls.start(key, _tool_name(item), _arguments(item), parse_time(self._written))
        elif kind in _OUTPUTS and (call := self.calls.waiting.get(key)):
            output = text_of(item.get("output"))
            yield from self.calls.finish(key, _error(output))
            if call.tool == "request_user_input" and (answers := _answers(output)):
                yield Said("user", answers, f"{key}:answer", parse_time(self._written))
        elif kind == "web_search_call" and account != "items":
            call = tool_call("web_search", mapping(item.get("action")), "", time=parse_time(self._written))
            yield replace(call, key=self.key_for(self._written, call.text))

    def _unreported_message(self, item: Record) -> Iterator[Said]:
        content = item.get("content")
        if item.get("role") == "assistant":
            yield from self._confirmed()
            yield from self.calls.abandon()
            yield self._said(False, text_of(content))
        elif item.get("role") in USER_ROLES:
            self.session.cwd = self.session.cwd or text_of(content).partition("<cwd>")[2].partition("<")[0]
            if text := _typed(content):
                self._unconfirmed.append(Said("user", text, time=parse_time(self._written)))

    def _confirmed(self) -> Iterator[Said]:
        while self._unconfirmed:
            prompt = self._unconfirmed.pop(0)
            yield replace(self._said(True, prompt.text), time=prompt.time)


def _typed(content: object) -> str:
    parts = (without_injected(text) for text in texts(content) if not text.startswith(_INJECTED))
    text = "\n\n".join(filter(None, parts))
    if text.lstrip().startswith(("# Context from my IDE setup:", "# Files mentioned by the user:")):
        return text.partition("## My request for Codex:")[2].strip() or text
    return text


def _brief(message: Record) -> str:
    """Return what an agent higher up sent to this one. Answers from below are in their own sessions."""
    parts = (part.get("text") or part.get("encrypted_content") for part in mappings(message.get("content")))
    text = "".join(part for part in map(string, parts) if not part.startswith(_SEALED))
    envelope, _, payload = text.partition("Payload:\n")
    return "" if "FINAL_ANSWER" in envelope else payload


def _completed_call(item: Record, cwd: str) -> Said | None:
    kind = item.get("type")
    output = string(item.get("aggregated_output") or item.get("stderr"))
    if kind == "CommandExecution":
        call = tool_call("shell", item, cwd)
    elif kind == "FileChange":
        changes = mapping(item.get("changes"))
        paths = [*changes, *(string(mapping(change).get("move_path")) for change in changes.values())]
        changed = tuple(relative(path, cwd) for path in paths if path)
        call = Said("tool", ", ".join(changed), tool="apply_patch", changed=changed)
    elif kind == "McpToolCall":
        call = tool_call(
            f"mcp__{item.get('server')}__{item.get('tool')}", mapping(item.get("arguments")), cwd
        )
        error = string(mapping(item.get("error")).get("message"))
        output = error or text_of(mapping(item.get("result")).get("content"))
    elif kind in ("WebSearch", "ImageView"):
        call = tool_call(str(kind), item, cwd)
    elif kind == "SubAgentActivity" and item.get("kind") == "started":
        call = Said("tool", string(item.get("agent_path")), tool="spawn_agent")
    else:
        return None
    went_wrong = item.get("exit_code") or item.get("status") in ("failed", "declined")
    return failed(call, output) if went_wrong else call


def _tool_name(call: Record) -> str:
    name, namespace = string(call.get("name")) or "shell", string(call.get("namespace"))
    return f"{namespace}__{name}" if namespace.startswith("mcp__") else name


def _arguments(call: Record) -> Record:
    given = call.get("arguments", call.get("action"))
    arguments = decoded(given)
    if questions := mappings(arguments.get("questions")):
        return {"query": " ".join(string(question.get("question")) for question in questions)}
    return arguments or {"input": call.get("input")}


def _answers(output: str) -> str:
    answers = mapping(decoded(output).get("answers")).values()
    return "\n".join(", ".join(texts(mapping(answer).get("answers"))) for answer in answers)


def _error(output: str) -> str | None:
    wrapped = decoded(output) if output.startswith('{"output"') else {}
    if wrapped:
        return string(wrapped.get("output")) if mapping(wrapped.get("metadata")).get("exit_code") else None
    preamble, _, printed = output.partition("Output:\n")
    if code := _EXIT_CODE.search(preamble[:500]):
        return None if code[1] == "0" else printed
    return output if _REFUSAL.match(output) else None


def _title(path: str, session_id: str) -> str:
    for folder in Path(path).parents[:5]:
        with suppress(OSError):
            index = folder / "session_index.jsonl"
            return _titles(file_log(_NAME, str(index))).get(session_id, "")
    return ""


@lru_cache(maxsize=1)
def _titles(index: Log) -> dict[str, str]:
    return {string(row.get("id")): string(row.get("thread_name")) for row in records(index.path, Counter())}


def _read(log: Log, session: Session) -> Iterator[Said]:
    for number, said in enumerate(_Rollout(log, session).read()):
        if number == 0:
            session.title = _title(log.path, session.id) or session.title
        yield said


def _homes() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]


def _recognises(_path: str, head: bytes) -> bool:
    return any(
        (b'"payload"' in line and _RECORD.search(line)) or _OLDEST_RECORD.match(line)
        for line in json_lines(head)
    )


SOURCE = Source(_NAME, "Codex", _homes, _recognises, lambda path: [file_log(_NAME, path)], _read)
