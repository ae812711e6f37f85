"""Codex: `sessions/<date>/rollout-<time>-<id>.jsonl`, or `.jsonl.zst` once it is old.

A log tells each message up to three times. Completed items are the best account, older versions have
events instead, and the oldest have only what was sent to the model, mixed with injected text.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from indexer.syntax.turns import ANSWER
from memkit.format.injected import without_injected
from memkit.sources import codex_calls, codex_files
from memkit.sources.calls import failed, succeeded, tool_call
from memkit.sources.dialogs import choices_in
from memkit.sources.homes import homes_in
from memkit.sources.jsonl import ZSTD_MAGIC, Reader, json_lines, open_log
from memkit.sources.model import STOPPED, USER_ROLES, Log, Said, Session, Source, fingerprint, sides
from memkit.sources.shapes import Record, decoded, mapping, mappings, parse_time, string, text_of, texts

_HOMES = homes_in("CODEX_HOME", "~/.codex", "sessions", "archived_sessions")
_RECORD = re.compile(rb'"type": ?"(?:session_meta|response_item|event_msg|turn_context)"')
_OLDEST_RECORD = re.compile(rb'\{"record_type": ?"state"|\{"id":.{0,100}"timestamp":.{0,50}"instructions":')
_ID_IN_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NOISE = "inter_agent_communication_metadata reasoning token_usage_record world_state"
_PROMPT_EVENTS = tuple(f"{role}_message" for role in USER_ROLES)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_CALLS_WITHOUT_ITEM = ("update_plan", "request_user_input")
_QUIET_ITEMS = ("Reasoning", "ContextCompaction", "Extension", "HookPrompt", "CollabAgentToolCall")
_RECAP_OPENING = "Another language model started to solve this problem"
_INJECTED = ("# AGENTS.md instructions", "<skill>", _RECAP_OPENING)
_CHORES = ("guardian", "guardian_review", "compact", "memory_consolidation")  # sessions that nobody asked for
_IMPORT_MARK = "<EXTERNAL SESSION IMPORTED>"
_HEAD_BYTES = 64 * 1024
_SEALED = "gAAAA"  # how text that the provider encrypted begins


class _Rollout(Reader):
    noise = frozenset(_NOISE.split())

    def __init__(self, log: Log, session: Session) -> None:
        super().__init__(log, session)
        self._written: object = None  # the current record's timestamp
        self._unconfirmed: list[Said] = []  # prompts sent to the model, in case no event tells of them
        self._goal: Said | None = None  # held back, in case a prompt repeats it
        self._last_prompt = ""
        self._asked: Record = {}  # the arguments of the latest dialog
        self._script: Said | None = None  # under way, in a log whose items tell what it does
        self._copies = codex_files.Copies(log.path, session)

    @property
    def _time(self) -> datetime | None:
        return parse_time(self._written)

    def settled(self) -> bool:
        is_waiting = self._unconfirmed or self._goal or self._script or self._copies.active
        return super().settled() and not is_waiting

    def take(self, record: Record) -> Iterator[Said]:
        if self.memo.get("chore"):
            return
        copies = self._copies
        if "inherited" not in self.memo:
            was_copying = copies.active
            copies.follow(record)
            if was_copying and not copies.active:  # what a copied turn left open is not this session's
                self.calls.waiting.clear()
                self._unconfirmed.clear()
                self._goal = None
                self.memo.pop("words", None)
        for said in self._record(record):
            if not copies.active:
                yield said
            elif not (copies.original_is_here or self.memo.get("subagent")):
                yield said if said is STOPPED else replace(said, copied=True)

    def _record(self, record: Record) -> Iterator[Said]:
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
        elif kind == "compacted":
            summary = string(payload.get("message"))
            summary = summary.partition("\n")[2] if summary.startswith(_RECAP_OPENING) else summary
            yield Said("recap", summary, f"{self._written}:recap", self._time)
        elif kind == "event_msg":
            yield from self._event(payload)
        elif kind in ("response_item", "message", *_CALLS, *_OUTPUTS):
            yield from self._model_item(payload or record)
        elif kind not in self.noise and "record_type" not in record:
            self.session.skip_unknown()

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
        originator = string(meta.get("originator"))  # front ends for people run `exec` through the SDK
        if originator == "codex_exec" or (meta.get("source") == "exec" and "sdk" not in originator):
            session.unattended = True
        subagent = mapping(meta.get("source")).get("subagent")
        spawner = mapping(mapping(subagent).get("thread_spawn")).get("parent_thread_id")
        session.parent = string(meta.get("parent_thread_id") or spawner or meta.get("forked_from_id"))
        if subagent or meta.get("thread_source") == "subagent":
            self.memo["subagent"] = True
        kinds = (subagent, mapping(subagent).get("other"), meta.get("thread_source"))
        if any(kind in _CHORES for kind in kinds) or "internal" in mapping(meta.get("source")):
            self.memo["chore"] = True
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
        elif kind == "thread_goal_updated":
            self._note_goal(event)
        elif kind == "thread_rolled_back" and isinstance(prompts := event.get("num_turns"), int):
            self.exchanges.take_back(prompts)
        elif kind in ("task_complete", "turn_aborted"):
            yield from self._held_goal()
            self._script = None
            yield from self.calls.stop() if event.get("reason") == "interrupted" else self.calls.abandon()

    def _note_goal(self, event: Record) -> None:
        """Hold a goal that the user set. The event also reports progress, and goals that the agent sets."""
        objective = string(mapping(event.get("goal")).get("objective"))
        key = f"goal:{fingerprint(objective)}"
        is_new, self.memo["goal"] = key != self.memo.get("goal"), key
        by_agent = event.get("turnId") or any(c.tool == "create_goal" for c in self.calls.waiting.values())
        if objective and is_new and not by_agent and not self._last_prompt.endswith(f"/goal {objective}"):
            self._goal = self._said(True, f"/goal {objective}", f"{self._written}:{key}")

    def _held_goal(self, prompt: str = "") -> Iterator[Said]:
        goal, self._goal = self._goal, None
        if goal and goal.text.removeprefix("/goal ") != prompt.strip().removeprefix("/goal "):
            yield goal

    def _message(self, account: str, prompt: bool, content: object, key: str = "") -> Iterator[Said]:
        self.memo.setdefault("account", account)
        self._unconfirmed.clear()
        if content is None:
            self.session.skip_empty()
        text = _typed(content) if prompt else text_of(content)
        if not text.strip():
            return
        yield from self._held_goal(text if prompt else "")
        yield from self.calls.abandon()
        words = f"{prompt}:{fingerprint(text)}"
        retold = self.memo.get("words") == words and self.memo.get("teller") != account
        if not retold:
            self.memo.update(words=words, teller=account)
            if prompt:
                self._last_prompt = text.strip()
                self.exchanges.begin()
            yield self._said(prompt, text, key)

    def _said(self, prompt: bool, text: str, key: str = "") -> Said:
        speaker = "client" if text == _IMPORT_MARK else sides(self.memo.get("subagent"))[not prompt]
        return Said(speaker, text, key or self.key_for(self._written, text), self._time)

    def _item(self, item: Record) -> Iterator[Said]:
        kind, key = item.get("type"), string(item.get("id"))
        if kind in ("UserMessage", "AgentMessage"):
            yield from self._message("items", kind == "UserMessage", item.get("content"), key)
        elif kind == "Plan":
            yield replace(self._said(False, string(item.get("text")), key), speaker="plan")
        elif completed := codex_calls.completed_call(item, self.session.cwd):
            call, output = completed
            yield from self._held_goal()
            self.calls.waiting.pop(key, None)
            self._script = self._script if call.error is None else None
            call.key, call.time = key or self.key_for(self._written, call.text), self._time
            yield from succeeded(call, output) if call.error is None else [call]
            if item.get("status") == "declined":
                yield STOPPED
        elif kind not in (*_QUIET_ITEMS, "SubAgentActivity"):
            self.session.skip_unknown()

    def _model_item(self, item: Record) -> Iterator[Said]:
        kind, key, account = item.get("type"), string(item.get("call_id")), self.memo.get("account")
        name = string(item.get("name")) or "shell"
        if kind == "message" and not account:
            yield from self._unreported_message(item)
        elif kind == "agent_message" and self.memo.get("subagent"):
            if brief := _brief(item):
                yield self._said(True, brief, string(item.get("id")))
        elif kind == "custom_tool_call" and name == "exec":
            yield from self._start_script(key, string(item.get("input")))
        elif kind in _CALLS and (account != "items" or name in _CALLS_WITHOUT_ITEM):
            yield from self._confirmed()
            name, arguments = codex_calls.tool_name(item), codex_calls.arguments_of(item)
            self._asked = arguments if name == "request_user_input" else self._asked
            yield from self.calls.start(key, name, arguments, self._time)
        elif kind in _OUTPUTS:
            yield from self._result(key, text_of(item.get("output")))
        elif kind == "web_search_call" and account != "items":
            call = tool_call("web_search", mapping(item.get("action")), "", time=self._time)
            yield replace(call, key=self.key_for(self._written, call.text))

    def _start_script(self, key: str, script: str) -> Iterator[Said]:
        calls = codex_calls.script_calls(script, self.session.cwd)
        for call, own in zip(calls, (key, f"{key}:patch"), strict=False):
            call.key, call.time = own, self._time
        if self.memo.get("account") == "items":
            self._script = calls[0]
            return
        yield from self._confirmed()
        for call in calls:
            yield from self.calls.hold(call)

    def _result(self, key: str, output: str) -> Iterator[Said]:
        call, error, time = self.calls.waiting.get(key), codex_calls.error_in(output), self._time
        if self._script and self._script.key == key:
            script, self._script = self._script, None
            if output.startswith("Script failed"):  # before any item could tell of it
                yield failed(script, error or "")
        elif call and call.tool == "request_user_input" and (result := decoded(output)):
            yield from self.calls.finish(key)
            choices = list(choices_in(self._asked, result))
            yield Said("agent", "\n".join(filter(None, (c.meaning for c in choices))), f"{key}:meaning", time)
            yield Said("user", "\n".join(c.answer for c in choices), f"{key}:answer", time, mark=ANSWER)
        elif call:
            yield from self.calls.finish(f"{key}:patch", error if "patch" in (error or "")[:200] else None)
            yield from self.calls.finish(key, error, codex_calls.printed(output))
            if output.startswith(("exec command rejected by user", "patch rejected by user")):
                yield STOPPED

    def _unreported_message(self, item: Record) -> Iterator[Said]:
        content = item.get("content")
        if item.get("role") == "assistant":
            yield from self._confirmed()
            yield from self.calls.abandon()
            yield self._said(False, text_of(content))
        elif item.get("role") in USER_ROLES:
            self.session.cwd = self.session.cwd or text_of(content).partition("<cwd>")[2].partition("<")[0]
            if text := _typed(content):
                self._unconfirmed.append(Said("user", text, time=self._time))

    def _confirmed(self) -> Iterator[Said]:
        yield from self._held_goal(self._unconfirmed[-1].text if self._unconfirmed else "")
        while self._unconfirmed:
            self.exchanges.begin()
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


def _read(log: Log, session: Session) -> Iterator[Said]:
    for number, said in enumerate(_Rollout(log, session).read()):
        if number == 0:
            session.title = codex_files.title_of(log.path, session.id) or session.title
        yield said


def _recognises(path: str, head: bytes) -> bool:
    if head.startswith(ZSTD_MAGIC) and ".jsonl." in path:
        with open_log(path, Counter()) as file:
            head = file.read(_HEAD_BYTES)
    return any(
        (b'"payload"' in line and _RECORD.search(line)) or _OLDEST_RECORD.match(line)
        for line in json_lines(head)
    )


SOURCE = Source("codex", "Codex", _HOMES, _recognises, _read)
