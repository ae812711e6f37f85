"""Tells where the work on a feature branch stands, or else names the session of the last day."""

from datetime import UTC, datetime, timedelta
from itertools import islice

from indexer.db.catalog import Entry, entries, passages, unique_ref
from indexer.db.facts import facts_of
from indexer.syntax.outcome import ENDING, RESULT, UNFINISHED
from indexer.syntax.passages import Passage
from indexer.syntax.ties import is_feature_branch
from indexer.text.dates import iso
from memkit.agents.context.blocks import Item, Section, fact_item, is_unattended
from memkit.format.quoting import one_line, quoted
from memkit.git.files import find_checkout
from memkit.knowledge.accounts import Account, Accounts
from memkit.reading.viewer import Viewer

_CONSIDERED = 200  # a nightly job's runs may come first
_SESSIONS, _FACTS = 3, 4
_TITLE_BYTES, _FULL, _SHORT = 110, 420, 200


def recent_work(viewer: Viewer) -> list[Section]:
    checkout = find_checkout(viewer.cwd)
    branch = checkout.branch if checkout else ""
    scope = viewer.scope._replace(types=["session"], branch=branch)
    is_feature = checkout and is_feature_branch(branch) and branch != checkout.remote_default
    if is_feature and (pages := _users_own(viewer, entries(viewer.index, scope, _CONSIDERED))):
        return _branch_work(viewer, branch, pages)
    since = iso(datetime.now(UTC) - timedelta(days=1))
    latest = entries(viewer.index, scope._replace(since=since, branch=""), _CONSIDERED)
    on_branch = set(entries(viewer.index, scope._replace(since=since), _CONSIDERED))
    # Some agents record no branch.
    pages = _users_own(viewer, [page for page in latest if page in on_branch or not page.branch])[:1]
    sessions = Accounts(viewer.index).of(page.ref for page in pages)
    items = [_describe(viewer, session, "the session of the last day", " ") for session in sessions]
    return [Section("The latest session:", [item for item in items if item], 0.1)]


def _users_own(viewer: Viewer, pages: list[Entry]) -> list[Entry]:
    attended = (page for page in pages if page.project and not is_unattended(viewer, page))
    return list(islice(filter(viewer.injectable_page, attended), 4 * _SESSIONS))


def _branch_work(viewer: Viewer, branch: str, pages: list[Entry]) -> list[Section]:
    """Return the branch's latest sessions, the last of them in full, and its latest facts."""
    why, sessions = (
        "a session on this branch",
        Accounts(viewer.index).of(page.ref for page in pages[:_SESSIONS]),
    )
    items = [
        _describe(viewer, session, why, "\n  " if session is sessions[0] else " ") for session in sessions
    ]
    facts = sorted(
        viewer.visible_facts(facts_of(viewer.index, pages)), key=lambda fact: fact.time, reverse=True
    )
    return [
        Section(f"Latest work on {one_line(branch, 80)}:", [item for item in items if item], 0.25),
        Section(
            "Its latest facts:",
            [fact_item(viewer, f, "learned on this branch") for f in facts[:_FACTS]],
            0.25,
        ),
    ]


def _describe(viewer: Viewer, session: Account, why: str, separator: str) -> Item | None:
    """Return a session's title and outcome: on one line, or with how it ended on lines of their own."""
    page, is_full = session.page, "\n" in separator
    first = passages(viewer.index, page.number, 0, 1)
    # The title may be made of the first prompt, so it goes when that does.
    has_title = all(p.speaker == "tool" for p in first) or viewer.injectable_passages(page, first)
    quotes = [
        quote
        for quote in session.outcome.all(*(ENDING if is_full else (RESULT, UNFINISHED)))
        if quote.text != page.title and viewer.injectable_passages(page, [Passage(quote.turn, "", "", "")])
    ]
    if not has_title and not quotes:
        return None
    ref, title = unique_ref(viewer.index, page), quoted(page.title, _TITLE_BYTES) if has_title else ""
    head = f"{page.ended[:10]} {one_line(page.agent, 60)} [{one_line(ref, 400)}] {title}".rstrip()
    lines = [f"{quote.kind}: {quoted(quote.text, _FULL if is_full else _SHORT)}" for quote in quotes]
    return Item(ref, separator.join([head, *lines]), why)
