"""Reads a user's own questions, and ranks the pages that answer them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from indexer.db.catalog import Entry, of_session, resolve, with_id
from indexer.errors import MemkitError
from indexer.syntax.files import decode
from memkit.llm.citations import holds_quotation
from memkit.reading.retrieval import SearchRequest, search
from memkit.workspace.workspace import Workspace

_ANSWER_KEYS = ("sessions", "session", "refs", "ref")
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_EXAMPLE = '{"question": "why is the pool capped", "refs": ["REF"]}'


class Probe(NamedTuple):
    """A question whose right pages are known."""

    text: str
    answers: frozenset[str]  # the refs of the right pages; empty if the wiki has none of them
    wordings: tuple[tuple[str, ...], ...] = ()  # of its answer, each as the phrases that make it

    def is_answered_by(self, text: str) -> bool:
        return any(all(holds_quotation(text, phrase) for phrase in phrases) for phrases in self.wordings)


class Answered(NamedTuple):
    question: Probe
    rank: int | None  # of the first right page
    answer_rank: int | None  # of the first hit that shows the answer
    refs: list[str]  # of the pages that were found

    @property
    def is_found(self) -> bool:
        return bool(self.answer_rank if self.question.wordings else self.rank)


def configured_file(workspace: Workspace) -> Path | None:
    """Return the file that `compact.questions` names. A relative path starts at the wiki."""
    named = workspace.settings["compact.questions"]
    return workspace.root / Path(named).expanduser() if named else None


def read_questions(workspace: Workspace, file: Path) -> list[Probe]:
    try:
        text = decode(file.read_bytes()).text
    except OSError as error:
        raise MemkitError(
            f"The questions file {file} cannot be read ({error.strerror}). Check its path."
        ) from None
    questions = []
    for line, row in _rows(text, file):
        fields = row if isinstance(row, dict) else {}
        values = [fields[key] for key in _ANSWER_KEYS if fields.get(key)]
        names = [name for value in values for name in (value if isinstance(value, list) else [value])]
        if not names or not isinstance(asked := fields.get("question"), str) or not asked.strip():
            raise MemkitError(f"{file}:{line} needs a question and its pages. Write it like {_EXAMPLE}.")
        pages = frozenset(page.ref for name in names for page in _pages(workspace, str(name)))
        questions.append(
            Probe(asked.encode(errors="replace").decode(), pages, _wordings(fields.get("answer")))
        )
    return questions


def _wordings(answer: object) -> tuple[tuple[str, ...], ...]:
    """Read a phrase, a list of phrases that must all be there, or a list of such lists, of which one must."""
    given = answer if isinstance(answer, list) else [answer]
    lists: list[Any] = given if all(isinstance(each, list) for each in given) else [given]
    phrases = (
        [str(p) for p in each if isinstance(p, str | int | float) and str(p).strip()] for each in lists
    )
    return tuple(map(tuple, filter(None, phrases)))


def _rows(text: str, file: Path) -> Iterator[tuple[int, Any]]:
    """Yield each JSON object with its line, whether they stand one to a line or in a list."""
    decoder, position = json.JSONDecoder(), 0
    while (gap := _BETWEEN_ROWS.match(text, position)) and (start := gap.end()) < len(text):
        line = text.count("\n", 0, start) + 1
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            raise MemkitError(f"{file}:{line} is not JSON. Write each line like {_EXAMPLE}.") from None
        yield from ((line, row) for row in (value if isinstance(value, list) else [value]))


def _pages(workspace: Workspace, name: str) -> list[Entry]:
    index, name = workspace.index, name.encode(errors="replace").decode()
    if found := of_session(index, name) or with_id(index, name):
        return found
    with suppress(MemkitError):
        return [resolve(index, name)[0]]
    return []


def answer(workspace: Workspace, question: Probe, depth: int = 5) -> Answered:
    """Search for the question as a user would, without counting a use."""
    found = search(
        workspace, SearchRequest(question.text, limit=depth, mode="lexical", operators=False)
    ).found
    ranks = (rank for rank, hit in enumerate(found, 1) if hit.entry.ref in question.answers)
    shown = (rank for rank, hit in enumerate(found, 1) if question.is_answered_by(hit.excerpt))
    return Answered(question, next(ranks, None), next(shown, None), [hit.entry.ref for hit in found])
