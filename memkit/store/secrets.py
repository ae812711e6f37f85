"""Finding secrets in a file of any kind."""

from indexer.syntax.files import decode
from indexer.text.printable import printable
from memkit.redaction import Finding, Redactor, scrubbed
from memkit.workspace.settings import WIKI_FILE

_ID_RECORDS = ("records/imported/", "records/uses/", "records/forgotten.txt", "records/scrubbed.txt")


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
    if path == WIKI_FILE:  # a pattern can match its own text
        return [each for each in found if each.kind != "custom"]
    if binary or holds_only_ids(path):  # a short scrubbed word turns up there by chance
        return [each for each in found if each.kind != scrubbed.KIND or each.end - each.start >= 8]
    return found
