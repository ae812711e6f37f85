"""What the header of a handoff or a task means, however a person spelled it."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from indexer.syntax.header import Fields, list_of, text_of
from indexer.syntax.names import WIKILINK_PATTERN, as_wikilink
from indexer.text.dates import iso, parse_date

# "paused" is any status that memkit does not know, such as `blocked` or `someday`.
State = Literal["open", "held", "paused", "finished"]


class Kind(NamedTuple):
    name: str
    held: str
    finished: str

    @property
    def folder(self) -> str:
        return f"{self.name}s"

    def status(self, state: State, written: str) -> str:
        """memkit's own word for `state`."""
        if state in ("held", "finished"):
            return self.held if state == "held" else self.finished
        return "open" if state == "open" else written


HANDOFF = Kind("handoff", "claimed", "done")
TASK = Kind("task", "in-progress", "closed")

BLOCKER_KEYS = ("blocked-by", "blocked_by", "blocked by", "blockedby", "depends-on", "depends_on")
PRIORITIES = range(5)
DEFAULT_PRIORITY = 2

_SPELLINGS: dict[State, str] = {
    "open": "open opened reopened todo new ready pending backlog notstarted unclaimed",
    "held": "inprogress claimed doing started active wip taken ongoing",
    "finished": "closed close done complete completed finished resolved fixed x "
    "cancelled canceled dropped wontfix wontdo duplicate archived tombstone",
}
_STATES = {word: state for state, words in _SPELLINGS.items() for word in words.split()}
_PRIORITY_WORDS = ("critical urgent highest", "high", "medium normal", "low", "lowest backlog")
_LINK = re.compile(rf"({WIKILINK_PATTERN.pattern})|\[[^\[\]]*\]\(<?(.+?\.md)>?\)")


@lru_cache(maxsize=256)
def state_named(status: str) -> State:
    """Read a status. `In Progress` and `🚧 in-progress` are one word, and none at all means open."""
    word = re.sub(r"[\W_]", "", status.lower())
    return _STATES.get(word, "paused") if word or status.strip(" []") else "open"


@lru_cache(maxsize=256)
def priority_named(text: str) -> int | None:
    """Read a priority such as `1`, `P1` or `high`. 0 is the most urgent."""
    word = text.strip().lower()
    if number := re.fullmatch(r"p?([0-9]{1,6})(?:\.0)?", word):
        return int(number[1])
    return next((rank for rank, words in enumerate(_PRIORITY_WORDS) if word in words.split()), None)


def priority_of(fields: Fields) -> int:
    priority = priority_named(text_of(fields, "priority"))
    return DEFAULT_PRIORITY if priority is None else priority


def links_in(fields: Fields, key: str) -> list[str]:
    """The pages that a property names, each as a wikilink or as the bare name that was typed."""
    links = []
    for value in list_of(fields, key):
        if value[0] == "[" and as_wikilink(value):
            links.append(value)
        elif found := _LINK.findall(value):
            from urllib.parse import unquote

            links += [link.removeprefix("!") or f"[[{unquote(address)}]]" for link, address in found]
        elif value.lower() not in ("null", "none", "~", "-"):
            names = value.split(",") if isinstance(fields[key], str) else [value]
            links += [name.strip() for name in names if name.strip()]
    return links


class Lease(NamedTuple):
    """The four fields that always change together."""

    status: str
    owner: str = ""
    claimed: str = ""
    expires: str = ""  # empty: the claim lasts until someone ends it

    @classmethod
    def of(cls, fields: Fields) -> "Lease":
        status = text_of(fields, "status")
        if "owner" not in fields and "expires" not in fields:
            return cls(status)
        times = (
            parse_date(text_of(fields, key)) if key in fields else None for key in ("claimed", "expires")
        )
        claimed, expires = (iso(moment) if moment else "" for moment in times)
        link = as_wikilink(owner := text_of(fields, "owner"))
        return cls(status, link.target if link else owner, claimed, expires)

    def state(self, now: str) -> State:
        """Return the state at `now`. A claim that has run out leaves its page open, with no write."""
        state = state_named(self.status)
        return "open" if state == "held" and "" < self.expires <= now else state

    def belongs_to(self, name: str) -> bool:
        return self.owner.casefold() == name.casefold()
