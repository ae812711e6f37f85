"""Takes forgotten text and secrets out of a file, its name and its links.

Files lend each other text: a title comes from a turn, a file name from the title, and links and commit
messages from the name. So every file is surveyed first, and only then cleaned.
"""

import re
from collections.abc import Collection, Iterable
from functools import cached_property, partial
from typing import NamedTuple

from indexer.syntax.files import decode
from indexer.syntax.header import text_of
from indexer.syntax.markup import REF_KEYS
from indexer.syntax.names import page_name, split_ref
from indexer.syntax.page import Page, parse_page
from indexer.text.printable import printable
from memkit.format.filenames import safe_name
from memkit.format.ids import derived_id
from memkit.format.relinking import Relinker, link_key, split_suffix, with_tag
from memkit.format.titles import title_from
from memkit.git.objects import File, Objects, Tree, is_page
from memkit.redaction import Redactor
from memkit.removal.tombstones import Tombstones, page_line, project_line, turn_line, version_line
from memkit.store.page_text import (
    FORGOTTEN_MARK,
    said_in,
    squeezed,
    with_title,
    with_values,
    without_facts,
    without_quotations,
    without_turns,
)
from memkit.store.secrets import holds_only_ids, is_binary, secrets_in
from memkit.workspace.projects import RECORD as PROJECTS
from memkit.workspace.projects import project_name

_NAME = re.compile(r"(\d{4}-\d\d-\d\d )?(.*?)(?: \([\w.-]{4,20}\))?", re.DOTALL)
_PART = re.compile(r"(.*?)( \(part \d+\))?", re.DOTALL)
_IDS = ("id", "session", "commit")
# So many letters of a title in a commit message are no coincidence.
_DISTINCT_LETTERS = 12


class Version(NamedTuple):
    path: str
    data: bytes


