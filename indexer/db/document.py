"""Turning one file into the rows that the index holds for it. Runs in worker processes."""

import json
import os
import re
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from indexer.db.body import body_text
from indexer.db.catalog import PROPOSAL, RULE_TYPES
from indexer.db.fact_rows import fact_rows
from indexer.db.rule_words import rule_word_rows
from indexer.db.tie_rows import Story, story_of, tie_rows
from indexer.errors import MemkitError
from indexer.syntax.compacted import COMPACTED, Part, parts_of
from indexer.syntax.derived import OVERVIEW, SUMMARY_LINE
from indexer.syntax.entities import Entity, entities_in, plain_path
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.facts import SECTIONS, TOPIC, FactLine, fact_lines
from indexer.syntax.files import UNSETTLED, settled_stamp
from indexer.syntax.header import list_of, text_of
from indexer.syntax.link_syntax import WIKILINK_PATTERN, parse_wikilink
from indexer.syntax.markup import Link, markup_of
from indexer.syntax.names import name_key, page_name, split_ref, without_suffix
from indexer.syntax.outcome import COMMIT, FAILING, Outcome, outcome_of, written_outcome
from indexer.syntax.page import Page, parse_page, read_bytes
from indexer.syntax.passages import SPEAKER_CODES, Passage, pack, packable
from indexer.syntax.turns import CLIENT, PAGE, RECAP, REWOUND, TOOL, Turn, split_damaged_calls
from indexer.text.analysis import searchable, split_passages
from indexer.text.words import words_in

# Header keys that are bookkeeping; the values of all others are searchable.
_UNSEARCHED_KEYS = frozenset(
    """id type title date started ended created updated agent session model project up parent part source
    files folder compacted author review expires status priority owner pinned cssclasses seen cites supersedes
    retracts claimed titled-by times""".split()  # noqa: SIM905
)
_BLOCK_END = re.compile(r" \^([\w-]{1,64})[ \t]*$", re.MULTILINE)
_SPACE_AND_LINK = re.compile(f"( ?)({WIKILINK_PATTERN.pattern})")
_SECTION_HEADING = re.compile(rf"(?m)^## (?:{'|'.join(SECTIONS)})$")
_PASSAGES_WITH_ENTITIES = 200


class Document(NamedTuple):
    path: str
    stamp: int
    checksum: int
    columns: dict[str, Any]  # of `pages`; empty if the content is what the index already has
    rows: dict[str, list[tuple[Any, ...]]]  # by table, without the leading `page` column
    labels: str = ""
    body: str = ""
    fact_words: Sequence[tuple[Any, ...]] = ()  # each fact's place, and its searchable columns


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


def passages_of(page: Page, facts: Sequence[FactLine] = ()) -> list[Passage]:
    """Return the page's text in passages, less the lines of `facts`, which are indexed by themselves."""
    passages = []
    for turn in page.turns:
        for block, speaker, text in _blocks(_without_facts(turn, page, facts) if facts else turn, page):
            pieces = split_passages(packable(text))
            passages += [Passage(block, speaker, turn.time, piece) for piece in pieces]
    return passages


def _without_facts(turn: Turn, page: Page, facts: Sequence[FactLine]) -> Turn:
    inside = [fact for fact in facts if turn.start <= fact.start < turn.end]
    starts, ends = [turn.start, *(fact.end for fact in inside)], [*(fact.start for fact in inside), turn.end]
    text = "".join(page.text[start:end] for start, end in zip(starts, ends, strict=True))
    text = _SECTION_HEADING.sub("", text) if page.type == TOPIC else text
    return turn._replace(text=text.strip("\n")) if inside else turn


def _blocks(turn: Turn, page: Page) -> list[tuple[str, str, str]]:
    """Return a turn as rows of id, speaker and text. What came from a tool stays a tool's in any shape."""
    if turn.speaker == TOOL:
        return [(turn.id, TOOL, f"{turn.tool}{' failed' if turn.failed else ''}: {turn.text}")]
    if turn.speaker in (RECAP, CLIENT):  # nobody said it, and a recap would take hits from what it retells
        return []
    text, calls = split_damaged_calls(turn.text)
    if turn.speaker != PAGE:
        blocks = [(turn.id, turn.speaker, f"({REWOUND}) {text}" if turn.mark == REWOUND else text)]
    else:
        text, quoted_calls = _without_summary_lines(text, page)
        calls += quoted_calls
        parts = parts_of(text) if COMPACTED in page.fields else [Part(text)]
        blocks = [block for part in parts for block in _unmarked_blocks(part, page)]
    return blocks + [(turn.id, TOOL, call) for call in calls]


def _without_summary_lines(text: str, page: Page) -> tuple[str, list[str]]:
    """Return what is a person's in a summary that was edited, and its lines that quote a tool call.

    A line that only repeats its turn is neither: else it would outlive that turn's retraction.
    """
    calls: list[str] = []

    def own_part(line: re.Match[str]) -> str:
        cited = next((turn for turn in page.turns if turn.id == line["turn"]), None)
        if cited and set(words_in(unescape_prose(line["words"]))) <= set(words_in(cited.text)):
            return ""
        if (cited and cited.speaker == TOOL) or line["label"].lower() in (COMMIT, FAILING):
            calls.append(line["words"].strip())
            return ""
        return line[0]

    return (SUMMARY_LINE.sub(own_part, text) if page.type == "session" and "](#" in text else text), calls


def _unmarked_blocks(part: Part, page: Page) -> list[tuple[str, str, str]]:
    """Cut unmarked text at its block ids, so that a hit can name one fact."""
    text = unescape_prose(_SPACE_AND_LINK.sub(_unless_wordless, part.text))
    if part.section:
        return [(part.id, TOOL if part.from_tool else PAGE, text)]
    first_line, _, rest = text.partition("\n")
    if first_line == f"# {page.title}":
        text = rest  # the title is indexed as a label
    blocks, done = [], 0
    for end in _BLOCK_END.finditer(text):
        start = max(done, text.rfind("\n", done, end.start()))
        blocks += [("", PAGE, text[done:start]), (end[1], PAGE, text[start : end.start()])]
        done = end.end()
    return [*blocks, ("", PAGE, text[done:])]


def _unless_wordless(found: re.Match[str]) -> str:
    """Drop a citation of a turn, or a view that Obsidian draws: neither is part of what a page says."""
    link = parse_wikilink(found[2])
    return found[1] if link.target.endswith(".base") else "" if link.anchor.startswith("^") else found[0]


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
        story = story_of(page, outcome or outcome_of(page.turns, written_outcome(page)))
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
    rows: dict[str, list[tuple[Any, ...]]] = {
        "details": [(speakers, json.dumps(page.fields), labels)],
        "chunks": list(enumerate(chunks)),
        "aliases": [(name,) for name in {name_key(packable(alias)) for alias in page.aliases}],
        "overrides": list(_overrides(page)),
        **fact_rows(page, facts),
        "links": _link_rows(markup.links),
        "tags": [(tag,) for tag in set(map(packable, markup.tags))],
        "entities": _entity_rows(page, entities),
        **tie_rows(page, story),
        "rule_words": rule,
    }
    fact_words = rows.pop("fact_words")
    return Document(page.path, seen, checksum, columns, rows, labels, body, fact_words)
