"""Picks the sentences of a message that say the most. Nothing is reworded; … marks what was left out."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from indexer.text.folding import UNSPACED
from indexer.text.phrasing import shortened
from indexer.text.sentences import sentences
from indexer.text.subjects import EMPTY_WORDS, subject_words
from indexer.text.words import content_words

_READ_CHARACTERS = 6000
_BRIEF = 70  # characters
_FENCE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)")
_NOT_PROSE = re.compile(r"[|│┌├└─━>]|[-*_=]{3,}\s*$")
_LINE_START = re.compile(r"(?P<heading>#{1,6} +)|(?P<item>(?:[-*+•]|\d{1,2}[.)]) +(?:\[[ x]\] )?)|")
_DECORATION = re.compile(r"\*\*|(?<!!)\[([^\[\]\n]{1,200})\]\([^()\s]{1,400}\)")
_UNSPACED_PHRASE = re.compile(f"[{UNSPACED}]{{5}}")
# The label that a reply itself puts on what remains.
_REMAINING = re.compile(r"(?i)\W*(?:next steps?|remaining(?: work)?|still to do|to-?do|not done)(?::|\W*$)")


class _Sentence(NamedTuple):
    text: str  # empty where a code block, a table or a quotation stands
    is_heading: bool = False
    starts_item: bool = False


def _sentences(text: str) -> Iterator[_Sentence]:
    """Yield a message's prose, without its markup."""
    for raw in (_FENCE.sub("|", text) if "```" in text or "~~~" in text else text).split("\n"):
        line = " ".join(raw.split())
        if _NOT_PROSE.match(line):
            yield _Sentence("")
        elif start := _LINE_START.match(line):
            pieces = sentences(_DECORATION.sub(r"\1", line[start.end() :]))
            for number, piece in enumerate(pieces):
                yield _Sentence(piece, bool(start["heading"]), bool(start["item"]) and not number)


def sentences_in(text: str) -> Iterator[str]:
    return (sentence.text for sentence in _sentences(text[:_READ_CHARACTERS]) if sentence.text)


def names_a_subject(text: str, fewest: int = 2) -> bool:
    """Whether `text` says what it is about, as "yes", "325" and "can you take a look?" do not."""
    return _telling_words(text[:200]) >= fewest


@lru_cache(maxsize=16)  # a title and a summary ask several times about the same sentence
def _telling_words(text: str) -> int:
    if not text.isascii() and _UNSPACED_PHRASE.search(text):
        return len(text)
    words = set(content_words(text)) - EMPTY_WORDS if len(text.split()) >= 3 else ()
    return sum(not word.isdigit() for word in words)


def opening_of(text: str, size: int) -> str:
    """Return the start of a message on one line."""
    return shortened(" ".join(text[: 8 * size].replace("```", " ").split()), size, " …")


def gist_of(reply: str, size: int, request: str = "") -> str:
    """Return a reply's first statements. Brief openers that do not touch on the `request` are left out."""

    def is_opener(text: str) -> bool:
        return (
            len(text) < _BRIEF and "`" not in text and not subject_words(request[:400]) & subject_words(text)
        )

    return (
        _statements(reply, size, is_opener)
        or _statements(reply, size, lambda text: False)
        or opening_of(reply, size)
    )


def _statements(reply: str, size: int, is_opener: Callable[[str], bool]) -> str:
    gist, skipped = "", False
    for text, is_heading, starts_item in _sentences(reply[:_READ_CHARACTERS]):
        is_label = is_heading or (text.endswith(":") and not names_a_subject(text, 4))
        if not text or is_label or text.endswith(("?", "？")) or (not gist and is_opener(text)):
            skipped = True
            continue
        is_next_item = not gist.endswith(":" if starts_item else (":", ".", "!", "。"))
        joint = "" if not gist else " … " if skipped else " · " if is_next_item else " "
        if len(gist) + len(text) > size:
            is_enough = len(gist) > size // 3 and not gist.endswith(":")
            return f"{gist} …" if is_enough else shortened(gist + joint + text, size, " …")
        gist, skipped = gist + joint + text, False
    return f"{gist} …" if gist.endswith(":") else gist


def left_open_in(reply: str, size: int) -> str:
    """Return what a reply lists under a label such as "Next steps"."""
    end = reply[-_READ_CHARACTERS:]
    if not re.search("(?i)next step|remaining|to.?do|not done", end):
        return ""
    said = [sentence for sentence in _sentences(end) if sentence.text]
    for number, sentence in enumerate(said):
        if label := _REMAINING.match(sentence.text):
            items = takewhile(lambda later: later.starts_item, said[number + 1 :])
            rest = sentence.text[label.end() :].strip() or " · ".join(item.text for item in items)
            return shortened(rest, size, " …")
    return ""
