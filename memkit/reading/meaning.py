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
    workspace: Workspace,
    ranking: Ranking,
    text: str,
    scope: Scope,
    *,
    wanted: int = 0,
    mode: str | None = None,
    rerank: bool = False,
) -> Ranking:
    """`ranking`, which is by words, as `mode` and `rerank` want it. Call it in the same snapshot.

    What was asked for and cannot be had is an error; what was not leaves the ranking as it is.
    """
    if not workspace.index.patient or not ranking.query.terms:  # a hook never loads a model
        return ranking
    if mode == "hybrid" or rerank:
        require_extra()
        return _improved(workspace, ranking, text, scope, wanted, mode, rerank)
    if mode or not os.path.exists(vector_file(workspace)) or not _words_are_weak(ranking, text):
        return ranking
    try:
        require_extra()
        return _improved(workspace, ranking, text, scope, wanted, mode, rerank)
    except MemkitError as error:
        workspace.notify(f"Searched by words alone. {error}")
        return ranking


def _words_are_weak(ranking: Ranking, text: str) -> bool:
    """Never for the look-up of one name or phrase: what no page holds should find nothing."""
    words = text.split()
    is_look_up = (
        len(words) == 1 and words[0].isascii() and (ranking.query.spellings or not words[0].isalpha())
    )
    if is_look_up or ranking.query.phrases:
        return False
    return not ranking.matches or ranking.matches[0].coverage < _STRONG_COVERAGE


def _improved(
    workspace: Workspace,
    ranking: Ranking,
    text: str,
    scope: Scope,
    wanted: int,
    mode: str | None,
    rerank: bool,
) -> Ranking:
    from indexer.semantic import fusion, reranking
    from memkit.llm.embedders import reranker

    index, matches = workspace.index, ranking.matches
    asked = mode == "hybrid"
    comparison = None if mode == "lexical" else compared(workspace, _meant(ranking, text), asked=asked)
    if comparison:
        floor = _FLOOR if asked else _UNASKED_FLOOR
        matches = fusion.fused(index, ranking, comparison, scope, wanted=wanted, floor=floor)
    if rerank and len(matches) > 1:
        unit = fusion.score_unit(ranking.matches)
        judge = reranker(workspace)
        matches = reranking.reranked(index, _meant(ranking, text), matches, judge, comparison, unit)
    return ranking._replace(matches=fusion.exact_first(index, text, ranking.matches, matches))


def _meant(ranking: Ranking, text: str) -> str:
    """The query for a model, which would take `-word` as a wish for that word."""
    for excluded in ranking.query.excluded:
        for typed in (f'-"{excluded}"', f"-“{excluded}”", f"-{excluded}"):
            text = f" {text}".replace(f" {typed}", " ")
    return " ".join(text.encode(errors="replace").decode().split())[:2000]
