"""What ties a session to others: its branches, tickets, pull requests and plans, and its errors."""

import re
import zlib
from collections.abc import Iterator, Sequence

from indexer.syntax.entities import tickets_in
from indexer.syntax.header import Fields, list_of, text_of
from indexer.syntax.names import name_key, page_name, split_ref
from indexer.syntax.outcome import (
    PLAN,
    PULL,
    TICKET,
    Outcome,
    OutcomeQuote,
    complaint_of,
    is_command,
    quote_of,
    standing,
    subject_of,
)
from indexer.syntax.page import Page
from indexer.syntax.turns import TOOL, Turn
from indexer.text.errors import without_incidentals
from indexer.text.gist import gist_of, names_a_subject, opening_of

# A tie's key is `kind:name`. A session has its own page's name, and that of its parent.
BRANCH, PULL_NUMBER, SESSION, ERROR = "branch", "pull", "session", "error"
SHARED_BRANCH, FIX = "shared", "fix"
# The kinds that make sessions one piece of work. The first that a piece has gives it its name.
WORK_KINDS = (TICKET, BRANCH, PULL_NUMBER, PLAN, SESSION)

_SHARED_BRANCHES = frozenset({"", "main", "master", "trunk", "dev", "develop", "development", "head"})
_LOOKS_ONLY = re.compile(r"(?i)read|view|grep|glob|search|list")
_PLAN_FILE = re.compile(r"(?i)(?:^|/)plans?/[^/]+\.md$")
_PLAN_LETTERS = 200
_QUOTE_SIZE = 160
_CALLS_UNTIL_FIXED = 60

Ties = dict[str, list[OutcomeQuote]]  # by key: the turns that show the tie, where overviews quote them


def is_feature_branch(branch: str) -> bool:
    return branch.lower() not in _SHARED_BRANCHES


def branches_in(fields: Fields) -> list[str]:
    """Return every branch that a session worked on, by its header."""
    return list(filter(None, dict.fromkeys([text_of(fields, "branch"), *list_of(fields, "branches")])))


def kind_of(key: str) -> str:
    return key.partition(":")[0]


def session_key(path: str) -> str:
    return f"{SESSION}:{name_key(page_name(path))}"


def family_keys(page: Page) -> set[str]:
    """Return the keys of the page's own name and of its parent's."""
    return {session_key(path) for path in (page.path, split_ref(text_of(page.fields, "parent"))[0]) if path}


def ties_of(page: Page, outcome: Outcome) -> Ties:
    """Return the ties that rest on the page's turns and branches."""
    turns = standing(page.turns)
    ties: Ties = {key: [] for key in _work_keys(page, outcome)}
    return ties | _plans(turns) | _errors(turns)


def _work_keys(page: Page, outcome: Outcome) -> Iterator[str]:
    """A session that is given several tickets or pull requests is about none, and would chain them all."""
    branches = list(filter(is_feature_branch, branches_in(page.fields)))
    yield from (f"{BRANCH}:{branch}" for branch in branches)
    yield from (f"{SHARED_BRANCH}:{name}" for name in branches_in(page.fields)[1:] if name not in branches)
    if len(branches) > 1:
        return
    named = outcome.all(TICKET)
    tickets = tickets_in("".join(branches), in_branch=True) or [
        q.text for q in named if q.turn == named[0].turn
    ]
    if len(tickets) == 1:
        yield f"{TICKET}:{tickets[0]}"
    if len(pulls := outcome.all(PULL)) == 1:
        yield f"{PULL_NUMBER}:{pulls[0].text.partition('://')[2].lower()}"


def _plans(turns: Sequence[Turn]) -> Ties:
    """A plan is known by its first words, which the session that carries it out is handed again."""
    ties: Ties = {}
    for turn in turns:
        if turn.speaker == "plan" and turn.text.lstrip().startswith("#"):  # a checklist has no heading
            letters = re.sub(r"\W+", "", turn.text[: 4 * _PLAN_LETTERS])[:_PLAN_LETTERS]
            ties.setdefault(f"{PLAN}:{zlib.crc32(letters.encode()):08x}", [quote_of(PLAN, turn, "")])
        elif turn.speaker == TOOL and not turn.failed and _PLAN_FILE.search(path := subject_of(turn)):
            was_written = not _LOOKS_ONLY.search(turn.tool) and not is_command(turn)
            if " " not in path and (was_written or page_name(path) in turns[0].text):
                key = f"{PLAN}:{name_key('/'.join(path.split('/')[-3:]))}"
                ties.setdefault(key, [quote_of(PLAN, turn, "")])
    return ties


def _errors(turns: Sequence[Turn]) -> Ties:
    """Tie each error to the call that met it, and to what the agent said before that call worked."""
    ties: Ties = {}
    for number, call in enumerate(turns):
        if call.failed and (complaint := complaint_of(call)):
            # Without the file in which a compiler met it.
            words = re.findall(r"\w+", without_incidentals(re.sub(r"\S+\.\w+:\d\S*", "", complaint)).lower())
            key = f"{ERROR}:{' '.join(words)}"
            if len(words) > 2 and len(ties.get(key, ())) < 2:
                later = turns[number + 1 : number + _CALLS_UNTIL_FIXED]
                ties[key] = [quote_of(ERROR, call, opening_of(complaint, _QUOTE_SIZE)), *_fix(call, later)]
    return ties


def _fix(call: Turn, later: Sequence[Turn]) -> list[OutcomeQuote]:
    program = subject_of(call).split()[:2]
    said: list[OutcomeQuote] = []
    for turn in later:
        if turn.speaker == "agent" and not said and names_a_subject(gist := gist_of(turn.text, _QUOTE_SIZE)):
            said = [quote_of(FIX, turn, gist)]
        elif is_command(turn) and not turn.failed and subject_of(turn).split()[:2] == program:
            return said
    return []
