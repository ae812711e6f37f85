"""Picks what code, not the model, carries over: requests, commits and errors."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from indexer.syntax.entities import entities_in
from indexer.syntax.outcome import is_command, subject_of
from indexer.syntax.turns import TOOL, Turn
from indexer.text.phrasing import shortened
from memkit.compaction.material import Material
from memkit.llm.citations import Line
from memkit.llm.faithfulness import is_vague

# Past the essentials, lines are added until the page reaches this share of its original size.
_TARGET_SHARE = 0.17
_LINK_BYTES = 55
_FIRST_REQUEST, _LATER_REQUEST, _COMMAND, _COMMIT = 400, 200, 120, 140
_ESSENTIAL = {"Asked": 1, "Commits": 12, "Errors": 3}
_NAMES_PER_LINE = 12

_Row = tuple[str, tuple[int, ...]]  # a line's text and its labels

_COMMIT_MESSAGE = re.compile(r"""\bgit\b[^|;&]*\bcommit\b.*? -a?m ?["']?(?:\$\(cat <<-?\S+ )?(.+)""")
_MESSAGE_END = re.compile(r"""["'](?: &&|;| -|$)| EOF\b| Co-Authored-By""")
_COMPLAINT = re.compile(r"(?i)\b(error|fatal|panic|fail(ed|ure)?|denied|refused|cannot|undefined)\b")


def carried_lines(material: Material, facts: Sequence[Line]) -> list[Line]:
    """Return the lines to carry over, in turn order. Sections share the room that the facts leave."""
    offered = {
        section: [line for line in lines if not any(line.text in fact.text for fact in facts)]
        for section, lines in candidates(material).items()
    }
    chosen = {line for section, lines in offered.items() for line in lines[: _ESSENTIAL[section]]}
    room = _TARGET_SHARE * len(material.data) - material.page.header.body - _size([*facts, *chosen])
    asked = offered["Asked"]
    for row in zip_longest(asked[0::3], asked[1::3], asked[2::3], *offered.values()):
        for line in row:
            if line and line not in chosen and _size([line]) <= room:
                chosen.add(line)
                room -= _size([line])
    lines = [line for lines in offered.values() for line in lines if line in chosen]
    return sorted(lines, key=lambda line: line.labels)


def candidates(material: Material) -> dict[str, list[Line]]:
    """Return all that could be carried over, by section, the most useful first."""
    turns = material.replaced
    named: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in turns.values():
        if turn.speaker != TOOL or turn.failed:
            for entity in entities_in(turn.text):
                named[entity.kind][entity.name] += 1
    found: dict[str, Iterable[_Row]] = {
        "Asked": _requests(turns),
        "Commits": [*_listed(named["commit"] + named["issue"]), *_commit_messages(turns)],
        "Errors": [*_listed(named["error"]), *_failures(turns)],
    }
    return {section: _distinct(section, rows) for section, rows in found.items()}


def _distinct(section: str, rows: Iterable[_Row]) -> list[Line]:
    lines: dict[str, Line] = {}
    for text, labels in rows:
        lines.setdefault(text, Line(text, labels, section))
    return list(lines.values())


def _size(lines: Iterable[Line]) -> int:
    return sum(len(line.text.encode()) + 3 + _LINK_BYTES * len(line.labels) for line in lines)


def _shortened(text: str, size: int) -> str:
    return shortened(" ".join(text.split()), size, " …")


def _code(text: str) -> str:
    return text if "`" in text else f"`{text}`"


def _requests(turns: dict[int, Turn]) -> Iterator[_Row]:
    asked = [(label, turn.text) for label, turn in turns.items() if turn.speaker == "user"]
    telling = [(label, text) for label, text in asked if not is_vague(text[:_FIRST_REQUEST])] or asked[:1]
    for label, text in telling[:1]:
        yield _shortened(text, _FIRST_REQUEST), (label,)
    for label, text in sorted(telling[1:], key=lambda row: -min(len(row[1]), _LATER_REQUEST // 2)):
        yield _shortened(text, _LATER_REQUEST), (label,)


def _listed(names: Counter[str]) -> Iterator[_Row]:
    if names:
        yield ", ".join(_code(name) for name, _ in names.most_common(_NAMES_PER_LINE)), ()


def _commit_messages(turns: dict[int, Turn]) -> Iterator[_Row]:
    for label, turn in turns.items():
        if turn.speaker == TOOL and not turn.failed and (found := _COMMIT_MESSAGE.search(subject_of(turn))):
            yield _shortened(_MESSAGE_END.split(found[1])[0], _COMMIT) or "A commit", (label,)


def _failures(turns: dict[int, Turn]) -> Iterator[_Row]:
    for label, turn in turns.items():
        output = turn.text.split("\n")[1:]
        if turn.failed and output and is_command(turn):
            complaint = next(filter(_COMPLAINT.search, output), output[-1])
            yield f"{_code(_shortened(subject_of(turn), 60))}: {_shortened(complaint, _COMMAND)}", (label,)
