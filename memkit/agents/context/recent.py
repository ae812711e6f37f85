"""Tells where the work on a feature branch stands, or else names the session of the last day."""

from datetime import UTC, datetime, timedelta
from itertools import islice

from indexer.db.catalog import Entry, entries, passages, unique_ref
from indexer.db.facts import facts_of
from indexer.syntax.outcome import BY_MODEL, ENDING, LAST_REPLY, RESULT
from indexer.syntax.passages import Passage
from indexer.syntax.ties import is_feature_branch
from indexer.text.dates import iso
from memkit.agents.context.blocks import Item, Section, fact_item, is_unattended
from memkit.format.quoting import one_line, quoted
from memkit.git.files import find_checkout
from memkit.knowledge.accounts import Account, Accounts
from memkit.reading.viewer import Viewer

_CONSIDERED = 200  # a nightly job's runs may come first
_SESSIONS, _FACTS = 12, 4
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
    items = [_describe(viewer, session, "the session of the last day", in_full=False) for session in sessions]
    return [Section("The latest session:", [item for item in items if item], 0.1)]


def _users_own(viewer: Viewer, pages: list[Entry]) -> list[Entry]:
    attended = (page for page in pages if page.project and not is_unattended(viewer, page))
    return list(islice(filter(viewer.injectable_page, attended), _SESSIONS))


def _branch_work(viewer: Viewer, branch: str, pages: list[Entry]) -> list[Section]:
    """Return how the branch's last session ended, with its latest facts or else the session before."""
    facts = sorted(viewer.visible_facts(facts_of(viewer.index, pages)), key=lambda f: f.time, reverse=True)
    sessions = Accounts(viewer.index).of(page.ref for page in pages[: 1 if facts else 2])
    told = (_describe(viewer, s, "a session on this branch", in_full=s is sessions[0]) for s in sessions)
    learned = [fact_item(viewer, fact, "learned on this branch") for fact in facts[:_FACTS]]
    return [
        Section(f"Latest work on {one_line(branch, 80)}:", list(filter(None, told)), 0.2),
        Section("Its latest facts:", learned, 0.25),
    ]


def _describe(viewer: Viewer, session: Account, why: str, *, in_full: bool) -> Item | None:
    """Return a session's title and outcome: on one line, or with how it ended on lines of their own."""
    page, result = session.page, session.outcome.first(RESULT)
    kinds = set(ENDING) if in_full else {RESULT}
    kinds -= {LAST_REPLY} if result and result.by == BY_MODEL else set()
    first = passages(viewer.index, page.number, 0, 1)
    # The title may be made of the first prompt, so it goes when that does.
    has_title = all(p.speaker == "tool" for p in first) or viewer.injectable_passages(page, first)
    quotes = [
        quote
        for quote in session.outcome.all(*kinds)
        if quote.text != page.title and viewer.injectable_passages(page, [Passage(quote.turn, "", "", "")])
    ]
    if not has_title and not quotes:
        return None
    ref, title = unique_ref(viewer.index, page), quoted(page.title, _TITLE_BYTES) if has_title else ""
    head = f"{page.ended[:10]} {one_line(page.agent, 60)} [{one_line(ref, 400)}] {title}".rstrip()
    lines = [f"{quote.kind}: {quoted(quote.text, _FULL if in_full else _SHORT)}" for quote in quotes]
    return Item(ref, ("\n  " if in_full else " ").join([head, *lines]), why)
