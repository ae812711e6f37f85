"""What every source produces: a cheap list of logs, and a stream of turns from each."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

# "brief" is what an agent asked of its sub-agent, which must never pass for the user's words.
# "client" is text that an earlier release took for the user's: it only corrects a turn that a page has.
Speaker = Literal["user", "agent", "brief", "subagent", "plan", "tool", "recap", "client"]


@dataclass(frozen=True, slots=True)
class Log:
    """One session's record in an agent's store. Listing it does not read its turns."""

    source: str
    path: str
    stamp: str  # differs whenever the session may have changed
    modified: float  # seconds since the epoch
    size: int  # bytes to read, or an estimate
    key: str = ""  # which session, where one file holds many

    @property
    def name(self) -> str:
        return f"{self.path}\n{self.key}" if self.key else self.path


@dataclass(slots=True)
class Said:
    """One message or tool call: whole, uncut and not yet redacted."""

    speaker: Speaker
    text: str  # for a tool call, what it acted on: the command, file, pattern or address
    # The log's own id for it. One of 20 characters or more must be unique across sessions too.
    # Without one, its time, content and occurrence name it.
    key: str = ""
    time: datetime | None = None  # with a time zone
    tool: str = ""
    error: str | None = None  # a failed call's output; None if it worked
    output: str = field(default="", compare=False)  # of a call that worked; it is never stored
    outcome: str = ""  # of a call that worked, the lines in which git reports a commit
    changed: tuple[str, ...] = ()  # files that the call changed
    mark: str = ""  # one of those in `indexer.syntax.turns`
    typed: bool = False  # the log itself says that a person typed it
    copied: bool = False  # from the session in `Session.copied_from`


@dataclass(slots=True)
class Session:
    """What a source learns about a session as it reads; each field is set as early as the log allows."""

    agent: str
    id: str = ""  # the agent's own; set before the first turn is yielded
    title: str = ""  # only a title that the client or the user gave it
    started: datetime | None = None
    cwd: str = ""
    remote: str = ""
    branch: str = ""
    commit: str = ""
    model: str = ""
    parent: str = ""  # the session that this one continues, was forked from or works for
    # Whether a script gave the prompts, as in `claude -p`. False if a person then took over; else None.
    unattended: bool | None = None
    secondhand: bool = False  # an export of a session whose own log may be imported too
    copied_from: tuple[str, str] = ("", "")  # agent and id of a session whose turns this log repeats
    rewound: set[str] = field(default_factory=set)  # keys of the turns that the user took back
    rewinds_unread: bool = False  # a rewind may reach back beyond the bookmark
    skipped: Counter[str] = field(default_factory=Counter)  # reason -> records
    # JSON values with which the next read can skip what this one has seen. Empty means read it all.
    bookmark: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Source:
    """One log format."""

    name: str
    label: str
    # The usual places on this machine; they need not exist.
    homes: Callable[[], Iterable[Path]]
    # From a file's path and first bytes: is it in this format?
    recognises: Callable[[str, bytes], bool]
    # The sessions in a file that was recognised.
    logs: Callable[[str], Iterable[Log]]
    read: Callable[[Log, Session], Iterator[Said]]
    # The name of a log that the agent leaves in each repository.
    in_repository: str = ""


def sides(is_subagent: object) -> tuple[Speaker, Speaker]:
    """Return who asks and who answers. In a sub-agent's log, the "user" is another agent."""
    return ("brief", "subagent") if is_subagent else ("user", "agent")
