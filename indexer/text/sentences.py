"""Cutting Markdown into the smallest pieces that can be quoted alone."""

import re

_SHORT_CODE = 300
_BLOCK = re.compile(r"(?ms)^[ \t]*```.*?(?:```[ \t]*$|\Z)|^[^\n]+")
# A full stop ends a sentence before a capital, unless it follows a list's number or a letter, as in "e.g.".
_END = re.compile(r"[.!?](?<=[^\s.]{2}.)(?<!^\d\d\.)(?<!\*\d\.)(?= +[^\sa-z\d])|[。！？]")
_WORD = re.compile(r"[^\W_]")


def quotable_pieces(text: str) -> list[str]:
    """Return each sentence, heading, list item, table row and short code block, as it was written.

    A piece that starts a line starts with a line break. A long code block comes a line at a time.
    Rules and fences, which hold no word, are left out.
    """
    pieces: list[str] = []
    for block in _BLOCK.findall(text):
        if "\n" in block:
            pieces += (
                ["\n" + line for line in block.split("\n")] if len(block) > _SHORT_CODE else ["\n" + block]
            )
            continue
        start, lead = 0, "\n"
        for end in _END.finditer(block):
            pieces.append(lead + block[start : end.end()])
            start, lead = end.end(), ""
        pieces.append(lead + block[start:])
    return [piece.rstrip() for piece in pieces if _WORD.search(piece)]


def sentences(text: str) -> list[str]:
    """Return the quotable pieces of a text, each as one line."""
    return [" ".join(piece.split()) for piece in quotable_pieces(text)]
