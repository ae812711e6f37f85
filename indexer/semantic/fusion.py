"""Meaning and a cross-encoder as minority votes in a ranking by words.

Scores are added: fusing ranks made results worse.
"""

import re
from collections.abc import Sequence
from heapq import nlargest
from typing import Protocol

from indexer.db.catalog import Scope, by_number, passages
from indexer.db.facts import facts_with_keys
from indexer.db.index import Index
from indexer.search.facts import FactMatch, allowed_facts, best_first
from indexer.search.pages import Match, Ranking, in_order, spelled_in
from indexer.search.query import is_question
from indexer.semantic.nearest import Comparison, Near
from indexer.text.dates import MONTHS, parse_date
from indexer.text.periods import mention_in

_MEANING_WEIGHT = 0.35
# Words count for less the less of the query they hold: a quarter of it gives an eighth.
_COVERAGE_POWER = 1.5
_FACT_WEIGHT = 4.0  # a fact is one short statement, so its vector tells far more than a passage's
_NOMINATED = 30
# A passage that holds less of the query than this is poorer evidence than the closest window.
_STRAY_WORDS = 0.35
_LEAST_COVERAGE = 0.05
_TOKEN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./:-]*[A-Za-z0-9_]")
# Such as `get_user`, `getUser`, `db/pool.py`, `E4021` or a commit's hash.
_IDENTIFIER = re.compile(r"_|[a-z][A-Z]|\w\w[./]\w|\w::\w|[A-Za-z]-?\d{2}|\d[A-Za-z]+\d")
_RERANKED = 5
# Per logit. Cross-encoders learn from questions; on keywords and titles they do worse than words do.
_QUESTION_WEIGHT, _KEYWORD_WEIGHT = 0.12, 0.005
_MOST_CHARACTERS = 1000


def score_unit(by_words: list[Match]) -> float:
    """Estimate the score of a page with the whole query, so that a lone stray word counts for little."""
    if not by_words or by_words[0].score <= 0:
        return 1.0
    return float(by_words[0].score / max(by_words[0].coverage, _LEAST_COVERAGE) ** _COVERAGE_POWER)


def fused(
    index: Index, ranking: Ranking, comparison: Comparison, scope: Scope, *, wanted: int, floor: float
) -> list[Match]:
    """Add a `meaning` signal to each match, and add the pages that are at least `floor` close."""
    weight = _MEANING_WEIGHT * score_unit(ranking.matches)
    near = {match.entry.number: comparison.best_window(match.entry.number) for match in ranking.matches}
    closest = max((window.closeness for window in near.values() if window), default=0.0)
    matches = []
    for match in ranking.matches:
        window = near[match.entry.number]
        closeness = window.closeness if window else 0.0
        if window is None or comparison.lacks_vector(match.entry.number, match.passage):
            # Text without a vector must not sink for it: it gets the vote that its words suggest.
            closeness = max(closeness, closest * match.score / (ranking.matches[0].score or 1))
        elif match.coverage < _STRAY_WORDS and closeness >= floor:
            match = _pointing_at(match, window)
        matches.append(_with_signal(match, "meaning", weight * max(0.0, closeness)))
    nominated = comparison.nearest_pages(index, ranking.query, scope, max(_NOMINATED, 2 * wanted))
    for number, entry in by_number(index, (page for page in nominated if page not in near)).items():
        if (window := comparison.best_window(number)) and window.closeness >= floor:
            signals = {"meaning": weight * window.closeness}
            matches.append(Match(entry, signals, 0.0, window.longest, window.first, window.last))
    return in_order(matches)


