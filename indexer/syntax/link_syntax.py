"""Parses the ways in which one page names another: wikilinks, and refs to turns."""

import re
from collections.abc import Callable
from typing import NamedTuple

WIKILINK, MARKDOWN, REF = "wikilink", "markdown", "ref"
DERIVED = "derived"  # a Markdown link that memkit wrote in a summary or an overview

WIKILINK_PATTERN = re.compile(r"!?\[\[(?:[^\[\]\n]{1,1000}+|\[[^\[\]\n]{0,200}+\]){1,9}+\]\]")
# A turn's ref as search prints it: the page's id, then the turn's.
TURN_REF = re.compile(r"(?<![\w/#.-])([a-z][a-z0-9]{9})#[a-z][a-z0-9]{7}(?![\w-])")
BEFORE_TURN = 10


class Wikilink(NamedTuple):
    text: str  # all of it, with the `!` of an embed
    target: str  # empty for a place on the same page
    anchor: str  # a heading, or ^ and the id of a block or turn
    label: str


def parse_wikilink(text: str) -> Wikilink:
    """Split what `WIKILINK_PATTERN` matched into its parts."""
    address, _, label = text.removeprefix("!")[2:-2].partition("|")
    target, _, anchor = address.removesuffix("\\").partition("#")  # a table needs \| before the label
    return Wikilink(text, target.strip(), anchor.strip(), label)


def as_wikilink(text: str) -> Wikilink | None:
    """Return the link if `text` is one link and nothing else."""
    return parse_wikilink(text) if WIKILINK_PATTERN.fullmatch(text) else None


def replace_wikilinks(text: str, replacement: Callable[[Wikilink], str]) -> str:
    return WIKILINK_PATTERN.sub(lambda found: replacement(parse_wikilink(found[0])), text)
