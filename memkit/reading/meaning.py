"""When search uses meaning, and how that changes the ranking by words."""

import os

from indexer.db.catalog import Scope
from indexer.errors import MemkitError
from indexer.search.pages import Ranking
from memkit.reading.vectors import compared, require_extra, vector_file
from memkit.workspace.workspace import Workspace

# With no mode named, meaning joins in when the best passage holds less of the query than this.
_STRONG_COVERAGE = 0.8
# How close a page must be to be found by meaning alone: when that was asked for, and when not.
_FLOOR, _UNASKED_FLOOR = 0.12, 0.25


def with_meaning(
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
    from indexer.semantic import fusion, reranking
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
        matches = reranking.reranked(index, meant, matches, reranker(workspace), comparison, unit)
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
