"""A page as the index and the commands see it."""

import os
import re
import unicodedata
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.syntax.derived import Derived, derived_in
from indexer.syntax.files import MAX_PAGE_BYTES, decode, is_placeholder, unix_lines
from indexer.syntax.header import Fields, Header, list_of, read_header, text_of
from indexer.syntax.names import as_wikilink, is_archived, page_name
from indexer.syntax.turns import Turn, parse_turns
from indexer.text.dates import iso, parse_date

_ID = re.compile(r"[\w.-]{1,64}")
FIRST_HEADING = re.compile(r"\s*#[ \t\xa0]+([^\r\n]+)")


class Page(NamedTuple):
    path: str
    text: str  # the whole file, with Unix line ends
    header: Header
    turns: list[Turn]

    @property
    def fields(self) -> Fields:
        return self.header.fields

    @property
    def body(self) -> str:
        return self.text[self.header.body :]

    @property
    def id(self) -> str:
        """The header's id, or empty if the page is known only by its path."""
        value = text_of(self.fields, "id")
        return value if _ID.fullmatch(value) and not self._is_template else ""

    @property
    def title(self) -> str:
        if title := " ".join(text_of(self.fields, "title").split()):
            return title
        heading = FIRST_HEADING.match(self.text, self.header.body)
        return " ".join(heading[1].split()) if heading and "{{" not in heading[1] else page_name(self.path)

    @property
    def type(self) -> str:
        if self._is_template:
            return "template"  # its header is for the notes made from it
        return _unlinked(text_of(self.fields, "type")).lower() or "page"

    @property
    def project(self) -> str:
        return _unlinked(text_of(self.fields, "project")).lower()

    @property
    def time(self) -> str:
        """When it happened, or empty. Never the file's own time, which a copy would change."""
        values = [text_of(self.fields, key) for key in ("started", "date", "created")]
        moments = (parse_date(value) for value in (*values, page_name(self.path)[:10]) if value)
        return next((iso(moment) for moment in moments if moment), "")

    @property
    def ended(self) -> str:
        """The last moment that the page tells of."""
        moments = (
            parse_date(text_of(self.fields, key)) for key in ("ended", "updated") if key in self.fields
        )
        return max([self.time, *(iso(moment) for moment in moments if moment)])

    @property
    def aliases(self) -> list[str]:
        value = self.fields.get("aliases")
        names = re.split("[,，、]", value) if isinstance(value, str) else list_of(self.fields, "aliases")
        return [name.strip() for name in names if name.strip()]

    @property
    def derived(self) -> Derived | None:
        """Its summary or overview, which stands before any turn."""
        end = next((turn.start for turn in self.turns if turn.id), len(self.text))
        return derived_in(self.text, self.header.body, end)

    @property
    def archived(self) -> bool:
        return is_archived(self.path)

    @property
    def _is_template(self) -> bool:
        return self.path[:10].lower() == "templates/"


def _unlinked(value: str) -> str:
    """Return a property's value, or the page's name if a person made it a link."""
    link = as_wikilink(value)
    return unicodedata.normalize("NFC", link.target.rpartition("/")[2] if link else value)


def parse_page(path: str, data: bytes) -> Page:
    text = unix_lines(decode(data).text)
    header = read_header(text)
    return Page(path, text, header, parse_turns(text, header.body))


def read_bytes(root: str | os.PathLike[str], path: str) -> bytes:
    try:
        with open(os.path.join(root, path), "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_PAGE_BYTES:
                raise MemkitError(f"{path} is over {MAX_PAGE_BYTES >> 20} MB and is skipped. Split it.")
            return file.read()
    except FileNotFoundError:
        if is_placeholder(os.fspath(root), path):
            raise MemkitError(f"{path} is only a placeholder here. Let iCloud download it.") from None
        raise


def read_page(root: str | os.PathLike[str], path: str) -> Page:
    return parse_page(path, read_bytes(root, path))
