"""Posts JSON to a model's server, with retries, and turns each failure into one line of advice."""

import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from indexer.text.dates import now
from memkit.llm.exchange import (
    FilteredError,
    ModelError,
    RejectedError,
    TooLongError,
    UnusableModelError,
)

_PAUSES = (0.5, 2.0, 5.0)
_LONGEST_PAUSE = 120.0
_TRANSIENT = frozenset({408, 409, 425, 429, 500, 502, 503, 504, 529})
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large)|too many tokens|n_ctx", re.I)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|moderation|flagged|data_inspection", re.I)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def with_route(base: str, route: str) -> str:
    """Return the address whose path ends in `route`, with the query of `base` after it."""
    path, mark, query = base.partition("?")
    return path.rstrip("/").removesuffix(route) + route + mark + query


def key_headers(url: str, key: str) -> dict[str, str]:
    """Return the headers that carry an OpenAI-style key. Azure's versioned routes have their own."""
    azure = {"api-key": key} if "api-version=" in url else {}
    return {"Authorization": f"Bearer {key}", **azure} if key else {}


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
        if _status(response) != 200:
            raise self._status_error(response)
        try:
            return response.json()
        except ValueError:
            raise UnusableModelError(f"{self.host} did not answer with JSON. Check `llm.url`.") from None

    def _with_retries(self, body: dict[str, Any]) -> Any:
        import httpx2

        if self._client is None:
            try:  # a proxy from the environment must not see what was meant for this machine alone
                self._client = httpx2.Client(timeout=self._timeout or None, trust_env=not self._is_local)
            except (ImportError, ValueError, OSError, httpx2.InvalidURL):
                raise UnusableModelError(
                    "The proxy or certificates that the environment names cannot be used. "
                    "Check ALL_PROXY, HTTPS_PROXY, NO_PROXY and SSL_CERT_FILE."
                ) from None
        for tries, pause in enumerate((*_PAUSES, None)):
            try:
                response = self._client.post(self._url, json=body, headers=self._headers)
            except httpx2.RequestError as error:
                if tries:  # once more is enough: each try can take the whole time limit
                    raise self._connection_error(error) from None
            else:
                if _status(response) not in _TRANSIENT or pause is None or _is_too_long(response):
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
        status = _status(response)
        if status in (400, 403, 422, 451) and _FILTERED.search(response.text):
            return FilteredError(
                f"{self.host} filtered the text ({_error_text(response)}). Try another model."
            )
        if status in (401, 403):  # the body may repeat the key
            return UnusableModelError(f"{self.host} refused the key (HTTP {status}). Check `llm.key`.")
        said = f"{self.host} answered HTTP {status} ({_error_text(response)})."
        if _is_too_long(response):
            return TooLongError(f"{said} Lower `llm.context_tokens`.")
        if status in _TRANSIENT:
            return ModelError(f"{said} Try again later.")
        kind = RejectedError if status in (400, 422) else UnusableModelError
        return kind(f"{said} Check `llm.url` and `llm.model`.")


def _status(response: Any) -> int:
    """Return the HTTP status, or that of an error which a gateway wrapped in a 200 reply."""
    if response.status_code != 200 or not (error := _error_in(response)):
        return int(response.status_code)
    code = str(error.get("code") if isinstance(error, dict) else "")
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 400


def _error_in(response: Any) -> Any:
    try:
        body = response.json()
        return body.get("error") or body["choices"][0]["error"]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _is_too_long(response: Any) -> bool:
    status = _status(response)
    return bool(status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(response.text)))


def _error_text(response: Any) -> str:
    error = _error_in(response) or response.text
    text = error.get("message", error) if isinstance(error, dict) else error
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
