"""How pages are named and referred to."""

import re
import unicodedata

from indexer.syntax.link_syntax import as_wikilink

ARCHIVE_SUFFIX = ".original.md"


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
