"""The pages that changed or discussed a file, a symbol or any other name."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from indexer.db.catalog import (
    Entry,
    Scope,
    fields_of,
    live_page,
    overrides_of,
    passages,
    select_in,
    unique_ref,
)
from indexer.db.index import Index, rebuild_on_damage
from indexer.search.excerpts import EXCERPT_CHARACTERS
from indexer.search.query import phrase_expression
from indexer.syntax.entities import SHORT_COMMIT, Entity, entities_in, plain_path, same_file
from indexer.syntax.header import list_of
from indexer.syntax.names import join_ref, name_key, split_ref
from indexer.syntax.passages import Passage, packable
from indexer.syntax.turns import TOOL
from indexer.text.phrasing import shortened

Action = Literal["changed", "discussed", "used", "tagged"]

EDITING_CALL = re.compile(r"(?i)[^:]*(?:edit|write|patch|replace|create|delete)[^:]*(?<! failed):")
_PATH_CHARACTERS = r"\w./\\~@+-"
_FOLDER_BEFORE = re.compile(rf"(?<![{_PATH_CHARACTERS}])[{_PATH_CHARACTERS}]*\Z")
_NAMESAKES_CHECKED = 50
_NAMING = "SELECT page FROM entities WHERE in_session IN (0, 1) AND key = ?"
_NEWEST_FIRST = "AND type != 'template' ORDER BY time DESC, archived DESC, path LIMIT ?"


class Mention(NamedTuple):
    entry: Entry  # the live page, also when the words are from its archived original
    action: Action  # "used": only a tool call names it, such as a read
    ref: str  # of the turn, where there is one
    time: str
    speaker: str
    excerpt: str  # for a change, what was said about it, or else what was asked for
    quoted_turn: str = ""  # the one that the excerpt is from


class Spelling:
    """Tells a name from the other text that has the same words."""

    def __init__(self, entity: Entity, *, has_namesakes: bool = False) -> None:
        self.entity = entity
        self._has_namesakes = has_namesakes
        name = entity.name.rpartition("/")[2] if entity.kind == "file" else entity.name
        self.words = name[:SHORT_COMMIT] if entity.kind == "commit" else name
        pattern = re.escape(self.words)
        if entity.kind == "commit":
            pattern += "[0-9a-f]*"
        elif entity.kind == "issue" and name[0] == "#":
            pattern = rf"(?:#|(?i:issue|PR|pull request) |/(?:issues|pull|merge_requests)/){name[1:]}"
        elif entity.kind == "file":
            pattern = rf"(?<![\w.-]){pattern}(?!\.\w|-\w)"
        if entity.kind != "issue" or name[0] != "#":
            pattern = rf"(?<![A-Za-z0-9_]){pattern}"
        flags = re.IGNORECASE if entity.kind in ("package", "commit") or name.islower() else 0
        self._pattern = re.compile(rf"{pattern}(?![A-Za-z0-9_])", flags)

    def places(self, texts: list[str]) -> dict[int, int]:
        """For each of one page's `texts` that has the name, where."""
        needle = self.words.lstrip("#").lower()
        found = [
            (number, match.start(), self._in_full(match))
            for number, text in enumerate(texts)
            if needle in text.lower()
            for match in self._pattern.finditer(text)
        ]
        fitting = [place for place in found if self._fits(place[2])]
        # A file's bare name says too little where another file has it too.
        if "/" in self.entity.name and self.entity.kind == "file":
            is_doubtful = self._has_namesakes or len(fitting) < len(found)
            if is_doubtful and not any("/" in written for _, _, written in fitting):
                return {}
        return {number: start for number, start, _ in reversed(fitting)}

    def _in_full(self, match: re.Match[str]) -> str:
        if self.entity.kind != "file":
            return match[0]
        folder = _FOLDER_BEFORE.search(match.string[max(0, match.start() - 300) : match.start()])
        return plain_path((folder[0] if folder else "").lstrip("@") + match[0])

    def _fits(self, written: str) -> bool:
        name = self.entity.name
        if self.entity.kind == "commit":
            return written.lower().startswith(name) or name.startswith(written.lower())
        return self.entity.kind != "file" or same_file(written, name)


def as_entity(name: str) -> Entity:
    """What a person means by `name`. Anything of no known shape is looked for like a package's name."""
    name = packable(name).strip().strip("`").removesuffix("()")
    whole = (entity for entity in entities_in(name) if entity.kind != "symbol" or entity.name == name)
    if " " not in name and (entity := next(whole, None)):
        return entity
    if "/" in name or "\\" in name:
        return Entity("file", plain_path(name).rstrip("/"))
    return Entity("package", name)


def pages_with(index: Index, spelling: Spelling, scope: Scope, limit: int = -1) -> list[Entry]:
    """The pages that have the name's words, or list it in their header. Newest first."""
    is_hash = spelling.entity.kind == "commit"  # only hex digits, and written at any length
    expression = f'"{spelling.words}"*' if is_hash else phrase_expression(spelling.words)
    found = f"number IN (SELECT * FROM (SELECT rowid FROM words WHERE words MATCH ?) UNION {_NAMING})"
    return select_in(index, scope, f"{found} {_NEWEST_FIRST}", expression, spelling.entity.key, limit)


@rebuild_on_damage
def mentions(index: Index, name: str, scope: Scope = Scope(), limit: int | None = None) -> list[Mention]:  # noqa: B008
    """The latest `limit` pages that name a file, symbol, error, commit, issue, package or #tag, in order."""
    with index.snapshot():
        if re.fullmatch(r"#\S*[^\d\s]\S*", name):
            found = _tagged(index, name[1:], scope)
        else:
            found = _mentions(index, as_entity(name), scope)
        return sorted(islice(found, limit), key=lambda mention: (mention.time, mention.entry.path))


