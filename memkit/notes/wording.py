"""Turns a note's text into its page's body and title."""

import re

from indexer.syntax.escaping import escape
from indexer.syntax.files import unix_lines
from indexer.syntax.names import WIKILINK_PATTERN, parse_wikilink
from indexer.text.phrasing import shortened
from indexer.text.printable import printable

# The links that stay live: not a shell's `[[ -f x ]]`, and nothing that a plugin would run.
WIKILINK = re.compile(rf"(?=\[\[(?![\s:])[^\[\]`<>%$\\]{{1,300}}(?<!\s)\]){WIKILINK_PATTERN.pattern}")

_STAND_IN = "\U000f0000"  # a private-use character, which escaping leaves alone
_TITLE_CHARACTERS = 70


def tidy(text: str) -> str:
    return printable(unix_lines(text)).replace(_STAND_IN, "").strip()


def as_markdown(text: str) -> str:
    """Escape tidied text so that only its wikilinks work in Obsidian."""
    links = iter(WIKILINK.findall(text))
    return re.sub(_STAND_IN, lambda _: next(links), escape(WIKILINK.sub(_STAND_IN, text)))


def title_of(text: str) -> str:
    """Return the first sentence, cut at a word if it is long."""
    plain = WIKILINK.sub(lambda link: parse_wikilink(link[0]).label or link[0][2:-2], text).replace(
        "[[", "[ ["
    )
    first_line = next((line for line in plain.splitlines() if re.search(r"\w", line)), plain)
    sentence = re.split(r"(?<=[^.\s]{3})[.!。](?:\s|\Z)", first_line.lstrip("#>*- "), maxsplit=1)[0]
    return re.sub("[,;:]+…$", "…", shortened(" ".join(sentence.split()), _TITLE_CHARACTERS)) or "Note"
