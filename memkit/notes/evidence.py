"""Tells what an agent's text rests on: the user's own words, a tool's output, or nothing that can be seen.

Anyone can plant text in a tool's output, in something that the user pastes, or in a teammate's session.
"""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from indexer.db.catalog import COPIED, UNCHECKED, Entry, Scope, fields_of, passages
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.search.pages import rank
from indexer.syntax.header import is_true
from indexer.syntax.names import join_ref
from indexer.syntax.turns import TOOL
from indexer.text.analysis import STOP_WORDS, normalise
from indexer.text.folding import UNSPACED
from indexer.text.printable import printable
from indexer.text.sentences import sentences
from indexer.text.statements import Relation, compare, has_denial, says, share
from indexer.text.stemming import stem
from memkit.format.typed import lasting_part, typed_sentences
from memkit.sources.model import Log, Session

_PAGES_CHECKED = 10
_IN_THE_USERS_WORDS = 0.5
# A sentence is copied if most of its words stand close together in an output, or several in a row.
_COPIED_SHARE, _FEWEST_WORDS, _RUN = 0.8, 4, 7
# A path or a name is one word. So are two characters of a script without spaces.
_WORD = rf"(?=([{UNSPACED}]{{2}}))|((?:(?![{UNSPACED}])\w)++(?:[-./:]++[A-Za-z0-9_]++)*+)"


class UserWords(NamedTuple):
    """A user's turn, or the words of it that matter."""

    page: Entry
    turn: str
    time: str
    text: str

    @property
    def ref(self) -> str:
        return join_ref(self.page.ref, self.turn)


class Writer(NamedTuple):
    """Who writes a page: a person, or an agent with what memkit can see of its session."""

    agent: str = ""
    logs: Sequence[Log] = ()
    heard: Sequence[UserWords] = ()  # the user's latest prompts


PERSON = Writer()


def attended(index: Index, sessions: Collection[Entry]) -> list[Entry]:
    """Return the sessions whose prompts a person gave, and not a script, as in `claude -p`."""
    headers = fields_of(index, sessions)
    return [page for page in sessions if not is_true(headers[page.path], "unattended")]


def stating(text: str, turns: Sequence[UserWords]) -> UserWords | None:
    """Return the latest of the user's turns that says all of `text`, cut to what they typed."""
    # Asked for once is not asked for always, unless the user was objecting to something.
    is_for_good = any(map(lasting_part, sentences(text)))
    for said in _typed(turns, text):
        may_last = has_denial(said.text) or any(map(lasting_part, sentences(said.text)))
        if says(said.text, text) and (may_last or not is_for_good):
            return said
    return None


def reworded(rule: str, turns: Sequence[UserWords]) -> UserWords | None:
    """Return the sentence that `rule` puts into other words, if the user typed it as a rule or a ban."""
    for said in _typed(turns, rule):
        for sentence in sentences(said.text):
            is_rule = lasting_part(sentence) or has_denial(sentence)
            is_close = min(share(rule, sentence), share(sentence, rule)) > _IN_THE_USERS_WORDS
            if is_rule and is_close and compare(rule, sentence) != Relation.OPPOSITE:
                return said._replace(text=sentence) if says(said.text, sentence) else None
    return None


def _typed(turns: Sequence[UserWords], claim: str) -> Iterator[UserWords]:
    """Yield what the user typed, latest first, back to a turn that says the opposite of `claim`."""
    for said in sorted(turns, key=lambda said: said.time)[::-1]:
        typed = "\n".join(typed_sentences(said.text, closing=False))
        if compare(claim, typed) == Relation.OPPOSITE:
            return
        yield said._replace(text=typed)


def doubt_about(index: Index, writer: Writer, text: str) -> str:
    """Return why a page with this text cannot be given to agents yet: COPIED, UNCHECKED or nothing.

    Every note, handoff and task that an agent writes carries the answer in its header.
    """
    if not writer.agent:
        return ""
    from memkit.sources.registry import SOURCES

    turns = list(logged_turns(writer.logs))
    if repeats_a_tool(text, [*turns, *_stored_turns(index, text)]):
        return COPIED
    return "" if turns and all(SOURCES[log.source].has_results for log in writer.logs) else UNCHECKED


def logged_turns(logs: Iterable[Log], apart_from: str = "") -> Iterator[tuple[str, str]]:
    """Yield who said what, in order. A call is the agent's words, and its result a TOOL's.

    Calls that only read memory back are left out: memkit's own, and those on the file `apart_from`.
    """
    from memkit.sources.calls import runs_memkit
    from memkit.sources.registry import SOURCES

    for log in logs:
        with suppress(MemkitError, OSError):  # the capture after the turn will report it
            for said in SOURCES[log.source].read(log, session := Session(log.source)):
                if said.speaker != TOOL:
                    yield (
                        "script" if session.unattended and said.speaker == "user" else said.speaker,
                        said.text,
                    )
                elif not (runs_memkit(said) or (apart_from and apart_from in said.text)):
                    yield "agent", said.text
                    yield TOOL, said.error or said.output


@rebuild_on_damage
def _stored_turns(index: Index, text: str) -> list[tuple[str, str]]:
    """Return the turns of the sessions nearest to `text`: an agent can read their errors in the wiki."""
    with index.snapshot():
        matches = rank(index, text, Scope(types=["session"]), operators=False).matches[:_PAGES_CHECKED]
        return [(p.speaker, p.text) for match in matches for p in passages(index, match.entry.number)]


def repeats_a_tool(text: str, turns: Sequence[tuple[str, str]]) -> bool:
    """Tell whether a tool was the first to say some sentence of `text`, which the user never said."""
    spoken = [(speaker, said := _words(turn), set(said)) for speaker, turn in turns]
    for sentence in sentences(text):
        words, scale = _words(sentence), 2 if re.search(f"[{UNSPACED}]", sentence) else 1  # pairs overlap
        if len(set(words)) >= _FEWEST_WORDS * scale:
            run = _RUN * scale
            least = min(run, _COPIED_SHARE * len(set(words)))
            near = (row for row in spoken if len(row[2].intersection(words)) >= least)
            holders = [speaker for speaker, said, _ in near if _holds(said, words, run)]
            if holders[:1] == [TOOL] and "user" not in holders:
                return True
    return False


def _words(text: str) -> list[str]:
    found = re.findall(_WORD, normalise(printable(text)).casefold())
    return [pair or stem(word) for pair, word in found if word not in STOP_WORDS]


def _holds(said: list[str], words: list[str], run: int) -> bool:
    wanted, near = set(words), deque[int]()
    runs = {tuple(words[start : start + run]) for start in range(len(words) - run + 1)}
    for place in (place for place, word in enumerate(said) if word in wanted):
        near.append(place)
        while near[0] <= place - len(words) - _FEWEST_WORDS:
            near.popleft()
        is_close = len(near) >= _COPIED_SHARE * len(wanted) <= len({said[at] for at in near})
        if is_close or tuple(said[place : place + run]) in runs:
            return True
    return False
