"""Finds the lines of a command's output that say what went wrong."""

import re

from indexer.text.printable import printable

TROUBLE = (
    r"(?i)\w(?:error|exception)\b|\b(?:err(?:or)?|fatal|panic|fail(?:ed|ure|s)?|cannot|can't|could not"
    r"|couldn't|unable|denied|refused|undefined|unknown|invalid|missing|no such|not found|timed out"
    r"|mismatch|exceeded)\b|(?-i:\bE[A-Z]{4,}\b)"
)
# Any run of its kind ends with these, whatever went wrong.
_BOILERPLATE = (
    r"(?i)^\W*(?:exit (?:code|status)|process (?:exited|group)|command (?:failed|exited)|traceback \(|at \S"
    r"|file \"|raise |\d+ (?:failed|errors?)|(?:ok|fail)\s*\t|make(?:\[\d+\])?: \*\*\*|.*task failed$)"
)
_INCIDENTAL = r"(?<![\w.])(?:[A-Za-z]:|~)?[/\\](?:[^\s/\\'\"]+[/\\])+|\b0x[0-9a-f]+\b|\b\d[\d.:]*[a-z]{0,2}\b"


def complaints_in(output: str, *, surely_failed: bool) -> list[str]:
    ends = output if len(output) < 20_000 else f"{output[:10_000]}\n{output[-10_000:]}"
    lines = [line.strip().removeprefix("Output: ")[:240] for line in printable(ends).splitlines()]
    lines = [line for line in lines if len(line) > 12 and not re.match(_BOILERPLATE, line)]
    lines = [line for line in lines if not line.endswith("untrusted_context>")]
    troubled = [line for line in lines if re.search(TROUBLE, line)]
    # So little output can only be the complaint.
    return troubled or (lines[-1:] if surely_failed and len(lines) <= 3 else [])


def without_incidentals(complaint: str) -> str:
    """Drop what differs between two runs of one error: folders, addresses and numbers."""
    return re.sub(_INCIDENTAL, " ", complaint)
