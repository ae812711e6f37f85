"""Parses and writes the names of pages, and the wikilinks and refs that lead to them."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

ARCHIVE_SUFFIX = ".original.md"

WIKILINK, MARKDOWN, REF = "wikilink", "markdown", "ref"
DERIVED = "derived"  # a Markdown link that memkit wrote in a summary or an overview

WIKILINK_PATTERN = re.compile(r"!?\[\[(?:[^\[\]\n]{1,1000}+|\[[^\[\]\n]{0,200}+\]){1,9}+\]\]")
# A turn's ref as search prints it: the page's id, then the turn's.
TURN_REF = re.compile(r"(?<![\w/#.-])([a-z][a-z0-9]{9})#[a-z][a-z0-9]{7}(?![\w-])")
BEFORE_TURN = 10


def page_name(path: str) -> str:
    """The file's name without its folder or `.md`."""
    return without_suffix(path.rpartition("/")[2])


def without_suffix(path: str) -> str:
    return path[:-3] if path[-3:].lower() == ".md" else path


def name_key(name: str) -> str:
    """Return a key that is equal for names that Obsidian, or a case-insensitive disk, takes for one."""
    return unicodedata.normalize("NFC", name).casefold()


def heading_key(heading: str) -> str:
    """Return a heading without punctuation and spaces, which Obsidian and other tools change in links."""
    return name_key(re.sub(r"[\W_]", "", heading) or heading)


def is_reserved(name: str) -> bool:
    """Whether Windows takes the name for a device, and so cannot make a file or folder of it."""
    return bool(re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name))


def is_archived(path: str) -> bool:
    """Whether this is a compacted page's original. The suffix tells it from a vault's own archive."""
    return path.endswith(ARCHIVE_SUFFIX) and path[:8].lower() == "archive/"


def split_ref(ref: str) -> tuple[str, str]:
    """The page and the turn (or heading) of `page#turn` or `[[Page#^turn|text]]`."""
    if link := as_wikilink(ref.strip()):
        ref = join_ref(link.target, link.anchor)
    page, _, turn = ref.partition("#")
    return page.strip(), turn.strip().removeprefix("^")


def wikilink(path: str, label: str | None = None, anchor: str = "") -> str:
    """Write a link to a page. `anchor` is a heading, or a block as `^id`."""
    return f"[[{join_ref(without_suffix(path), anchor)}{'' if label is None else f'|{label}'}]]"


def is_block_id(turn: str) -> bool:
    """Whether what follows a ref's `#` is the id of a turn or fact, and not a heading."""
    return turn.isalnum() and turn.islower()


def join_ref(page: str, turn: str) -> str:
    return f"{page}#{turn}" if turn else page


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