class Cleaner:
    """Cleans files of what the tombstones name, and of what a `redactor` finds.

    `private` removes `<private>` blocks too. Nothing at a path in `unmoved` is renamed.
    The pages in `spared` were made after their project was forgotten.
    """

    def __init__(
        self,
        tombstones: Tombstones,
        redactor: Redactor | None = None,
        *,
        private: bool = True,
        unmoved: Collection[str] = (),
        spared: Collection[str] = (),
    ) -> None:
        self._tombstones = tombstones
        self._redactor = redactor
        self._unmoved = unmoved
        self._spared = spared
        self._private = private
        self._pages: dict[str, tuple[str, str, str]] = {}  # by path: id, session and title
        self._titles: dict[tuple[str, str], str] = {}  # by session and old title
        self._letters: dict[str, tuple[str, str]] = {}  # by id: with and without its forgotten turns
        self._removed: dict[str, set[str]] = {}  # by path: the names that it went by

    def survey(self, versions: Iterable[Version]) -> None:
        """Learn which titles and names came from text that goes. Give a file's newest version first."""
        for version in versions:
            if not is_page(version.path):
                self._pages.setdefault(version.path, ("", "", ""))
                continue
            page = parse_page(version.path, version.data)
            if self._is_forgotten(page, version.data):
                project = page.project if project_line(page.project) in self._tombstones else ""
                self._removed.setdefault(page.path, set()).update([page.title, page_name(page.path), project])
                continue
            self._pages.setdefault(page.path, (page.id, _session(page), text_of(page.fields, "title")))
            if (text := self._redact(self._without_turns(page, page.text))) != page.text:
                self._note_borrowed_text(page, text)

    @cached_property
    def moves(self) -> dict[str, str]:
        """The new path of each file whose name gives something away."""
        paths = {path: self._path_for(path) for path in self._pages if path not in self._unmoved}
        return {old: new for old, new in paths.items() if new != old}

    def cleaned(self, version: Version) -> bytes | None:
        """Return the cleaned bytes, or None if the file goes. A binary file with a secret goes whole."""
        path, data = version.path, version.data
        if holds_only_ids(path):
            return data
        if is_binary(data) and not is_page(path):
            return None if self._redactor and secrets_in(self._redactor, path, data) else data
        decoded = decode(data)
        if is_page(path):
            page = parse_page(path, data)
            if self._is_forgotten(page, version.data):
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
        if page.id and page_line(page.id) in self._tombstones:
            return True
        if self._tombstones.lines and version_line(page.path, data) in self._tombstones:
            return True
        is_spared = (page.id or page.path) in self._spared
        return bool(page.project) and project_line(page.project) in self._tombstones and not is_spared

    def _keeps_project(self, line: str) -> bool:
        return project_line(project_name(line.partition("\t")[0])) not in self._tombstones

    def _without_turns(self, page: Page, text: str) -> str:
        without = without_quotations if page.type == "handoff" and "from" in page.fields else without_turns
        return without(text, self._is_forgotten_turn) if self._tombstones.lines else text

    def _is_forgotten_turn(self, turn_id: str) -> bool:
        return turn_line(turn_id) in self._tombstones

    def _only_in_forgotten_turns(self, page: Page, text: str) -> bool:
        """Did only forgotten turns of the page, or of its original, say this?"""
        before, after = self._letters.get(page.id, ("", ""))
        return squeezed(text) in before and squeezed(text) not in after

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

    def _note_borrowed_text(self, page: Page, cleaned: str) -> None:
        before, after = (squeezed("".join(said_in(text))) for text in (page.text, cleaned))
        if "compacted" not in page.fields and any(self._is_forgotten_turn(turn.id) for turn in page.turns):
            self._letters.setdefault(page.id, (before, after))
        title = _split_part(text_of(page.fields, "title"))[0]
        is_whole = self._redact(title) != title and not title.endswith("…")
        if not is_whole and squeezed(title) in before and squeezed(title) not in after:
            titles = filter(None, map(title_from, said_in(cleaned, calls=False)))
            new_title = "Handoff" if page.type == "handoff" else next(titles, "Untitled")
            self._titles.setdefault((_session(page), title), new_title)

    def _title_for(self, session: str, old: str) -> str:
        title, part = _split_part(old)
        return (self._titles.get((session, title)) or self._redact(title)) + part

    def _path_for(self, path: str) -> str:
        page_id, session, title = self._pages[path]
        if holds_only_ids(path):
            return path
        *folders, file = split_suffix(path)[0].split("/")
        date, name = _NAME.fullmatch(file).groups("")  # type: ignore[union-attr]
        new_title = self._title_for(session, title)
        if new_title != title and squeezed(name) in squeezed(title):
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
    def _relink(self) -> Relinker:
        staying = {link_key(page_name(path)) for path in {*self._pages, *self._unmoved} - self.moves.keys()}
        return Relinker(self._new_paths, staying, FORGOTTEN_MARK)

    def _page_text(self, page: Page, text: str) -> str:
        session, title = _session(page), text_of(page.fields, "title")

        def value_for(key: str, value: str) -> str:
            if key == "files" and self._only_in_forgotten_turns(page, "/".join(value.split("/")[-2:])):
                return ""
            if key == "aliases" and (session, value) in self._titles:
                return ""
            if key in REF_KEYS and (path := split_ref(value)[0]) in self._new_paths:  # a page with no id
                moved = self._new_paths[path]
                return value.replace(path, moved) if moved else ""
            new = value if key in _IDS else self._redact(self._relink(value))
            if key == "project" and new != value:
                return project_name(new)
            return "" if new == FORGOTTEN_MARK else new

        if (new_title := self._title_for(session, title)) != title:
            text = with_title(text, title, new_title)
        if "compacted" in page.fields:
            text = without_facts(text, self._is_forgotten_turn, partial(self._only_in_forgotten_turns, page))
        # Value by value first, since a secret that is cut out of the raw text can take a quote with it.
        text = with_values(self._without_turns(page, text), value_for)
        return self._redact(self._relink(text))

    @cached_property
    def _names_by_path(self) -> dict[str, set[str]]:
        names = {path: set(known) for path, known in self._removed.items()}
        for path, (_, session, title) in self._pages.items():
            if (session, _split_part(title)[0]) in self._titles or path in self.moves:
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


def versions_in(objects: Objects, tree: Tree, paths: Iterable[str]) -> list[Version]:
    files: dict[str, File] = {
        path: tree[path] for path in sorted(paths) if path in tree and tree[path].is_regular
    }
    objects.load(files.values())
    return [Version(path, objects.read(file)) for path, file in files.items()]


def _session(page: Page) -> str:
    """Return the key that a long session's parts share, as do a compacted page and its original."""
    return text_of(page.fields, "session") or page.id or page.path


def _split_part(title: str) -> tuple[str, str]:
    found = _PART.fullmatch(title)
    return (found[1], found[2] or "") if found else (title, "")
