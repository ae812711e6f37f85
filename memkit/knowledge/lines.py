"""The Markdown of summaries and overviews. Its links are the plain kind, which a git host follows too."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from indexer.db.facts import Fact
from indexer.syntax.compacted import DECIDED, DONE, split_kind
from indexer.syntax.escaping import escape_prose
from indexer.syntax.outcome import COMMIT, FAILING, PULL, TICKET, Quote
from indexer.syntax.ties import ERROR
from indexer.syntax.turns import RECAP
from indexer.text.phrasing import shortened
from memkit.knowledge.accounts import Account

_LINK_START = "](<"
_LABELS = {RECAP: "The client's recap"}


class Section(NamedTuple):
    heading: str
    items: Sequence[str]  # of a list, the most important first; each without its leading `- `
    footer: str = ""


def render_sections(lead: str, sections: Iterable[Section], most_links: int = 1 << 20) -> str:
    """Leave out empty sections, and the last items of the longest ones while there are too many links."""
    kept = [(section, list(section.items)) for section in sections]
    sizes = [[item.count(_LINK_START) for item in items] for _, items in kept]
    while sum(map(sum, sizes)) > most_links:
        longest = max(range(len(kept)), key=lambda number: sum(sizes[number]))
        del sizes[longest][-1], kept[longest][1][-1]
    parts = [lead]
    for section, items in kept:
        if items:
            parts += [f"## {section.heading}", "\n".join(f"- {item}" for item in items), section.footer]
    return "\n\n".join(filter(None, parts))


def item(head: str, *details: str) -> str:
    return "\n  - ".join([head, *filter(None, details)])


def plain(text: str) -> str:
    """Return a page's words as inert Markdown on one line."""
    return escape_prose(" ".join(text.split()).replace(_LINK_START, "]( <"))


def code(text: str) -> str:
    return plain(text if "`" in text else f"`{text}`")


def label_of(quote: Quote) -> str:
    return _LABELS.get(quote.kind) or quote.kind.capitalize()


def words_of(quote: Quote, size: int = 1000) -> str:
    text = shortened(quote.text, size, " …")
    if quote.kind in (COMMIT, FAILING, ERROR):
        return code(text)
    if text.endswith(" …") and text.count("`") % 2:  # it was cut inside a code span
        text += "`"
    return plain(text) if quote.kind in (PULL, TICKET) else f"“{plain(text)}”"


class Linker(NamedTuple):
    """Writes the links of the page at `path`."""

    path: str

    def link(self, label: str, target: str, turn: str = "") -> str:
        folder, _, name = target.rpartition("/")
        address = f"{_way(self.path.rpartition('/')[0], folder)}/{name}"
        address = re.sub("[%#<>]", lambda found: f"%{ord(found[0]):02X}", address)
        label = plain(label.replace("[", "(").replace("]", ")"))
        return f"[{label}{_LINK_START}{address}{f'#^{turn}' if turn else ''}>)"

    def session(self, session: Account, *notes: str) -> str:
        """Return the day on which the session ended, and its linked title."""
        page = session.page
        return " · ".join([f"{page.ended[:10]} {self.link(page.title, page.path)}", *filter(None, notes)])

    def fact(self, fact: Fact, text: str, *notes: str) -> str:
        """Return a fact's `text` with its linked date, and who answers for it."""
        link = self.link(fact.time[:10] or "↗", fact.page.path, fact.id)
        return f"{plain(text)} ({', '.join(filter(None, [link, fact.origin, *notes]))})"

    def facts(self, session: Account, most: int) -> list[str]:
        """Return a compacted session's first facts, what was done or decided before the rest."""
        ranked = sorted(session.facts, key=lambda fact: split_kind(fact.text)[0] not in (DONE, DECIDED))
        return [self.fact(fact, fact.text) for fact in ranked[:most]]

    def quote(self, session: Account, quote: Quote | None, size: int, label: str = "") -> str:
        """Return the quotation, labelled and with a link to its turn; empty if there is none."""
        if quote is None:
            return ""
        link = self.link("↗", session.path_of(quote), quote.turn)
        return f"{label or label_of(quote)}: {words_of(quote, size)} {link}"


@lru_cache(maxsize=1024)
def _way(start: str, goal: str) -> str:
    way = posixpath.relpath(f"/{goal}", f"/{start}")
    return way if way.split("/")[0] in (".", "..") else f"./{way}"
