"""The user's model: a back end behind redaction and a cache."""

import hashlib
import json
import re
from pathlib import Path

from indexer.syntax.files import unix_lines
from indexer.text.printable import printable
from memkit.llm.apis import AnthropicBackend, OpenAiBackend
from memkit.llm.command import CommandBackend
from memkit.llm.exchange import (
    Backend,
    ModelError,
    Prompt,
    RejectedError,
    Reply,
    TooLongError,
    UnusableModelError,
)
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

HOW_TO_SET_UP = """\
No model is configured. Choose one:
  memkit config set llm.command "claude -p"
  memkit config set llm.url http://localhost:11434/v1 && memkit config set llm.model NAME"""

_SMALLEST_CONTEXT = 1024
_LONGEST_REPLY = 4096
_ROOM_TO_THINK = 16000
_TAG = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|reflection|scratchpad|analysis)"
_OPENS = rf"(?:<{_TAG}>|\[{_TAG}\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|?>{_TAG})"
_CLOSES = (
    rf"(?:</{_TAG}>|\[/{_TAG}\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
    r"|<\|channel\|>final<\|message\|>|\.\.\.done thinking\.)"
)
# A block opens a line. Some chat templates put the opening tag in the prompt, so only the closing one comes.
_THINKING = re.compile(
    rf"^[ \t]*(?:{_OPENS}.*?(?:{_CLOSES}|\Z))+|\A(?:(?!^{_OPENS}).)*?(?:^{_CLOSES}|{_CLOSES}[ \t\r]*$)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


class Model:
    """Sends prompts to a back end, redacting both ways and caching replies."""

    def __init__(self, workspace: Workspace, backend: Backend) -> None:
        settings = workspace.settings
        self._workspace = workspace
        self._backend = backend
        self._identity = [settings[f"llm.{key}"] for key in ("api", "url", "model", "command")]
        context: int = max(_SMALLEST_CONTEXT, settings["llm.context_tokens"])
        self.reply_tokens = min(_LONGEST_REPLY, context // 4)
        self.prompt_tokens = context - self.reply_tokens
        self.destination = backend.destination
        self._reply_cap = self.reply_tokens

    def ask(self, prompt: Prompt) -> Reply:
        """Return the reply. Raises `ModelError` once the retries are used up."""
        if cached := self.cached(prompt):
            return cached
        try:
            reply = self._send(prompt._replace(message=self._clean(prompt.message)))
        except ModelError as error:
            raise type(error)(self._clean(str(error))) from None
        if reply.text:  # an empty reply is more often a hiccup than an answer
            file = self._cache_file(prompt)
            private_folder(file.parent)
            write_atomically(file, json.dumps(reply).encode(), durable=False, new_mode=0o600)
        return reply

    def _send(self, prompt: Prompt) -> Reply:
        """Return the reply without its thinking. A model that thinks past the cap gets more room, once."""
        reply = self._backend.send(prompt, self._reply_cap)
        text = self._clean(_THINKING.sub("", reply.text)).strip()
        if text or not reply.cut_off:
            return reply._replace(text=text)
        if self._reply_cap == self.reply_tokens:
            self._reply_cap += _ROOM_TO_THINK
            try:
                return self._send(prompt)
            except (TooLongError, RejectedError):  # the server has no such room
                self._reply_cap = self.reply_tokens
        raise ModelError(
            f"{self.destination} used up its reply on thinking. Turn its thinking off, or name another model."
        )

    def cached(self, prompt: Prompt) -> Reply | None:
        try:
            text, cut_off = json.loads(self._cache_file(prompt).read_bytes())
            return Reply(self._clean(text), bool(cut_off))  # the user's patterns may have grown since
        except (OSError, ValueError, TypeError, AttributeError):
            return None

    def _clean(self, text: str) -> str:
        text = printable(unix_lines(text.encode(errors="replace").decode()))
        if len(key := self._workspace.settings["llm.key"].strip()) >= 12:  # shorter ones are placeholders
            text = text.replace(key, "…")
        return self._workspace.redactor.redact(text)

    def _cache_file(self, prompt: Prompt) -> Path:
        key = hashlib.sha256(json.dumps([self._identity, self.reply_tokens, prompt]).encode()).hexdigest()
        return self._workspace.state / local_files.COMPACTION / "replies" / f"{key[:32]}.json"


def configured_model(workspace: Workspace) -> Model | None:
    """Return the user's model, or None if there is none."""
    backend = configured_backend(workspace)
    return Model(workspace, backend) if backend else None


def configured_backend(workspace: Workspace) -> Backend | None:
    """Return the back end that the user's settings name. An address wins over a command."""
    settings = workspace.settings
    api, url, name, key, command = (
        settings[f"llm.{part}"].strip() for part in ("api", "url", "model", "key", "command")
    )
    if command and not url:
        return CommandBackend(command, settings["llm.timeout"])
    if api not in ("openai", "anthropic"):
        raise UnusableModelError(f"`llm.api` is `{api}`. Set it to openai or anthropic.")
    if api == "openai" and not url:
        return None
    if not name:
        raise UnusableModelError("The model has no name. Set `llm.model` or MEMKIT_LLM_MODEL.")
    backend = AnthropicBackend if api == "anthropic" else OpenAiBackend
    return backend(url, name, key, settings["llm.timeout"], workspace.notify)
