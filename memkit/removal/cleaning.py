"""Takes forgotten text and secrets out of a file, its name and its links.

Files lend each other text: a title comes from a turn, a file name from the title, and links and commit
messages from the name. So every file is surveyed first, and only then cleaned.
"""

import re
from collections.abc import Collection, Iterable
from functools import cached_property, partial
from typing import NamedTuple

from indexer.syntax.compacted import COMPACTED
from indexer.syntax.derived import OVERVIEW
from indexer.syntax.facts import TOPIC, FactLine
from indexer.syntax.files import decode
from indexer.syntax.header import text_of
from indexer.syntax.markup import REF_KEYS
from indexer.syntax.names import page_name, split_ref
from indexer.syntax.page import Page, parse_page
from indexer.syntax.turns import parse_turns
from indexer.text.printable import printable
from indexer.text.words import words_in
from memkit.format.filenames import safe_name
from memkit.format.ids import derived_id
from memkit.format.relinking import Relinker, link_key, split_suffix, with_tag
from memkit.format.scaffold import is_only_generated
from memkit.format.titles import MEMKIT, TITLED_BY, title_mark
from memkit.git.objects import Objects, Tree, is_page
from memkit.merge.header import CONFLICTS
from memkit.redaction import Redactor
from memkit.redaction.marks import mark
from memkit.removal.derived import (
    Gone,
    is_left_without_source,
    lost_words,
    with_block_unedited,
    without_derived,
    without_stale_block,
)
from memkit.removal.facts import FactCleaner
from memkit.removal.titles import Titles, session_of
from memkit.store.page_text import (
    FORGOTTEN_MARK,
    said_in,
    squeezed,
    with_fields,
    with_title,
    with_values,
)
from memkit.store.secrets import PRIVATE, holds_only_ids, is_binary, secrets_in
from memkit.store.tombstones import Tombstones
from memkit.workspace.identity import project_name
from memkit.workspace.projects import RECORD as PROJECTS

_NAME = re.compile(r"(\d{4}-\d\d-\d\d )?(.*?)(?: \([\w.-]{4,20}\))?", re.DOTALL)
_PRIVATE_MARK = mark(PRIVATE).decode()
_IDS = ("id", "session", "commit")
# So many letters of a title in a commit message are no coincidence.
_DISTINCT_LETTERS = 12


class Content(NamedTuple):
    """What one file holds, on the disk or in some commit."""

    path: str
    data: bytes


