"""Cutting Markdown into the smallest pieces that can be quoted alone."""

import re

_SHORT_CODE = 300
# A full stop ends a sentence before a capital, unless it follows a list's number or a letter, as in "e.g.".
_PIECE = re.compile(
    r"(?ms)```.*?(?:```|\Z)"
    r"|\S[^\n]*?(?:(?<=[^\s.]{2}[.!?])(?<!^\d\d\.)(?<!\*\d\.)(?= +[^\sa-z\d])|(?<=[。！？])|$)"
)


def sentences(text: str) -> list[str]:
    """Return each sentence, heading, list item, table row and short code block, as one line.

    A long code block comes a line at a time. Rules and fences, which hold no word, are left out.
    """
    pieces: list[str] = []
    for piece in _PIECE.findall(text):
        pieces += piece.split("\n") if len(piece) > _SHORT_CODE else [piece]
    return [" ".join(piece.split()) for piece in pieces if any(map(str.isalnum, piece))]
