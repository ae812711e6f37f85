"""Adding turns to the text of a page that already has some."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from indexer.syntax.derived import derived_in
from indexer.syntax.files import Decoded
from indexer.syntax.folding import folded, is_folded, unfolded
from indexer.syntax.header import MAX_HEADER_CHARACTERS, list_of, read_header, text_of
from indexer.syntax.page import Page
from indexer.syntax.ties import branches_in
from indexer.syntax.turns import TOOL, Turn, join_blocks, parse_turns
from memkit.format.headers import Value, set_fields
from memkit.importing.reading import Block

_ROOM_FOR_FILES = MAX_HEADER_CHARACTERS // 2


def changed_files(known: list[str], blocks: list[Block]) -> list[str]:
    return list(dict.fromkeys([*known, *(file for block in blocks for file in block.changed)]))


def files_fields(files: list[str], listed: int = 0) -> dict[str, Value | None]:
    """Return the header's `files`, and `more-files` if some do not fit. The first `listed` always stay."""
    sizes = accumulate(len(f'  - "{file}"\n') for file in files)
    fitting = max(listed, sum(size <= _ROOM_FOR_FILES for size in sizes))
    return {"files": files[:fitting], "more-files": True} if files[fitting:] else {"files": files}


def said_under_other_ids(page: Page, blocks: list[Block]) -> set[str]:
    """Return the blocks whose text is on the page already. An export has other ids, and joins replies."""
    own_ids = {block.id for block in blocks}
    others = [turn for turn in page.turns if turn.id not in own_ids and turn.speaker != TOOL]
    unclaimed = Counter(paragraph for turn in others for paragraph in _paragraphs(turn))
    present = {turn.id for turn in page.turns}
    said = set()
    for block in blocks:
        wanted = Counter(_paragraphs(parse_turns(block.markdown)[0]))
        if block.id not in present and wanted and wanted <= unclaimed:
            unclaimed -= wanted
            said.add(block.id)
    if any(turn.speaker == TOOL and turn.id not in own_ids for turn in page.turns):  # worded another way
        covered = max(
            (n for n, block in enumerate(blocks) if block.id in said or block.id in present), default=0
        )
        said |= {block.id for block in blocks[:covered] if block.speaker == TOOL}
    return said


def _paragraphs(turn: Turn) -> list[tuple[bool, str]]:
    texts = (" ".join(text.split()) for text in turn.text.split("\n\n"))
    return [(turn.speaker == "user", text) for text in texts if text]


def _start_of_changes(text: str, body: int, blocks: list[Block], unseen: list[Block]) -> int:
    """Return a place two messages before any that gains a turn, so that a long page is not read again."""
    new = {block.id for block in unseen}
    known = next((block.id for block in blocks if block.id not in new), "")
    place = text.find(f"^{known}") if known else len(text)
    for _ in range(2):
        place = max(0, text.rfind("\n## ", body, max(0, place)))
    return place


def with_turns(text: str, blocks: list[Block], unseen: list[Block], branches: Sequence[str] = ()) -> str:
    """Insert each unseen turn before the next turn that the page has, else at the end."""
    folds = is_folded(text) or derived_in(text) is not None  # an older page waits for `tidy`
    header, newline = read_header(text), Decoded(text).newline
    cut = _start_of_changes(text, header.body, blocks, unseen)
    settled, text = text[:cut], unfolded(text[cut:])
    turns = {turn.id: turn for turn in parse_turns(text, max(0, header.body - cut))}
    wanted = {block.id for block in unseen} - turns.keys()
    pieces, done, waiting = [], 0, []
    for block in blocks:
        if block.id in wanted:
            waiting.append(block.markdown)
        elif waiting and block.id in turns and (start := turns[block.id].start) >= done:
            pieces += [text[done:start], (join_blocks(waiting) + "\n").replace("\n", newline)]
            done, waiting = start, []
    text = "".join(pieces) + text[done:]
    if waiting:
        last = max(turns.values(), key=lambda turn: turn.start, default=None)
        continues_list = last is not None and last.speaker == TOOL and waiting[0].startswith("- **")
        gap = ("" if text.endswith(("\n", "\r")) else "\n") + ("" if continues_list else "\n")
        text += (gap + join_blocks(waiting)).replace("\n", newline)
    text = settled + (folded(text) if folds else text)
    if header.problem or not header.body:
        return text
    changes: dict[str, Value | None] = {}
    if (ended := max(block.time for block in unseen)) > text_of(header.fields, "ended"):
        changes["ended"] = ended
    listed = list_of(header.fields, "files")
    if (files := changed_files(listed, unseen)) != listed:
        changes |= files_fields(files, len(listed))
    known = branches_in(header.fields)
    if len(worked_on := list(dict.fromkeys([*known, *branches]))) > len(known):
        changes |= {"branches": worked_on} if len(worked_on) > 1 else {"branch": worked_on[0]}
    return set_fields(text, changes)
