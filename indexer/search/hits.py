"""From ranked matches to the rows that a person or an agent reads: one per page, with its evidence."""

from typing import NamedTuple

from indexer.db.catalog import Entry, Override, overrides_of, passages, unique_ref, with_id
from indexer.db.index import Index
from indexer.search.excerpts import EXCERPT_CHARACTERS, excerpt
from indexer.search.pages import Match, Ranking
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from indexer.text.phrasing import shortened

_CORRECTION_CHARACTERS = 300


class Found(NamedTuple):
    entry: Entry  # the live page, also when the words are from its archived original
    match: Match
    passage: Passage
    ref: str
    excerpt: str  # from that turn alone
    reply: str  # the start of the agent's answer to a short prompt
    superseded_by: str  # a ref
    correction: str  # why it was retracted

    @property
    def exchange(self) -> str:
        return f"{self.excerpt} [agent:] {self.reply}" if self.reply else self.excerpt

    @property
    def archived(self) -> bool:
        return bool(self.match.entry.archived)


def found_pages(index: Index, ranking: Ranking, limit: int, size: int = EXCERPT_CHARACTERS) -> list[Found]:
    worth = {term.stem: term.passage_weight for term in ranking.terms.known}
    rows = []
    for entry, match, passage, overrides in _distinct(index, ranking.matches, limit):
        superseding = [override.note for override in overrides if override.kind == "supersedes"]
        rows.append(
            Found(
                entry,
                match,
                passage,
                join_ref(unique_ref(index, entry), passage.turn),
                excerpt(index, passage.text, worth, size),
                _reply(index, match, passage, size),
                unique_ref(index, superseding[-1]) if superseding else "",
                correction(index, overrides, passage.turn),
            )
        )
    return rows


def correction(index: Index, overrides: list[Override], turn: str) -> str:
    """Return the words of the latest note that retracts this turn, or its whole page."""
    for override in reversed(overrides):
        if override.kind == "retracts" and override.turn in ("", turn):
            said = [passage.text for passage in passages(index, override.note.number, 0, 1)]
            paragraph = (said or [override.note.title])[0].split("\n\n")[0]
            return " ".join(paragraph.split())[:_CORRECTION_CHARACTERS]
    return ""


class _Row(NamedTuple):
    entry: Entry
    match: Match
    passage: Passage
    overrides: list[Override]


def _distinct(index: Index, matches: list[Match], limit: int) -> list[_Row]:
    """Keep each page once, and each turn once although a forked session repeats it."""
    rows: list[_Row] = []
    seen: set[object] = set()
    for match in matches:
        if len(rows) >= limit + sum(bool(row.overrides) for row in rows):
            break
        live = with_id(index, match.entry.id) if match.entry.archived else [match.entry]
        best = passages(index, match.entry.number, match.passage, match.passage + 1)
        passage = best[0] if best else Passage("", "page", "", match.entry.title)
        if not live or live[0].path in seen or (passage.turn and passage.time and passage in seen):
            continue
        seen.update((live[0].path, passage))
        rows.append(_Row(live[0], match, passage, overrides_of(index, live[0])))
    return _successors_first(rows)[:limit]


def _successors_first(rows: list[_Row]) -> list[_Row]:
    """Move each superseded page to just below the note that replaced it."""
    rows = list(rows)
    for row in rows[::-1] * 2:  # twice, for a chain of notes
        successors = {override.note.path for override in row.overrides if override.kind == "supersedes"}
        places = [place for place, other in enumerate(rows) if other.entry.path in successors]
        if places and places[-1] > rows.index(row):
            rows.remove(row)
            rows.insert(places[-1], row)
    return rows


def _reply(index: Index, match: Match, passage: Passage, size: int) -> str:
    """Return the start of the agent's answer to a short prompt, which says little alone."""
    if passage.speaker != "user" or len(passage.text) > size // 2:
        return ""
    following = passages(index, match.entry.number, match.passage + 1, match.passage + 2)
    if not following or following[0].speaker != "agent":
        return ""
    if any(override.turn == following[0].turn for override in overrides_of(index, match.entry)):
        return ""
    return shortened(" ".join(following[0].text.split()), size - len(passage.text) - 11)
