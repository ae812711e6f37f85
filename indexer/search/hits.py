"""From ranked matches to the rows that a person or an agent reads: one per page, with its evidence."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from indexer.db.catalog import Entry, Override, overrides_of, passages, unique_ref, with_id
from indexer.db.index import Index
from indexer.search.answer_passage import Budget, pick_passages
from indexer.search.exchanges import AnswerWeights
from indexer.search.extracts import Extract, Sentence
from indexer.search.pages import Match, Ranking
from indexer.search.questions import Question
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from indexer.text.phrasing import shortened

_CORRECTION_CHARACTERS = 300


@dataclass(frozen=True, slots=True)
class Quote:
    """Whole sentences from one turn or note."""

    ref: str
    speaker: str
    time: str
    text: str
    correction: str = ""  # why it was retracted
    changed_later: str = ""  # the ref of a later turn or note that says otherwise
    origin: str = ""  # of a fact: who answers for it, such as "model" or "model, flagged"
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
    reply: str  # after a look-up that found a short prompt, the start of the agent's answer
    superseded_by: str  # a ref
    is_long_shot: bool = False  # the answer is far more likely on another page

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
            pieces += [f"[changed later: {quote.changed_later}]"] if quote.changed_later else []
            pieces += quote.text.split()
            speaker = quote.speaker
        return " ".join(pieces)

    @property
    def by_turn(self) -> list[Quote]:
        """The quotes joined to one for each turn, the likeliest turn first, each in the order said."""
        turns: dict[str, list[Quote]] = {quote.ref: [] for quote in self.quotes}
        for _, quote in sorted(zip(self.places, self.quotes, strict=True), key=lambda placed: placed[0]):
            turns[quote.ref].append(quote)
        return [
            replace(
                quotes[0],
                text=" … ".join(quote.text for quote in quotes),
                changed_later=max(quote.changed_later for quote in quotes),
            )
            for quotes in turns.values()
        ]

    @property
    def archived(self) -> bool:
        return bool(self.match.entry.archived) and not self.lead.origin


def found_pages(
    index: Index,
    ranking: Ranking,
    limit: int,
    budget: Budget = Budget(),  # noqa: B008
    weights: AnswerWeights = AnswerWeights(),  # noqa: B008
) -> list[Found]:
    """Return the best `limit` pages with their passages. `budget` is for five pages."""
    question = Question(ranking)
    rows = {row.match.entry: row for row in _distinct(index, ranking.matches, limit)}
    matches = [row.match for row in rows.values()]
    picked = pick_passages(index, question, matches, budget.for_pages(len(rows)), weights=weights)
    found = []
    for page, extracts in picked.items():
        entry, match, passage, overrides = rows[page]
        superseding = [override.note for override in overrides if override.kind == "supersedes"]
        quotes = {extract.sentences[0].key[1:]: _quote(index, rows, extract) for extract in extracts}
        # An excerpt has room for one correction, so other retracted turns are left out.
        corrections = ("", next(iter(quotes.values())).correction)
        quotes = {key: quote for key, quote in quotes.items() if quote.correction in corrections}
        reply = _reply(index, match, passage, budget.look_up) if question.is_look_up else ""
        if question.terms_in(reply) & ~question.terms_in(passage.text):  # it is part of the match
            (said,) = passages(index, page.number, match.passage + 1, match.passage + 2)
            answer = Extract(page, said, [Sentence((page.number, match.passage + 1, 0), reply, 0, 0)], 0.0)
            quotes[match.passage + 1, 0], reply = _quote(index, rows, answer), ""
        successor = unique_ref(index, superseding[-1]) if superseding else ""
        is_long_shot = extracts[0].is_long_shot
        found.append(Found(entry, match, list(quotes.values()), list(quotes), reply, successor, is_long_shot))
    return found


def _quote(index: Index, rows: "dict[Entry, _Row]", extract: Extract) -> Quote:
    row, (turn, speaker, time, _) = rows[extract.page], extract.source
    ref, why = join_ref(unique_ref(index, row.entry), turn), correction(index, row.overrides, turn)
    return Quote(ref, speaker, time or row.entry.time, extract.text, why)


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
        if passage.speaker == "page" and passage.turn and match.entry.id:
            # A compacted page's facts are shown either way, and its turns are in its original.
            originals = (
                other for other in matches if other.entry.archived and other.entry.id == match.entry.id
            )
            match = next(originals, match)._replace(signals=match.signals, coverage=match.coverage)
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
