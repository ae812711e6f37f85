"""The files in `overviews/`: keeping them out of git, and finding what a person typed on them.

A copy of each, as memkit wrote it, is kept with this machine's state. It tells the typed words from the rest.
"""

import hashlib
import os
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from indexer.syntax.derived import derived_in
from indexer.syntax.files import decode, unix_lines
from indexer.syntax.names import name_key
from memkit.format.folders import OVERVIEWS_FOLDER
from memkit.git.attributes import as_pattern
from memkit.machine import places
from memkit.machine.atomic import write_atomically
from memkit.workspace.workspace import Workspace

_IGNORE_HEADING = "# memkit writes this file, and makes the overviews again from the wiki's pages."
_LINK = re.compile(r"\[([^\[\]\n]*)\]\((?![a-z]+:)(?:<[^<>\n]*>|[^\s]*)\)")
_TOKEN = re.compile(rf"{_LINK.pattern}\S*|\S+")
_LAYOUT = str.maketrans("", "", "\\*+-_'\"")
_FRAME = re.compile(r"(?m)^(?:type|project|about): .*|(?<=^---\n\n)# .*")
_BOX = r"(?m)^([ \t]*[-*+] +)\[(.)\]( \w+ <!-- (\w{16}) -->)"  # on the review page, with its seal
_MARK = re.compile(r"<!-- (?:memkit:overview \w*|/memkit) -->")


def keep_out_of_git(file: Path, own: Collection[str]) -> None:
    """Write the folder's ignore `file`: for all of it, or only for memkit's `own` beside a person's."""
    folder = file.parent
    names = {path.partition("/")[2] for path in own}
    files = (Path(top, name) for top, _, found in os.walk(folder) for name in found if name[0] != ".")
    is_shared = {name_key(file.relative_to(folder).as_posix()) for file in files} - set(map(name_key, names))
    rules = sorted(map(as_pattern, [file.name, *names])) if is_shared else ["*"]
    old = decode(file.read_bytes()).text if file.exists() else ""
    theirs = old.partition(_IGNORE_HEADING)[0].splitlines()
    if (new := "\n".join([*theirs, _IGNORE_HEADING, *rules, ""])) != old:
        write_atomically(file, new.encode(), durable=False)


def _copy_of(workspace: Workspace, path: str) -> Path:
    return workspace.state / OVERVIEWS_FOLDER / hashlib.sha256(name_key(path).encode()).hexdigest()[:20]


def note_written(workspace: Workspace, path: str, data: bytes | None) -> None:
    if data is None:
        _copy_of(workspace, path).unlink(missing_ok=True)
    else:
        places.private_folder(workspace.state)
        write_atomically(_copy_of(workspace, path), zlib.compress(data, 1), durable=False)


def typed_on(workspace: Workspace, path: str, data: bytes, new: bytes) -> str:
    """Return what a person added to an overview. Without the copy, its `new` bytes are the nearest thing."""
    with suppress(OSError, zlib.error):
        if (written := zlib.decompress(_copy_of(workspace, path).read_bytes())) == data:
            return ""
        return _added(unix_lines(decode(data).text), written.decode())
    text = unix_lines(decode(data).text)
    return _added(text, "\n".join([new.decode(), *_FRAME.findall(text.partition("<!--")[0])]))


def _added(text: str, written: str) -> str:
    """Return the whole lines that `text` has beyond what was `written`, and the words put into a line."""
    if (block := derived_in(text)) and not block.edited:
        text = text[: block.start] + text[block.end :]
    known = {tuple(_tokens(line)) for line in _MARK.sub("", written).split("\n")}
    lines = _MARK.sub("", text).split("\n")
    changed = known - {tuple(_tokens(line)) for line in lines}
    typed = [_added_to(line, changed) if tuple(_tokens(line)) not in known else "" for line in lines]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(typed)).strip("\n")


def _tokens(line: str) -> list[str]:
    """Return a line's words, less what a formatter or Obsidian's rewriting of links may change."""
    unticked = re.sub(r"\[[xX]\] ", "[ ] ", line, count=1)  # a tick is a decision, and no text to keep
    return list(filter(None, (_key(token[0]) for token in _TOKEN.finditer(unticked))))


def _key(token: str) -> str:
    return _LINK.sub(r"[\1]", token).translate(_LAYOUT)


def _added_to(line: str, originals: Collection[tuple[str, ...]]) -> str:
    """Return the words that the line has beyond one of the `originals`; all of it if it holds none whole."""
    for original in sorted(filter(None, originals), key=len, reverse=True):
        waiting, added = list(original), []
        for token in (found[0] for found in _TOKEN.finditer(line)):
            if waiting and _key(token) == waiting[0]:
                del waiting[0]
            elif _key(token):
                added.append(token)
        if not waiting:
            about = next((link[1] for link in _LINK.finditer(line) if len(link[1]) > 1), "")
            return f"- {' '.join(added)}" + f" (on “{about}”)" * bool(about)
    return line


def ticked(data: bytes) -> set[str]:
    """Return the seals of the ticked boxes on a page."""
    return {box[4] for box in re.finditer(_BOX, decode(data).text) if box[2] in "xX"}


def with_ticks(text: str, old: bytes) -> str:
    """Return an overview's new text with the boxes ticked that were so on the `old` page."""
    seals = ticked(old) if "- [ ] " in text else set()
    return re.sub(_BOX, lambda box: f"{box[1]}[x]{box[3]}" if box[4] in seals else box[0], text)