@rebuild_on_damage
def touching(index: Index, path: str, scope: Scope = Scope(), limit: int = 5) -> list[Mention]:  # noqa: B008
    """The sessions that changed a file and the notes that name it, newest first. Quick enough for a hook."""
    entity = Entity("file", plain_path(packable(path)))
    with index.snapshot():
        sql = f"number IN ({_NAMING}) {_NEWEST_FIRST}"
        pages = select_in(index, scope, sql, entity.key, limit + _NAMESAKES_CHECKED)
        found = _on_pages(index, _spelling(index, entity, scope), pages)
        wanted = (row for row in found if row.action == "changed" or row.entry.type != "session")
        return list(islice(wanted, limit))


def correction_of(index: Index, mention: Mention) -> str:
    """Return why the quoted turn, the turn of the ref or the whole page was retracted."""
    from indexer.search.hits import correction

    overrides, turns = overrides_of(index, mention.entry), (mention.quoted_turn, split_ref(mention.ref)[1])
    return next(filter(None, (correction(index, overrides, turn) for turn in turns)), "")


def _tagged(index: Index, tag: str, scope: Scope) -> Iterator[Mention]:
    """A tag covers those nested under it."""
    tag = name_key(packable(tag))
    tagged = "number IN (SELECT page FROM tags WHERE tag = ? OR (tag > ? AND tag < ?))"
    order = "AND NOT archived ORDER BY time DESC, path"
    for entry in select_in(index, scope, f"{tagged} {order}", tag, f"{tag}/", f"{tag}0"):
        yield Mention(entry, "tagged", unique_ref(index, entry), entry.time, "page", "")


def _mentions(index: Index, entity: Entity, scope: Scope) -> Iterator[Mention]:
    if not any(map(str.isalnum, entity.name)):
        return iter(())
    spelling = _spelling(index, entity, scope)
    return _on_pages(index, spelling, pages_with(index, spelling, scope))


def _spelling(index: Index, entity: Entity, scope: Scope) -> Spelling:
    if entity.kind != "file":
        return Spelling(entity)
    changing = "number IN (SELECT page FROM entities WHERE in_session = 1 AND key = ?)"
    pages = select_in(index, scope, f"{changing} {_NEWEST_FIRST}", entity.key, _NAMESAKES_CHECKED)
    paths = (
        plain_path(path) for fields in fields_of(index, pages).values() for path in list_of(fields, "files")
    )
    namesakes = (path for path in paths if Entity("file", path).key == entity.key)
    return Spelling(entity, has_namesakes=any(not same_file(path, entity.name) for path in namesakes))


def _on_pages(index: Index, spelling: Spelling, pages: list[Entry]) -> Iterator[Mention]:
    seen = set()
    for part in pages:
        live = live_page(index, part)
        if live and live.path not in seen and (mention := _on_page(index, spelling, part, live)):
            seen.add(live.path)
            yield mention


def _on_page(index: Index, spelling: Spelling, part: Entry, live: Entry) -> Mention | None:
    texts = passages(index, part.number)
    places = spelling.places([passage.text for passage in texts])
    listed = _is_listed(index, spelling.entity, part)
    if not places and not listed and not spelling.places([part.title]):
        return None
    spoken = sorted(number for number in places if texts[number].speaker != TOOL)
    calls = sorted(places.keys() - spoken)
    edits = [number for number in calls if EDITING_CALL.match(texts[number].text)]
    action: Action = "discussed" if spoken or not calls else "used"
    if part.type == "session" and spelling.entity.kind == "file" and (listed or edits):
        action = "changed"
    ref = unique_ref(index, live)
    if not places:
        return Mention(live, action, ref, live.time, "page", "")
    turn = ((edits or calls or spoken) if action == "changed" else (spoken or calls))[0]
    told = _reason(texts, turn, spoken) if action == "changed" else turn
    words = _around(texts[told].text, places.get(told, 0))
    ref = join_ref(ref, texts[turn].turn)
    time = texts[turn].time or live.time
    return Mention(live, action, ref, time, texts[told].speaker, words, texts[told].turn)


def _is_listed(index: Index, entity: Entity, page: Entry) -> bool:
    if entity.kind != "file":
        return False
    files = [plain_path(path) for path in list_of(fields_of(index, [page])[page.path], "files")]
    # A listed path is whole: `pool.py` there is not `src/pool.py`.
    wholes = (path for path in files if "/" in path or "/" not in entity.name or _is_absolute(entity.name))
    return any(same_file(path, entity.name) for path in wholes)


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def _reason(texts: list[Passage], change: int, spoken: list[int]) -> int:
    """The message that best tells why: the nearest that names the file, else the request before it."""
    if spoken:
        return min(spoken, key=lambda number: abs(number - change))
    asked = next((texts[n].turn for n in range(change, -1, -1) if texts[n].speaker == "user"), None)
    return next((number for number, passage in enumerate(texts) if passage.turn == asked), change)


def _around(text: str, place: int) -> str:
    start = 0
    if place >= EXCERPT_CHARACTERS // 2:
        start = text.find(" ", place - EXCERPT_CHARACTERS // 3, place) + 1 or place
    return ("…" if start else "") + shortened(" ".join(text[start:].split()), EXCERPT_CHARACTERS)