def fused_facts(
    index: Index, ranking: Ranking, comparison: Comparison, scope: Scope, *, floor: float
) -> list[FactMatch]:
    """Add a `meaning` signal to each fact, and add the facts that are at least `floor` close."""
    near, matches = comparison.facts, {match.fact.key: match for match in ranking.facts}
    close = (
        [key for key in allowed_facts(index, ranking.query, scope) if near.get(key, 0) >= floor]
        if near
        else []
    )
    for fact in facts_with_keys(index, nlargest(_NOMINATED, close, key=near.__getitem__)):
        matches.setdefault(fact.key, FactMatch(fact, {}, 0.0))
    unit = ranking.facts[0].score if ranking.facts else 1.0
    closest = max((near.get(key, 0.0) for key in matches), default=0.0)
    fused = []
    for key, match in matches.items():
        # A fact without a vector must not sink for it: it gets the vote that its words suggest.
        vote = _FACT_WEIGHT * unit * max(0.0, near.get(key, closest * match.score / unit))
        fused.append(match.with_signal("meaning", vote)._replace(closeness=near.get(key, 0.0)))
    return best_first(fused)


def _with_signal(match: Match, name: str, value: float) -> Match:
    return match._replace(signals={**match.signals, name: value})


def _pointing_at(match: Match, window: Near) -> Match:
    is_inside = window.first <= match.passage <= window.last
    passage = match.passage if is_inside else window.longest
    return match._replace(passage=passage, first=window.first, last=window.last)


def exact_first(index: Index, text: str, by_words: list[Match], matches: list[Match]) -> list[Match]:
    """Keep the words' best page first if it spells a typed identifier that the new leader lacks."""
    names = list(filter(_IDENTIFIER.search, _TOKEN.findall(text)))
    if not by_words or not names or matches[0].entry == by_words[0].entry:
        return matches
    leader = by_words[0]
    if set(spelled_in(index, leader.entry, names)) <= set(spelled_in(index, matches[0].entry, names)):
        return matches
    passed = next(match for match in matches if match.entry == leader.entry)
    lift = matches[0].score * 1.1 - passed.score  # clear of the tie-breaks that follow
    first = leader._replace(signals={**passed.signals, "exact": lift})
    return [first, *(match for match in matches if match is not passed)]


class Reranker(Protocol):
    def relevance(self, question: str, texts: Sequence[str]) -> list[float]:
        """Return the log-odds that each text answers `question`."""


def reranked(
    index: Index,
    question: str,
    matches: list[Match],
    reranker: Reranker,
    comparison: Comparison | None,
    unit: float,
) -> list[Match]:
    """Reorder the best pages. Each is judged and cited by words' stretch or meaning's, the better one."""
    is_dated = mention_in(question) is not None
    stretches = [
        {_text(index, stretch, is_dated): stretch for stretch in reversed(_stretches(match, comparison))}
        for match in matches[:_RERANKED]
    ]
    texts = list(dict.fromkeys(text for of_page in stretches for text in of_page))
    logits = dict(zip(texts, reranker.relevance(question, texts), strict=True))
    best = [max(of_page, key=logits.__getitem__) for of_page in stretches]
    weight = unit * (_QUESTION_WEIGHT if is_question(question) else _KEYWORD_WEIGHT)
    # Counted from the worst, so that no page that was judged falls behind one that was not.
    worst = min(logits[text] for text in best)
    judged = [
        _with_signal(of_page[text], "rerank", weight * (logits[text] - worst))
        for of_page, text in zip(stretches, best, strict=True)
    ]
    return [*in_order(judged), *matches[_RERANKED:]]


def _stretches(match: Match, comparison: Comparison | None) -> list[Match]:
    # What follows the best passage is often its answer.
    by_words = match._replace(last=max(match.last, match.passage + 1))
    near = comparison.best_window(match.entry.number) if comparison else None
    return [by_words, _pointing_at(match, near)] if near else [by_words]


def _text(index: Index, match: Match, is_dated: bool) -> str:
    """Join the match's passages, less those farthest from its best one while they are too long."""
    page, first = match.entry, match.first
    texts = [passage.text for passage in passages(index, page.number, first, match.last + 1)]
    while len(texts) > 1 and sum(map(len, texts)) > _MOST_CHARACTERS:
        if match.passage - first >= first + len(texts) - 1 - match.passage:
            texts, first = texts[1:], first + 1
        else:
            texts.pop()
    text = "\n".join(texts if page.session else [page.title, *texts])
    if is_dated and (day := parse_date(page.time)):  # or the model would overrule the question's date
        return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}: {text}"
    return text
