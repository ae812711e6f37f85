"""The overviews of a piece of work, and of a file that many sessions changed."""

from collections.abc import Sequence

from indexer.syntax.outcome import (
    ASKED,
    CHOICE,
    COMMIT,
    FAILING,
    FIRST_RESULT,
    LAST_ASKED,
    OPEN,
    PLAN,
    PULL,
    RESULT,
    TICKET,
    UNFINISHED,
    Quote,
)
from indexer.syntax.ties import is_feature_branch
from indexer.text.phrasing import counted
from memkit.knowledge.accounts import Account
from memkit.knowledge.lines import Linker, Section, code, item, plain, render_sections, words_of
from memkit.knowledge.pieces import Piece

_MOST_SESSIONS = 40
_MOST_NAMES = 6
_FULL, _SHORT = 320, 180


def span_of(sessions: Sequence[Account]) -> str:
    """Return `3 sessions, 2026-03-04 to 2026-03-09`."""
    days = (min(s.page.time for s in sessions)[:10], max(s.page.ended for s in sessions)[:10])
    return f"{counted(len(sessions), 'session')}, {' to '.join(dict.fromkeys(days))}"


def branch_of(session: Account) -> str:
    return code(session.page.branch) if is_feature_branch(session.page.branch) else ""


def state_of(links: Linker, session: Account, size: int) -> list[str]:
    """Return how the session ended, and what it left open."""
    quotes = session.outcome.all(LAST_ASKED, RESULT, OPEN, UNFINISHED, FAILING)
    return [*links.facts(session, 1), *(links.quote(session, quote, size) for quote in quotes)]


def work_overview(links: Linker, piece: Piece) -> str:
    names = [name for session in piece.sessions for name in _names_of(session)]
    names = [name for name in names if name.strip("`") != piece.title]
    lead = " · ".join([span_of(piece.sessions), *list(dict.fromkeys(names))[:_MOST_NAMES]])
    first, later = piece.sessions[0], piece.sessions[1:][-_MOST_SESSIONS:]
    left_out = len(piece.sessions) - len(later) - 1
    story = [_chapter(links, session) for session in (first, *later)]
    story[1:1] = [f"… {counted(left_out, 'session')} …"] if left_out else []
    state = item(links.session(piece.latest), *state_of(links, piece.latest, _FULL))
    return render_sections(lead, [Section("Where it stands", [state]), Section("Story", story)])


def _names_of(session: Account) -> list[str]:
    return list(filter(None, [branch_of(session), *map(words_of, session.outcome.all(TICKET, PULL))]))


def _chapter(links: Linker, session: Account) -> str:
    quotes = session.outcome.all(ASKED, PLAN, FIRST_RESULT, CHOICE, LAST_ASKED, RESULT, COMMIT)
    details = (links.quote(session, quote, _SHORT) for quote in quotes)
    return item(links.session(session, plain(session.page.agent)), *links.facts(session, 2), *details)


def file_overview(links: Linker, changes: list[tuple[Account, Quote | None]]) -> str:
    """Each change is a session, and the request after which it first edited the file."""
    changes = sorted(changes, key=lambda change: (change[0].page.ended, change[0].page.path), reverse=True)
    items = [
        item(
            links.session(session, plain(session.page.agent), branch_of(session)),
            links.quote(session, request or session.outcome.first(ASKED, PLAN), _SHORT),
        )
        for session, request in changes[:_MOST_SESSIONS]
    ]
    more = f"And {len(changes) - len(items):,} earlier." if len(changes) > len(items) else ""
    lead = f"Changed in {span_of([session for session, _ in changes])}."
    return render_sections(lead, [Section("Changes, latest first", items, more)])
