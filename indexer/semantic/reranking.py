"""A cross-encoder's vote on the best few pages."""

from collections.abc import Sequence
from typing import Protocol

from indexer.db.catalog import passages
from indexer.db.index import Index
from indexer.search.pages import Match, in_order
from indexer.search.query import is_question
from indexer.semantic.fusion import pointing_at, with_signal
from indexer.semantic.nearest import Comparison
from indexer.text.dates import MONTHS, parse_date
from indexer.text.periods import mention_in

_PAGES = 5
# Per logit. Cross-encoders learn from questions; on keywords and titles they do worse than words do.
_QUESTION_WEIGHT, _KEYWORD_WEIGHT = 0.12, 0.005
_MOST_CHARACTERS = 1000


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
        for match in matches[:_PAGES]
    ]
    texts = list(dict.fromkeys(text for of_page in stretches for text in of_page))
    logits = dict(zip(texts, reranker.relevance(question, texts), strict=True))
    best = [max(of_page, key=logits.__getitem__) for of_page in stretches]
    weight = unit * (_QUESTION_WEIGHT if is_question(question) else _KEYWORD_WEIGHT)
    # Counted from the worst, so that no page that was judged falls behind one that was not.
    worst = min(logits[text] for text in best)
    judged = [
        with_signal(of_page[text], "rerank", weight * (logits[text] - worst))
        for of_page, text in zip(stretches, best, strict=True)
    ]
    return [*in_order(judged), *matches[_PAGES:]]


def _stretches(match: Match, comparison: Comparison | None) -> list[Match]:
    # What follows the best passage is often its answer.
    by_words = match._replace(last=max(match.last, match.passage + 1))
    near = comparison.best_window(match.entry.number) if comparison else None
    return [by_words, pointing_at(match, near)] if near else [by_words]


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
