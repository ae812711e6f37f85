"""The Markdown of overviews. Its links are the plain kind, which any editor follows."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from indexer.db.catalog import Entry
from indexer.syntax.names import join_ref
from indexer.syntax.outcome import OutcomeQuote
from memkit.knowledge.accounts import Account
from memkit.knowledge.summaries import label_of, plain, words_of


class Section(NamedTuple):
    heading: str
    items: Sequence[str]  # each without its leading `- `
    total: int = 0  # how many there are, if the items are only the first of them
    rest: str = ""  # a sentence that says where the others are


def render_sections(sections: Iterable[Section], lead: str = "") -> str:
    """Leave out empty sections, and say how many items each of the others leaves out."""
    parts = [lead]
    for heading, items, total, rest in sections:
        if items:
            more = f"And {total - len(items):,} more. {rest}" if total > len(items) else ""
            parts += [f"## {heading}", "\n".join(f"- {item}" for item in items), more]
    return "\n\n".join(filter(None, parts))


def item(head: str, *details: str) -> str:
    return "\n  - ".join([head, *filter(None, details)])


def dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))


class Linker(NamedTuple):
    """Writes the links of the page at `path`. Text that is on no page gets refs, as commands take them."""

    path: str = ""

    def file(self, label: str, target: str, turn: str = "") -> str:
        label = plain(label.replace("[", "(").replace("]", ")"))
        if not self.path:
            return label
        folder, _, name = target.rpartition("/")
        address = f"{_way(self.path.rpartition('/')[0], folder)}/{name}"
        address = re.sub("[%#<>]", lambda found: f"%{ord(found[0]):02X}", address)
        return f"[{label}](<{address}{f'#^{turn}' if turn else ''}>)"

    def page(self, page: Entry, label: str = "", turn: str = "") -> str:
        link = self.file(label or page.title, page.path, turn)
        return link if self.path else f"{link} [{join_ref(page.ref, turn)}]".removeprefix("↗ ")

    def dated(self, page: Entry, *notes: str) -> str:
        """Return the last day that a page tells of, its linked title, and the notes."""
        return dotted(f"{page.ended[:10]} {self.page(page)}".lstrip(), *notes)

    def quote(self, session: Account, quote: OutcomeQuote | None, size: int, label: str = "") -> str:
        """Return the quotation, labelled and with a link to its turn; empty if there is none."""
        if quote is None:
            return ""
        link = self.page(session.page_of(quote), "↗", quote.turn)
        return f"{label or label_of(quote)}: {words_of(quote, size)} {link}"


@lru_cache(maxsize=1024)
def _way(start: str, goal: str) -> str:
    way = posixpath.relpath(f"/{goal}", f"/{start}")
    return way if way.split("/")[0] in (".", "..") else f"./{way}"
