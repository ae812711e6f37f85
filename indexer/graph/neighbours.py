"""Lifts into a search's results the notes that a strong hit links to or shares an entity with."""

from collections.abc import Iterator
from itertools import islice

from indexer.db.catalog import Entry, Scope, passages, select, select_in
from indexer.db.index import Index
from indexer.graph.links import Links
from indexer.search.pages import Match, Ranking, in_order
from indexer.search.query import match_expression
from indexer.syntax.derived import OVERVIEW_TYPES
from indexer.text.analysis import PASSAGE_END

_SOURCES = 3
_MOST_LIFTED = 3  # so that pages found by their words keep their place in a short list
_STRONG_SCORE = 0.75  # of the best hit's
_STRONG_COVERAGE = 0.5
# How far a page rises from its own score towards that of the hit, which it therefore never passes.
_LINKED_FROM_HIT, _LINKS_TO_HIT, _SHARES_ENTITY = 0.7, 0.6, 0.5
_FULL_SHARES = 3  # more neighbours than this divide the lift
_CROWD = 15  # a page with more links is a list or a category
_RARE = 3  # notes that name an entity
# Sessions and topics are found by their own words; lifting them would bring in all that touch the hit.
_NEVER_LIFTED = ("session", "topic", "template", *OVERVIEW_TYPES)


def with_neighbours(index: Index, ranking: Ranking, scope: Scope) -> Ranking:
    """Add a `linked` signal. A page found only this way has no coverage: it is a lead, not an answer."""
    if not _has_notes(index):
        return ranking
    best = ranking.matches[0].score if ranking.matches else 0.0
    links, known = Links(index), {match.entry.number: match for match in ranking.matches}
    lifts: dict[Entry, float] = {}
    for hit in ranking.matches[:_SOURCES]:
        if hit.score >= _STRONG_SCORE * best and hit.coverage >= _STRONG_COVERAGE:
            for page, share in _neighbours(links, hit):
                lifts[page] = max(lifts.get(page, 0.0), share * (hit.score - _score(known, page)))
    raised = {page: lift + _score(known, page) for page, lift in lifts.items() if lift > 0}
    best_first = sorted(raised, key=lambda page: (-raised[page], page.path))
    lifted = list(islice((p for p in best_first if _may_surface(links, p, ranking, scope)), _MOST_LIFTED))
    for page in lifted:
        match = known.get(page.number) or Match(page, {}, 0.0, 0, 0, 0)
        known[page.number] = match._replace(signals={**match.signals, "linked": lifts[page]})
    return ranking._replace(matches=in_order(list(known.values()))) if lifted else ranking


def _has_notes(index: Index) -> bool:
    others = (
        f"SELECT 1 FROM pages WHERE (type < 'session' OR type > 'session') AND type NOT IN {_NEVER_LIFTED!r}"
    )
    return bool(index.rows(f"{others} LIMIT 1"))


def _score(known: dict[int, Match], page: Entry) -> float:
    return known[page.number].score if page.number in known else 0.0


def _neighbours(links: Links, hit: Match) -> Iterator[tuple[Entry, float]]:
    page = links.live(hit.entry)
    if page.type in (*OVERVIEW_TYPES, "template"):
        return
    targets, sources = links.around(page) if links.count_around(page, 2 * _CROWD) < 2 * _CROWD else ([], [])
    groups = (targets, sources, _sharing_entities(links.index, hit))
    for group, share in zip(groups, (_LINKED_FROM_HIT, _LINKS_TO_HIT, _SHARES_ENTITY), strict=True):
        notes = [other for other in group if other.type not in _NEVER_LIFTED and other != page]
        yield from ((note, share * min(1, _FULL_SHARES / len(notes))) for note in notes)


def _sharing_entities(index: Index, hit: Match) -> list[Entry]:
    """The notes of the hit's project that name something rare from its best passage."""
    if not index.rows("SELECT 1 FROM entities WHERE in_session = 0 LIMIT 1"):
        return []
    from indexer.syntax.entities import entities_in

    found: list[Entry] = []
    naming = f"number IN (SELECT page FROM entities WHERE in_session = 0 AND key = ? LIMIT {_RARE + 2})"
    for passage in passages(index, hit.entry.number, hit.passage, hit.passage + 1):
        for key in sorted({entity.key for entity in entities_in(passage.text)})[:_CROWD]:
            notes = [note for note in select(index, naming, key) if note != hit.entry]
            found += notes if len(notes) <= _RARE else []
    return [note for note in dict.fromkeys(found) if note.project in ("", hit.entry.project)]


def _may_surface(links: Links, page: Entry, ranking: Ranking, scope: Scope) -> bool:
    if not select_in(links.index, scope, "number = ? AND NOT archived", page.number):
        return False
    if ranking.query.phrases or ranking.query.excluded:
        obeying = match_expression([PASSAGE_END], query=ranking.query)
        if not links.index.rows(
            "SELECT 1 FROM words WHERE words MATCH ? AND rowid = ?", obeying, page.number
        ):
            return False
    return links.count_around(page, _CROWD + 1) <= _CROWD
