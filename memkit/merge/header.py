"""Merging headers by field. A field that one side alone changed keeps that side's bytes."""

import re
from typing import NamedTuple

from indexer.syntax.header import Fields, field_name, list_of, read_header, text_of
from memkit.format.headers import render_header
from memkit.format.work_fields import Lease, state_named
from memkit.merge.lines import Merged, both_changed, changed_one, merge_items

CONFLICTS = "conflicts"
CLAIM_FIELDS = Lease._fields

_LATEST = frozenset({"ended", "updated", "compacted"})
_LISTS = frozenset({"tags", "aliases", "branches", CONFLICTS})
# Two imports of one session can differ in these with nobody having edited anything.
_FROM_THE_LOG = frozenset(
    {"date", "started", "model", "project", "branch", "commit", "folder", "up", "parent", "titled-by"}
)


class Fielded(NamedTuple):
    """A header's values, and the lines that hold each. Comments before the first field are under ""."""

    values: Fields
    lines: dict[str, str]

    @property
    def text(self) -> str:
        return "---\n" + "".join(self.lines.values()) + "---\n" if any(self.lines.values()) else ""


def split_header(text: str) -> tuple[Fielded, str] | None:
    """Return the header and the body; None if it is broken or its fields do not each start a line."""
    from indexer.syntax.header_yaml import HeaderHandler

    header = read_header(text)
    if header.problem:
        return None
    source = text[header.start : header.end]
    keys = [key for key, _ in HeaderHandler().entries(source)]
    names = ["", *(field_name(key.value) for key in keys)]
    if any(key.start_mark.column for key in keys) or len(set(names)) < len(names):
        return None
    starts = [0, *(key.start_mark.index for key in keys), len(source)]
    lines = {name: source[start:end] for name, start, end in zip(names, starts, starts[1:], strict=False)}
    return Fielded(header.fields, lines), text[header.body :]


def merge_header(base: Fielded | None, ours: Fielded, theirs: Fielded) -> Merged:
    """Merge by field. In a conflict the field takes the remote's value, and `conflicts` the local one."""
    kind = text_of(theirs.values, "type").lower()
    imported_twice = base is None and kind == "session"
    base = base or Fielded({}, {})
    lines: dict[str, str] = {}
    extra: dict[str, list[str]] = {CONFLICTS: [], "aliases": []}
    for key in dict.fromkeys([*theirs.lines, *ours.lines]):
        versions = [side.lines.get(key, "") for side in (base, ours, theirs)]
        lines[key] = changed_one(*versions)
        if not both_changed(*versions) or (key in CLAIM_FIELDS and kind in ("task", "handoff")):
            continue
        if (settled := _settled(key, base, ours, theirs)) is not None:
            lines[key] = settled
        elif imported_twice and key == "title":
            extra["aliases"] += list_of(ours.values, key)
        elif not (imported_twice and key in _FROM_THE_LOG):
            extra[CONFLICTS].append(" ".join(ours.lines[key].split()))
    if kind in ("task", "handoff"):
        winner = claim_winner(base, ours, theirs)
        lines |= {key: winner.lines.get(key, "") for key in CLAIM_FIELDS}
        if winner is theirs and _is_finished(ours) and not _is_finished(base) and not _is_finished(theirs):
            extra[CONFLICTS].append(f"status: {text_of(ours.values, 'status')}")
    for key, items in extra.items():
        if items:
            present = list_of(read_header(f"---\n{lines.get(key, '')}---\n").fields, key)
            lines[key] = _list_lines(key, merge_items([], items, present))
    return Merged(Fielded({}, lines).text, bool(extra[CONFLICTS]))


def claim_of(header: Fielded) -> tuple[str, ...]:
    return tuple(text_of(header.values, key) for key in CLAIM_FIELDS)


def claim_winner(base: Fielded, ours: Fielded, theirs: Fielded) -> Fielded:
    """Return the side whose status, owner and times count: the one that changed them, else the remote."""
    if claim_of(theirs) == claim_of(base):
        return ours
    if claim_of(ours) == claim_of(base) or _is_finished(theirs):
        return theirs
    their_owner = text_of(theirs.values, "owner")
    if not their_owner:
        return ours
    # Finishing the work ends one's own claim, even if the remote has seen it renewed.
    return ours if _is_finished(ours) and their_owner == text_of(ours.values, "owner") else theirs


def _is_finished(header: Fielded) -> bool:
    return state_named(text_of(header.values, "status")) == "finished"


def _settled(key: str, base: Fielded, ours: Fielded, theirs: Fielded) -> str | None:
    """Merge the lines of a field that both sides changed; None if they conflict."""
    our_lines, their_lines = ours.lines.get(key, ""), theirs.lines.get(key, "")
    if not key:
        comments = (side.lines.get(key, "").splitlines(keepends=True) for side in (base, ours, theirs))
        return "".join(merge_items(*comments))
    if any(re.search(r"\n[ \t-]+[\w-]+:\s|^[^:]+:\s*\{", lines) for lines in (our_lines, their_lines)):
        return None if our_lines and their_lines else our_lines or their_lines  # nested, so not a list
    values = [side.values.get(key) for side in (base, ours, theirs)]
    if not both_changed(*values):
        return our_lines if values[1] != values[0] else their_lines
    if key in _LISTS or any(isinstance(value, list) for value in values):
        return _list_lines(key, merge_items(*(_items(side, key) for side in (base, ours, theirs))))
    if not our_lines or not their_lines:
        return our_lines or their_lines
    if key in _LATEST:
        return our_lines if text_of(ours.values, key) > text_of(theirs.values, key) else their_lines
    return None


def _items(header: Fielded, key: str) -> list[str]:
    value = header.values.get(key)
    if isinstance(value, str) and key in ("tags", "aliases"):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list_of(header.values, key)


def _list_lines(key: str, items: list[str]) -> str:
    return render_header({key: items}).removeprefix("---\n").removesuffix("---\n")
