"""Finds secrets and private blocks in a file of any kind."""

import re
from pathlib import Path

from indexer.syntax.files import decode, lines_of
from indexer.text.printable import printable
from memkit.format.folders import LOCAL_FOLDER
from memkit.machine.atomic import write_atomically
from memkit.redaction import Finding, Redactor, scrubbed
from memkit.workspace.settings import WIKI_FILE

PRIVATE = "private"
# Hashes of the lines that a person marked private, which commits from before that may hold unmarked.
PRIVATE_LINES = f"{LOCAL_FOLDER}/private.txt"
_ID_RECORDS = tuple(
    f"records/{name}" for name in ("imported/", "uses/", "forgotten.", "scrubbed.", "learned.")
)


def holds_only_ids(path: str) -> bool:
    return path.startswith(_ID_RECORDS) and path.endswith(".txt")


def is_binary(data: bytes) -> bool:
    return b"\0" in data and "\0" in decode(data).text


def secrets_in(redactor: Redactor, path: str, data: bytes) -> list[Finding]:
    text = decode(data).text
    binary = "\0" in text
    found = redactor.findings(text)
    if not found and not binary and not text.isascii() and (visible := printable(text)) != text:
        found = redactor.findings(visible)
    if path.lower().endswith((".md", ".canvas")):
        found += [Finding(PRIVATE, line, 0, 0) for line, _ in redactor.private_blocks(text)]
    if path == WIKI_FILE:  # a pattern can match its own text
        return [each for each in found if each.kind != "custom"]
    if binary or holds_only_ids(path):  # a short scrubbed word turns up there by chance
        return [each for each in found if each.kind != scrubbed.KIND or each.end - each.start >= 8]
    return found


def note_private_lines(root: Path, redactor: Redactor, data: bytes) -> list[str]:
    """Record the lines in a page's private blocks, for the next sync to keep back. Return them."""
    blocks = "\n".join(block for _, block in redactor.private_blocks(decode(data).text))
    parts = (part.strip() for part in re.split(r"(?i)</?private[ \t]*>|\n", blocks))
    lines = [line for line in parts if len(line) >= scrubbed.SHORTEST]
    records = lines_of(root / PRIVATE_LINES) if lines else []
    known = scrubbed.Scrubbed(records)
    if new := [scrubbed.record_of(line) for line in lines if not known.has(line)]:
        write_atomically(root / PRIVATE_LINES, "\n".join([*records, *new]).encode())
    return lines
