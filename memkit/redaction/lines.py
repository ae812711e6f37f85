"""Redaction for source files, whose lines must keep their numbers."""

import re

from memkit.redaction.marks import mark, merged
from memkit.redaction.private import private_spans
from memkit.redaction.redactor import MOST_PASSES, Redactor

_CLOSING_TAG = re.compile(rb"(?i)</private[ \t]*>")


def redact_in_place(redactor: Redactor, text: str) -> str:
    """`text` with a mark for each secret, followed by the line breaks that the secret had."""
    text = _without_private_blocks(text)
    for _ in range(MOST_PASSES):
        findings = redactor.findings(text)
        if not findings:
            break
        parts, done = [], 0
        for kind, _, start, end in findings:
            parts += [text[done:start], mark(kind).decode(), "\n" * text.count("\n", start, end)]
            done = end
        text = "".join(parts) + text[done:]
    return text


def _without_private_blocks(text: str) -> str:
    """Replace the private blocks that are closed: in code, a lone `<Private>` is a type's parameter."""
    data = text.encode(errors="replace")
    if not _CLOSING_TAG.search(data):
        return text
    closed = merged(span for span in private_spans(data) if _CLOSING_TAG.search(data, span.start, span.end))
    for start, end, kind in reversed(closed):
        data = data[:start] + mark(kind) + b"\n" * data.count(b"\n", start, end) + data[end:]
    return data.decode()
