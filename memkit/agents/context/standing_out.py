"""Chooses the one or two notes, facts or sessions that clearly stand out for a prompt.

Holding a prompt's words is not enough: in a long history, many pages hold the project's everyday words and
none is about them. So a match must also lead the crowd. `python -m evals.moments` measures what this gives.
"""

from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from math import inf, log

from indexer.db.catalog import NOTE_TYPES, RULE_TYPES, Entry, entries, passages
from indexer.db.facts import Fact, facts_of, successor_of
from indexer.search.facts import FactMatch, matching_facts
from indexer.search.pages import Match, Ranking, rank
from indexer.text.subjects import rarity
from memkit.agents.context.blocks import Item, fact_item
from memkit.reading.viewer import Viewer

# Rules have their own way in, and open work is offered at the start.
_NEVER_QUOTED = (*RULE_TYPES, "handoff", "task")
_CROWD = slice(3, 10)  # the places whose mean score is what anything in the project would get
_CANDIDATES = 20  # fewer than a search weighs, since every prompt waits for this
_FOLLOW_UP = 1.6  # times `context.bar`: nine follow-ups in ten need nothing
# What a match needs. Each is multiplied by the bar.
_LEAD, _FACT_LEAD = 1.6, 2.4  # over the crowd, as a share of its score
_RARE_WORDS, _RARE_WORDS_WHEN_YOUNG = 3.0, 4.0  # that are enough of a long prompt
_FACT_SCORE, _ANSWERING_SHARE = 14.0, 1.2

_IMAGINED_PASSAGES, _GROWN = 100, 2000  # in a wiki of fewer passages, everyday words are rare too
_LONG_PAGE = 40  # passages
_SHORT_LEAD, _LEAD_PER_LENGTH = 0.3, 0.17  # of the lead: for one passage, and by the logarithm of more
# Every page holds some of a long prompt, so none leads by much. But few hold many of its words in one place.
_CHANCE_WORDS, _LEAD_PER_WORD, _LEAST_LEAD = 7, 0.4, 0.3  # each further word takes a share off the lead
_SECOND_FACT = 0.6  # of the first one's score
_SEQUEL_WORDS, _SEQUEL_LEAD = 0.5, 0.9  # of what the best session holds, and of the score needed


def known_of(
    viewer: Viewer, query: str, room: int, given: Collection[str], *, is_follow_up: bool
) -> list[Item]:
    """Return at most `context.cards` items. Notes get the places first, then facts, then passages."""
    settings = viewer.workspace.settings
    most, bar = settings["context.cards"], settings["context.bar"] * (_FOLLOW_UP if is_follow_up else 1)
    # Hundreds of short rules and tasks would take the places of the candidates.
    unwanted = (page.path for page in entries(viewer.index, viewer.scope._replace(types=_NEVER_QUOTED)))
    scope = viewer.scope._replace(without_session="", without_paths=[*viewer.scope.without_paths, *unwanted])
    ranking = rank(viewer.index, query, scope, candidates=_CANDIDATES, operators=False)
    others = [m for m in ranking.matches if not viewer.session or m.entry.session != viewer.session]
    if is_follow_up and others[:1] != ranking.matches[:1]:  # the session itself has most on this subject
        return []
    others, least = _reweighed(viewer, ranking, others, bar)
    notes = (m for m in others if m.entry.type in NOTE_TYPES and m.coverage >= max(least, bar / 2))
    quoted = list(islice(_quotable(viewer, notes), most))
    chance = inf if is_follow_up else _CHANCE_WORDS  # a long follow-up is mostly pasted output
    sessions = _sessions(viewer, [m for m in others if m.entry.type not in NOTE_TYPES], least, bar, chance)
    facts = _facts(viewer, ranking, bar, [match.entry for match in sessions])[: most - len(quoted)]
    # What lasts of a learned session is in its facts, so its passages need more to come.
    if sessions and sessions[0].coverage < _FOLLOW_UP * bar and facts_of(viewer.index, [sessions[0].entry]):
        sessions = sessions if not facts and _words_held(sessions[0]) > chance else []
    if places := most - len(quoted) - len(facts):
        told = {fact.source for fact in facts}
        latest = sorted(sessions, key=lambda match: match.entry.time)[-places:]
        quoted += [match for match in latest if match.entry not in told]
    items = [fact_item(viewer, fact, "a fact that stands out for the prompt") for fact in facts]
    items = [item for item in items if item.ref not in given]
    if quoted:
        from memkit.agents.context.cards import cards

        items += cards(viewer, ranking, quoted, room - sum(len(item.text.encode()) for item in items), given)
    return items


