"""What every source produces: a cheap list of logs, and from each a stream of turns with keys that last."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from indexer.syntax.turns import INTERRUPTING

# "brief" is what an agent asked of its sub-agent, which must never pass for the user's words.
# "client" is text that an earlier release took for the user's: it only relabels a turn that a page has.
Speaker = Literal["user", "agent", "brief", "subagent", "plan", "tool", "recap", "client"]

# Published logs often have the account name replaced throughout, and `user` is a common account name.
USER_ROLES = ("user", "human", "dev")

# Why a record was skipped.
UNKNOWN_RECORD = "unknown record type"
NO_CONTENT = "message without content"
UNIQUE_KEY_CHARACTERS = 20  # a key this long must be unique across sessions too
_USUAL_COMPRESSION = 10


class Log(NamedTuple):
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


def is_compressed(path: str) -> bool:
    return path.endswith((".zst", ".zstd"))


def file_log(source: str, path: str, companions: Iterable[os.stat_result] = ()) -> Log:
    """Describe a file that holds one session. `companions` are other files that are read with it."""
    own = os.stat(path)
    size, modified, changed = own.st_size, own.st_mtime_ns, max(own.st_mtime_ns, own.st_ctime_ns)
    for status in companions:
        size += status.st_size
        modified = max(modified, status.st_mtime_ns)
        changed = max(changed, modified, status.st_ctime_ns)
    content = size * _USUAL_COMPRESSION if is_compressed(path) else size
    return Log(source, path, f"{size}:{changed}", modified / 1e9, content)


@dataclass(slots=True)
class Said:
    """One message or tool call: whole, uncut and not yet redacted."""

    speaker: Speaker
    text: str  # for a tool call, what it acted on: the command, file, pattern or address
    key: str = ""  # the log's own id for it; without one, its time, content and occurrence name it
    time: datetime | None = None  # with a time zone
    tool: str = ""
    error: str | None = None  # a failed call's output; None if it worked
    outcome: str = ""  # of a call that worked, the lines in which git reports a commit
    output: str = field(default="", compare=False, repr=False)  # of a call that worked; never stored
    changed: tuple[str, ...] = ()  # files that the call changed
    mark: str = ""  # one of those in `indexer.syntax.turns`
    typed: bool = False  # the log itself says that a person typed it
    copied: bool = False  # from the session in `Session.copied_from`


# A source yields this where the user interrupted the agent or refused a call.
STOPPED = Said("client", "")


def mark_interruptions(turns: Iterable[Said], memo: dict[str, Any]) -> Iterator[Said]:
    """Replace each `STOPPED` by a mark on the user's next turn, unless the agent speaks first."""
    for said in turns:
        if said is STOPPED:
            memo["stopped"] = True
            continue
        if said.speaker in ("user", "agent") and memo.pop("stopped", False) and said.speaker == "user":
            said.mark = INTERRUPTING
        yield said


@dataclass(slots=True)
class Session:
    """What a source learns about a session as it reads; each field is set as early as the log allows."""

    agent: str
    id: str = ""  # the agent's own; set before the first turn is yielded
    title: str = ""  # only a title that the client or the user gave it
    started: datetime | None = None
    cwd: str = ""
    remote: str = ""
    branch: str = ""  # the first
    branches: list[str] = field(default_factory=list)  # all that this read has seen, in order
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

    def note_branch(self, branch: str) -> None:
        if branch not in ("", "HEAD", *self.branches):
            self.branches.append(branch)
            self.branch = self.branches[0]

    def skip_unknown(self) -> None:
        self.skipped[UNKNOWN_RECORD] += 1

    def skip_empty(self) -> None:
        self.skipped[NO_CONTENT] += 1


@dataclass(frozen=True, slots=True)
class Source:
    """One log format."""

    name: str
    label: str
    # The usual places on this machine; they need not exist.
    homes: Callable[[], Iterable[Path]]
    # From a file's path and first bytes: is it in this format?
    recognises: Callable[[str, bytes], bool]
    read: Callable[[Log, Session], Iterator[Said]]
    # From the source's name and a file that it recognised: the sessions in that file.
    logs: Callable[[str, str], Iterable[Log]] = lambda source, path: [file_log(source, path)]
    # A pattern for the logs that the agent leaves in each repository.
    in_repository: str = ""
    # Whether its logs hold what tools returned. It matters where an agent has hooks.
    has_results: bool = True


def sides(is_subagent: object) -> tuple[Speaker, Speaker]:
    """Return who asks and who answers. In a sub-agent's log, the "user" is another agent."""
    return ("brief", "subagent") if is_subagent else ("user", "agent")


def fingerprint(text: str) -> str:
    data = text.encode("utf-8", "surrogatepass")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


class Occurrences:
    """Names a turn by its content and by how often that came before, so the whole log must be read."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def key(self, *content: object) -> str:
        """Return the next key for this content. It is short: the importer takes a long one as global."""
        name = fingerprint("\n".join(map(str, content)))
        self._seen[name] += 1
        return fingerprint(f"{name}:{self._seen[name]}")
