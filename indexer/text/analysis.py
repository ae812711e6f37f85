"""Preparing text for SQLite's own tokenizer, which is several times faster than one in Python."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from indexer.text.folding import RESERVED, fold

TOKENIZER = ("porter", "unicode61", "remove_diacritics", "2", "categories", "L* N* Co M*")
# Indexed after each passage, so that a word's position tells which passage it is in.
PASSAGE_END = chr(RESERVED[0])
PASSAGE_CHARACTERS = 600

STOP_WORDS = frozenset(
    """a about all also am an and any are as at be because been being both but by can could d did do does
    doing done each for from had has have having he her here hers him his how i if in into is it its
    just lets ll m me more most my no nor not of on once only or other our ours own please re really
    s same she should so some such sure t than that the their theirs them then there these they
    thing things this those to too us ve very want was we were what when where which while who whom
    whose why will with would you your yours""".split()  # noqa: SIM905
)

_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9][A-Z])|(?<=[A-Z][A-Z])(?=[a-z]{2}))[A-Za-z0-9]*")
_PARTS = re.compile(r"[A-Z]+(?![a-z]{2})[a-z]?[0-9]*|[A-Z]?[a-z0-9]+")


def page_word(number: int) -> str:
    """Return a word that only this page holds. Asking for it lets FTS5 skip the other pages' rows."""
    return f"{PASSAGE_END}{number}"


def identifier_parts(word: str) -> list[str]:
    """Split `getUserById` into get, User, By, Id. A plain word stays whole."""
    return _PARTS.findall(word) if word.isascii() and _HUMP.search(word) else [word]


def normalise(text: str) -> str:
    if text.isascii():
        return text
    # Variation selectors count as letters to the tokenizer, and would join an emoji to the next word.
    return unicodedata.normalize("NFKC", text).replace(PASSAGE_END, " ").replace("\ufe0f", " ")


def searchable(text: str) -> str:
    """Return `text` folded, with each camelCase word followed by its parts."""
    text = fold(text)
    pieces: list[str] = []
    done = 0
    for hump in _HUMP.finditer(text):
        start, end = hump.span()
        while start > done and text[start - 1].isalnum():
            start -= 1
        pieces += (text[done:end], _spelled_out(text[start:end]))
        done = end
    return "".join(pieces) + text[done:] if pieces else text


@lru_cache(maxsize=1 << 14)
def _spelled_out(identifier: str) -> str:
    return " " + " ".join(identifier_parts(identifier))


def split_passages(text: str) -> Iterator[str]:
    """Yield pieces of about a hundred words, cut at the strongest break near that length."""
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS * 1.25:
        earliest, latest = start + PASSAGE_CHARACTERS // 2, start + PASSAGE_CHARACTERS
        cuts = (text.rfind(mark, earliest, latest) for mark in ("\n\n", "\n", ". ", "。", " ", "，", ","))
        end = next((cut + 1 for cut in cuts if cut >= 0), latest)
        if piece := text[start:end].strip():
            yield piece
        start = end
    if piece := text[start:].strip():
        yield piece
