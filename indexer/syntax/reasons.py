"""The labelled parts that follow a note's statement."""

import re

WHY, HOW = "**Why:**", "**How to apply:**"
SAID = "**Said:**"  # in a proposed rule: the user's words that it rests on
# As people type them too: with the colon outside the bold or full-width, or plain at the start of a line.
_LABEL = r"(?m)\*\*(?:Why|How to apply|Said)(?:[:：]\*\*|\*\*[:：])|(?<=\n)(?:Why|How to apply)[:：]|Why："


def statement_of(text: str) -> str:
    """Return a note's text up to its first labelled part."""
    return re.split(_LABEL, text, maxsplit=1)[0].strip()


def how_of(text: str) -> str:
    return statement_of(text.partition(HOW)[2])
