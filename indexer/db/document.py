"""Turns one file into the rows that the index holds for it. Runs in worker processes."""

import json
import os
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from indexer.db import catalog
from indexer.db.body import body_text, passages_of
from indexer.db.catalog import OWN_TYPES, PROPOSAL, RULE_TYPES
from indexer.db.index import Index
from indexer.db.rule_words import rule_word_rows
from indexer.errors import MemkitError
from indexer.syntax.compacted import compacted_facts
from indexer.syntax.derived import OVERVIEW, SUMMARY, checksum_of
from indexer.syntax.entities import Entity, entities_in, plain_path
from indexer.syntax.facts import TOPIC, FactLine, fact_lines
from indexer.syntax.files import UNSETTLED, settled_stamp
from indexer.syntax.header import list_of, text_of
from indexer.syntax.markup import Link, markup_of
from indexer.syntax.names import name_key, page_name, split_ref, without_suffix
from indexer.syntax.outcome import Outcome, outcome_of, written_outcome
from indexer.syntax.page import Page, parse_page, read_bytes
from indexer.syntax.passages import SPEAKER_CODES, Passage, pack, packable, unpack
from indexer.syntax.ties import family_keys, ties_of
from indexer.syntax.turns import PAGE
from indexer.text.analysis import searchable

# Header keys that are bookkeeping; the values of all others are searchable.
_UNSEARCHED_KEYS = frozenset(
    """id type title date started ended created updated agent session model project up parent part source
    files folder compacted author review expires status priority owner pinned cssclasses seen cites supersedes
    retracts claimed titled-by times more-files""".split()  # noqa: SIM905
)
_PASSAGES_WITH_ENTITIES = 200

Rows = dict[str, list[tuple[Any, ...]]]


class Document(NamedTuple):
    path: str
    stamp: int
    checksum: int
    columns: dict[str, Any]  # of `pages`; empty if the content is what the index already has
    rows: Rows  # by table, without the leading `page` column
    labels: str = ""
    body: str = ""
    fact_words: Sequence[tuple[Any, ...]] = ()  # each fact's place, and its searchable columns


class Story(NamedTuple):
    """A session's outcome and ties, with their quotations as JSON."""

    quotes: str
    is_short: bool
    summary: int | None  # the checksum of its summary, while that is as memkit wrote it
    ties: dict[str, str]


class Content(NamedTuple):
    """What the index holds of a page's text. It can be made before the page has a path or a project."""

    speakers: str
    chunks: list[bytes]
    body: str
    story: Story | None  # only a session has one
    entities: list[Entity]
    rule_words: list[tuple[str, float]]
    facts: list[FactLine]


def content_checksum(data: bytes) -> int:
    return zlib.crc32(data) | (len(data) << 32)


def load_document(root: str, path: str, known_checksum: int | None) -> Document | None:
    """Read one file into its rows, or return None if it has gone."""
    problem, data, seen = "", b"", UNSETTLED
    try:
        seen = settled_stamp(os.stat(os.path.join(root, path)))
        data = read_bytes(root, path)
    except FileNotFoundError:
        return None
    except OSError as error:
        problem = f"{path} cannot be read ({error.strerror}) and is skipped. Check its permissions."
    except MemkitError as error:
        problem = str(error)
    checksum = -1 if problem else content_checksum(data)
    if checksum == known_checksum:
        return Document(path, seen, checksum, {}, {})
    return describe(parse_page(path, data), seen, checksum, problem)


def _labels(page: Page) -> str:
    """The words that name the page, which count for more than its text."""
    names = [page.title]
    if "session" not in page.fields and page_name(page.path) != page.title:
        names.append(page_name(page.path))
    for key in page.fields:
        if key not in _UNSEARCHED_KEYS:
            names += list_of(page.fields, key)
    return searchable(packable("\n".join(names)))


def _overrides(page: Page) -> list[tuple[str, str, str]]:
    if page.archived or page.type in ("template", PROPOSAL):
        return []
    refs = (
        (kind, split_ref(ref)) for kind in ("supersedes", "retracts") for ref in list_of(page.fields, kind)
    )
    return [(kind, name_key(without_suffix(target)), turn) for kind, (target, turn) in refs]


def _link_rows(links: list[Link]) -> list[tuple[Any, ...]]:
    targets = {target: packable(target) for target in {link.target for link in links}}
    names = {target: name_key(page_name(packed)) for target, packed in targets.items()}
    return [
        (place, names[target], targets[target], packable(anchor), kind, line)
        for place, (target, anchor, kind, line) in enumerate(links)
    ]


def _entity_rows(page: Page, named: list[Entity]) -> list[tuple[Any, ...]]:
    files = [Entity("file", plain_path(packable(path))) for path in list_of(page.fields, "files")]
    return [(key, page.type == "session") for key in {entity.key for entity in files + named}]


def _rule_rows(page: Page, passages: list[Passage]) -> list[tuple[str, float]]:
    if page.type not in RULE_TYPES or page.archived:
        return []
    text = "\n".join(passage.text for passage in passages if passage.speaker == PAGE)
    return rule_word_rows(page.title, text, list_of(page.fields, "also"))


def content_of(page: Page, outcome: Outcome | None = None) -> Content:
    """Work out a page's content. A caller that has its `outcome` already can spare that work."""
    facts = fact_lines(page)
    passages, story, entities = passages_of(page, facts), None, []
    if page.type == "session":
        story = _story_of(page, outcome or outcome_of(page.turns, written_outcome(page)))
    else:
        entities = entities_in("\n".join([passage.text for passage in passages[:_PASSAGES_WITH_ENTITIES]]))
        entities += [Entity("file", plain_path(packable(file))) for fact in facts for file in fact.files]
    speakers = "".join([SPEAKER_CODES[passage.speaker] for passage in passages])
    rule = _rule_rows(page, passages)
    return Content(speakers, pack(passages), body_text(passages), story, entities, rule, facts)


