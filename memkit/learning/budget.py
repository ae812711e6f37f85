"""Counts the tokens that learning spends unasked, holds it to the day's budget, and records its failures."""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from indexer.text.tokens import tokens_in
from memkit.llm import ModelError, Prompt, Reply, UnusableModelError
from memkit.llm.exchange import Backend
from memkit.machine import local_files, places
from memkit.machine.atomic import write_atomically
from memkit.workspace.workspace import Workspace

FIRST_PAUSE, _LONGEST_PAUSE = 300, 4 * 3600  # seconds
_DAYS_KEPT = 30


class OverBudgetError(ModelError):
    """The call was not made, since it might have passed the day's budget."""


def today() -> str:
    return time.strftime("%Y-%m-%d", time.localtime(time.time()))


def spent_by_day() -> dict[str, int]:
    """Return the tokens of the last days on which any were spent, for all of this machine's wikis."""
    try:
        return {str(day): int(tokens) for day, tokens in json.loads(_file().read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError):
        raise UnusableModelError(f"{_file()} is damaged, so what was spent is unknown. Delete it.") from None


def _file() -> Path:
    return places.state_folder() / local_files.SPENT_TOKENS


def _charge(day: str, tokens: int) -> None:
    spent = spent_by_day()
    spent[day] = spent.get(day, 0) + tokens
    write_atomically(_file(), json.dumps(dict(sorted(spent.items())[-_DAYS_KEPT:])).encode())


class Budgeted:
    """A back end that pays for each call first, with room for the longest reply, and gets the rest back.

    So a kill cannot hide what was spent. Only one process may use it at a time.
    """

    def __init__(self, backend: Backend, daily_tokens: int) -> None:
        self._backend, self._daily_tokens = backend, daily_tokens
        self.destination = backend.destination
        self.is_used_up = False

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        day, sent = today(), tokens_in("".join(prompt))
        if spent_by_day().get(day, 0) + sent + reply_tokens > self._daily_tokens:
            self.is_used_up = True
            raise OverBudgetError("Today's budget is used up.")
        _charge(day, sent + reply_tokens)
        try:
            reply = self._backend.send(prompt, reply_tokens)
        except ModelError as error:  # a server that cannot be used has read nothing
            _charge(day, -reply_tokens - sent * isinstance(error, UnusableModelError))
            raise
        if not reply.cut_off:
            _charge(day, tokens_in(reply.text) - reply_tokens)
        return reply


@dataclass
class Attempts:
    """How unasked learning has gone in one wiki."""

    failures: int = 0  # runs in a row
    error: str = ""
    retry_at: float = 0
    too_long: int = 0  # sessions that a whole day's budget does not cover
    # When each state of a session may be tried again. A learned one never is, so an undo lasts.
    not_before: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, workspace: Workspace) -> "Attempts":
        try:
            return cls(**json.loads((workspace.state / local_files.LEARNING_ATTEMPTS).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def save(self, workspace: Workspace) -> None:
        file = places.private_folder(workspace.state) / local_files.LEARNING_ATTEMPTS
        write_atomically(file, json.dumps(asdict(self)).encode(), new_mode=0o600)

    def fail(self, error: str) -> None:
        pause = min(_LONGEST_PAUSE, FIRST_PAUSE * 2 ** min(self.failures, 10))
        self.failures, self.error, self.retry_at = self.failures + 1, error, time.time() + pause
