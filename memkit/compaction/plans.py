"""The saved plan: one Markdown file with a box for each page and each new fact, outside the wiki.

    - [x] Fix the pool timeout (41.0 kB to 1.2 kB) ^sgvaw90g7p
      - [x] The pool is capped at 20. ^k3v9x2m

What a person does not edit, such as the turns that a fact cites, stands in a JSON file beside it.
"""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from indexer.db.catalog import Entry
from indexer.syntax.escaping import unescape_prose
from indexer.syntax.facts import FactLine
from indexer.syntax.files import decode, unix_lines
from memkit.compaction.gate import Verdict
from memkit.knowledge.summaries import plain
from memkit.learning.lessons import Lesson, NewFact
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder
from memkit.workspace.workspace import Workspace

_HELP = """\
Untick a page to keep it as it is, now and later. Below a session that was not learned yet stand its new \
facts: untick one to drop it, or correct its words. Then run `memkit compact`."""
# An editor may have wrapped the line.
_BOX = re.compile(r"(?m)^\s*[-*+] +\[(.)\] +((?:.|\n(?!\s*[-*+>] |\s*\n))*?)\s+\^([\w.-]+)[ \t]*$")


class Box(NamedTuple):
    is_ticked: bool
    text: str


class Planned(NamedTuple):
    """One page's part of the plan, as a person left it."""

    id: str
    path: str
    digest: str  # of the page when the plan was made
    lesson: Lesson | None
    is_rejected: bool


class Plan:
    def __init__(self, workspace: Workspace) -> None:
        self._redact = workspace.redactor.redact
        self.file = workspace.state / local_files.COMPACTION_PLAN
        self._details = self.file.with_suffix(".json")
        self._decisions = workspace.state / local_files.COMPACTION_DECISIONS
        text = unix_lines(decode(self.file.read_bytes()).text) if self.file.is_file() else ""
        self._boxes = {
            name: Box(mark != " ", unescape_prose(" ".join(words.split())))
            for mark, words, name in _BOX.findall(self._redact(text))
        }

    def pages(self) -> list[Planned]:
        """Return the pages that wait. One whose line was deleted is no longer in the plan."""
        return [
            Planned(name, path, digest, lesson and self.edited(_lesson_from(*lesson)), not box.is_ticked)
            for name, (path, digest, lesson) in _read_json(self._details).items()
            if (box := self._boxes.get(name))
        ]

    def edited(self, lesson: Lesson) -> Lesson:
        """Return the lesson as a person left its facts. One that they reworded is no longer in doubt."""
        facts = []
        for fact in lesson.facts:
            box = self._boxes.get(fact.line.id, Box(False, ""))
            if box.text.split() != unescape_prose(plain(fact.line.text)).split():
                fact = fact._replace(line=fact.line._replace(text=box.text, doubt=""))
            facts += [fact] if box.is_ticked and box.text else []
        return replace(lesson, facts=facts)

    def save(self, verdicts: Sequence[Verdict], totals: Sequence[str]) -> None:
        """Replace the plan. What a person did to a fact in the last one stays, if that fact comes again."""
        passing = [verdict for verdict in verdicts if not verdict.reasons]
        if not passing:
            self.discard()
            return
        rows = [row for verdict in passing for row in self._rows(verdict)]
        refused = [
            f"- {plain(v.full.entry.title)}: {plain('; '.join(v.reasons))}" for v in verdicts if v.reasons
        ]
        parts = ["# Compaction plan", "\n".join(totals), _HELP, "\n".join(rows)]
        parts += ["## Refused", "\n".join(refused)] if refused else []
        details = {
            v.ref: [v.full.entry.path, v.full.digest, v.lesson and _fields_of(v.lesson)] for v in passing
        }
        private_folder(self.file.parent)
        write_atomically(self._details, json.dumps(details).encode(), new_mode=0o600)
        write_atomically(self.file, (self._redact("\n\n".join(parts)) + "\n").encode(), new_mode=0o600)

    def _rows(self, verdict: Verdict) -> Iterator[str]:
        sizes = f"{len(verdict.full.data) / 1000:,.1f} kB to {len(verdict.short) / 1000:,.1f} kB"
        yield f"- [x] {plain(verdict.full.entry.title)} ({sizes}) ^{verdict.ref}"
        for line in (fact.line for fact in (verdict.lesson.facts if verdict.lesson else ())):
            box = self._boxes.get(line.id, Box(True, line.text))
            yield f"  - [{'x' if box.is_ticked else ' '}] {plain(box.text)} ^{line.id}"
            yield from [f"    - Flagged, so it will wait in `memkit review`: {plain(line.doubt)}"] * bool(
                line.doubt
            )
        for text, reason in verdict.lesson.dropped if verdict.lesson else ():
            yield f"  - Dropped: {plain(text)} ({plain(reason)})"

    def remove(self, pages: Collection[str]) -> None:
        """Take these pages out of the plan, and the plan away once it has none."""
        left = {name: row for name, row in _read_json(self._details).items() if name not in pages}
        if not left.keys() & self._boxes.keys():
            self.discard()
            return
        write_atomically(self._details, json.dumps(left).encode(), new_mode=0o600)
        text = unix_lines(decode(self.file.read_bytes()).text)
        for name in pages:
            text = re.sub(rf"(?m)^[-*+] .*\^{re.escape(name)}[ \t]*\n(?:[ \t]+.*\n)*", "", text)
        write_atomically(self.file, text.encode(), new_mode=0o600)

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)
        self._details.unlink(missing_ok=True)

    def decided(self, decision: str) -> set[str]:
        """Return the ids of the pages that were "rejected" by the user or "refused" by the gate."""
        return {page for page, word in _read_json(self._decisions).items() if word == decision}

    def decide(self, pages: Collection[str], decision: str) -> None:
        """Remember a decision on this machine. An empty one drops an earlier one."""
        known = _read_json(self._decisions)
        changed = {page: word for page, word in (known | dict.fromkeys(pages, decision)).items() if word}
        if changed != known:
            private_folder(self._decisions.parent)
            write_atomically(self._decisions, json.dumps(changed).encode())


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _fields_of(lesson: Lesson) -> list[Any]:
    facts = [(fact.line._asdict(), fact.topic) for fact in lesson.facts]
    names = ("stamp", "turns", "title", "outcome", "dropped")
    return [lesson.page._asdict(), facts, {name: getattr(lesson, name) for name in names}]


def _lesson_from(page: dict[str, Any], facts: list[Any], rest: dict[str, Any]) -> Lesson:
    return Lesson(Entry(**page), facts=[NewFact(FactLine(**line), topic) for line, topic in facts], **rest)
