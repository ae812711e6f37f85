"""The one account of a session: what was asked, how it ended, what it made and what it left open."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from indexer.syntax.commits import commits_in, pull_title_in
from indexer.syntax.derived import SUMMARY_LINE
from indexer.syntax.entities import tickets_in
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.page import Page
from indexer.syntax.turns import ANSWER, CLIENT, PULL_REQUEST, RECAP, REWOUND, TOOL, Turn, split_damaged_calls
from indexer.text.errors import complaints_in
from indexer.text.gist import gist_of, left_open_in, names_a_subject, opening_of
from indexer.text.phrasing import counted
from indexer.text.printable import printable
from indexer.text.words import words_in

ASKED, PLAN, RESULT, LAST_REPLY = "asked", "plan", "outcome", "last reply"
COMMIT, PULL, TICKET = "commit", "pull request", "ticket"
OPEN, UNFINISHED, FAILING = "left open", "not finished", "still failing"
ENDING = (RESULT, LAST_REPLY, OPEN, UNFINISHED, FAILING)
# Who worded an outcome that is no quotation of a reply.
BY_GIT, BY_MODEL, BY_HAND = "git", "model", "hand"

_REQUEST_SIZE, _RESULT_SIZE, _SHORT_SIZE = 240, 320, 160
_READ_AT_A_GLANCE = 300  # characters
_SHELL = re.compile(r"(?i)bash|shell|exec|command|terminal")
_PULL_ADDRESS = re.compile(r"https?://[\w.:/-]{1,200}/(?:pull|merge_requests|pull-requests)/\d{1,7}\b")
_EDITS = re.compile(r"(?i)(?!todo).*(?:edit|write|patch|replace)")


class OutcomeQuote(NamedTuple):
    kind: str
    turn: str
    time: str
    text: str  # the turn's own words, on one line
    by: str = ""


class Outcome(NamedTuple):
    quotes: Sequence[OutcomeQuote] = ()
    is_short: bool = False  # one brief exchange, which a summary would only repeat

    def all(self, *kinds: str) -> list[OutcomeQuote]:
        return [quote for quote in self.quotes if quote.kind in kinds]

    def first(self, *kinds: str) -> OutcomeQuote | None:
        return next(iter(self.all(*kinds)), None)

    def text(self, *kinds: str) -> str:
        return quote.text if (quote := self.first(*kinds)) else ""


def quote_of(kind: str, turn: Turn, text: str, by: str = "") -> OutcomeQuote:
    return OutcomeQuote(kind, turn.id, turn.time, printable(text), by)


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


def is_edit(turn: Turn) -> bool:
    return turn.speaker == TOOL and not turn.failed and bool(_EDITS.match(turn.tool))


def requests_in(turns: Sequence[Turn]) -> Iterator[Turn]:
    """Yield the prompts that name a subject, else the first. A sub-agent's session has briefs instead."""
    said = [turn for turn in turns if turn.speaker == "user"] or [t for t in turns if t.speaker == "brief"]
    naming = (turn for turn in said if names_a_subject(turn.text))
    yield from list(islice(naming, 1)) or said[:1]
    yield from naming


def complaint_of(call: Turn) -> str:
    """Return the line that says why a command failed; empty if there is none, or it is no failed command."""
    output = call.text.partition("\n")[2] if call.failed and is_command(call) else ""
    return next((" ".join(line.split()) for line in complaints_in(output, surely_failed=False)), "")


def commits_of(turns: Sequence[Turn]) -> list[OutcomeQuote]:
    """Return each commit's subject, after its hash if the log has that."""
    calls = (turn for turn in turns if is_command(turn) and not turn.failed)
    made = {c.subject: (call, c.hash[:7]) for call in calls for c in commits_in(call.text) if c.subject}
    return [quote_of(COMMIT, call, f"{short} {subject}".lstrip()) for subject, (call, short) in made.items()]


def made_in(turns: Sequence[Turn]) -> list[OutcomeQuote]:
    """Return the titles of the pull requests, then the commits' subjects, as the agent itself wrote them."""
    calls = [
        t for t in turns if ("commit" in t.text or " create" in t.text) and is_command(t) and not t.failed
    ]
    pulls = [quote_of(PULL, call, title) for call in calls if (title := pull_title_in(call.text))]
    # Without what the command printed, which anything may have written.
    commands = [call._replace(text=call.text.partition("\n")[0]) for call in calls]
    return pulls + commits_of(commands)


def outcome_of(turns: Sequence[Turn], written: OutcomeQuote | None = None) -> Outcome:
    """Return a session's account. An outcome that a model or a person has `written` comes before others."""
    turns = standing(turns)
    exchanges: list[list[Turn]] = [[]]
    for turn in turns:
        if turn.speaker == "user" and turn.mark != ANSWER:
            exchanges.append([])
        exchanges[-1].append(turn)
    recaps = [turn for turn in turns if turn.speaker == RECAP]
    quotes = [
        *_beginning(turns),
        *_results(exchanges, written or _made_outcome(turns)),
        *_loose_ends(exchanges),
        *commits_of(turns),
        *_names(turns),
        *(quote_of(RECAP, turn, gist_of(_retold(turn.text), _RESULT_SIZE)) for turn in recaps[-1:]),
    ]
    is_brief = len(exchanges) < 3 and sum(len(turn.text) for turn in turns) <= _READ_AT_A_GLANCE
    return Outcome(quotes, is_brief and not written)


