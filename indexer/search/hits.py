"""From ranked matches to the rows that a person or an agent reads: one per page, with its evidence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from indexer.db.catalog import Entry, Override, overrides_of, passages, unique_ref, with_id
from indexer.db.index import Index
from indexer.search.answer_passage import Budget, pick_passages
from indexer.search.pages import Match, Question, Ranking
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from indexer.text.phrasing import shortened

FACT = "fact"  # in a speaker's place
_CORRECTION_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class Quote:
    """A fact, or whole sentences from one turn or note."""

    ref: str
    speaker: str
    time: str
    text: str
    correction: str = ""  # why it was retracted
    changed_later: str = ""  # the ref of the fact that replaces it, or what was learned from it
    origin: str = ""  # of a fact: what a reader must know of it, such as "proposed" or "unconfirmed"
    rests_on: tuple[str, ...] = ()  # of a fact: the refs of its turns

    @property
    def source(self) -> str:
        """Who said it, for a reader."""
        return f"{self.speaker} ({self.origin})" if self.origin else self.speaker


class Found(NamedTuple):
    entry: Entry  # the live page, also when the words are from its archived original
    match: Match
    quotes: list[Quote]  # the likeliest answer first
    places: list[tuple[int, ...]]  # of each quote: its passage, and its sentence there
    superseded_by: str = ""  # a ref
    source: Entry | None = None  # if it leads with a fact, that fact's session

    @property
    def lead(self) -> Quote:
        return self.quotes[0]

    @property
    def ref(self) -> str:
        return self.lead.ref

    @property
    def excerpt(self) -> str:
        """The quotes as one line."""
        pieces: list[str] = []
        speaker = self.lead.speaker
        for quote in self.quotes:
            pieces += ["…" if quote.speaker == speaker else f"[{quote.speaker}:]"] if pieces else []
            pieces += [f"[{quote.origin}]"] if quote.origin else []
            pieces += [f"[changed later: {quote.changed_later}]"] if quote.changed_later else []
            pieces += quote.text.split()
            speaker = quote.speaker
        return " ".join(pieces)

    @property
    def by_turn(self) -> list[Quote]:
        """The quotes joined to one for each turn, the likeliest turn first."""
        joined = {quote.ref: quote for quote in self.as_said}
        return [joined[ref] for ref in dict.fromkeys(quote.ref for quote in self.quotes)]

    @property
    def as_said(self) -> list[Quote]:
        """The quotes joined to one for each turn, in the page's order."""
        turns: dict[str, list[Quote]] = {}
        for _, quote in sorted(zip(self.places, self.quotes, strict=True), key=lambda placed: placed[0]):
            turns.setdefault(quote.ref, []).append(quote)
        return [replace(same[0], text=" … ".join(quote.text for quote in same)) for same in turns.values()]

    @property
    def archived(self) -> bool:
        return bool(self.match.entry.archived)


class _Row(NamedTuple):
    entry: Entry
    match: Match
    passage: Passage
    overrides: list[Override]


def found_pages(index: Index, ranking: Ranking, limit: int, budget: Budget = Budget()) -> list[Found]:  # noqa: B008
    """Return the best `limit` pages with their passages. `budget` is for five pages."""
    question, rows = Question(ranking), _distinct(index, ranking.matches, limit)
    matches = [row.match for row in rows]
    picked = pick_passages(index, question, matches, budget.for_pages(len(rows)))
    found = []
    for row, extracts in zip(rows, picked, strict=True):
        ref = unique_ref(index, row.entry)
        said = {each.sentences[0].key[1:]: each.source._replace(text=each.text) for each in extracts}
        said |= _reply(index, row, budget.look_up) if question.is_look_up else {}
        quotes = {
            place: Quote(
                join_ref(ref, turn),
                speaker,
                time or row.entry.time,
                text,
                correction(index, row.overrides, turn),
            )
            for place, (turn, speaker, time, text) in said.items()
        }
        # An excerpt has room for one correction, so other retracted turns are left out.
        corrections = ("", next(iter(quotes.values())).correction)
        quotes = {place: quote for place, quote in quotes.items() if quote.correction in corrections}
        successor = successor_ref(index, row.overrides)
        found.append(Found(row.entry, row.match, list(quotes.values()), list(quotes), successor))
    return found


def successor_ref(index: Index, overrides: list[Override]) -> str:
    """Return the ref of the latest note that supersedes a page, if one does."""
    notes = [override.note for override in overrides if override.kind == "supersedes"]
    return unique_ref(index, notes[-1]) if notes else ""


def correction(index: Index, overrides: list[Override], turn: str) -> str:
    """Return the words of the latest note that retracts this turn, or its whole page."""
    for override in reversed(overrides):
        if override.kind == "retracts" and override.turn in ("", turn):
            said = [passage.text for passage in passages(index, override.note.number, 0, 1)]
            paragraph = (said or [override.note.title])[0].split("\n\n")[0]
            return " ".join(paragraph.split())[:_CORRECTION_CHARACTERS]
    return ""


def _distinct(index: Index, matches: list[Match], limit: int) -> list[_Row]:
    """Keep each page once, and each turn once although a forked session repeats it."""
    rows: list[_Row] = []
    seen: set[object] = set()
    for match in matches:
        if len(rows) >= limit + sum(bool(row.overrides) for row in rows):
            break
        live = with_id(index, match.entry.id) if match.entry.archived else [match.entry]
        passage = match.best_passage(index)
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


def _reply(index: Index, row: _Row, size: int) -> dict[tuple[int, int], Passage]:
    """Return by its place the start of the agent's answer to a short prompt, which says little alone."""
    place, room = row.match.passage + 1, size - len(row.passage.text)
    is_short_prompt = row.passage.speaker == "user" and room > size // 2
    following = passages(index, row.match.entry.number, place, place + 1) if is_short_prompt else []
    if not following or following[0].speaker != "agent":
        return {}
    return {(place, 0): following[0]._replace(text=shortened(" ".join(following[0].text.split()), room))}
