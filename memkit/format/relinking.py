"""Keeps links true when memkit moves a page, and takes out those to a page that it removes."""

import posixpath
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from indexer.syntax.names import (
    ARCHIVE_SUFFIX,
    Wikilink,
    is_archived,
    name_key,
    page_name,
    replace_wikilinks,
    without_suffix,
)

_MARKDOWN_LINK = re.compile(
    r"!?\[([^\[\]\n]*)\]\((?!<?[a-z]+:)(<)?((?(2)[^<>#\n]+|[^()<>#\n]+)\.md)(#[^()<>\n]*)?>?\)"
)


class Relinker:
    """Rewrites a text's links. `moves` gives each old path its new one, or None for a removed page.

    `gone` stands in for a link to such a page. A link by a name that is in `staying` is left alone.
    """

    def __init__(self, moves: Mapping[str, str | None], staying: set[str], gone: str = "") -> None:
        self._gone = gone
        self._targets: dict[str, str | None] = {}
        for old, new in moves.items():
            parts = link_key(old).split("/")
            for start in range(len(parts) - (parts[-1] in staying and len(parts) > 1)):
                self._targets.setdefault("/".join(parts[start:]), new)

    def __call__(self, text: str) -> str:
        if not self._targets:
            return text
        return _MARKDOWN_LINK.sub(self._markdown_link, replace_wikilinks(text, self._wikilink))

    def _wikilink(self, link: Wikilink) -> str:
        if link_key(link.target) not in self._targets:
            return link.text
        new = self._targets[link_key(link.target)]
        if new is None:
            return self._remains(link.target, link.label)
        address, bar, _ = link.text[:-2].partition("|")
        label = page_name(new) if _repeats_name(link.label, link.target) else link.label
        return f"{address.replace(link.target, without_suffix(new), 1)}{bar}{label}]]"

    def _markdown_link(self, link: re.Match[str]) -> str:
        label, old, place = link[1], unquote(link[3]), link[4] or ""
        if link_key(old) not in self._targets:
            return link[0]
        new = self._targets[link_key(old)]
        if new is None:
            return self._remains(old, label)
        label = page_name(new) if _repeats_name(label, old) else label
        # A page is renamed in place, so the link keeps its way up and its number of folders.
        key = link_key(old)
        path = old[: len(old) - len(old.lstrip("./"))] + "/".join(new.split("/")[-1 - key.count("/") :])
        address = (
            f"<{re.sub('[%<>#]', lambda sign: quote(sign[0]), path)}{place}>"
            if link[2]
            else quote(path) + place
        )
        return f"{link[0].partition('[')[0]}[{label}]({address})"

    def _remains(self, old: str, label: str) -> str:
        return self._gone if not label or _repeats_name(label, old) else f"{label} {self._gone}"


def split_suffix(path: str) -> tuple[str, str]:
    return (path[: -len(ARCHIVE_SUFFIX)], ARCHIVE_SUFFIX) if is_archived(path) else posixpath.splitext(path)


def with_tag(path: str, tag: str) -> str:
    """`notes/Plan.md` as `notes/Plan (tag).md`."""
    stem, suffix = split_suffix(path)
    return f"{stem} ({tag}){suffix}"


def link_key(path: str) -> str:
    return name_key(without_suffix(re.sub(r"^(?:\.{0,2}/)+", "", path.strip())))


def _repeats_name(label: str, path: str) -> bool:
    """Whether the label is the file's name, or the title that the name was made from."""
    words, named = (set(re.findall(r"[^\W\d]\w*", name_key(text))) for text in (label, page_name(path)))
    return bool(words) and 2 * len(words & named) > min(len(words), len(named))
