"""The two HTTP back ends: OpenAI-compatible and Anthropic."""

import re
from collections.abc import Callable
from typing import Any

from indexer.text.tokens import estimated_tokens
from memkit.llm.exchange import (
    FilteredError,
    ModelError,
    Prompt,
    RejectedError,
    Reply,
    TooLongError,
)
from memkit.llm.http import Endpoint, key_headers, with_route

ANTHROPIC_URL = "https://api.anthropic.com"

# No tokenizer gets more bytes of dialogue into a token, and no server keeps fewer tokens of a long prompt.
_MOST_BYTES_PER_TOKEN, _FEWEST_TOKENS_KEPT = 6.5, 1000


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block.get("type") == "text")
    return content if isinstance(content, str) else ""


def _reply(destination: str, text: str, finish: Any) -> Reply:
    if finish in ("content_filter", "refusal"):
        raise FilteredError(f"{destination} filtered its reply. Try another model.")
    return Reply(text, bool(re.search("(?i)length|max_|context|limit|abort|pause", str(finish))))


def _was_cut_short(prompt: Prompt, tokens_read: int) -> bool:
    """Return whether the server read only a part. Ollama keeps what fits its context, and answers 200."""
    text = "".join(prompt)
    # It keeps all of its context, or half and a few tokens. A digit is often a token by itself.
    most = estimated_tokens(text) + sum(map(str.isdigit, text))
    fills_a_context = (tokens_read + 1) % 1024 <= 4 and most > tokens_read
    too_few = tokens_read * _MOST_BYTES_PER_TOKEN < len(text.encode(errors="replace"))
    return tokens_read >= _FEWEST_TOKENS_KEPT and (too_few or fills_a_context)


class OpenAiBackend:
    def __init__(self, url: str, model: str, key: str, timeout: float, notify: Callable[[str], None]):
        self._endpoint = Endpoint(
            with_route(url, "/chat/completions"), key_headers(url, key), timeout, notify
        )
        self._model = model
        self._is_reasoning_model = False
        self.destination = f"{model} at {self._endpoint.host}"

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        try:
            answer = self._endpoint.post(self._body(prompt, reply_tokens))
        except RejectedError as error:
            if self._is_reasoning_model or not re.search("max_completion_tokens|temperature", str(error)):
                raise
            self._is_reasoning_model = True
            return self.send(prompt, reply_tokens)
        try:
            choice = answer["choices"][0]
            text, finish = _text_of(choice["message"].get("content")), choice.get("finish_reason")
            read = (answer.get("usage") or {}).get("prompt_tokens")
        except (LookupError, TypeError, AttributeError):
            raise ModelError(f"{self.destination} sent no chat completion. Check `llm.api`.") from None
        if isinstance(read, int) and _was_cut_short(prompt, read):
            raise TooLongError(
                f"{self.destination} read only {read:,} tokens of a longer prompt. "
                "Give the server a larger context, or lower `llm.context_tokens`."
            )
        return _reply(self.destination, text, finish)

    def _body(self, prompt: Prompt, reply_tokens: int) -> dict[str, Any]:
        roles = (("system", prompt.instructions), ("user", prompt.message))
        body = {"model": self._model, "messages": [{"role": role, "content": text} for role, text in roles]}
        if self._is_reasoning_model:  # these take no temperature, and their thinking counts as reply
            return {**body, "max_completion_tokens": 4 * reply_tokens}
        return {**body, "max_tokens": reply_tokens, "temperature": 0}


class AnthropicBackend:
    def __init__(self, url: str, model: str, key: str, timeout: float, notify: Callable[[str], None]):
        base = re.sub(r"(/v1)?(/messages)?/*(?=\?|$)", "", url or ANTHROPIC_URL, count=1)
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
        self._endpoint = Endpoint(with_route(base, "/v1/messages"), headers, timeout, notify)
        self._model = model
        self.destination = f"{model} at {self._endpoint.host}"

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        answer = self._endpoint.post(
            {
                "model": self._model,
                "max_tokens": reply_tokens,
                "system": prompt.instructions,
                "messages": [{"role": "user", "content": prompt.message}],
            }
        )
        try:
            return _reply(self.destination, _text_of(answer["content"]), answer.get("stop_reason"))
        except (LookupError, TypeError, AttributeError):
            raise ModelError(f"{self.destination} sent no message. Check `llm.api`.") from None
