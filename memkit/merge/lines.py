"""Three-way merges of single values, of lines in order, and of items whose order means nothing."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")

OPENING, DIVIDER, CLOSING = "<<<<<<< local", "=======", ">>>>>>> remote"


class Merged(NamedTuple):
    text: str
    conflict: bool = False


class _Edit(NamedTuple):
    start: int  # the lines of the base that it replaces
    end: int
    lines: list[str]
    ours: bool


def both_changed(base: object, ours: object, theirs: object) -> bool:
    return ours != theirs and base not in (ours, theirs)


def changed_one(base: Value, ours: Value, theirs: Value) -> Value:
    """Return the side that differs from the base; the remote's if both do."""
    return ours if theirs == base else theirs


def merge_items(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Return all that either side added, less what either removed. The remote's come first."""
    removed = set(base) - (set(ours) & set(theirs))
    return [item for item in dict.fromkeys([*theirs, *ours]) if item not in removed]


def merge_lines(base: str | None, ours: str, theirs: str) -> Merged:
    """Merge by line. Unlike in git, neighbouring edits and additions at one place do not conflict.

    Without a base nothing tells an addition from an edit, so different lines at one place do.
    """
    if not both_changed(base, ours, theirs):
        return Merged(ours if theirs == base else theirs)
    our_lines, their_lines = ours.split("\n"), theirs.split("\n")
    common = _shared(our_lines, their_lines) if base is None else base.split("\n")
    edits = sorted([*_edits(common, our_lines, True), *_edits(common, their_lines, False)], key=_place)
    lines, done, conflict = [], 0, False
    for group in _overlapping(edits):
        start, end = group[0].start, max(edit.end for edit in group)
        sides = [_applied(common, start, end, [e for e in group if e.ours is side]) for side in (True, False)]
        settled = _settled(common[start:end], sides[0], sides[1], additions_join=base is not None)
        lines += common[done:start] + (_marked(*sides) if settled is None else settled)
        done, conflict = end, conflict or settled is None
    return Merged("\n".join(lines + common[done:]), conflict)


def united(ours: str, theirs: str) -> str:
    """Return every line of both texts, the shared ones once."""
    lines = theirs.split("\n")
    edits = [edit._replace(start=edit.end) for edit in _edits(lines, ours.split("\n"), True)]
    return "\n".join(_applied(lines, 0, len(lines), edits))


def _place(edit: _Edit) -> tuple[int, int]:
    return edit.start, edit.end


def _common_ends(one: list[str], other: list[str]) -> tuple[int, int]:
    most = min(len(one), len(other))
    head = next((n for n in range(most) if one[n] != other[n]), most)
    return head, next((n for n in range(most - head) if one[-1 - n] != other[-1 - n]), most - head)


def _edits(base: list[str], side: list[str], ours: bool) -> list[_Edit]:
    head, tail = _common_ends(base, side)
    old, new = base[head : len(base) - tail], side[head : len(side) - tail]
    return [
        _Edit(head + start, head + end, new[first:last], ours)
        for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def _shared(one: list[str], other: list[str]) -> list[str]:
    return _applied(one, 0, len(one), [edit._replace(lines=[]) for edit in _edits(one, other, True)])


def _overlapping(edits: list[_Edit]) -> list[list[_Edit]]:
    groups: list[list[_Edit]] = []
    reach = 0
    for edit in edits:
        if groups and (edit.start < reach or _place(edit) == _place(groups[-1][-1])):
            groups[-1].append(edit)
        else:
            groups.append([edit])
        reach = max(reach, edit.end)
    return groups


def _applied(base: list[str], start: int, end: int, edits: list[_Edit]) -> list[str]:
    lines = []
    for edit in edits:
        lines += base[start : edit.start] + edit.lines
        start = edit.end
    return lines + base[start:end]


def _settled(
    base: list[str], ours: list[str], theirs: list[str], *, additions_join: bool
) -> list[str] | None:
    if not both_changed(base, ours, theirs):
        return changed_one(base, ours, theirs)
    if len(base) == len(ours) == len(theirs) and not any(map(both_changed, base, ours, theirs)):
        return list(map(changed_one, base, ours, theirs))
    shorter, longer = sorted((ours, theirs), key=len)
    if shorter and shorter in (longer[: len(shorter)], longer[-len(shorter) :]):
        return longer
    return theirs + ours if additions_join and not base else None


def _marked(ours: list[str], theirs: list[str]) -> list[str]:
    head, tail = _common_ends(ours, theirs)
    inner = [side[head : len(side) - tail] for side in (ours, theirs)]
    return [*ours[:head], OPENING, *inner[0], DIVIDER, *inner[1], CLOSING, *ours[len(ours) - tail :]]
