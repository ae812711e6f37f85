"""Merging one page: the header by field, turns by id, and the text of each by line."""

from collections import Counter
from typing import NamedTuple

from indexer.syntax.derived import SUMMARY, derived_in
from indexer.syntax.folding import folded, is_folded, unfolded
from indexer.syntax.header import read_header, text_of
from indexer.syntax.outcome import BY_MODEL
from indexer.syntax.page import parse_page
from indexer.syntax.turns import TOOL, parse_turns
from memkit.format.headers import set_fields
from memkit.format.titles import AUTHORS, MEMKIT, PERSON, TITLED_BY, retitled, title_author
from memkit.merge.header import merge_header, split_header
from memkit.merge.lines import Merged, merge_lines

_LEAD = ""  # stands for the text before the first turn


class _Block(NamedTuple):
    """A turn, with whatever a person wrote between it and the next."""

    text: str
    gap: str  # the line ends after it
    time: str = ""
    is_call: bool = False


_Blocks = dict[str, _Block]


def merge_page(base: str | None, ours: str, theirs: str) -> Merged:
    """Merge texts that have Unix line ends. What memkit derived never conflicts: it is made again."""
    old, mine, other = _with_one_title(*_with_one_block(*map(unfolded, (base or "", ours, theirs))))
    merged = _merge_page(None if base is None else old, mine, other)
    return merged._replace(text=folded(merged.text)) if is_folded(ours) or is_folded(theirs) else merged


def _with_one_block(base: str, ours: str, theirs: str) -> list[str]:
    """Return the texts with the same derived block, but for a summary that a person edited.

    A changed block wins, since `forget` may have emptied it; then one with a model's outcome.
    """
    blocks = [(text, derived_in(text)) for text in (theirs, ours, base)]
    present = [(text[block.start : block.end], block) for text, block in blocks if block]
    if not present:
        return [base, ours, theirs]
    edited = [row for row in present if row[1].edited and row[1].kind == SUMMARY]
    usable = edited if edited and not base else [row for row in present if row not in edited] or present
    common = max(usable, key=lambda row: (row[0] not in base, f"({BY_MODEL}):**" in row[0]))[0]
    texts = []
    for text, block in reversed(blocks):
        is_replaced = block and not (block.edited and block.kind == SUMMARY)
        texts.append(text[: block.start] + common + text[block.end :] if block and is_replaced else text)
    return texts


def _with_one_title(base: str, ours: str, theirs: str) -> list[str]:
    """Where both sides gave a session a new title, let one that memkit wrote give way to the other."""
    headers = [read_header(text).fields for text in (base, ours, theirs)]
    titles = {text_of(header, "title") for header in headers}
    if len(titles) < 3 or not all(TITLED_BY in header for header in headers[1:]):
        return [base, ours, theirs]
    mine, other = (parse_page("", text.encode(errors="replace")) for text in (ours, theirs))
    loser, winner = sorted((mine, other), key=lambda page: AUTHORS.index(title_author(page)))
    if title_author(loser) == PERSON:
        return [base, ours, theirs]
    same = set_fields(retitled(loser.text, winner.title, MEMKIT), {TITLED_BY: winner.fields[TITLED_BY]})
    return [base, same, theirs] if loser is mine else [base, ours, same]


def _merge_page(base: str | None, ours: str, theirs: str) -> Merged:
    before, mine, other = (split_header(text) for text in (base or "", ours, theirs))
    if before is None or mine is None or other is None:
        return _merge_body(base, ours, theirs)
    header = merge_header(None if base is None else before[0], mine[0], other[0])
    our_body = mine[1]
    if base is None and mine[0].values.get("type") == "session":
        our_body = _with_heading_of(other[1], our_body)
    body = _merge_body(None if base is None else before[1], our_body, other[1])
    return Merged(header.text + body.text, header.conflict or body.conflict)


def _with_heading_of(theirs: str, ours: str) -> str:
    """Give our body their heading: a log read at two lengths can give two titles."""
    our_heading, their_heading = (body.lstrip("\n").partition("\n")[0] for body in (ours, theirs))
    are_titles = our_heading.startswith("# ") and their_heading.startswith("# ")
    return ours.replace(our_heading, their_heading, 1) if are_titles else ours


def _blocks(text: str) -> _Blocks:
    turns = [turn for turn in parse_turns(text) if turn.id]
    ends = [*(turn.start for turn in turns), len(text)]
    blocks = {_LEAD: _Block(*_parted(text[: ends[0]]))}
    seen: Counter[str] = Counter()
    for turn, end in zip(turns, ends[1:], strict=True):
        key = f"{turn.id} {seen[turn.id]}" if seen[turn.id] else turn.id  # a person may copy a turn
        seen[turn.id] += 1
        blocks[key] = _Block(*_parted(text[turn.start : end]), turn.time, turn.speaker == TOOL)
    return blocks


def _parted(text: str) -> tuple[str, str]:
    stripped = text.rstrip("\n")
    return stripped, text[len(stripped) :]


def _merge_body(base: str | None, ours: str, theirs: str) -> Merged:
    before = {} if base is None else _blocks(base)
    mine, other = _blocks(ours), _blocks(theirs)
    kept: _Blocks = {}
    conflict = False
    for key in _order(before, mine, other):
        old = before[key].text if key in before else None
        block = other.get(key) or mine[key]
        if key in mine and key in other:
            merged = merge_lines(old, mine[key].text, other[key].text)
            kept[key], conflict = block._replace(text=merged.text), conflict or merged.conflict
        elif block.text != old:  # new, or edited on one side and deleted on the other
            kept[key] = block
    return Merged(_joined(kept, [other, mine]), conflict)


def _order(base: _Blocks, ours: _Blocks, theirs: _Blocks) -> list[str]:
    """Order the turns: each side's own follow the shared turn that they followed, by time."""
    everywhere = base.keys() & ours.keys() & theirs.keys()
    they_moved = [key for key in theirs if key in everywhere] != [key for key in base if key in everywhere]
    shared = [key for key in (theirs if they_moved or not base else ours) if key in ours and key in theirs]
    runs: dict[str, list[tuple[str, str]]] = {key: [] for key in shared}
    for side in (theirs, ours):
        anchor = latest = ""
        for key, block in side.items():
            latest = max(latest, block.time)  # so that sorting never reorders one side's turns
            if key in runs:
                anchor = key
            else:
                runs[anchor].append((latest, key))
    following = {anchor: sorted(run, key=lambda item: item[0]) for anchor, run in runs.items()}
    return [key for anchor in shared for key in (anchor, *(key for _, key in following[anchor]))]


def _joined(blocks: _Blocks, sides: list[_Blocks]) -> str:
    gaps: dict[tuple[str, str | None], str] = {}
    for side in sides:
        for key, following in zip(side, [*list(side)[1:], None], strict=True):
            gaps.setdefault((key, following), side[key].gap)
    parts = []
    for key, following in zip(blocks, [*list(blocks)[1:], None], strict=True):
        is_close = following is None or (blocks[key].is_call and blocks[following].is_call)
        gap = gaps.get((key, following), "\n" if is_close else "\n\n")
        parts += [blocks[key].text, gap or ("\n" if following and blocks[key].text else "")]
    return "".join(parts)
