"""Quotes the passages of a note or a session that bear on a prompt."""

from collections.abc import Collection

from indexer.db.catalog import Entry, live_page, unique_ref
from indexer.db.facts import facts_of
from indexer.search.answer_passage import card_passages
from indexer.search.extracts import Extract
from indexer.search.pages import Match, Question, Ranking
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from memkit.agents.context.blocks import Item, is_unattended, label
from memkit.agents.context.given import was_given
from memkit.format.quoting import one_line, quoted
from memkit.reading.viewer import Viewer

_CARD_BYTES = 1200
_SPEAKERS = {"brief": "agent asked", "subagent": "sub-agent said", "plan": "plan", "page": "summary"}


def cards(
    viewer: Viewer, ranking: Ranking, matches: list[Match], room: int, given: Collection[str]
) -> list[Item]:
    """Return a card for each match, in `room` bytes, unless the session has had its best passage."""

    def allowed(page: Entry, found: dict[int, Passage]) -> dict[int, Passage]:
        live = live_page(viewer.index, page) or page
        outdated = {
            turn for fact in facts_of(viewer.index, [live]) if fact.is_replaced for turn in fact.cites
        }
        kept = set(viewer.injectable_passages(live, [p for p in found.values() if p.turn not in outdated]))
        return {number: _redacted(viewer, passage) for number, passage in found.items() if passage in kept}

    question, size = Question(ranking), min(_CARD_BYTES, room // max(1, len(matches)))
    items, had = [], set(given)
    for match in matches:
        extracts = card_passages(viewer.index, question, match, size, allowed)
        fresh = [extract for extract in extracts if not was_given(_ref(viewer, extract), had)]
        if extracts and extracts[0] in fresh:
            items.append(_card(viewer, fresh, f"holds {match.coverage:.0%} of the prompt's weight"))
            had |= {items[-1].ref, *items[-1].quotes}
    return items


def _redacted(viewer: Viewer, passage: Passage) -> Passage:
    """Turns were redacted when they were imported; other text may have been typed by hand."""
    if passage.speaker != "page":
        return passage
    return passage._replace(text=viewer.workspace.redactor.redact(passage.text))


def _ref(viewer: Viewer, extract: Extract) -> str:
    page = live_page(viewer.index, extract.page) or extract.page
    return join_ref(unique_ref(viewer.index, page), extract.source.turn)


def _card(viewer: Viewer, extracts: list[Extract], why: str) -> Item:
    """Return a line for each turn, in the order said."""
    page, by_ref = extracts[0].page, dict[str, list[Extract]]()
    for extract in sorted(extracts, key=lambda extract: extract.sentences[0].key):
        by_ref.setdefault(_ref(viewer, extract), []).append(extract)
    lines: list[str] = []
    for ref, same_turn in by_ref.items():
        source, text = same_turn[0].source, " … ".join(extract.text for extract in same_turn)
        who = _speaker(viewer, page, source.speaker) if page.type == "session" else label(viewer, page)
        head = f"{(source.time or page.time)[:10]} {page.agent * (page.type == 'session')}" * (not lines)
        lines.append(f"{one_line(f'{head} {who}', 120)} [{one_line(ref, 400)}] {quoted(text, 4 * len(text))}")
    first, *others = by_ref
    return Item(first, "\n  ".join(lines), why, tuple(others))


def _speaker(viewer: Viewer, page: Entry, speaker: str) -> str:
    if speaker == "user" and is_unattended(viewer, page):
        return "a script asked"
    return _SPEAKERS.get(speaker, f"{speaker} said")
