"""The one account of a session: what was asked, how it ended, what it made and what it left open."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from indexer.syntax.commits import commits_in
from indexer.syntax.entities import tickets_in
from indexer.syntax.turns import ANSWER, CLIENT, PULL_REQUEST, RECAP, REWOUND, TOOL, Turn, split_damaged_calls
from indexer.text.errors import complaints_in
from indexer.text.gist import gist_of, left_open_in, names_a_subject, opening_of
from indexer.text.printable import printable

ASKED, LAST_ASKED, PLAN, RESULT = "asked", "last asked", "plan", "outcome"
FIRST_RESULT, CHOICE = "first result", "decided"
COMMIT, PULL, TICKET = "commit", "pull request", "ticket"
OPEN, UNFINISHED, FAILING = "left open", "not finished", "still failing"

ENDING = (LAST_ASKED, RESULT, OPEN, UNFINISHED, FAILING)

_REQUEST_SIZE, _RESULT_SIZE, _SHORT_SIZE = 240, 320, 160
_MOST_COMMITS, _MOST_NAMES, _MOST_CHOICES = 12, 4, 3
_READ_AT_A_GLANCE = 300  # characters
_SHELL = re.compile(r"(?i)bash|shell|exec|command|terminal")
_PULL_ADDRESS = re.compile(r"https?://[\w.:/-]{1,200}/(?:pull|merge_requests|pull-requests)/\d{1,7}\b")
_ANNOUNCEMENT = re.compile(r"(?i)(?:^|[.!] |\n)(?:now,? )?(?:let me(?! know)|let's|i'll now)\b[^\n]*$|:$")


class Quote(NamedTuple):
    kind: str
    turn: str
    time: str
    text: str  # the turn's own words, on one line


class Outcome(NamedTuple):
    quotes: Sequence[Quote] = ()
    is_short: bool = False  # one brief exchange, which a summary would only repeat

    def all(self, *kinds: str) -> list[Quote]:
        return [quote for quote in self.quotes if quote.kind in kinds]

    def first(self, *kinds: str) -> Quote | None:
        return next(iter(self.all(*kinds)), None)

    def text(self, *kinds: str) -> str:
        return quote.text if (quote := self.first(*kinds)) else ""


def quote_of(kind: str, turn: Turn, text: str) -> Quote:
    return Quote(kind, turn.id, turn.time, printable(text))


def standing(turns: Sequence[Turn]) -> list[Turn]:
    """Return the turns that someone said and did not take back, less any tool output that joined them."""
    kept = (turn for turn in turns if turn.id and turn.mark != REWOUND and turn.speaker != CLIENT)
    return [t._replace(text=parts[0]) if (parts := split_damaged_calls(t.text))[1] else t for t in kept]


def is_command(turn: Turn) -> bool:
    return turn.speaker == TOOL and bool(_SHELL.search(turn.tool))


def subject_of(call: Turn) -> str:
    """Return what a tool call acted on, out of its code span."""
    subject = call.text.partition("\n")[0]
    return subject[1:-1] if re.fullmatch("`[^`]*`", subject) else subject


def requests_in(turns: Sequence[Turn]) -> list[Turn]:
    """Return the prompts that name a subject, else the first. A sub-agent's session has briefs instead."""
    said = [turn for turn in turns if turn.speaker == "user"] or [t for t in turns if t.speaker == "brief"]
    return [turn for turn in said if names_a_subject(turn.text)] or said[:1]


def complaint_of(call: Turn) -> str:
    """Return the line that says why a command failed; empty if there is none, or it is no failed command."""
    output = call.text.partition("\n")[2] if call.failed and is_command(call) else ""
    return next((" ".join(line.split()) for line in complaints_in(output, surely_failed=False)), "")


def commits_of(turns: Sequence[Turn]) -> list[Quote]:
    """Return each commit's subject, after its hash if the log has that."""
    calls = (turn for turn in turns if is_command(turn) and not turn.failed)
    made = {c.subject: (call, c.hash[:7]) for call in calls for c in commits_in(call.text) if c.subject}
    return [quote_of(COMMIT, call, f"{short} {subject}".lstrip()) for subject, (call, short) in made.items()]


def outcome_of(turns: Sequence[Turn]) -> Outcome:
    turns = standing(turns)
    prompts = [turn for turn in turns if turn.speaker == "user"]
    recaps = [turn for turn in turns if turn.speaker == RECAP]
    exchanges: list[list[Turn]] = [[]]
    for turn in turns:
        if turn.speaker == "user" and turn.mark != ANSWER:
            exchanges.append([])
        exchanges[-1].append(turn)
    beginning = list(_beginning(turns))
    ending = list(_ending(exchanges, {quote.turn for quote in beginning}))
    quotes = [
        *beginning,
        *_first_result(exchanges, beginning, ending),
        *list(_choices(turns))[-_MOST_CHOICES:],
        *ending,
        *commits_of(turns)[-_MOST_COMMITS:],
        *_names(turns, prompts),
        *(quote_of(RECAP, turn, gist_of(_retold(turn.text), _RESULT_SIZE)) for turn in recaps[-1:]),
    ]
    is_short = len(prompts) < 2 and sum(len(turn.text) for turn in turns) <= _READ_AT_A_GLANCE
    return Outcome(quotes, is_short)


