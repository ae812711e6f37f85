"""Reading one log into redacted, rendered turns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.files import unix_lines
from indexer.syntax.turns import RECAP, TOOL, Turn, render_turn
from indexer.text.dates import iso
from indexer.text.printable import printable
from memkit.format.ids import TURN_ID_LENGTH, derived_id
from memkit.machine import unattended
from memkit.machine.pauses import off_session
from memkit.redaction import Redactor
from memkit.sources.model import UNIQUE_KEY_CHARACTERS, Log, Said, Session
from memkit.sources.paths import listed_path
from memkit.sources.registry import SOURCES
from memkit.store.records import text_check

BATCH_CHARACTERS = 2 << 20
_MAX_TURN_CHARACTERS = 1 << 20  # a longer message becomes several turns
_SUBJECT_CHARACTERS = 400
_COMMAND_CHARACTERS = 4000  # of a call that is one line, which grep should find whole
_ERROR_LINES = (6, 8)  # kept from the start and from the end
_ERROR_LINE_CHARACTERS = 240

Pauses = tuple[tuple[float, float], ...]  # from and to, in seconds since the epoch


class Block(NamedTuple):
    """One turn, ready for a page."""

    id: str
    check: str
    markdown: str
    time: str
    speaker: str
    changed: tuple[str, ...] = ()
    mark: str = ""
    copied: bool = False  # from the session in `Session.copied_from`
    text: str = ""  # a message as it was said, which spares a draft from reading `markdown`


class Batch(NamedTuple):
    """Part of a session. A log gives one batch unless it is very long; the last has `done` set."""

    session: Session
    blocks: list[Block]
    done: bool
    failure: str = ""
    rewound: frozenset[str] = frozenset()  # ids of the turns that the user took back, from any batch

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave a worker with plain tuples, which pickle several times faster, and each text only once."""
        return _batch_of, (self.session, [block[:-1] for block in self.blocks], *self[2:])


def _batch_of(session: Session, blocks: list[tuple[Any, ...]], *rest: Any) -> Batch:
    return Batch(session, [Block(*block) for block in blocks], *rest)


class Rules(NamedTuple):
    """What is kept off the pages, in a form that can be sent to a worker."""

    redaction: tuple[tuple[str, ...], ...]
    pauses: Pauses | None  # None takes what was said while memory was off, too


@lru_cache(maxsize=1)
def redactor_for(rules: Rules) -> Redactor:
    return Redactor(*rules.redaction)


def read_batches(log: Log, bookmark: dict[str, Any], rules: Rules) -> Iterator[Batch]:
    """Stream one log, in bounded memory."""
    reader = _Reader(log, bookmark, rules)
    return reader.batches((heard, reader.cleaned(heard.said)) for heard in reader.listen())


def read_together(logs: Iterable[tuple[Log, dict[str, Any]]], rules: Rules) -> list[list[Batch]]:
    """Read small logs, each from its bookmark. One stage for all at a time keeps the CPU's cache warm."""
    readers = [_Reader(log, bookmark, rules) for log, bookmark in logs]
    parsed = [(reader, list(reader.listen())) for reader in readers]
    cleaned = [(reader, [(each, reader.cleaned(each.said)) for each in heard]) for reader, heard in parsed]
    return [list(reader.batches(turns)) for reader, turns in cleaned]


def _said_while_on(turns: Iterator[Said], session: Session, log: Log, pauses: Pauses) -> Iterator[Said]:
    """Drop the turns said while memory was off, and any recap or client's title that may retell them."""
    first = next(turns, None)  # after which the session has its ids
    names = filter(None, (session.id, session.parent, session.copied_from[1]))
    seen_off = list(filter(None, map(off_session, names)))
    pauses += tuple((0.0, each.until) for each in seen_off)
    is_retold = bool(seen_off) or any(start <= log.modified < end for start, end in pauses)
    turns, when = chain([first] if first else [], turns), 0.0
    if not pauses:
        yield from turns
    for said in turns:
        when = said.time.timestamp() if said.time else when
        since = min(when, session.started.timestamp()) if session.started else when
        is_retold |= any(start <= when and since < end for start, end in pauses)
        session.title = "" if is_retold else session.title
        # In a log without times, no turn can be told from those that were said meanwhile.
        is_off = any(start <= when < end for start, end in pauses) if when else is_retold
        if not is_off and not (said.speaker == RECAP and is_retold):
            yield said
    session.title = "" if is_retold else session.title


class _Heard(NamedTuple):
    """A turn, with what its log had told of the session until then."""

    said: Said
    session_id: str
    cwd: str


