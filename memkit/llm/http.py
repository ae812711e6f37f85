"""The two HTTP back ends, OpenAI-compatible and Anthropic, and their retries."""

import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from indexer.text.dates import now
from memkit.llm.exchange import ModelError, Prompt, Reply, TooLongError, UnusableModelError

ANTHROPIC_URL = "https://api.anthropic.com"

_PAUSES = (0.5, 2.0, 5.0)
_LONGEST_PAUSE = 120.0
_TRANSIENT = frozenset({408, 409, 425, 429, 500, 502, 503, 504, 529})
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large)|too many tokens|n_ctx", re.I)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class RejectedError(UnusableModelError):
    """The server understood the request and will not take it."""


class Endpoint:
    """One address that takes JSON."""

    def __init__(self, url: str, headers: dict[str, str], timeout: float, notify: Callable[[str], None]):
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not url.isprintable():
            raise UnusableModelError("`llm.url` is not an address. Give one like http://localhost:11434/v1.")
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise UnusableModelError("`llm.key` holds a character that no key has. Set it again.")
        self.host = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._is_local = parts.hostname in _LOOPBACK
        self._url, self._headers, self._timeout, self._notify = url, headers, timeout, notify
        self._client: Any = None

    def post(self, body: dict[str, Any]) -> Any:
        response = self._with_retries(body)
        if response.status_code != 200:
            raise self._status_error(response)
        try:
            return response.json()
        except ValueError:
            raise UnusableModelError(f"{self.host} did not answer with JSON. Check `llm.url`.") from None

    def _with_retries(self, body: dict[str, Any]) -> Any:
        import httpx2

        if self._client is None:
            # A proxy from the environment must not see what was meant for this machine alone.
            self._client = httpx2.Client(timeout=self._timeout or None, trust_env=not self._is_local)
        for tries, pause in enumerate((*_PAUSES, None)):
            try:
                response = self._client.post(self._url, json=body, headers=self._headers)
            except httpx2.RequestError as error:
                if tries:  # once more is enough: each try can take the whole time limit
                    raise self._connection_error(error) from None
            else:
                if response.status_code not in _TRANSIENT or pause is None or _is_too_long(response):
                    break
                pause = self._pause_for(response, pause)
            time.sleep(pause or 0)
        return response

    def _pause_for(self, response: Any, default: float) -> float:
        asked = _seconds(response.headers.get("retry-after", ""))
        if asked is None:
            return default
        if asked > _LONGEST_PAUSE:
            raise UnusableModelError(f"{self.host} asks for a pause of {asked:,.0f} s. Try again after it.")
        if asked > 5:
            self._notify(f"{self.host} is busy; waiting {asked:.0f} s as it asks.")
        return asked

    def _connection_error(self, error: Exception) -> ModelError:
        import httpx2

        if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            return UnusableModelError(f"{self.host} cannot be reached ({error}). Start it, or fix `llm.url`.")
        if isinstance(error, httpx2.TimeoutException):
            return ModelError(f"{self.host} gave no reply in {self._timeout:g} s. Raise `llm.timeout`.")
        return ModelError(f"The connection to {self.host} broke ({error}). Try again.")

    def _status_error(self, response: Any) -> ModelError:
        status = response.status_code
        if status in (401, 403):  # the body may repeat the key
            return UnusableModelError(f"{self.host} refused the key (HTTP {status}). Check `llm.key`.")
        said = f"{self.host} answered HTTP {status} ({_error_text(response)})."
        if _is_too_long(response):
            return TooLongError(f"{said} Lower `llm.context_tokens`.")
        if status in _TRANSIENT:
            return ModelError(f"{said} Try again later.")
        return RejectedError(f"{said} Check `llm.url` and `llm.model`.")


def _is_too_long(response: Any) -> bool:
    status = response.status_code
    return bool(status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(response.text)))


def _error_text(response: Any) -> str:
    try:
        error = response.json()["error"]
        text = error["message"] if isinstance(error, dict) else error
    except (ValueError, KeyError, TypeError):
        text = response.text
    return " ".join(str(text).split())[:200] or "no reason given"


def _seconds(retry_after: str) -> float | None:
    """Return the pause that a Retry-After header asks for, as seconds or as a date."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"\d+(\.\d+)?", retry_after.strip()):
        return float(retry_after)
    try:
        return max(0.0, (parsedate_to_datetime(retry_after) - now()).total_seconds())
    except (ValueError, TypeError):
        return None


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block.get("type") == "text")
    return content if isinstance(content, str) else ""


class OpenAiBackend:
    def __init__(self, url: str, model: str, key: str, timeout: float, notify: Callable[[str], None]):
        address = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._endpoint = Endpoint(address, {"Authorization": f"Bearer {key}"} if key else {}, timeout, notify)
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
            return Reply(_text_of(choice["message"].get("content")), choice.get("finish_reason") == "length")
        except (LookupError, TypeError, AttributeError):
            raise ModelError(f"{self.destination} sent no chat completion. Check `llm.api`.") from None

    def _body(self, prompt: Prompt, reply_tokens: int) -> dict[str, Any]:
        roles = (("system", prompt.instructions), ("user", prompt.message))
        body = {"model": self._model, "messages": [{"role": role, "content": text} for role, text in roles]}
        if self._is_reasoning_model:  # these take no temperature, and their thinking counts as reply
            return {**body, "max_completion_tokens": 4 * reply_tokens}
        return {**body, "max_tokens": reply_tokens, "temperature": 0}


class AnthropicBackend:
    def __init__(self, url: str, model: str, key: str, timeout: float, notify: Callable[[str], None]):
        base = (url or ANTHROPIC_URL).rstrip("/").removesuffix("/messages").removesuffix("/v1")
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
        self._endpoint = Endpoint(f"{base}/v1/messages", headers, timeout, notify)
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
            return Reply(_text_of(answer["content"]), answer.get("stop_reason") == "max_tokens")
        except (LookupError, TypeError, AttributeError):
            raise ModelError(f"{self.destination} sent no message. Check `llm.api`.") from None
