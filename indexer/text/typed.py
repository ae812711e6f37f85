"""Tells the words that a user typed in a prompt from those that they pasted, where anyone can plant text."""

import re

_LONGEST_PARAGRAPH = 700
_MOST_PARAGRAPHS = 8
_PASTED_THINGS = frozenset(
    """log logs output error errors trace traceback stacktrace says said wrote comment comments review
    feedback message email mail issue ticket readme file page result results response report following
    got get getting shows printed""".split()  # noqa: SIM905
)
# A quotation, a heading, a table, markup, a shell's prompt, indented code, a time, a level or a source line.
_PRINTED = (
    r"\s*(?:[>#|<{}\[$%❯➜⎿⏺●│✗✓]|---|===|\+[+ ]|@@|\d{4}[-/]\d\d|\d\d:\d\d|\S+\.\w+:\d)|\t|    "
    r"|\s*(?:\w*(?:Error|Exception|Warning)|error|warning|fatal|panic|remote):"
    r"|\s*(?:npm )?(?:ERR|WARN|INFO|DEBUG|FAIL|FATAL|Traceback)"
)


def typed_paragraphs(prompt: str, *, closing: bool = True) -> list[str]:
    """Return the paragraphs before the first sign of pasted text, and with `closing` the one after it.

    People often comment below what they pasted, but the paste itself may end in a plain paragraph too.
    """
    paragraphs = re.split(r"\n\s*\n", prompt.strip())
    if len(paragraphs) > _MOST_PARAGRAPHS and "```" not in prompt:
        paragraphs[1:-1] = ["```"]  # a document
    typed = []
    for place, paragraph in enumerate(paragraphs):
        own, is_whole = _before_paste(paragraph)
        typed.append(own)
        if not is_whole:
            last = paragraphs[-1].rpartition("```")[2].strip() if prompt.count("```") % 2 == 0 else ""
            is_apart = place < len(paragraphs) - 1 or "```" in paragraph
            if closing and is_apart and "\n" not in last and not prompt.startswith(("#", "<")):
                typed.append(_before_paste(last)[0])
            break
    return [paragraph for paragraph in typed if paragraph]


def _before_paste(paragraph: str) -> tuple[str, bool]:
    """Return a paragraph's lines up to the first that was pasted, and whether that is all of it."""
    own: list[str] = []
    for line in paragraph.split("\n"):
        before, fence, _ = line.partition("```")
        if len(before) > _LONGEST_PARAGRAPH or (line != paragraph and re.match(_PRINTED, line)):
            return "\n".join(own), False
        if line.startswith((">", "#", "<", "[", "$ ", "+ ")):
            return "\n".join(own), False
        lead, colon, _ = f"{before} ".partition(": ")
        if colon and not _PASTED_THINGS.isdisjoint(lead.lower().split()[-3:]):
            return "\n".join([*own, lead]).strip(), False
        own.append(before)
        if fence:
            return "\n".join(own).strip(), False
    return "\n".join(own).strip(), True
