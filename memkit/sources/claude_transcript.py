"""Reading one file of Claude Code: a session's own log, or a sub-agent's."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from memkit.format.injected import without_injected
from memkit.machine.unattended import CLAUDE_ENTRY_POINTS
from memkit.sources import claude_prompts
from memkit.sources.calls import pull_request, typed_command
from memkit.sources.claude_prompts import PromptQueue
from memkit.sources.jsonl import Reader, records
from memkit.sources.model import STOPPED, USER_ROLES, Log, Said, Session, Speaker, fingerprint, sides
from memkit.sources.rewinds import parent_in
from memkit.sources.shapes import Record, blocks, mapping, parse_time, string, text_of, texts

_NOISE = """agent-color agent-name agent-setting api-request api-request-blob api-request-route
    api-request-shape atis-latch attribution-snapshot call-started content-replacement cost-state
    file-history-snapshot last-prompt mode permission-mode progress result system tag tools-used
    worktree-state"""
_TITLE_RANKS = {"plan": 1, "summary": 2, "ai-title": 3, "custom-title": 4}
_TITLE_KEYS = {"ai-title": "aiTitle", "custom-title": "customTitle"}
_DELEGATING_TOOLS = ("Task", "Agent")
_TYPED_COMMAND = "!"  # in place of a call id: its output is in the next record of the user


class Transcript(Reader):
    noise = frozenset(_NOISE.split())

    def __init__(self, log: Log, session: Session, subagents: dict[str, str]) -> None:
        super().__init__(log, session)
        self.unread_subagents = subagents  # id -> path
        self._subagents_with_files = frozenset(subagents)
        self._queue = PromptQueue()
        # A bare command, with its record. It is a prompt only if the agent answers it.
        self._command: tuple[str, Record] | None = None
        self._summaries: dict[str, str] = {}
        self._reply_id = ""
        self._subagent_texts: Counter[str] = Counter()
        self._delegations: set[str] = set()  # calls whose sub-agent has not answered
        self._put_to_user: dict[str, Record] = {}  # the arguments of dialogs and plans that await an answer
        self._warming_up = False

    def settled(self) -> bool:
        is_waiting = self._queue or self._delegations or self._put_to_user or self._command
        return super().settled() and not is_waiting

    def read(self) -> Iterator[Said]:
        yield from super().read()
        yield from self.calls.finish(_TYPED_COMMAND)  # a later read marks it, should it fail

    def take(self, record: Record) -> Iterator[Said]:
        kind = string(record.get("type"))
        self._note_title(kind, record)
        if kind == "assistant" or kind in USER_ROLES:
            self._note_session(record)
            content = mapping(record.get("message")).get("content", record.get("message"))
            if not isinstance(content, str | list):
                self.session.skip_empty()
            elif kind == "assistant":
                yield from self._reply(record, content)
            else:
                yield from self._results(record, content)
                yield from self._prompt(record, content)
        elif kind == "attachment":
            yield from self._attachment(record)
        elif kind == "queue-operation":
            yield from self._queue.apply(record)
            yield from self._background_report(record, record.get("content"))
        elif kind == "pr-link":
            yield from self._pull_request(record)
        elif kind not in self.noise and kind not in _TITLE_RANKS:
            self.session.skip_unknown()
        if not self._command or record is not self._command[1]:
            note = self.exchanges.reply if kind == "assistant" else self.exchanges.other
            note(string(record.get("uuid")), parent_in(record, "parentUuid"))

    def _pull_request(self, record: Record) -> Iterator[Said]:
        """Yield the session's pull request, unless the client only repeats it."""
        url = string(record.get("prUrl"))
        if url and self.session.id and self.memo.get("request") != fingerprint(url):
            self.memo["request"] = fingerprint(url)
            yield pull_request(url, parse_time(record.get("timestamp")))

    def _note_session(self, record: Record) -> None:
        session = self.session
        if not session.id and (first := string(record.get("sessionId"))):
            name = Path(self.log.path).stem
            continues = first != name and _has_own_session_id(self.log.path)
            session.id, session.parent = (name, first) if continues else (first, "")
        session.parent = session.parent or string(mapping(record.get("forkedFrom")).get("sessionId"))
        session.cwd = session.cwd or string(record.get("cwd"))
        if not record.get("isSidechain") or not session.branch:  # a sub-agent may have a worktree of its own
            session.note_branch(string(record.get("gitBranch")))
        if entrypoint := string(record.get("entrypoint")):
            self.note_driver(entrypoint in CLAUDE_ENTRY_POINTS)

    def _note_title(self, kind: str, record: Record) -> None:
        """Take a title from the record. A summary counts only if it names a record of this log."""
        if uuid := string(record.get("uuid")):
            self._set_title("summary", self._summaries.pop(uuid, ""))
        if kind == "summary":
            leaf, summary = string(record.get("leafUuid")), string(record.get("summary"))
            if leaf in self.exchanges:
                self._set_title(kind, summary)
            else:
                self._summaries[leaf] = summary
        elif kind in _TITLE_KEYS:
            self._set_title(kind, string(record.get(_TITLE_KEYS[kind])))

    def _set_title(self, kind: str, title: str) -> None:
        if title and _TITLE_RANKS[kind] >= self.memo.get("title", 0):
            self.session.title, self.memo["title"] = title, _TITLE_RANKS[kind]

    def _said(self, record: Record, speaker: Speaker, text: str, part: int = 0) -> Said:
        time = parse_time(record.get("timestamp"))
        if record.get("isSidechain"):
            role = sides(is_subagent=True)[speaker == "agent"]
            said = _delegated(string(record.get("agentId")), role, text, time)
            self._subagent_texts[said.key] += 1
            repeats = self._subagent_texts[said.key] - 1
            return replace(said, key=f"{said.key}:{repeats}") if repeats else said
        uuid = string(record.get("uuid")) or self.key_for(record.get("timestamp"), text)
        return Said(speaker, text, f"{uuid}:{part}" if part else uuid, time)

    def _prompt(self, record: Record, content: object) -> Iterator[Said]:
        whole, origin = text_of(content), mapping(record.get("origin")).get("kind")
        if record.get("isSidechain"):
            yield from self._brief(record, content)
        elif record.get("isCompactSummary") or whole.startswith(claude_prompts.RECAP_OPENING):
            yield self._said(record, "recap", claude_prompts.recap(whole))
        elif record.get("isMeta"):
            return
        elif origin not in (None, "human") or claude_prompts.is_notification(whole):
            self._queue.note_notification()
            yield from self._background_report(record, content)
            if origin in (None, "human"):  # what the user had typed may be in the same record
                yield from self._typed(record, content)
        else:
            if any(text.startswith(claude_prompts.INTERRUPTION) for text in texts(content)):
                yield from self.calls.stop()
            elif whole.startswith("<bash-input>"):
                said = self._said(record, "tool", claude_prompts.between(whole, "bash-input"))
                yield from self.calls.hold(typed_command(said.text, said.key, said.time), _TYPED_COMMAND)
            if whole.startswith("<bash-") and "<bash-stderr>" in whole:
                yield from self.calls.finish(_TYPED_COMMAND, claude_prompts.shell_error(record, whole))
            if whole:
                command = claude_prompts.bare_command(whole)
                self._command = (command, record) if command else None
            yield from self._typed(record, content)

    def _brief(self, record: Record, content: object) -> Iterator[Said]:
        is_meta = record.get("isMeta") or record.get("isCompactSummary")
        if not is_meta and (text := claude_prompts.typed(content)):
            self._warming_up = text == "Warmup"
            if not self._warming_up:
                yield self._said(record, "user", text)

    def _typed(self, record: Record, content: object) -> Iterator[Said]:
        if not (text := claude_prompts.typed(content)):
            return
        yield from self._begin_exchange(record, text)
        plan, feedback = claude_prompts.carried_plan(record, text)
        said = self._said(record, "plan" if plan else "user", plan or text)
        origin = mapping(record.get("origin")).get("kind")
        said.typed = origin == "human" or record.get("promptSource") == "typed"
        if record.get("isVisibleInTranscriptOnly") or record.get("promptSource") == "system":
            said.speaker = "client"
        yield said
        if plan:
            self._set_title("plan", plan.partition("\n")[0].lstrip("# ") if plan[0] == "#" else "")
        if feedback:
            yield Said("user", feedback, f"{said.key}:feedback", said.time)

    def _begin_exchange(self, record: Record, text: str) -> Iterator[Said]:
        yield from self.calls.abandon()
        self._delegations.clear()
        self._put_to_user.clear()
        stopped = self.memo.pop("stopped", False)  # what was queued had been typed before that
        yield from self._queue.note_prompt(text)
        if stopped:
            yield STOPPED
        self.exchanges.begin(string(record.get("uuid")), parent_in(record, "parentUuid"))

    def _attachment(self, record: Record) -> Iterator[Said]:
        attachment = mapping(record.get("attachment"))
        yield from self._background_report(record, attachment.get("prompt"))
        if attachment.get("type") != "queued_command" or attachment.get("isMeta"):
            return
        origin = mapping(attachment.get("origin")).get("kind", "human")
        text = claude_prompts.typed(attachment.get("prompt"))
        if text and origin == "human" and attachment.get("commandMode", "prompt") == "prompt":
            self._note_session(record)
            if self._queue.note_attachment(text):
                yield self._said(record, "user", text)

    def _reply(self, record: Record, content: object) -> Iterator[Said]:
        message = mapping(record.get("message"))
        model, reply_id = string(message.get("model")), string(message.get("id"))
        is_client_text = model == "<synthetic>" or record.get("isApiErrorMessage")
        if is_client_text or (self._warming_up and record.get("isSidechain")):
            return
        if not record.get("isSidechain"):
            self.session.model = model or self.session.model
            if reply_id != self._reply_id or (not reply_id and texts(content)):
                yield from self.calls.abandon()
            self._reply_id = reply_id
            if self._command:
                (text, command), self._command = self._command, None
                yield from self._begin_exchange(command, text)
                yield self._said(command, "user", text)
            yield from self._queue.delivered()
        time, part = parse_time(record.get("timestamp")), 0
        for block in blocks(content):
            if (text := text_of(block)).strip():
                yield self._said(record, "agent", text, part)
                part += 1
            elif block.get("type") in ("tool_use", "server_tool_use"):
                yield from self._call(block, time)

    def _call(self, block: Record, time: datetime | None) -> Iterator[Said]:
        key, name, arguments = string(block.get("id")), string(block.get("name")), mapping(block.get("input"))
        if name in ("AskUserQuestion", "ExitPlanMode"):
            self._put_to_user[key] = arguments
        if name in _DELEGATING_TOOLS and (brief := string(arguments.get("prompt"))):
            self._delegations.add(key)
            yield _delegated("", "brief", brief, time)
        elif name != "AskUserQuestion":  # the questions come back with their answers
            yield from self.calls.start(key, name, arguments, time)

    def _results(self, record: Record, content: object) -> Iterator[Said]:
        details, time = mapping(record.get("toolUseResult")), parse_time(record.get("timestamp"))
        for block in blocks(content):
            if block.get("type") != "tool_result":
                continue
            key, output = string(block.get("tool_use_id")), text_of(block.get("content"))
            # A tool's ordinary output may quote the wording of a dialog.
            may_be_dialog = key not in self.calls.waiting or block.get("is_error")
            error = claude_prompts.error_in(output) if block.get("is_error") else None
            yield from self.calls.finish(key, error, output)
            if key in self._delegations:
                self._delegations.remove(key)
                yield from self._delegation(block, details, time)
            asked = self._put_to_user.pop(key, None)
            if asked is not None and "questions" not in asked:
                yield from claude_prompts.approved_plan(key, string(asked.get("plan")), output, time)
            if may_be_dialog:
                yield from claude_prompts.dialog(key, asked or {}, output, details, time)
            task = mapping(details.get("task"))
            if task.get("task_type") == "local_agent":
                yield from self._report(string(task.get("task_id")), task.get("result"), time)

    def _delegation(self, result: Record, details: Record, time: datetime | None) -> Iterator[Said]:
        agent = string(details.get("agentId"))
        if agent in self.unread_subagents:
            yield from self.subagent(agent)
        elif not result.get("is_error") and (agent or not self._subagents_with_files):
            yield from self._report(agent, details.get("content") or result.get("content"), time)

    def _background_report(self, record: Record, content: object) -> Iterator[Said]:
        for agent, report in map(claude_prompts.report_in, texts(content) if self.session.id else ()):
            yield from self._report(agent, report, parse_time(record.get("timestamp")))

    def _report(self, agent: str, content: object, time: datetime | None) -> Iterator[Said]:
        """A sub-agent's answer as its parent got it, which is all there is when its own log is gone."""
        if agent not in self._subagents_with_files:
            for text in map(without_injected, texts(content)):
                if text and not text.startswith(("agentId:", "Async agent launched")):
                    yield _delegated(agent, "subagent", text, time)

    def subagent(self, agent: str) -> Iterator[Said]:
        path = self.unread_subagents.pop(agent)
        if agent.startswith(("acompact-", "aprompt_suggestion-")):  # the client's own chores
            return
        own = Session(self.session.agent, self.session.id, cwd=self.session.cwd)
        transcript = Transcript(self.log._replace(path=path), own, {})
        try:
            for record in records(path, self.session.skipped, self.noise):
                yield from transcript.take({"agentId": agent, **record, "isSidechain": True})
        except OSError:
            own.skipped["unreadable sub-agent log"] += 1
        self.session.skipped.update(own.skipped)


def _delegated(agent: str, speaker: Speaker, text: str, time: datetime | None) -> Said:
    """Make a brief or a sub-agent's turn, keyed by content: two logs hold it under different ids."""
    author = "brief" if speaker == "brief" else f"subagent:{agent}"
    return Said(speaker, text, f"{author}:{fingerprint(text.strip())}", time)


def _has_own_session_id(path: str) -> bool:
    """Whether any record's session id is the file's name. A continuation starts under its parent's id."""
    wanted = re.compile(rb'"sessionId": ?"%s"' % re.escape(os.fsencode(Path(path).stem)))
    with open(path, "rb") as file:
        window = b""
        while chunk := file.read(1024 * 1024):
            window = window[-512:] + chunk
            if wanted.search(window):
                return True
    return False