def describe(page: Page, seen: int, checksum: int, problem: str, content: Content | None = None) -> Document:
    """Make a page's rows. With the `content` of a text that holds no link or tag, its header is enough."""
    speakers, chunks, body, story, entities, rule, facts = content or content_of(page)
    # An overview is found only by what a person wrote on it.
    labels = _labels(page) if speakers or page.type != OVERVIEW else ""
    columns = {
        "id": page.id,
        "name": name_key(page_name(page.path)),
        "title": packable(page.title),
        "type": packable(page.type),
        "project": packable(page.project),
        **{key: packable(text_of(page.fields, key)) for key in ("agent", "session", "branch")},
        "time": page.time,
        "ended": page.ended,
        "archived": page.archived,
        "length": len(body),
        "passages": len(speakers),
        "problem": problem,
    }
    markup = markup_of(page)
    rows: Rows = {
        "details": [(speakers, json.dumps(page.fields), labels)],
        "chunks": list(enumerate(chunks)),
        "aliases": [(name,) for name in {name_key(packable(alias)) for alias in page.aliases}],
        "overrides": _overrides(page),
        **_fact_rows(page, facts),
        "links": _link_rows(markup.links),
        "tags": [(tag,) for tag in set(map(packable, markup.tags))],
        "entities": _entity_rows(page, entities),
        **_tie_rows(page, story),
        "rule_words": rule,
    }
    fact_words = rows.pop("fact_words")
    return Document(page.path, seen, checksum, columns, rows, labels, body, fact_words)


def _fact_rows(page: Page, lines: list[FactLine]) -> Rows:
    """Return the rows of these lines, and of the facts that a compacted page still holds itself."""
    unfiled = {fact.id: fact for fact in compacted_facts(page)}
    facts = unfiled | {fact.id: fact for fact in lines}
    topic = searchable(packable(page.title)) if page.type == TOPIC else ""
    rows: Rows = {"facts": [], "fact_words": [], "fact_files": []}
    for place, fact in enumerate(() if page.archived else facts.values()):
        files = list(dict.fromkeys(plain_path(packable(file)) for file in fact.files))
        text, also = packable(fact.text), packable("\n".join(fact.also))
        session = fact.session or "".join(name_key(page_name(unquote(to))) for to, _ in fact.cites[:1])
        turns = " ".join(turn for _, turn in fact.cites)
        said = (fact.day, text, fact.kind, turns, "\n".join(files), also)
        state = (packable(fact.doubt), fact.from_tool, fact.is_replaced, fact.successor, fact.id in unfiled)
        rows["facts"].append((place, fact.id, packable(session), *said, *state))
        words = (searchable(text), topic, searchable(also), searchable(" ".join(files)))
        rows["fact_words"].append((place, *words))
        rows["fact_files"] += [(place, file) for file in files]
    return rows


def _story_of(page: Page, outcome: Outcome) -> Story:
    block = page.derived
    return Story(
        json.dumps(outcome.quotes),
        outcome.is_short,
        checksum_of(block.text) if block and block.kind == SUMMARY and not block.edited else None,
        {
            packable(key): json.dumps(quotes) if quotes else ""
            for key, quotes in ties_of(page, outcome).items()
        },
    )


def _tie_rows(page: Page, story: Story | None) -> Rows:
    """Return the rows that overviews need. A page with no story has at most one tie, to mark them stale."""
    project = packable(page.project)
    if story is None:
        block, about = page.derived, packable(text_of(page.fields, "about"))
        has_overview = bool(block and block.kind == OVERVIEW)
        is_generated = has_overview or (page.type == OVERVIEW and about)
        is_typed_on = not block or block.edited or any(t.text != f"# {page.title}" for t in page.turns)
        return {
            "ties": [(page.type, project, "", "")] if page.type in (*OWN_TYPES, "hub") else [],
            "generated": [(about, has_overview, is_typed_on)] if is_generated else [],
        }
    ties, ref = dict.fromkeys(map(packable, family_keys(page)), "") | story.ties, page.id or page.path
    return {
        "outcomes": [(story.quotes, story.is_short, story.summary)],
        "ties": [(key, project, ref, quotes) for key, quotes in ties.items()],
    }


def without_repeats(index: Index, document: Document, original: int) -> Document:
    """Return a compacted page's document less what its `original` holds. That may leave it no words.

    Every word is then counted once, as before the compaction, so no rank depends on what is compacted.
    """
    checksum, labels = index.rows(
        "SELECT checksum, labels FROM pages JOIN details ON page = number WHERE number = ?", original
    )[0]
    known: dict[str, list[str]] = {}
    for passage in catalog.passages(index, original):
        known.setdefault(passage.turn, []).extend(passage.text.split())
    texts = {turn: " ".join(words) for turn, words in known.items()}
    own = [
        passage
        for _, chunk in document.rows["chunks"]
        for passage in unpack(chunk)
        if not all(" ".join(line.split()) in texts.get(passage.turn, "") for line in passage.text.split("\n"))
    ]
    speakers, body = "".join(SPEAKER_CODES[passage.speaker] for passage in own), body_text(own)
    labels = document.labels if own or document.labels != labels else ""  # a title that was changed since
    rows: Rows = {
        "details": [(speakers, document.rows["details"][0][1], labels)],
        "chunks": list(enumerate(pack(own))),
        "repeats": [(checksum,)],
    }
    columns = document.columns | {"length": len(body), "passages": len(own)}
    return document._replace(columns=columns, rows=document.rows | rows, labels=labels, body=body)
