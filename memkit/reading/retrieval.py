"""Runs a search: words, then meaning, links and decay. `Reader` limits it to what a viewer may see."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from indexer.db.catalog import Scope
from indexer.db.index import Index, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.graph.neighbours import with_neighbours
from indexer.search.answer_passage import Budget
from indexer.search.facts import matching_facts
from indexer.search.hits import Found, Quote, found_pages
from indexer.search.pages import Ranking, rank
from indexer.search.times import time_asked
from memkit.reading.vectors import compared, require_extra, vector_file
from memkit.reading.viewer import Viewer
from memkit.retention.scores import break_ties
from memkit.workspace.workspace import Workspace

# With no mode named, meaning joins in when the best passage holds less of the query than this.
_STRONG_COVERAGE = 0.8
# How close a page must be to be found by meaning alone: when that was asked for, and when not.
_FLOOR, _UNASKED_FLOOR = 0.12, 0.25


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One page that answers a search. Text that a page does not have is empty."""

    ref: str  # opens the turn, or the page, with `show`
    path: str  # relative to the wiki
    title: str
    type: str
    project: str
    agent: str
    session: str  # the agent's own id; of a topic, that of its first fact's session
    time: str  # UTC, as 2026-03-04T10:00:00Z
    excerpt: str
    score: float  # comparable only within one search
    speaker: str  # user, agent, brief, subagent, plan, tool, fact, or page for a note's text
    archived: bool  # the words are from the original of a compacted page
    superseded_by: str  # the ref of a later note
    correction: str  # why it was retracted
    passages: tuple[Quote, ...] = ()  # what `excerpt` joins; `ref`, `time` and `speaker` are the first one's


class SearchRequest(NamedTuple):
    query: str
    scope: Scope = Scope()
    limit: int = 5
    mode: str | None = None  # lexical, hybrid, or None to let the evidence decide
    rerank: bool = False
    operators: bool = True  # off for text that was not typed as a query
    budget: Budget = Budget()


class Results(NamedTuple):
    found: list[Found]
    ranking: Ranking

    @property
    def hits(self) -> list[Hit]:
        return [as_hit(found) for found in self.found]


def search(workspace: Workspace, request: SearchRequest, viewer: Viewer | None = None) -> Results:
    """Search the index as it is; refresh the workspace first. Without a `viewer`, a person searches."""
    return _search(workspace.index, viewer or Viewer(workspace), request)


@rebuild_on_damage
def _search(index: Index, viewer: Viewer, request: SearchRequest) -> Results:
    workspace, (text, scope, limit, mode, rerank, operators, budget) = viewer.workspace, request
    with index.snapshot():
        if operators and (asked := time_asked(text)):
            from memkit.reading.timeline import listed_as_hits

            return Results(*listed_as_hits(index, text, asked.period, scope, limit))
        ranking = rank(index, text, scope, wanted=limit, operators=operators)
        ranking = ranking._replace(facts=matching_facts(index, ranking.query, scope, 3 * limit))
        ranking = _with_meaning(workspace, ranking, scope, wanted=limit, mode=mode, rerank=rerank)
        ranking = with_neighbours(index, ranking, scope)
        ranking = ranking._replace(matches=break_ties(workspace, ranking.matches, 2 * limit + 1))
        if not ranking.facts:
            return Results(found_pages(index, ranking, limit, budget), ranking)
        from memkit.reading.fact_hits import facts_to_show, found_with_facts

        ranking = ranking._replace(facts=facts_to_show(viewer, ranking))
        return Results(found_with_facts(viewer, ranking, limit, budget), ranking)


def as_hit(found: Found) -> Hit:
    page = found.entry
    return Hit(
        ref=found.ref,
        path=page.path,
        title=page.title,
        type=page.type,
        project=page.project,
        agent=(found.source or page).agent,
        session=(found.source or page).session,
        time=found.lead.time,
        excerpt=found.excerpt,
        score=round(found.match.score, 3),
        speaker=found.lead.speaker,
        archived=found.archived,
        superseded_by=found.superseded_by,
        correction=found.lead.correction,
        passages=tuple(found.quotes),
    )


def _with_meaning(
    workspace: Workspace, ranking: Ranking, scope: Scope, *, wanted: int, mode: str | None, rerank: bool
) -> Ranking:
    """Return a ranking by words as `mode` and `rerank` want it. Call it in the same snapshot.

    What was asked for and cannot be had is an error; what was not leaves the ranking as it is.
    """
    if not workspace.index.patient or not ranking.query.terms:  # a hook never loads a model
        return ranking
    is_asked = mode == "hybrid" or rerank
    if not is_asked and (mode or not os.path.exists(vector_file(workspace)) or not _words_are_weak(ranking)):
        return ranking
    try:
        require_extra()
        return _improved(workspace, ranking, scope, wanted, mode, rerank)
    except MemkitError as error:
        if is_asked:
            raise
        workspace.notify(f"Searched by words alone. {error}")
        return ranking


def _words_are_weak(ranking: Ranking) -> bool:
    """Never for the look-up of one name or phrase: what no page holds should find nothing."""
    words = ranking.text.split()
    is_look_up = (
        len(words) == 1 and words[0].isascii() and (ranking.query.spellings or not words[0].isalpha())
    )
    if is_look_up or ranking.query.phrases:
        return False
    return not ranking.matches or ranking.matches[0].coverage < _STRONG_COVERAGE


def _improved(
    workspace: Workspace, ranking: Ranking, scope: Scope, wanted: int, mode: str | None, rerank: bool
) -> Ranking:
    from indexer.semantic import fusion
    from memkit.llm.embedders import reranker

    index, matches, facts, meant = workspace.index, ranking.matches, ranking.facts, _meant(ranking)
    asked = mode == "hybrid"
    comparison = None if mode == "lexical" else compared(workspace, meant, asked=asked)
    if comparison:
        floor = _FLOOR if asked else _UNASKED_FLOOR
        matches = fusion.fused(index, ranking, comparison, scope, wanted=wanted, floor=floor)
        facts = fusion.fused_facts(index, ranking, comparison, scope, floor=floor)
    if rerank and len(matches) > 1:
        unit = fusion.score_unit(ranking.matches)
        matches = fusion.reranked(index, meant, matches, reranker(workspace), comparison, unit)
    return ranking._replace(
        matches=fusion.exact_first(index, ranking.text, ranking.matches, matches), facts=facts
    )


def _meant(ranking: Ranking) -> str:
    """Return the query for a model, which would take `-word` as a wish for that word."""
    text = ranking.text
    for excluded in ranking.query.excluded:
        for typed in (f'-"{excluded}"', f"-“{excluded}”", f"-{excluded}"):
            text = f" {text}".replace(f" {typed}", " ")
    return " ".join(text.encode(errors="replace").decode().split())[:2000]
