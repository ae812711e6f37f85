"""What links lead to. An archived original counts as part of its live page, at both ends of a link."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from indexer.db.catalog import Entry, by_number, live_page, select, with_id
from indexer.db.index import AMONG, Index, rebuild_on_damage
from indexer.syntax.files import SKIPPED_FOLDERS
from indexer.syntax.names import DERIVED, MARKDOWN, REF, name_key, page_name, without_suffix

_COLUMNS = "page, target, anchor, kind, line"


class Edge(NamedTuple):
    """One link, and where it leads."""

    source: Entry
    written: str  # the target as the page spells it
    anchor: str
    kind: str
    line: int
    target: Entry | None
    rivals: Sequence[str] = ()  # other pages that the name fits as well
    by_name: bool = True  # False if only an alias or an id fits, which Obsidian does not follow


class PageLinks(NamedTuple):
    outgoing: list[Entry]
    incoming: list[Entry]
    unresolved: list[str]
    attachments: list[str]
    tags: list[str]


def nearest(paths: Sequence[str], written: str, source: str, kind: str) -> list[str]:
    """The `paths` that a link on the page `source` can mean, best first; one if it is unambiguous."""
    folder, wanted = posixpath.dirname(source), without_suffix(written)
    from_root = posixpath.normpath(wanted.lstrip("/"))
    from_here = posixpath.normpath(posixpath.join(folder, wanted))
    is_relative = wanted.startswith(("./", "../"))
    if is_relative or wanted.startswith("/"):
        places = [from_here if is_relative else from_root]
    else:
        places = [from_root, from_here] if "/" in wanted and kind != MARKDOWN else [from_here, from_root]
    keys = {path: name_key(without_suffix(path)) for path in sorted(paths)}
    exact = [path for place in places for path in keys if without_suffix(path) == place]
    exact += [path for place in places for path in keys if keys[path] == name_key(place)]
    if len(places) == 1 or (exact and (kind == MARKDOWN or "/" in wanted or "/" not in exact[0])):
        return exact[:1]
    fitting = [path for path in keys if f"/{keys[path]}".endswith("/" + name_key(from_root))]
    fitting.sort(key=lambda path: (-_shared_depth(path, source), path.count("/"), len(path)))
    return list(dict.fromkeys([*exact, *fitting]))


def _shared_depth(one: str, other: str) -> int:
    shared = posixpath.commonpath([posixpath.dirname(one), posixpath.dirname(other)])
    return len(shared.split("/")) if shared else 0


class Links:
    """Resolves links against one state of the index, and remembers what it has looked up.

    The links in summaries and overviews count only with `derived`: nobody chose to make them.
    """

    def __init__(self, index: Index, *, derived: bool = False) -> None:
        self.index = index
        self._links = "links" if derived else f"(SELECT * FROM links WHERE kind != '{DERIVED}')"
        self._named: dict[str, dict[str, Entry]] = {}
        self._resolved: dict[tuple[str, str, str], tuple[Entry | None, Sequence[str], bool]] = {}

    def live(self, entry: Entry) -> Entry:
        return live_page(self.index, entry) or entry

    def parts(self, entry: Entry) -> list[Entry]:
        """The page and its archived originals."""
        return [entry, *(with_id(self.index, entry.id, archived=True) if entry.id else ())]

    def written_on(self, part: Entry) -> Iterator[Edge]:
        """Every link in one file, those to itself and to nothing included."""
        rows = self.index.db.execute(f"SELECT {_COLUMNS} FROM {self._links} WHERE page = ?", (part.number,))
        return (self._edge(part, *row[1:]) for row in rows)

    def outgoing(self, entry: Entry) -> list[Edge]:
        edges = (edge for part in self.parts(entry) for edge in self.written_on(part))
        return [edge for edge in edges if edge.target != entry]

    def incoming(self, entry: Entry) -> list[Edge]:
        rows = self.index.rows(f"SELECT {_COLUMNS} FROM {self._links} WHERE name {AMONG}", self._names(entry))
        sources = by_number(self.index, {row[0] for row in rows}) if rows else {}
        edges = (self._edge(sources[row[0]], *row[1:]) for row in rows)
        return [edge for edge in edges if edge.target == entry and edge.source != entry]

    def around(self, entry: Entry) -> tuple[list[Entry], list[Entry]]:
        """The pages that it links to, in its own order, and those that link to it, by path."""
        targets = dict.fromkeys(edge.target for edge in self.outgoing(entry) if edge.target)
        return list(targets), sorted({edge.source for edge in self.incoming(entry)}, key=lambda p: p.path)

    def count_around(self, entry: Entry, limit: int) -> int:
        """About how many pages those are, up to `limit` each way. It resolves nothing, so a hub is cheap."""
        sources = f"SELECT DISTINCT page FROM {self._links} WHERE name {AMONG} LIMIT ?"
        targets = f"SELECT DISTINCT name FROM {self._links} WHERE page = ? LIMIT ?"
        total = f"SELECT (SELECT count(*) FROM ({sources})) + (SELECT count(*) FROM ({targets}))"
        return int(self.index.rows(total, self._names(entry), limit, entry.number, limit)[0][0])

    def attachment(self, edge: Edge) -> str:
        """The file, other than a page, that an unresolved link leads to, if there is one."""
        name = name_key(edge.written.rpartition("/")[2])
        if "." not in name and edge.kind != MARKDOWN:
            return ""
        paths = self._other_files.get(name, [])
        return next(iter(nearest(paths, edge.written, edge.source.path, edge.kind)), "")

    @cached_property
    def _other_files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path in other_files(self.index.root):
            files.setdefault(name_key(path.rpartition("/")[2]), []).append(path)
        return files

    def _names(self, entry: Entry) -> list[str]:
        aliases = self.index.rows("SELECT name FROM aliases WHERE page = ?", entry.number)
        names = [entry.id, *(page_name(part.path) for part in self.parts(entry))]
        return [name_key(name) for name in names if name] + [page_name(name) for (name,) in aliases]

    def _edge(self, part: Entry, written: str, anchor: str, kind: str, line: int) -> Edge:
        source = self.live(part)
        if not written:
            return Edge(source, written, anchor, kind, line, source)
        key = (written, kind, source.path.rpartition("/")[0])
        if key not in self._resolved:
            self._resolved[key] = self._resolve(written, kind, source.path)
        return Edge(source, written, anchor, kind, line, *self._resolved[key])

    def _resolve(self, written: str, kind: str, source: str) -> tuple[Entry | None, Sequence[str], bool]:
        if kind == REF and (found := with_id(self.index, written)):
            return found[0], (), True
        name = name_key(page_name(written))
        if name not in self._named:
            self._named[name] = {entry.path: entry for entry in select(self.index, "name = ?", name)}
        if paths := nearest(list(self._named[name]), written, source, kind):
            return self.live(self._named[name][paths[0]]), paths[1:], True
        aliased = "number IN (SELECT page FROM aliases WHERE name = ?) AND NOT archived ORDER BY path"
        if found := select(self.index, aliased, name_key(written)) or with_id(self.index, written):
            return found[0], [entry.path for entry in found[1:]], kind == REF
        return None, (), True


def other_files(root: str) -> Iterator[str]:
    """The paths of attachments and all else that is not a page, outside the folders that are skipped."""
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in SKIPPED_FOLDERS]
        prefix = os.path.relpath(folder, root).replace(os.sep, "/") + "/"
        yield from ((prefix + name).removeprefix("./") for name in files if name[-3:].lower() != ".md")


@rebuild_on_damage
def links_of(index: Index, entry: Entry) -> PageLinks:
    """Outgoing links in the page's order, incoming ones by path."""
    with index.snapshot():
        links = Links(index, derived=True)
        entry = links.live(entry)
        loose = [(edge.written, links.attachment(edge)) for edge in links.outgoing(entry) if not edge.target]
        return PageLinks(
            *links.around(entry),
            list(dict.fromkeys(written for written, file in loose if not file)),
            list(dict.fromkeys(file for _, file in loose if file)),
            tags_of(index, entry),
        )


@rebuild_on_damage
def cited_turns(index: Index, entry: Entry, except_from: Sequence[str] = ()) -> set[str]:
    """The ids of this page's turns and blocks that other pages link to or cite, but pages of those types."""
    links = Links(index)
    edges = (edge for edge in links.incoming(links.live(entry)) if edge.source.type not in except_from)
    return {edge.anchor[1:] for edge in edges if edge.anchor.startswith("^")}


@rebuild_on_damage
def originals(index: Index) -> list[Entry]:
    return select(index, "archived ORDER BY path")


def tags_of(index: Index, entry: Entry) -> list[str]:
    return [tag for (tag,) in index.rows("SELECT tag FROM tags WHERE page = ? ORDER BY tag", entry.number)]
