"""Quotes wiki text for a model, so that it stays data inside the block that holds it."""

import re

from indexer.text.printable import printable

_OWN_MARKER = r"(?i)memkit-(?=context|model-call)"
_WRAPPER = (
    r"(?i)<(?=\|\w+\|>|[\s/\\]*(?:system|memkit|hook_|untrusted_|session_context|user_instr|function_|tool_))"
)


def inert(text: str) -> str:
    """Return `text` with nothing invisible, and nothing that can close memkit's block or the client's."""
    text = printable(text)
    if "memkit-" in text.lower():
        text = re.sub(_OWN_MARKER, "memkit ", text)
    return re.sub(_WRAPPER, "‹", text) if "<" in text else text


def one_line(text: str, size: int) -> str:
    """Return `text` as one inert line of at most about `size` bytes."""
    text = inert(" ".join(text[: 20 * size].split()))
    if len(text.encode(errors="replace")) <= size:
        return text
    start = text.encode()[:size].decode(errors="ignore")
    return (start.rpartition(" ")[0] if " " in start[len(start) // 2 :] else start) + "…"


def quoted(text: str, size: int) -> str:
    return "“" + one_line(text, size).replace("“", '"').replace("”", '"') + "”"
