"""The checks that need only one page."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from indexer.syntax.header import list_of, text_of
from indexer.syntax.markup import MAX_PARSED_CHARACTERS, header_line, markup_of
from indexer.syntax.page import Page
from indexer.syntax.turns import PAGE
from indexer.text.dates import is_ambiguous, parse_date
from memkit.admin.lint.problem import Problem
from memkit.format.work_fields import BLOCKER_KEYS
from memkit.merge.header import CONFLICTS
from memkit.merge.lines import OPENING

if TYPE_CHECKING:
    from memkit.redaction import Redactor

_TEMPLATE_SLOT = re.compile(r"\{\{|<%")
_CONFLICT_START = re.compile(r"<{7}(?<![^\n]<{7})(?: |$)", re.MULTILINE)
_WHY = re.compile(r"(?im)^[-*>#_ \t]*why[*_ ]*[:?：？][*_\s]*(?!how\b|#)[^*_\s]|^[#*_ ]+why[*_ ]*\n\s*[^#\s]")
_DATE_KEYS = ("date", "started", "ended", "created", "updated", "review", "expires")


def broken_header(page: Page) -> Iterator[Problem]:
    """Report a header that is not YAML, unless it is a template's with unfilled slots."""
    is_template = "template" in page.path.lower() and _TEMPLATE_SLOT.search(page.text)
    if page.header.problem and not is_template:
        yield Problem(page.path, max(1, page.header.problem_line), "error", page.header.problem)


def conflicts(page: Page) -> Iterator[Problem]:
    if unsettled := list_of(page.fields, CONFLICTS):
        message = (
            f"a sync conflict is not settled ({'; '.join(unsettled)[:200]}). Choose, then remove `conflicts`."
        )
        yield Problem(page.path, header_line(page, CONFLICTS), "error", message)
    for marker in _CONFLICT_START.finditer(page.text):
        if not _is_quoted(page, marker.start()):
            message = (
                "conflict markers: keep the right text, and delete the <<<<<<<, ======= and >>>>>>> lines"
            )
            yield Problem(page.path, page.text.count("\n", 0, marker.start()) + 1, "error", message)


def _is_quoted(page: Page, place: int) -> bool:
    """Tell whether a conflict marker is in a code block, where people paste one to talk about it."""
    from indexer.syntax.markdown import is_in_fence

    turn = next((turn for turn in page.turns if turn.start <= place < turn.end), None)
    if turn is None or (turn.speaker == PAGE and page.text.startswith(f"{OPENING}\n", place)):
        return False  # sync writes its markers wherever the edits collide
    return is_in_fence(page.text[turn.start : turn.end], place - turn.start)


def feedback_without_why(page: Page) -> Iterator[Problem]:
    """An approved proposal may have no Why but the turns that it cites."""
    has_why = text_of(page.fields, "why") or list_of(page.fields, "cites")
    if page.type == "feedback" and not (has_why or _WHY.search(page.body)):
        message = "feedback without its Why. Add a line that starts with **Why:** and gives the reason."
        yield Problem(page.path, header_line(page, "type"), "error", message)


def doubtful_dates(page: Page) -> Iterator[Problem]:
    for key in page.fields if page.type != "template" else ():
        for value in list_of(page.fields, key):
            if key != "title" and is_ambiguous(value) and not value[10:].strip(" T:0123456789APMapm"):
                message = f"`{key}: {value}` is ambiguous: day or month first? Write it as YYYY-MM-DD."
            elif key in _DATE_KEYS and page.id and not parse_date(value):
                message = f"`{key}: {value[:60]}` is not a date. Write it as YYYY-MM-DD."
            else:
                continue
            yield Problem(page.path, header_line(page, key, value), "warning", message)


def unread_links(page: Page) -> Iterator[Problem]:
    if len(page.text) > MAX_PARSED_CHARACTERS and not markup_of(page).complete:
        message = (
            f"links and tags after the first {MAX_PARSED_CHARACTERS:,} characters are not read. Split it."
        )
        yield Problem(page.path, 1, "warning", message)


RULES: tuple[Callable[[Page], Iterator[Problem]], ...] = (
    broken_header,
    conflicts,
    feedback_without_why,
    doubtful_dates,
    unread_links,
)


def secrets(page: Page, redactor: "Redactor") -> Iterator[Problem]:
    for finding in redactor.findings(page.text):
        message = f"holds a secret ({finding.kind}). Remove it with `memkit scrub`, and rotate it."
        yield Problem(page.path, finding.line, "error", message)


def blocker_line(page: Page, message: str) -> int:
    """Return the line of the link that a task's problem is about."""
    keys = [key for key in (*BLOCKER_KEYS, "parent") if key in page.fields]
    named = ((key, value) for key in keys for value in list_of(page.fields, key) if value in message)
    return header_line(page, *next(named, (keys[0] if keys else "type", "")))
