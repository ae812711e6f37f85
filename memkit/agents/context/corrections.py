"""Quotes what the user said in earlier sessions when they corrected work like the work now asked for."""

import math
from collections.abc import Collection, Iterator
from itertools import islice

from indexer.db.catalog import unique_ref
from indexer.db.remarks import Remark, corrections, count_corrections, settled_turns, touched
from indexer.syntax.names import join_ref
from indexer.syntax.passages import Passage
from memkit.agents.context.blocks import Item
from memkit.agents.context.given import LIKELY_RULE, QUOTED
from memkit.format.quoting import one_line, quoted
from memkit.reading.viewer import Viewer

_MOST_QUOTED, _MOST_AT_START = 6, 16
_CANDIDATES, _COMPARED, _WEIGHED = 40, 600, 200
_QUOTE_BYTES = 240
# Among this many corrections, one shares a few words with almost any task.
_CROWD = 50
_LEAST_SCORE, _CLOSE_SCORE = 1.0, 3.0
_MOST_WORDING = 3.0
_SAME_SUBJECT = 0.5


def earlier_corrections(
    viewer: Viewer, words: Collection[str], given: Collection[str], *, is_first: bool
) -> list[Item]:
    """Return the corrections on a task's subject. A long history gives loose ones for the first task only."""
    found = touched(viewer.index, viewer.scope, words, rules=False, limit=_CANDIDATES)
    scored = sorted(((_score(*row), row[0]) for row in found), key=lambda row: -row[0])
    bar = _CLOSE_SCORE if scored and not is_first and _is_crowded(viewer) else _LEAST_SCORE
    return _quotations(
        viewer, [remark for score, remark in scored if score >= bar], given, _MOST_QUOTED, QUOTED
    )


def repeated_corrections(viewer: Viewer, rules: int) -> list[Item]:
    """Return the likeliest rules in a long history's own words, for a start that has few saved `rules`."""
    if rules >= _MOST_AT_START or not _is_crowded(viewer):
        return []
    from memkit.reading.recurrence import Recurrence, likeliest_rules

    remarks = corrections(viewer.index, viewer.scope, _COMPARED)
    weighed = sorted(remarks, key=lambda remark: -remark.weight)[:_WEIGHED]
    groups = [group for _, group in islice(likeliest_rules(weighed, Recurrence(remarks)), _CANDIDATES)]
    settled = settled_turns(viewer.index, [remark.turn for group in groups for remark in group])
    firsts = [group[0] for group in groups if settled.isdisjoint(remark.turn for remark in group)]
    return _quotations(viewer, firsts, (), _MOST_AT_START - rules, LIKELY_RULE)


def _quotations(
    viewer: Viewer, remarks: list[Remark], given: Collection[str], most: int, why: str
) -> list[Item]:
    """Return a few dated quotations, each on a subject of its own. None is a rule: nobody approved it."""
    if not remarks:
        return []
    from memkit.reading.authorship import is_only_author

    settled = settled_turns(viewer.index, [remark.turn for remark in remarks])
    chosen = islice(_distinct(viewer, [remark for remark in remarks if remark.turn not in settled]), most)
    # Those already given keep their places, or each prompt on a subject would bring worse ones.
    had = {ref.partition("#")[2] for ref in given}
    new = [remark for remark in chosen if remark.turn not in had]
    if new and not is_only_author(viewer.workspace):
        from memkit.reading.own_words import own_remarks

        new = own_remarks(viewer.workspace, new)
    return [_item(viewer, remark, why) for remark in new]


def _is_crowded(viewer: Viewer) -> bool:
    return count_corrections(viewer.index, viewer.scope, _CROWD) == _CROWD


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


def _item(viewer: Viewer, remark: Remark, why: str) -> Item:
    ref = join_ref(unique_ref(viewer.index, remark.page), remark.turn)
    text = f"{remark.time[:10]} [{one_line(ref, 400)}] {quoted(remark.text, _QUOTE_BYTES)}"
    return Item(ref, text, why)
