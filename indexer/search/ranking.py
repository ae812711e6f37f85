"""The second stage of a search: scoring pages from the positions of the query's terms."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from indexer.search.candidates import Occurrences
from indexer.search.terms import Terms
from indexer.text.subjects import rarity

_WINDOW_WORDS = 100
_ADJACENT_WORDS = 2
_NEAR_WORDS = 4
# How soon repeats stop counting (BM25's k1), and how much a page's length matters (its b).
_PAGE_SATURATION, _PAGE_LENGTH = 4.0, 0.7
_PAIR_SATURATION, _PAIR_LENGTH = 2.0, 0.7


class Weights(NamedTuple):
    """The weight of each signal. `python -m evals.recall --ablate` shows what each earns."""

    page: float = 0.7
    window: float = 1.0
    passage: float = 0.4
    adjacent: float = 0.6
    near: float = 2.0
    labels: float = 4.0  # occurrences that a word in the title or header counts for
    relatives: float = 0.6  # what another form of a word counts for
    delegated: float = 0.3  # what a sub-agent's word counts for: it reads far more than the session is about
    spelling: float = 0.5
    summary: float = 0.25  # for words of what the session was asked, and of how it ended
    date: float = 1.0  # as a share of the best score


class Scored(NamedTuple):
    signals: dict[str, float]
    covered: float  # the summed weight of the terms in the best run of words
    passage: int  # the one in that run that holds most
    first: int
    last: int


# A word's position, term, passage and strength. A plain tuple: a search makes thousands.
_Hit = tuple[int, int, int, float]


def score_all(
    pages: list[Occurrences], terms: Terms, average_length: float, weights: Weights
) -> list[Scored]:
    # Rarity among pages tells topics apart, rarity among passages tells words apart; a passage needs both.
    worth = [0.4 * term.page_weight + 0.6 * term.passage_weight for term in terms.known]
    hits = [_hits(page, weights) for page in pages]
    relative_lengths = [page.length / average_length for page in pages]
    adjacent, near = _pair_scores(hits, terms, relative_lengths)
    scored = []
    for number, page in enumerate(pages):
        window, run = _best_window(hits[number], worth)
        passages = _passage_scores(hits[number], worth)
        signals = {
            "page": weights.page * _page_score(page, hits[number], terms, relative_lengths[number], weights),
            "window": weights.window * window,
            "passage": weights.passage * max(passages.values(), default=0.0),
            "adjacent": weights.adjacent * adjacent[number],
            "near": weights.near * near[number] / len(worth),
        }
        covered = sum(terms.known[term].passage_weight for term in sorted({term for _, term, _, _ in run}))
        first, last = (run[0][2], run[-1][2]) if run else (0, 0)
        scored.append(Scored(signals, covered, _best_passage(page, passages, first, last), first, last))
    return scored


def _hits(page: Occurrences, weights: Weights) -> list[_Hit]:
    places = [
        (place, term, strength)
        for per_term, strength in ((page.in_body, 1.0), (page.relatives_in_body, weights.relatives))
        for term, found in enumerate(per_term)
        for place in found
    ]
    places.sort()
    ends, speakers = page.passage_ends, page.speakers + " "
    hits = []
    for place, term, strength in places:
        passage = bisect_left(ends, place)
        if speakers[passage] in "sb":
            strength *= weights.delegated
        hits.append((place, term, passage, strength))
    return hits


def _saturated(count: float, saturation: float, length_weight: float, relative_length: float) -> float:
    return count * (saturation + 1) / (count + saturation * (1 - length_weight * (1 - relative_length)))


def _page_score(page: Occurrences, hits: list[_Hit], terms: Terms, length: float, weights: Weights) -> float:
    counts = [weights.labels * labelled for labelled in page.in_labels]
    for _, term, _, strength in hits:
        counts[term] += strength
    saturated = (_saturated(count, _PAGE_SATURATION, _PAGE_LENGTH, length) for count in counts)
    return sum(term.page_weight * count for term, count in zip(terms.known, saturated, strict=True))


def _best_window(hits: list[_Hit], worth: list[float]) -> tuple[float, list[_Hit]]:
    """Return the best run of words and its score. A run crosses turns, as a question and answer do."""
    counts, gains = [0.0] * len(worth), [0.0] * len(worth)
    score = best = 0.0
    left = best_left = 0
    best_right = -1
    for right, (place, term, _, strength) in enumerate(hits):
        while hits[left][0] <= place - _WINDOW_WORDS:
            _, leaving, _, weakening = hits[left]
            left += 1
            counts[leaving] = count = counts[leaving] - weakening
            score -= gains[leaving]
            gains[leaving] = gain = worth[leaving] * 2 * count / (count + 1)
            score += gain
        counts[term] = count = counts[term] + strength
        score -= gains[term]
        gains[term] = gain = worth[term] * 2 * count / (count + 1)
        score += gain
        if score > best + 1e-9:
            best, best_left, best_right = score, left, right
    return best, hits[best_left : best_right + 1]


def _passage_scores(hits: list[_Hit], worth: list[float]) -> dict[int, float]:
    counts: dict[tuple[int, int], float] = defaultdict(float)
    for _, term, passage, strength in hits:
        counts[passage, term] += strength
    scores: dict[int, float] = defaultdict(float)
    for (passage, term), count in counts.items():
        scores[passage] += worth[term] * 1.5 * count / (count + 0.5)
    return scores


def _best_passage(page: Occurrences, scores: dict[int, float], first: int, last: int) -> int:
    """Return the run's best passage, preferring what someone said to a tool's line."""

    def merit(passage: int) -> float:
        return scores.get(passage, 0.0) * (0.7 if page.speakers[passage : passage + 1] == "t" else 1.0)

    return max(range(first, last + 1), key=merit)


def _pair_scores(
    hits: list[list[_Hit]], terms: Terms, lengths: list[float]
) -> tuple[list[float], list[float]]:
    """Score each page for terms side by side as typed, and for any two that stand near each other."""
    typed = set(terms.neighbours)
    adjacent: list[dict[tuple[int, int], float]] = [defaultdict(float) for _ in hits]
    near: list[dict[tuple[int, int], float]] = [defaultdict(float) for _ in hits]
    for number, page_hits in enumerate(hits):
        for (before, left, _, _), (place, right, _, strength) in pairwise(page_hits):
            if place - before <= _NEAR_WORDS and left != right:
                near[number][(left, right) if left < right else (right, left)] += strength
                if place - before <= _ADJACENT_WORDS and (left, right) in typed:
                    adjacent[number][left, right] += strength
    return _pair_bm25(adjacent, lengths), _pair_bm25(near, lengths)


def _pair_bm25(counts: list[dict[tuple[int, int], float]], lengths: list[float]) -> list[float]:
    """Score pairs by BM25. The index does not count pairs, so their rarity is that among these pages."""
    holding = Counter(pair for page in counts for pair in page)
    worth = {pair: rarity(pages, len(counts)) for pair, pages in holding.items()}
    return [
        sum(
            worth[pair] * _saturated(count, _PAIR_SATURATION, _PAIR_LENGTH, length)
            for pair, count in page.items()
        )
        for page, length in zip(counts, lengths, strict=True)
    ]