def _reweighed(
    viewer: Viewer, ranking: Ranking, matches: list[Match], bar: float
) -> tuple[list[Match], float]:
    """Return the matches, and the coverage that one needs: `bar`, or less of a long prompt.

    Among a handful of passages no word is rare, so words are weighed as if there were more.
    """
    count, terms = viewer.index.meta("passages") or 1, ranking.terms
    added = rarity(1, count + _IMAGINED_PASSAGES) - rarity(1, count)
    total = terms.total_weight + added * (len(terms.known) + len(terms.unknown)) or 1
    matches = [
        match._replace(coverage=(match.coverage * terms.total_weight + added * _words_held(match)) / total)
        for match in matches
    ]
    rare_words = _RARE_WORDS + (_RARE_WORDS_WHEN_YOUNG - _RARE_WORDS) * max(0, 1 - count / _GROWN)
    return matches, bar * min(1, rare_words * rarity(1, count + _IMAGINED_PASSAGES) / total)


def _words_held(match: Match) -> int:
    """Return how many of the prompt's words the passages of the best run hold."""
    page = match.occurrences
    if not page or not page.passage_ends:
        return 0
    ends = [-1, *page.passage_ends]
    start, stop = ends[match.first], ends[min(match.last + 1, len(ends) - 1)]
    return sum(bisect(places, start) < bisect(places, stop) for places in page.in_body)


def _crowd(matches: Sequence[Match | FactMatch]) -> float:
    return sum(match.score for match in matches[_CROWD]) / (_CROWD.stop - _CROWD.start)


def _facts(viewer: Viewer, ranking: Ranking, bar: float, leading: list[Entry]) -> list[Fact]:
    """Return the best current facts. One that was replaced stands for its successor.

    A fact from one of the `leading` sessions needs no lead of its own: the two rankings agree.
    """
    matches = matching_facts(viewer.index, ranking.query, viewer.scope, _CROWD.stop, _CANDIDATES)
    crowd = _crowd(matches)

    def stands_out(match: FactMatch) -> bool:
        leads, is_specific = match.score >= (1 + _FACT_LEAD * bar) * crowd, match.score >= _FACT_SCORE * bar
        answers = is_specific and (match.share >= _ANSWERING_SHARE * bar or match.fact.source in leading)
        return answers or (leads and (is_specific or match.share >= bar))

    if not any(map(stands_out, matches[: _CROWD.start])):
        return []
    least = max(_SECOND_FACT * matches[0].score, (1 + bar) * crowd)
    best = (match.fact for match in matches[: _CROWD.start] if stands_out(match) or match.score >= least)
    current = {fact.ref: fact for fact in (successor_of(viewer.index, fact) or fact for fact in best)}
    return viewer.visible_facts(current.values())


def _sessions(viewer: Viewer, matches: list[Match], least: float, bar: float, chance: float) -> list[Match]:
    """Return the page that is far ahead of the rest, then the latest on its subject, or else a rival."""
    crowd, matches = _crowd(matches), matches[: _CROWD.stop]
    # A young history has no crowd, so there a long page must lead all the others.
    rest = sum(match.score for match in matches[1:]) / max(1, len(matches) - 1)
    rest = rest if len(matches) < _CROWD.stop else crowd

    def lead(match: Match, of_long_pages: float = rest) -> float:
        """Return the score as a share of the one needed. A long page holds more of any prompt by chance."""
        length = max(1, len(match.occurrences.speakers)) if match.occurrences else 1
        needed = _LEAD * bar * (_SHORT_LEAD + _LEAD_PER_LENGTH * log(length))
        needed *= max(_LEAST_LEAD, min(1, 1 - _LEAD_PER_WORD * (_words_held(match) - chance)))
        return match.score / ((1 + needed) * (of_long_pages if length >= _LONG_PAGE else crowd) or 1e-9)

    leading = sorted((m for m in matches if m.coverage >= least and lead(m) >= 1), key=lead, reverse=True)
    best = next(_quotable(viewer, leading), None)
    if not best:
        return []
    sequels = [
        match
        for match in matches
        if match.entry.time > best.entry.time
        and match.coverage >= _SEQUEL_WORDS * best.coverage
        and lead(match, crowd) >= _SEQUEL_LEAD
    ]
    sequels.sort(key=lambda match: match.entry.time, reverse=True)
    rivals = [match for match in leading if match is not best and _words_held(match) > chance]
    return [best, *islice(_quotable(viewer, sequels + rivals), 1)]


def _quotable(viewer: Viewer, matches: Iterable[Match]) -> Iterator[Match]:
    """Yield the matches whose words were said, and still stand: not only in a tool's line."""
    for match in matches:
        if page := viewer.injectable_page(match.entry):
            run = passages(viewer.index, match.entry.number, match.first, match.last + 1)
            spoken = [passage for passage in run if passage.speaker != "tool"]
            if spoken and viewer.injectable_passages(page, spoken) == spoken:
                yield match