class _Reader:
    def __init__(self, log: Log, bookmark: dict[str, Any], rules: Rules) -> None:
        self._log, self._pauses = log, rules.pauses
        self._session = Session(agent=SOURCES[log.source].name, bookmark=dict(bookmark))
        self._redactor = redactor_for(rules)
        self._occurrences: Counter[str] = Counter()
        self._failure = ""

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (MemkitError, OSError) as error:
            self._failure = str(error)
        except Exception as error:  # one log in a shape that no source foresaw must not stop the others
            self._failure = f"it could not be read ({type(error).__name__}); please report this"

    def listen(self) -> Iterator[_Heard]:
        log, session = self._log, self._session
        with self._noting_failure():
            turns = SOURCES[log.source].read(log, session)
            for said in turns if self._pauses is None else _said_while_on(turns, session, log, self._pauses):
                yield _Heard(said, session.id, session.cwd)

    def cleaned(self, said: Said) -> str:
        """Return a message's text as it may be written. A tool call is cleaned as it is cut."""
        return "" if said.speaker == TOOL else self.clean(said.text)

    def batches(self, turns: Iterable[tuple[_Heard, str]]) -> Iterator[Batch]:
        blocks: list[Block] = []
        room = BATCH_CHARACTERS
        with self._noting_failure():
            for heard, text in turns:
                for block in self._blocks(heard, text):
                    blocks.append(block)
                    room -= len(block.markdown)
                    if room < 0:
                        yield Batch(self.described(), blocks, done=False)
                        blocks, room = [], BATCH_CHARACTERS
        rewound = frozenset(_id_from(key, self._session.id) for key in self._session.rewound)
        yield Batch(self.described(), blocks, True, self._failure, rewound)

    def clean(self, text: str) -> str:
        """Remove invisible characters, which could hide a secret, and then redact."""
        if not text.isascii():
            text = text.replace("\u2028", "\n").replace("\u2029", "\n")
        return self._redactor.redact(printable(unix_lines(text).replace("\0", " "))).strip("\n").rstrip()

    def _line(self, text: str) -> str:
        return self._joined(self.clean(text), _SUBJECT_CHARACTERS) if text else ""

    def _joined(self, clean: str, size: int) -> str:
        """Cut to one line and redact again: joining can put a value beside a secret's name."""
        line = _cut(" ".join(clean.split()), size)
        return line if line == clean else self._redactor.redact(line)

    def described(self) -> Session:
        """Return the session as a header may show it."""
        from memkit.format.titles import title_from  # an import with nothing new is spared its patterns

        known = self._session
        return replace(
            known,
            agent=self._line(known.agent),
            id=printable(" ".join(known.id.split())),
            title=self._redactor.redact(title_from(self.clean(known.title))),
            branch=self._line(known.branch),
            branches=[self._line(branch) for branch in known.branches or [known.branch] if branch],
            commit=self._line(known.commit),
            model=self._line(known.model),
            unattended=unattended.is_unattended(known.id)
            if known.agent in unattended.CLIENTS
            else known.unattended,
        )

    def _blocks(self, heard: _Heard, text: str) -> Iterator[Block]:
        said = heard.said
        time = iso(said.time) if said.time else ""
        if said.speaker == TOOL:
            turn = Turn(
                self._id(heard, time), TOOL, self._call(said), time, said.tool, said.error is not None
            )
            paths = (listed_path(path, heard.cwd) for path in said.changed)
            changed = tuple(filter(None, map(self._line, paths)))
            yield Block(
                turn.id, text_check(turn.text), render_turn(turn), time, TOOL, changed, copied=said.copied
            )
            if said.typed and turn.text.partition("\n")[0].endswith((" …", " …`")):  # a `!` command was cut
                whole = Said("user", f"````sh\n{said.text}\n````", f"{turn.id} as it was typed", said.time)
                whole.copied = said.copied
                yield from self._blocks(heard._replace(said=whole), self.cleaned(whole))
            return
        if not text:
            return
        turn_id = self._id(heard, time)
        for piece in _split_long(text):
            markdown = render_turn(Turn(turn_id, said.speaker, piece, time, mark=said.mark))
            yield Block(
                turn_id, text_check(piece), markdown, time, said.speaker, (), said.mark, said.copied, piece
            )
            if piece is not text:
                turn_id = derived_id(TURN_ID_LENGTH, turn_id, "continued")

    def _id(self, heard: _Heard, time: str) -> str:
        said = heard.said
        if said.key:
            return _id_from(said.key, heard.session_id)
        content = derived_id(TURN_ID_LENGTH, heard.session_id, time, said.speaker, said.tool, said.text)
        self._occurrences[content] += 1
        return derived_id(TURN_ID_LENGTH, content, str(self._occurrences[content]))

    def _subject(self, text: str) -> str:
        """Return a call on one line: as it was typed, or cut short with its line breaks shown as ⏎."""
        clean = self.clean(text).strip()
        if "\n" not in clean and len(clean) <= _COMMAND_CHARACTERS:
            return clean
        line = self._joined(clean, _SUBJECT_CHARACTERS)
        if line != _cut(" ".join(clean.split()), _SUBJECT_CHARACTERS):  # ⏎ would hide that secret again
            return line
        return self._joined(" ⏎ ".join(filter(str.strip, clean.split("\n"))), _SUBJECT_CHARACTERS)

    def _call(self, said: Said) -> str:
        """Return what a call acted on, then its outcome or both ends of its error. Redact, then cut."""
        subject = self._subject(said.text)
        if subject and "`" not in subject:
            subject = f"`{subject}`"
        lines = [line.rstrip() for line in self.clean(said.error or said.outcome).split("\n") if line.strip()]
        head, tail = _ERROR_LINES
        if len(lines) > head + tail + 1:
            lines[head:-tail] = [f"… {len(lines) - head - tail:,} lines …"]
        error = "\n".join(_cut(line, _ERROR_LINE_CHARACTERS) for line in lines)
        return f"{subject}\n{self._redactor.redact(error)}" if error else subject


def _id_from(key: str, session_id: str) -> str:
    """Derive a turn's id. A long key is unique anywhere, so a fork's copy keeps its id."""
    scope = () if len(key) >= UNIQUE_KEY_CHARACTERS else (session_id,)
    return derived_id(TURN_ID_LENGTH, *scope, key)


def _cut(line: str, size: int) -> str:
    if len(line) <= size:
        return line
    # At a space, so that the stump of a harmless word cannot look like a secret to a later scan.
    return (re.sub(r"\s\S*$", "", line[:size]) or line[:size]) + " …"


def _split_long(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _MAX_TURN_CHARACTERS:
        limit = start + _MAX_TURN_CHARACTERS
        breaks = (text.rfind(mark, limit - _MAX_TURN_CHARACTERS // 2, limit) for mark in "\n ")
        end = next((place for place in breaks if place > 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]
