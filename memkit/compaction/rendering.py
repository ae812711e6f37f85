"""Renders the short page: the outcome, facts and commits in one marked block, then the text that stays."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from indexer.db.catalog import with_id
from indexer.db.facts import facts_of
from indexer.syntax.compacted import ASKED, COMMITS, COMPACTED, FACTS, OUTCOME, TRANSCRIPT
from indexer.syntax.derived import SHORT, derived_in, render_derived
from indexer.syntax.facts import FROM_TOOL, UNCONFIRMED, block_link, relative_target
from indexer.syntax.files import decode
from indexer.syntax.folding import unfolded
from indexer.syntax.outcome import BY_GIT, COMMIT, PULL, RESULT
from indexer.syntax.page import read_page
from indexer.syntax.turns import LABELS, PAGE, join_blocks
from indexer.text.dates import now
from indexer.text.phrasing import shortened
from memkit.compaction.selection import FullPage
from memkit.format.headers import set_fields
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.summaries import plain, words_of
from memkit.learning.lessons import Lesson
from memkit.store.originals import original_path
from memkit.workspace.workspace import Workspace

_TASK_PARAGRAPH = 400  # characters
_TURN_ROW = re.compile(r" +- (?:\[.*#\^\w+>\)|\w[\w-]*, [\d :-]*|An earlier turn)(?: \^\w+)?")


class _Listed(NamedTuple):
    """A fact as its session's short page lists it."""

    id: str
    text: str  # with its kind and its marks
    home: str  # a path
    topic: str
    turns: list[str]


def short_page(workspace: Workspace, full: FullPage, lesson: Lesson | None = None) -> bytes:
    """Return the page's bytes once it is compacted. `lesson` is what was just learned from it."""
    page, decoded = full.page, decode(full.data)
    blocks = [
        (turn.speaker == PAGE, unfolded(f"\n{page.text[turn.start : turn.end]}").strip("\n"))
        for turn in full.kept
    ]
    # Unmarked text goes first: after a turn it would read as part of that turn.
    prose = "\n\n".join(text for is_unmarked, text in blocks if is_unmarked)
    title, lists = "".join(re.findall(r"\A# .*", prose)), _Lists(workspace, full, lesson).text()
    block = render_derived(SHORT, lists)
    if not workspace.settings["compact.archive"]:
        # Without its checksum the block counts as a person's text, and is searched in the original's place.
        block = re.sub(rf"(?<={SHORT} )\w+", "", block, count=1)
    lead = "\n\n".join(filter(None, [title, block, _without_lists(prose.removeprefix(title), lists)]))
    body = join_blocks([f"{lead}\n", *(f"{text}\n" for is_unmarked, text in blocks if not is_unmarked)])
    header = set_fields(page.text[: page.header.body], {COMPACTED: now().date().isoformat()})
    return decoded.encode(f"{header}\n{body}".replace("\n", decoded.newline))


def _item(words: str) -> str:
    """Return a list item. Words in bold at its start would read as a tool call."""
    return "- " + re.sub(r"^(?=[*+>-])", r"\\", words)


def _without_lists(prose: str, lists: str) -> str:
    """Return the text that stays, less what an earlier compaction wrote and the new `lists` say again."""
    if block := derived_in(prose):
        again = {row for row in lists.split("\n") if row.startswith("- ")}
        rest = "\n".join(
            row for row in block.text.split("\n") if row not in again and not _TURN_ROW.fullmatch(row)
        )
        rest = re.sub(r"(?m)^## \w+\s*(?=^## |\Z)", "", rest)
        prose = prose[: block.start] + rest + prose[block.end :] if block.kind == SHORT else prose
    return prose.strip("\n")


class _Lists:
    def __init__(self, workspace: Workspace, full: FullPage, lesson: Lesson | None) -> None:
        self._workspace, self._full, self._lesson = workspace, full, lesson
        self._original = relative_target(full.entry.path, original_path(workspace, full.entry.id))
        self._is_archived = workspace.settings["compact.archive"]

    def text(self) -> str:
        full = self._full
        if full.entry.type == "task":
            first, *later = (
                _item(plain(shortened(turn.text, _TASK_PARAGRAPH, " …"))) for turn in full.folded
            )
            sections = {ASKED: [first], OUTCOME: later[-1:]}
        else:
            sections = self._session_sections()
        sections[TRANSCRIPT] = [f"- [The whole page, as it was](<{self._original}>)"] * self._is_archived
        text = "\n\n".join(f"## {name}\n\n" + "\n".join(rows) for name, rows in sections.items() if rows)
        return self._workspace.redactor.redact(text)

    def _session_sections(self) -> dict[str, list[str]]:
        (account,) = Accounts(self._workspace.index).of([self._full.entry.ref])
        results = [
            (words_of(quote), quote.turn) for quote in account.outcome.all(RESULT) if quote.by != BY_GIT
        ]
        if (lesson := self._lesson) and lesson.outcome:
            title = f"{lesson.title.rstrip('.')}: " if lesson.title else ""
            results = [(plain(title + lesson.outcome), "".join(lesson.turns[-1:]))]
        made = [(words_of(quote), quote.turn) for quote in account.outcome.all(COMMIT, PULL)]
        return {
            OUTCOME: [_item(words) + self._source("↗", turn) for words, turn in results],
            FACTS: list(self._fact_rows()),
            COMMITS: [f"- {words}{self._source('↗', turn)}" for words, turn in made],
        }

    def _source(self, label: str, turn: str) -> str:
        return f" {block_link(label, self._original, turn)}" if self._is_archived and turn else ""

    def _fact_rows(self) -> Iterator[str]:
        """Yield each fact, and below it its turns with their ids, so that a link to a turn lands there."""
        entry, index = self._full.entry, self._workspace.index
        earlier = [
            read_page(self._workspace.root, old.path) for old in with_id(index, entry.id, archived=True)
        ]
        labels = {
            turn.id: f"{LABELS.get(turn.speaker, 'Tool')}, {turn.time[:16].replace('T', ' ')}"
            for page in (*earlier, self._full.page)
            for turn in page.turns
        }
        anchored = {turn.id for turn in self._full.kept}
        for fact in self._facts():
            home = block_link(
                plain(fact.topic).replace("]", "\\]"), relative_target(entry.path, fact.home), fact.id
            )
            yield f"{_item(plain(fact.text))} {home}"
            for turn in fact.turns:
                label = labels.get(turn, "An earlier turn")
                yield f"  -{self._source(label, turn) or ' ' + label}" + f" ^{turn}" * (turn not in anchored)
                anchored.add(turn)

    def _facts(self) -> list[_Listed]:
        def worded(kind: str, text: str, doubt: str, from_tool: bool, is_replaced: bool) -> str:
            marks = FROM_TOOL * from_tool + UNCONFIRMED * bool(doubt) + f"{kind}: " * bool(kind)
            return f"{marks}{text}{' (replaced since)' * is_replaced}"

        listed = [
            _Listed(
                f.id,
                worded(f.kind, f.text, f.doubt, f.from_tool, f.is_replaced),
                f.page.path,
                f.page.title,
                [*f.cites],
            )
            for f in facts_of(self._workspace.index, [self._full.entry])
            if not f.is_retracted and f.page != self._full.entry
        ]
        for new in self._lesson.facts if self._lesson else ():
            line = new.line
            text = worded(line.kind, line.text, line.doubt, line.from_tool, line.is_replaced)
            listed.append(_Listed(line.id, text, new.path, new.topic, [turn for _, turn in line.cites]))
        return list({fact.id: fact for fact in listed}.values())
