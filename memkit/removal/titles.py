"""Finds the titles that were made of text that goes, and makes new ones of what is left."""

import re
from collections.abc import Callable

from indexer.syntax.compacted import COMPACTED
from indexer.syntax.header import read_header, text_of
from indexer.syntax.page import Page
from indexer.syntax.turns import Turn, parse_turns
from indexer.text.words import words_in
from memkit.format.titles import MODEL, UNTITLED, session_title, title_author, title_from
from memkit.removal.derived import is_drafted, lost_words
from memkit.store.page_text import said_in, squeezed

_PART = re.compile(r"(.*?)( \(part \d+\))?", re.DOTALL)


class Titles:
    """Learns from every page, then gives each its title. Titles are kept by session and old title."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._new: dict[tuple[str, str], str] = {}
        self._if_borrowed: dict[tuple[str, str], str] = {}
        self._gone: set[str] = set()
        self._seen: set[tuple[str, str]] = set()
        self._made_since: set[tuple[str, str]] = set()

    def note_made_since(self) -> None:
        """Take the titles seen so far as made after the removal. A model may choose its old one again."""
        self._made_since = set(self._seen)

    def note_removed(self, page: Page) -> None:
        self._gone.add(_split_part(page.title)[0])

    def note(self, page: Page, cleaned: str) -> None:
        """Learn from a page that stays, whose text becomes `cleaned`."""
        title, part = _split_part(text_of(page.fields, "title"))
        self._seen.add(key := (session_of(page), title))
        may_borrow = is_drafted(page) or "parent" in page.fields
        holds_whole_secret = cleaned != page.text and self._redact(title) != title and title[-1] != "…"
        if (cleaned == page.text and not may_borrow) or holds_whole_secret or _says(cleaned, title):
            return
        new = _title_made_of(page, cleaned)
        if new == title:
            return
        if may_borrow:  # a fork or a handoff is named after a session
            self._if_borrowed.setdefault(key, new)
        if cleaned == page.text:
            return
        loses_turn = len(_turns_in(cleaned)) < len(_turns_in(page.text))
        was_read = loses_turn and title_author(page) == MODEL and key not in self._made_since
        if was_read or _rests_on_lost_text(title, page, cleaned, is_part=bool(part)):
            self._new.setdefault(key, new)
            self._gone.add(title)

    def rename(self, page: Page, new: str) -> None:
        if new != page.title:
            self._new[session_of(page), page.title] = new

    def replaces(self, session: str, old: str) -> str | None:
        """Return the title that takes the place of `old`, without its part number; None if it stays."""
        title = _split_part(old)[0]
        borrowed = self._if_borrowed.get((session, title)) if title in self._gone else None
        return self._new.get((session, title)) or borrowed

    def title_for(self, session: str, old: str) -> str:
        title, part = _split_part(old)
        return self._redact(self.replaces(session, old) or title) + part


def session_of(page: Page) -> str:
    """Return the key that a long session's parts share, as do a compacted page and its original."""
    return text_of(page.fields, "session") or page.id or page.path


def _rests_on_lost_text(title: str, page: Page, cleaned: str, *, is_part: bool) -> bool:
    """A session's title may reword its prompt, so one word that only the lost text had is enough."""
    if _says(page.text, title):
        return True
    if page.type != "session" or is_part or COMPACTED in page.fields:
        return False
    lost = lost_words(page.text, cleaned)
    return title == _title_made_of(page, page.text) or not lost.isdisjoint(words_in(title))


def _turns_in(text: str) -> list[Turn]:
    return [turn for turn in parse_turns(text, read_header(text).body) if turn.id]


def _says(text: str, title: str) -> bool:
    return squeezed(title) in squeezed("".join(said_in(text)))


def _title_made_of(page: Page, text: str) -> str:
    if page.type == "handoff":
        return "Handoff"
    if page.type == "session" and COMPACTED not in page.fields:
        return session_title(_turns_in(text), text_of(page.fields, "branch"))
    return next(filter(None, map(title_from, said_in(text, calls=False))), UNTITLED)


def _split_part(title: str) -> tuple[str, str]:
    found = _PART.fullmatch(title)
    return (found[1], found[2] or "") if found else (title, "")