def _beginning(turns: list[Turn]) -> Iterator[Quote]:
    """Yield the plan that the session was handed, if it opens with one, else its first request."""
    if turns and turns[0].speaker == "plan":
        yield quote_of(
            PLAN, turns[0], opening_of(turns[0].text.lstrip("# \n").partition("\n")[0], _SHORT_SIZE)
        )
        return
    prompts = (turn for turn in turns if turn.speaker == "user")
    # "Review the changes in this branch" names no subject, but is what was asked.
    opening = next(
        (turn for turn in prompts if len(turn.text[:200].split()) > 4 or names_a_subject(turn.text)), None
    )
    for turn in [opening] if opening else requests_in(turns)[:1]:
        yield quote_of(ASKED, turn, opening_of(turn.text, _REQUEST_SIZE))


def _first_result(
    exchanges: list[list[Turn]], beginning: list[Quote], ending: list[Quote]
) -> Iterator[Quote]:
    """Yield what came of the opening request, if the session went on to others."""
    if not (beginning and ending and ending[0].kind == LAST_ASKED):
        return
    starts = [exchange[0].id if exchange else "" for exchange in exchanges]
    if beginning[0].turn in starts:
        for exchange in exchanges[starts.index(beginning[0].turn) : starts.index(ending[0].turn)]:
            reply = _closing_reply(exchange)
            if reply and (gist := gist_of(reply.text, _REQUEST_SIZE)) and not gist.endswith("?"):
                yield quote_of(FIRST_RESULT, reply, gist)
                return


def _choices(turns: list[Turn]) -> Iterator[Quote]:
    """Yield each answer that the user gave in a dialog, after the agent's question."""
    for question, answer in pairwise(turns):
        if answer.mark == ANSWER and question.speaker == "agent":
            asked = opening_of(question.text.partition("\n")[0], _SHORT_SIZE)
            yield quote_of(CHOICE, answer, f"{asked} → {opening_of(answer.text, _SHORT_SIZE)}")


def _ending(exchanges: list[list[Turn]], quoted: set[str]) -> Iterator[Quote]:
    """Yield the last reply that reports something, the request before it, and what stayed open."""
    for number in reversed(range(len(exchanges))):
        reply = _closing_reply(exchanges[number])
        if reply and (gist := gist_of(reply.text, _RESULT_SIZE)):
            asked = (e[0] for e in exchanges[number:0:-1] if len(e[0].text[:200].split()) > 3)
            if (request := next(asked, None)) and request.id not in quoted:
                yield quote_of(LAST_ASKED, request, opening_of(request.text, _SHORT_SIZE))
            yield quote_of(RESULT, reply, gist)
            if number == len(exchanges) - 1 and (rest := left_open_in(reply.text, _REQUEST_SIZE)):
                yield quote_of(OPEN, reply, rest)
            break
    last = exchanges[-1]
    needs_reply = len(exchanges) > 1 and (len(last) > 1 or names_a_subject(last[0].text))  # "thanks" does not
    if needs_reply and not _closing_reply(last) and not commits_of(last):
        # After a bare "yes", the agent's own words tell what was under way.
        doing = next(
            (t for t in last if t.speaker in ("user", "agent") and len(t.text[:200].split()) > 3), last[0]
        )
        yield quote_of(UNFINISHED, doing, opening_of(doing.text, _SHORT_SIZE))
    for call in [turn for turn in last if is_command(turn)][-1:]:
        if complaint_of(call):  # not quoted: an earlier release injects a summary as any other text
            yield quote_of(FAILING, call, opening_of(subject_of(call), _SHORT_SIZE))


def _closing_reply(exchange: list[Turn]) -> Turn | None:
    """Return the agent's last message of an exchange, unless it only announces work that follows it."""
    place = next((n for n in reversed(range(len(exchange))) if exchange[n].speaker == "agent"), None)
    if place is None:
        return None
    reply = exchange[place]
    goes_on = any(turn.speaker != RECAP and turn.tool != PULL_REQUEST for turn in exchange[place + 1 :])
    is_brief = len(reply.text) < 300
    return None if (goes_on and is_brief) or (is_brief and _ANNOUNCEMENT.search(reply.text)) else reply


def _names(turns: list[Turn], prompts: list[Turn]) -> Iterator[Quote]:
    """Yield the pull requests that the session opened or was given, and the tickets that it was given."""
    pulls: dict[str, Turn] = {}
    tickets: dict[str, Turn] = {}
    for turn in (*(turn for turn in turns if turn.tool == PULL_REQUEST), *prompts):
        start = turn.text[:400]  # further down is what was pasted
        for address in _PULL_ADDRESS.findall(start) if "://" in start else ():
            pulls.setdefault(address, turn)
        for ticket in tickets_in(start):
            tickets.setdefault(ticket, turn)
    for kind, found in ((PULL, pulls), (TICKET, tickets)):
        yield from (quote_of(kind, turn, name) for name, turn in list(found.items())[:_MOST_NAMES])


def _retold(recap: str) -> str:
    """Return a recap from its summary on. Before that the client explains itself to the model."""
    return re.split(r"(?im)^\W*summary\W*$", recap, maxsplit=1)[-1]