class Cleaner:
    """Cleans files of what the tombstones name, and of what a `redactor` finds.

    `private` removes `<private>` blocks too. Nothing at a path in `unmoved` is renamed.
    The pages in `spared` were made after their project was forgotten. `sees_all` is false where only the
    changed files are surveyed.
    """

    def __init__(
        self,
        tombstones: Tombstones,
        redactor: Redactor | None = None,
        *,
        private: bool = True,
        unmoved: Collection[str] = (),
        spared: Collection[str] = (),
        sees_all: bool = True,
    ) -> None:
        self._tombstones = tombstones
        self._gone = Gone(tombstones.turns, tombstones.pages.__contains__)  # as known before any survey
        self._redactor = redactor
        self._unmoved = unmoved
        self._spared = spared
        self._private = private
        self._pages: dict[str, tuple[str, str, str]] = {}  # by path: id, session and title
        self.titles = Titles(self._redact)
        self._letters: dict[str, tuple[str, str]] = {}  # by id: with and without its forgotten turns
        self._lost: dict[str, set[str]] = {}  # by page name: the words that it loses
        self._facts = FactCleaner(self._rests_on_gone, sees_all=sees_all)
        self._removed: dict[str, set[str]] = {}  # by path: the names that it went by

    def survey(self, versions: Iterable[Content]) -> None:
        """Learn which titles and names came from text that goes. Give a file's newest version first."""
        for version in versions:
            if not is_page(version.path):
                self._pages.setdefault(version.path, ("", "", ""))
                continue
            page = parse_page(version.path, version.data)
            if self._is_forgotten(page, version.data):
                project = page.project if self._tombstones.has_project(page.project) else ""
                self._removed.setdefault(page.path, set()).update([page.title, page_name(page.path), project])
                self.titles.note_removed(page)
                continue
            self._pages.setdefault(page.path, (page.id, session_of(page), _title_of(page)))
            text = self._redact(self._without_derived(page, page.text, self._gone))
            self.titles.note(page, text)
            self._facts.note(page, page.turns if text == page.text else parse_turns(text))
            if text != page.text:
                self._note_lost_text(page, text)
        for page in self._facts.topics.values():
            if self._facts.is_emptied(page):
                self._pages.pop(page.path, None)
                self._removed.setdefault(page.path, set()).add(page.title)
            else:
                self.titles.rename(page, self._facts.title_of(page))

    @cached_property
    def moves(self) -> dict[str, str]:
        """The new path of each file whose name gives something away."""
        paths = {path: self._path_for(path) for path in self._pages if path not in self._unmoved}
        return {old: new for old, new in paths.items() if new != old}

    def cleaned(self, version: Content) -> bytes | None:
        """Return the cleaned bytes, or None if the file goes. A binary file with a secret goes whole."""
        path, data = version.path, version.data
        if holds_only_ids(path):
            return data
        if is_binary(data) and not is_page(path):
            return None if self._redactor and secrets_in(self._redactor, path, data) else data
        decoded = decode(data)
        if is_page(path):
            page = parse_page(path, data)
            if self._is_forgotten(page, data) or self._is_spent(page):
                return None
            text = self._page_text(page, decoded.text)
        elif path == PROJECTS:
            text = self._redact("".join(filter(self._keeps_project, decoded.text.splitlines(keepends=True))))
        else:
            text = self._renamed_in(decoded.text) if path.endswith((".json", ".canvas")) else decoded.text
            text = self._redact(text) if self._redactor and secrets_in(self._redactor, path, data) else text
        return data if text == decoded.text else decoded.encode(text)

    def message(self, text: str, paths: Iterable[str]) -> str:
        """Return the cleaned message of a commit that changed `paths`."""
        letters = squeezed(text)
        near = (name for path in paths for name in self._names_by_path.get(path, ()))
        if any(name in letters for names in (near, self._distinct_names) for name in names):
            return f"Change pages {FORGOTTEN_MARK}"
        return self._redact(text)

    def clean_tree(self, objects: Objects, tree: Tree, paths: Collection[str]) -> Tree:
        """Return `tree` with these of its files cleaned."""
        result = {path: file for path, file in tree.items() if path not in paths or not file.is_regular}
        for version in versions_in(objects, tree, paths):
            if (data := self.cleaned(version)) is not None:
                moved = self.moves.get(version.path, version.path)
                result[version.path if moved in tree else moved] = objects.add(data, tree[version.path].mode)
        return result

    def _is_forgotten(self, page: Page, data: bytes) -> bool:
        if page.id in self._tombstones.pages or self._tombstones.has_version(page.path, data):
            return True
        if is_left_without_source(page, self._gone):
            return True
        is_spared = (page.id or page.path) in self._spared
        return bool(page.project) and self._tombstones.has_project(page.project) and not is_spared

    def _keeps_project(self, line: str) -> bool:
        return not self._tombstones.has_project(project_name(line.partition("\t")[0]))

    def _is_spent(self, page: Page) -> bool:
        """Tell whether only memkit wrote the page, which may be named after something that goes."""
        if page.type == OVERVIEW:
            return bool(self._lost or self._removed) and is_only_generated(page)
        return self._facts.is_emptied(page)

    def _rests_on_gone(self, fact: FactLine) -> bool:
        turns = (fact.id, *(turn for _, turn in fact.cites))
        return fact.session in self._tombstones.pages or not self._tombstones.turns.isdisjoint(turns)

    def _without_derived(self, page: Page, text: str, gone: Gone) -> str:
        return without_derived(page, text, gone) if self._tombstones.lines else text

    def _is_removed(self, target: str) -> bool:
        return _name(target) in self._removed_names

    def _lost_by(self, target: str) -> set[str]:
        return self._lost.get(_name(target), set())

    def _only_in_forgotten_turns(self, page: Page, text: str) -> bool:
        """Did only forgotten turns of the page, or of its original, say this?"""
        before, after = self._letters.get(page.id, ("", ""))
        return squeezed(text) in before and squeezed(text) not in after

    def _has_lost_word(self, page_id: str, title: str) -> bool:
        """Tell whether an earlier title has a word that only the page's withdrawn text said."""
        return not self._facts.lost.get(page_id, set()).isdisjoint(words_in(title))

    def _renamed_in(self, text: str) -> str:
        """Update the pages' paths and names in Obsidian's JSON: canvases and the list of recent files."""
        for old, new in self._new_paths.items():
            for form in (str, page_name):
                text = text.replace(f'"{form(old)}"', f'"{form(new or "Forgotten.md")}"')
        return text

    def _redact(self, text: str) -> str:
        if self._redactor is None:
            return text
        if self._private or self._redactor.findings(text):
            text = self._redactor.redact(text)
        visible = text if text.isascii() else printable(text)
        # Invisible characters can hide a secret from the rules; only then do they go.
        return (
            self._redactor.redact(visible) if visible != text and self._redactor.findings(visible) else text
        )

    def _note_lost_text(self, page: Page, cleaned: str) -> None:
        before, after = (squeezed("".join(said_in(text))) for text in (page.text, cleaned))
        if COMPACTED not in page.fields and any(turn.id in self._gone.turns for turn in page.turns):
            self._letters.setdefault(page.id, (before, after))
        is_private = cleaned.count(_PRIVATE_MARK) > page.text.count(_PRIVATE_MARK)
        if (is_private or page.id in self._letters) and COMPACTED not in page.fields:
            self._facts.lost.setdefault(page.id or page.path, lost_words(page.text, cleaned))
        lost = self._lost.setdefault(_name(page.path), set())
        lost |= lost_words(page.text, cleaned)
        if new := self.titles.replaces(session_of(page), page.title):
            lost |= set(words_in(page.title)) - set(words_in(new))

    def _path_for(self, path: str) -> str:
        page_id, session, title = self._pages[path]
        if holds_only_ids(path):
            return path
        *folders, file = split_suffix(path)[0].split("/")
        date, name = _NAME.fullmatch(file).groups("")  # type: ignore[union-attr]
        new_title = self.titles.title_for(session, title)
        if self._has_lost_word(page_id, name) or (new_title != title and squeezed(name) in squeezed(title)):
            file = safe_name(date + new_title)
        elif self._redact(file) != file:
            file = safe_name(self._redact(date + name) if self._redact(name) != name else self._redact(file))
        folders = [
            part if self._redact(part) == part else project_name(self._redact(part)) for part in folders
        ]
        moved = "/".join([*folders, file]) + split_suffix(path)[1]
        # The tag keeps two pages from ever meeting at one path, in any commit.
        return path if moved == path else with_tag(moved, (page_id or derived_id(4, path))[-4:])

    @cached_property
    def _new_paths(self) -> dict[str, str | None]:
        gone = (path for path in self._removed if path not in self._pages and path not in self._unmoved)
        return {**dict.fromkeys(gone), **self.moves}

    @cached_property
    def _removed_names(self) -> set[str]:
        gone = {_name(path) for path, new in self._new_paths.items() if new is None}
        return gone - set(map(_name, self._pages))

    @cached_property
    def _relink(self) -> Relinker:
        staying = {_name(path) for path in {*self._pages, *self._unmoved} - self.moves.keys()}
        return Relinker(self._new_paths, staying, FORGOTTEN_MARK)

    def _page_text(self, page: Page, text: str) -> str:
        session, title = session_of(page), _title_of(page)

        def value_for(key: str, value: str) -> str:
            if key == "files" and self._only_in_forgotten_turns(page, "/".join(value.split("/")[-2:])):
                return ""
            # A merge keeps the title that gave way in one of these.
            is_title = key == "aliases" or (key == CONFLICTS and value.startswith("title:"))
            if is_title and (self.titles.replaces(session, value) or self._has_lost_word(page.id, value)):
                return ""
            if key in REF_KEYS and (path := split_ref(value)[0]) in self._new_paths:  # a page with no id
                moved = self._new_paths[path]
                return value.replace(path, moved) if moved else ""
            new = value if key in _IDS else self._redact(self._relink(value))
            if key == "project" and new != value:
                return project_name(new)
            return "" if new == FORGOTTEN_MARK else new

        if (new_title := self.titles.title_for(session, title)) != title:
            text = with_title(text, title, new_title)
            if TITLED_BY in page.fields and self.titles.replaces(session, title):
                text = with_fields(text, {TITLED_BY: title_mark(MEMKIT, new_title)})
        gone = Gone(self._gone.turns, self._is_removed, partial(self._only_in_forgotten_turns, page))
        # An old commit's overview may quote any page.
        if self._lost or self._removed or COMPACTED in page.fields:
            text = without_stale_block(page, text, gone, self._lost_by)
        text = self._without_derived(page, text, gone)
        text = self._facts.cleaned(page, text)
        # Value by value first, since a secret that is cut out of the raw text can take a quote with it.
        text = with_values(text, value_for)
        return with_block_unedited(page, self._redact(self._relink(text)))

    @cached_property
    def _names_by_path(self) -> dict[str, set[str]]:
        names = {path: set(known) for path, known in self._removed.items()}
        for path, (_, session, title) in self._pages.items():
            if self.titles.replaces(session, title) or path in self.moves:
                names.setdefault(path, set()).update([title, page_name(path)])
        bare = {path: (_NAME.fullmatch(name) for name in known) for path, known in names.items()}
        letters = {path: {squeezed(name[2]) for name in known if name} for path, known in bare.items()}
        return {
            path: {name[: _DISTINCT_LETTERS * 2] for name in known if name} for path, known in letters.items()
        }

    @cached_property
    def _distinct_names(self) -> set[str]:
        return {
            name for names in self._names_by_path.values() for name in names if len(name) >= _DISTINCT_LETTERS
        }


def versions_in(objects: Objects, tree: Tree, paths: Iterable[str]) -> list[Content]:
    files = {path: tree[path] for path in sorted(paths) if path in tree and tree[path].is_regular}
    objects.load(files.values())
    return [Content(path, objects.read(file)) for path, file in files.items()]


def _title_of(page: Page) -> str:
    return page.title if page.type == TOPIC else text_of(page.fields, "title")


def _name(path: str) -> str:
    """Return what a page's path has in common with any link to it."""
    return link_key(page_name(path))
