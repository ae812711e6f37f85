"""What every back end takes, returns and raises."""

from typing import NamedTuple, Protocol

from indexer.errors import MemkitError


class Prompt(NamedTuple):
    instructions: str
    message: str


class Reply(NamedTuple):
    text: str
    cut_off: bool = False  # the model ran out of room, so its last line is unfinished


class Backend(Protocol):
    @property
    def destination(self) -> str:
        """Where prompts go, for the user to read. It holds no credentials."""

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply: ...


class ModelError(MemkitError):
    """This prompt got no reply; another might."""


class TooLongError(ModelError):
    """The prompt does not fit the model's context."""


class RejectedError(ModelError):
    """The server understood this request and will not take it."""


class FilteredError(RejectedError):
    """The server's content filter stopped this prompt or its reply, which says nothing about others."""


class UnusableModelError(ModelError):
    """No prompt will get a reply until the user changes something."""
