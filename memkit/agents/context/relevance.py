"""When to keep quiet: whether a prompt has a subject, and which matches clear the bar."""

import re

from indexer.search.pages import Match, Ranking
from indexer.search.terms import rarity
from indexer.text.analysis import STOP_WORDS

# `python -m evals.injection` measures what these give.
_CROWD = slice(3, 10)  # the places whose mean score is what any page on the project would get
_LEAD_PER_BAR = 1.4
_LARGEST_CROWD = 1.4  # per weight: a subject that really came up in many sessions is still a subject
_RUNNER_UP = 0.6
_YOUNG_PAGES, _GROWN_PAGES = 20, 60

# Words that say how something is asked, not what it is about. They are left out of the query.
_CHATTER = frozenset(
    """actually ah already alright anything anyway awesome btw cool decide decided didn does doesn don
    earlier else ever fine go going good got great guess hello hey hi hm hmm instead isn kind know
    let lets lgtm like maybe mind need needs never nice nope now oh ok okay perfect please pls
    pretty probably really recall remember remind right said say see seem seems something sorry
    sounds still sure tell thank thanks thing things think thx try want wanted wasn way well won
    wonder yeah yep yes yet
    """.split()  # noqa: SIM905
)
# The steps of any coding task. A prompt made of these alone carries on with the work under way.
_ROUTINE = frozenset(
    """add address ahead all amend answer apply approach approve back better both branch break broken
    bug build call carry catch change check ci clean cleanup code comment commit continue correct
    create delete diff do doc error everything explain fail failure feedback file finish first fix
    format give implement implementation issue keep last later leave line lint linter look main make
    master merge move new next one open option pass plan pr problem proceed pull push put read ready
    rebase redo remain remove request rerun rest resume retry revert review run save second ship
    shorter show skip start step stop suggestion summarize take test third time two undo update use
    verify wait work write wrong
    after again before out over through until up
    """.split()  # noqa: SIM905
)
_ENDING = re.compile(r"(?:e?s|e?d|(?<=(.))\1(?:ed|ing)|ing)$")
_LEADING_COMMAND = re.compile(r"\s*/[\w:-]+(?:\s|$)")


def subject_of(prompt: str) -> str:
    """The prompt without its small talk; empty for one such as "yes" or "commit it"."""
    command = _LEADING_COMMAND.match(prompt)
    prompt = prompt[command.end() if command else 0 :][:4000]
    kept = [word for word in prompt.split() if word.strip(".,!?;:").lower().partition("'")[0] not in _CHATTER]
    words = {word for word in re.findall(r"[^\W_]+", " ".join(kept).lower()) if word not in STOP_WORDS}
    telling = [word for word in words if not _is_routine(word)]
    if len(words) == 1 and telling:  # an identifier, or a phrase in a script without spaces
        return " ".join(kept) if _is_specific(prompt, telling[0]) else ""
    return " ".join(kept) if telling else ""


def _is_routine(word: str) -> bool:
    stem = _ENDING.sub("", word)
    return (
        len(word) < 2
        or (word.isdigit() and len(word) < 3)
        or not _ROUTINE.isdisjoint((word, stem, stem + "e"))
    )


def _is_specific(prompt: str, word: str) -> bool:
    return len(word) >= (7 if word.isascii() or word < "\u0e00" else 5) or bool(
        re.search(r"\d|[a-z][A-Z]", prompt)
    )


def relevant(ranking: Ranking, bar: float, pages: int, passages: int) -> list[Match]:
    """Nothing, unless one of the best holds `bar` of the prompt's weight and stands out from the crowd.

    Coverage alone is not enough: in a long history, a prompt in the project's everyday words is covered
    by many pages, and none of them is about it. `pages` and `passages` are the wiki's counts.
    """
    matches = ranking.matches
    # A young wiki has no crowd to stand out from.
    maturity = min(1.0, max(0.0, (pages - _YOUNG_PAGES) / (_GROWN_PAGES - _YOUNG_PAGES)))
    crowd = sum(match.score for match in matches[_CROWD]) / (_CROWD.stop - _CROWD.start)
    # With half of a rare word added, so that two lucky words count for less than six.
    weight = ranking.terms.total_weight + rarity(0, passages) / 2

    def clears(match: Match) -> bool:
        lead = max(match.score - maturity * crowd, match.score - _LARGEST_CROWD * weight)
        return match.coverage >= bar and lead >= maturity * _LEAD_PER_BAR * bar * weight

    if not any(map(clears, matches[: _CROWD.start])):
        return []
    least_score = min(1.0, 2 * bar) * _RUNNER_UP * matches[0].score
    return [m for m in matches if m.coverage >= _RUNNER_UP * bar and m.score >= least_score]
