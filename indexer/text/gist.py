"""Picks the sentences of a message that say the most. Nothing is reworded; … marks what was left out."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from indexer.text.analysis import STOP_WORDS
from indexer.text.folding import UNSPACED
from indexer.text.phrasing import shortened
from indexer.text.sentences import sentences

_READ_CHARACTERS = 6000
_FENCE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)")
_NOT_PROSE = re.compile(r"[|│┌├└─━>]|[-*_=]{3,}\s*$")
_LINE_START = re.compile(r"(?P<heading>#{1,6} +)|(?P<item>(?:[-*+•]|\d{1,2}[.)]) +(?:\[[ x]\] )?)|")
_DECORATION = re.compile(r"\*\*|(?<!!)\[([^\[\]\n]{1,200})\]\([^()\s]{1,400}\)")
_WORD = re.compile(r"[^\W\d_]{2,}")
_UNSPACED_PHRASE = re.compile(f"[{UNSPACED}]{{5}}")
# Words that could be said of any work.
_GENERAL = STOP_WORDS | frozenset(
    """above add after again ahead already any anything back before below bit branch carry change changed
    changes check code commit complete completed continue current don double everything feedback few file
    files fine first fix fixed follow following get give go going good got great hello help hey hi
    implement issue know last let like local look looks made make maybe need new next now ok okay one out
    over perfect plan problem proceed question review right see show something start still summary take
    tell thank thanks think thoughts try two up update use way work yeah yes""".split()  # noqa: SIM905
)
_PLEASANTRY = re.compile(
    r"(?i)\W*(?:(?:all )?done|perfect|excellent|great|good|ok(?:ay)?|sure|got it|all set|(?:good|great|nice"
    r"|excellent) (?:catch|question|point|call|news|idea)|you(?:'re| are) (?:absolutely )?(?:right|correct"
    r"|welcome))(?:\W*$|[,!]? [-–—] |[,!] )"
)
_LEAD_IN = re.compile(
    r"(?i)\W*(?:here(?:'s| is| are) .{0,70}:|let me .{0,80}|now I (?:have|understand|see) .{0,60}"
    r"|(?:\w+ ){0,2}(?:summary|changes|made|fix|fixed|problem|cause|solution|overview|result)\W*)$"
)
# Nearly every reply that follows an edit says so.
_CHECKS_PASS = re.compile(
    r"(?i)✅ `|\W*(?:(?:code|properly|formatted|linted|all|the"
    r"|and|now|are|is|both|unit|integration|\d+|tests?|checks?|lint(?:er|ing|s)?|build"
    r"|pass(?:es|ed|ing)?|clean|green|succeeds|successfully|still|everything|with|no|issues)\b\W*){2,}$"
)
_REMAINING = re.compile(
    r"(?i)\W*(?:next steps?|remaining|still (?:to do|open|needed|missing)|to-?do|not (?:yet )?"
    r"(?:done|implemented|addressed|fixed|tested)|open (?:questions?|items?|issues?)|follow-?ups?)\b"
)
_UNFINISHED = re.compile(
    r"\b(?:still (?:fails?|failing|needs?|missing|broken)|(?:have not|haven't|not yet) (?:been )?"
    r"(?:run|tested|done|fixed|implemented|pushed)|you(?:'ll| will) (?:still |also )?need to"
    r"|i (?:couldn't|could not|was unable to))\b"
)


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


def names_a_subject(text: str) -> bool:
    """Whether `text` says what it is about, as "yes", "325" and "can you take a look?" do not."""
    start = text[:300]
    specific = (word for word in _WORD.findall(start.lower()) if word not in _GENERAL)
    if len(start.split()) >= 3 and len(list(islice(specific, 2))) == 2:
        return True
    return not start.isascii() and bool(_UNSPACED_PHRASE.search(start))


def opening_of(text: str, size: int) -> str:
    """Return the start of a message on one line."""
    return shortened(" ".join(text[: 8 * size].replace("```", " ").split()), size, " …")


def gist_of(reply: str, size: int) -> str:
    """Return what a reply reports, without its pleasantries and headings. Empty if it is only those."""
    gist, skipped, last_resort = "", False, ""
    for sentence in _sentences(reply[:_READ_CHARACTERS]):
        found = _PLEASANTRY.match(sentence.text)
        text = sentence.text[found.end() :] if found else sentence.text
        says_little = text.endswith("?") or bool(_CHECKS_PASS.match(text))
        last_resort = last_resort or (shortened(text, size, " …") if says_little else "")
        if sentence.is_heading or says_little or not _WORD.search(text) or _LEAD_IN.match(text):
            skipped = True
            continue
        is_next_item = not gist.endswith(":" if sentence.starts_item else (":", ".", "!", "。"))
        joint = "" if not gist else " … " if skipped else " · " if is_next_item else " "
        if len(gist) + len(text) > size:
            is_enough = len(gist) > size // 2 and not gist.endswith(":")
            return f"{gist} …" if is_enough else shortened(gist + joint + text, size, " …")
        gist, skipped = gist + joint + text, False
    if gist.endswith(":") and len(gist) < size // 4:  # it only introduces a block of code
        return opening_of(reply, size)
    return f"{gist} …" if gist.endswith(":") else gist or last_resort


def left_open_in(reply: str, size: int) -> str:
    """Return what a reply says is still to do, or else the question that it ends on."""
    said = [sentence for sentence in _sentences(reply[-_READ_CHARACTERS:]) if sentence.text]
    for number, sentence in enumerate(said):
        is_label = sentence.is_heading or sentence.text.endswith(":")
        if _REMAINING.match(sentence.text) and (is_label or ":" in sentence.text[:30]):
            steps = [later.text for later in said[number + 1 : number + 4] if not later.is_heading]
            text = f"{sentence.text.rstrip(':')}: {' · '.join(steps)}" if is_label else sentence.text
            return shortened(text, size, " …")
    questions = [s.text for s in said[-2:] if s.text.endswith(("?", "？")) and not s.is_heading]
    unfinished = (s.text for s in said if _UNFINISHED.search(s.text.lower()) and not s.text.endswith(":"))
    return shortened(" ".join(questions) or next(unfinished, ""), size, " …")