def lasting_failures(turns: Sequence[Turn]) -> list[Turn]:
    """Return the failed calls, without those that worked when they were tried again."""
    last = {(turn.tool, subject_of(turn)): turn for turn in turns if turn.speaker == TOOL}
    return sorted((turn for turn in last.values() if turn.failed), key=turns.index)


def _beginning(turns: list[Turn]) -> Iterator[OutcomeQuote]:
    """Yield the plan that the session was handed, if it opens with one, else its first request."""
    if turns and turns[0].speaker == "plan":
        heading = turns[0].text.lstrip("# \n").partition("\n")[0]
        yield quote_of(PLAN, turns[0], opening_of(heading, _SHORT_SIZE))
    elif request := next(requests_in(turns), None):
        yield quote_of(ASKED, request, opening_of(request.text, _REQUEST_SIZE))


def written_outcome(page: Page) -> OutcomeQuote | None:
    """Return the outcome that a model or a person wrote in the page's summary."""
    summary, turns = page.derived, page.turns
    if not summary or not (summary.edited or f"({BY_MODEL})" in summary.text):
        return None
    for line in SUMMARY_LINE.finditer(summary.text):
        by = BY_MODEL if line["label"].lower() == f"{RESULT} ({BY_MODEL})" else BY_HAND
        is_written = by == BY_MODEL or line["label"].lower() == RESULT
        if cited := is_written and next((turn for turn in turns if turn.id == line["turn"]), None):
            words = unescape_prose(" ".join(line["words"].split()))
            if by == BY_MODEL or not set(words_in(words)) <= set(words_in(cited.text)):
                return quote_of(RESULT, cited, words, by)
    return None


def _made_outcome(turns: list[Turn]) -> OutcomeQuote | None:
    """Name the session's pull requests, else its commits."""
    made = made_in(turns)
    same = [quote for quote in made if quote.kind == made[0].kind]
    if not same:
        return None
    more = f"; and {counted(len(same) - 3, f'more {same[0].kind}')}" if len(same) > 3 else ""
    return same[-1]._replace(kind=RESULT, text="; ".join(quote.text for quote in same[:3]) + more, by=BY_GIT)


def _results(exchanges: list[list[Turn]], known: OutcomeQuote | None) -> Iterator[OutcomeQuote]:
    """Yield the `known` outcome, else the reply after the most edits; then the last reply, if another."""
    answered = [(exchange, reply) for exchange in exchanges if (reply := _closing_reply(exchange))]
    shown = {LAST_REPLY: answered[-1]} if answered else {}
    if known:
        yield known
    elif answered:
        main = max(reversed(answered), key=lambda pair: sum(map(is_edit, pair[0])))
        shown = {RESULT: main} | ({} if main is answered[-1] else shown)
    for kind, (exchange, reply) in shown.items():
        yield quote_of(kind, reply, gist_of(reply.text, _RESULT_SIZE, exchange[0].text))


def _loose_ends(exchanges: list[list[Turn]]) -> Iterator[OutcomeQuote]:
    """Yield what the last exchange left open, unanswered or failing."""
    last = exchanges[-1]
    reply = _closing_reply(last)
    if reply and (rest := left_open_in(reply.text, _REQUEST_SIZE)):
        yield quote_of(OPEN, reply, rest)
    needs_reply = len(exchanges) > 1 and (len(last) > 1 or names_a_subject(last[0].text))  # "thanks" does not
    if needs_reply and not reply and not commits_of(last):
        # After a bare "yes", the agent's own words tell what was under way.
        doing = next((t for t in last if t.speaker in ("user", "agent") and names_a_subject(t.text)), last[0])
        yield quote_of(UNFINISHED, doing, opening_of(doing.text, _SHORT_SIZE))
    for call in [turn for turn in last if is_command(turn)][-1:]:
        if complaint_of(call):  # only the command: what a tool printed is never injected
            yield quote_of(FAILING, call, opening_of(subject_of(call), _SHORT_SIZE))


def _closing_reply(exchange: list[Turn]) -> Turn | None:
    """Return the agent's last message of an exchange, unless it is brief and work follows it."""
    place = next((n for n in reversed(range(len(exchange))) if exchange[n].speaker == "agent"), None)
    if place is None:
        return None
    reply = exchange[place]
    goes_on = any(turn.speaker != RECAP and turn.tool != PULL_REQUEST for turn in exchange[place + 1 :])
    return None if len(reply.text) < _READ_AT_A_GLANCE and (goes_on or reply.text.endswith(":")) else reply


def _names(turns: list[Turn]) -> Iterator[OutcomeQuote]:
    """Yield the pull requests that the session opened or was given, and the tickets that it was given."""
    pulls: dict[str, Turn] = {}
    tickets: dict[str, Turn] = {}
    for turn in (turn for turn in turns if turn.tool == PULL_REQUEST or turn.speaker == "user"):
        start = turn.text[:400]  # further down is what was pasted
        for address in _PULL_ADDRESS.findall(start) if "://" in start else ():
            pulls.setdefault(address, turn)
        for ticket in tickets_in(start):
            tickets.setdefault(ticket, turn)
    for kind, found in ((PULL, pulls), (TICKET, tickets)):
        yield from (quote_of(kind, turn, name) for name, turn in found.items())


def _retold(recap: str) -> str:
    """Return a recap from its summary on. Before that the client explains itself to the model."""
    return re.split(r"(?im)^\W*summary\W*$", recap, maxsplit=1)[-1]
