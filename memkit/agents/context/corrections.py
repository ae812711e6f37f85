"""Quotes what the user said in earlier sessions when they corrected work like the work now asked for."""

import math
from collections.abc import Collection, Iterator

from indexer.db.catalog import unique_ref
from indexer.db.remarks import Remark, settled_turns, touched
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from memkit.agents.context.blocks import Item
from memkit.format.quoting import one_line, quoted
from memkit.reading.viewer import Viewer

_MOST_QUOTED = 6
_CANDIDATES = 40
_QUOTE_BYTES = 240
_LEAST_SCORE = 1.0
_MOST_WORDING = 3.0
_SAME_SUBJECT = 0.5


def earlier_corrections(viewer: Viewer, words: Collection[str], given: Collection[str]) -> list[Item]:
    """Return a few dated quotations, each on a subject of its own. None is a rule: nobody approved it."""
    found = touched(viewer.index, viewer.scope, words, rules=False, limit=_CANDIDATES)
    scored = sorted(((_score(*row), row[0]) for row in found), key=lambda row: -row[0])
    turns = settled_turns(viewer.index, [remark.turn for remark, _ in found])
    likely = [remark for score, remark in scored if score >= _LEAST_SCORE and remark.turn not in turns]
    if not likely:
        return []
    from memkit.reading.own_words import own_remarks

    chosen = [remark for _, remark in zip(range(_MOST_QUOTED), _distinct(viewer, likely), strict=False)]
    # Those already given keep their places, or each prompt on a subject would bring worse ones.
    had = {ref.partition("#")[2] for ref in given}
    new = [remark for remark in chosen if remark.turn not in had]
    return [_item(viewer, remark) for remark in own_remarks(viewer.workspace, new)]


def _score(remark: Remark, shared: dict[str, float]) -> float:
    return sum(shared.values()) * math.sqrt(min(remark.weight, _MOST_WORDING)) * remark.brevity


def _distinct(viewer: Viewer, remarks: list[Remark]) -> Iterator[Remark]:
    """Yield those that may be injected, less any that repeats one before it."""
    earlier: list[Remark] = []
    for remark in remarks:
        if any(_is_repeat(remark, other) for other in earlier):
            continue
        page = viewer.injectable_page(remark.page)
        if page and viewer.injectable_passages(
            page, [Passage(remark.turn, "user", remark.time, remark.text)]
        ):
            earlier.append(remark)
            yield remark._replace(page=page)


def _is_repeat(one: Remark, other: Remark) -> bool:
    return one.turn == other.turn or len(one.words & other.words) > _SAME_SUBJECT * len(
        one.words | other.words
    )


def _item(viewer: Viewer, remark: Remark) -> Item:
    ref = join_ref(unique_ref(viewer.index, remark.page), remark.turn)
    text = f"{remark.time[:10]} [{one_line(ref, 400)}] {quoted(remark.text, _QUOTE_BYTES)}"
    return Item(ref, text, "an earlier correction on this subject")
