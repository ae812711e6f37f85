"""The full text of a compacted page: where it is kept, and how later turns join it."""

import re
from collections.abc import Iterable
from functools import partial

from indexer.db.catalog import with_id
from indexer.syntax.compacted import COMPACTED, SECTIONS
from indexer.syntax.files import decode
from indexer.syntax.folding import folded, unfolded
from indexer.syntax.header import list_of, text_of
from indexer.syntax.names import ARCHIVE_SUFFIX
from indexer.syntax.page import parse_page, read_bytes
from indexer.syntax.turns import TOOL, join_blocks
from memkit.format.filenames import Names, safe_name
from memkit.format.headers import Value, set_fields
from memkit.store.versions import History, Known
from memkit.workspace.workspace import Workspace


def original_path(workspace: Workspace, page_id: str) -> str:
    """Return the archive path of a page's original. It is named by the id, which survives a rename."""
    for original in with_id(workspace.index, page_id, archived=True):
        return original.path
    return f"{Names(workspace.root).existing_spelling('archive')}/{safe_name(page_id)}{ARCHIVE_SUFFIX}"


def is_compacted(data: bytes) -> bool:
    return COMPACTED in parse_page("", data).fields


def full_text(
    workspace: Workspace, history: History, page: Known, current: bytes | None, *, edits: bool = True
) -> bytes | None:
    """Return the page as if never compacted; None if its original is neither archived nor in git.

    Without `edits`, what a person changed below the compacted page's header is left out.
    """
    extended = partial(with_later_turns, edits=edits)
    archived = with_id(workspace.index, page.id, archived=True)
    later = [current] if current is not None else []
    if archived and later:
        return extended(read_bytes(workspace.root, archived[0].path), later)
    for _, data in history.versions(page):
        if data is None:
            continue
        if not is_compacted(data) and parse_page("", data).id == page.id:
            return extended(data, reversed(later))
        later.append(data)
        if archived:
            break
    return extended(read_bytes(workspace.root, archived[0].path), later) if archived else None


def with_later_turns(original: bytes, later_versions: Iterable[bytes], *, edits: bool = True) -> bytes:
    """Add to an original the turns and edits that its page gained after the compaction."""
    for data in later_versions:
        if is_compacted(data):
            original = _with_header_of(data, _with_hand_edits(original, data) if edits else original)
        old, new = parse_page("", original), parse_page("", data)
        known = {turn.id for turn in old.turns}
        added = [turn for turn in new.turns if turn.id and turn.id not in known]
        if not added:
            continue
        decoded = decode(original)
        continues_list = bool(old.turns) and old.turns[-1].speaker == added[0].speaker == TOOL
        gap = ("" if old.text.endswith("\n") else "\n") + ("" if continues_list else "\n")
        blocks = join_blocks(
            [unfolded(f"\n{new.text[turn.start : turn.end]}").strip("\n") + "\n" for turn in added]
        )
        text = unfolded(decoded.text) + (gap + blocks).replace("\n", decoded.newline)
        text = folded(text) if old.derived else text
        moved: dict[str, Value | None] = {
            "ended": text_of(new.fields, "ended"),
            "files": list_of(new.fields, "files"),
        }
        changes = {key: value for key, value in moved.items() if value and value != old.fields.get(key)}
        original = decoded.encode(text if old.header.problem else set_fields(text, changes))
    return original


def _with_header_of(compacted: bytes, original: bytes) -> bytes:
    """Give an original its page's header, which a person or a project merge may have changed since."""
    old, new = parse_page("", original), parse_page("", compacted)
    fields = {key: value for key, value in new.fields.items() if key != COMPACTED}
    if fields == old.fields or old.header.problem or new.id != old.id:
        return original
    text = set_fields(new.text[: new.header.body], {COMPACTED: None}) + old.text[old.header.body :]
    return decode(original).encode_lines(text)


def _with_hand_edits(original: bytes, compacted: bytes) -> bytes:
    """Add to an original what a person changed in the shown turns, or wrote beside the lists."""
    old, new = parse_page("", original), parse_page("", compacted)
    shown = {turn.id: turn for turn in new.turns if turn.id}
    text = old.text
    for turn in reversed(old.turns):
        if turn.id in shown and shown[turn.id].text != turn.text:
            before = old.text[turn.start : turn.end]
            gap = before[len(before.rstrip("\n")) :]
            edited = new.text[shown[turn.id].start : shown[turn.id].end].rstrip("\n")
            text = text[: turn.start] + edited + gap + text[turn.end :]
    known = {*text.split("\n"), *(f"## {section}" for section in SECTIONS)}
    lines = (line for turn in new.turns if not turn.id for line in turn.text.split("\n"))
    is_listed = re.compile(r" *- |<!-- /?memkit").match
    remarks = [line for line in lines if line.strip() and line not in known and not is_listed(line)]
    if remarks:  # before the first turn, or they would read as a part of one
        place = next((turn.start for turn in old.turns if turn.id), len(text))
        text = text[:place] + "\n".join(remarks) + "\n\n" + text[place:]
    return original if text == old.text else decode(original).encode_lines(text)
