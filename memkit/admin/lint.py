"""Finds what is wrong in a wiki. Nothing here changes a file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from indexer.db.catalog import OWN_TYPES, Entry, entries, skipped_files
from indexer.db.index import Index, Progress, rebuild_on_damage
from indexer.errors import MemkitError
from indexer.graph.links import Edge, Links, links_of, originals, other_files
from indexer.syntax.header import list_of, text_of
from indexer.syntax.markdown import headings_in, is_in_fence
from indexer.syntax.markup import MAX_PARSED_CHARACTERS, header_line, markup_of
from indexer.syntax.names import REF, WIKILINK, heading_key, is_archived, name_key, page_name, without_suffix
from indexer.syntax.page import Page, read_page
from indexer.syntax.turns import PAGE
from indexer.text.dates import is_ambiguous, parse_date
from indexer.text.phrasing import listed, shortened
from memkit.format.folders import OVERVIEWS_FOLDER
from memkit.format.work_fields import BLOCKER_KEYS
from memkit.merge.header import CONFLICTS
from memkit.merge.lines import OPENING
from memkit.redaction import Redactor
from memkit.store.tombstones import Tombstones
from memkit.work.board import Board
from memkit.workspace.workspace import Workspace

_TEMPLATE_SLOT = re.compile(r"\{\{|<%")
_CONFLICT_START = re.compile(r"<{7}(?<![^\n]<{7})(?: |$)", re.MULTILINE)
_WHY = re.compile(r"(?im)^[-*>#_ \t]*why[*_ ]*[:?：？][*_\s]*(?!how\b|#)[^*_\s]|^[#*_ ]+why[*_ ]*\n\s*[^#\s]")
_DATE_KEYS = ("date", "started", "ended", "created", "updated", "review", "expires")

_FACT = re.compile(r"\^[a-z0-9]{7}")
_BLOCK_ID = re.compile(r"\^([\w-]{1,64})[ \t]*$", re.MULTILINE)

# Dropbox, Nextcloud, Obsidian Sync, Syncthing and ownCloud.
_SURE_COPY = re.compile(
    r"(?i) \([^()]*conflict(?:ed copy| \d{4})[^()]*\)$|[._]sync-conflict-\d.*|_conflict-\d.*"
)
# iCloud, Google Drive and OneDrive, whose names a person could also choose.
_LIKELY_COPY = re.compile(r"(?: [2-9]| ?\(\d\)|-(?:DESKTOP|LAPTOP)-\w+|-[\w’']*-?MacBook[\w -]*)$")


class Problem(NamedTuple):
    path: str
    line: int
    level: Literal["error", "warning"]
    message: str


def lint(workspace: Workspace, progress: Progress | None = None) -> list[Problem]:
    """Return every problem, by file and line."""
    index = workspace.refresh(progress, complete=True)
    skipped = skipped_files(index)
    problems = [Problem(path, 1, "error", why.removeprefix(f"{path} ")) for path, why in skipped.items()]
    everything = entries(index)
    paths = [entry.path for entry in (*everything, *originals(index)) if entry.path not in skipped]
    for done, path in enumerate(paths, 1):
        try:
            page = read_page(workspace.root, path)
        except (FileNotFoundError, MemkitError):  # removed since the refresh, or only a placeholder
            continue
        for check in (_broken_header, _conflicts, _feedback_without_why, _doubtful_dates, _unread_links):
            problems += check(page)
        problems += _secrets(page, workspace.redactor)
        if progress:
            progress("Checking", done, len(paths))
    problems += _link_problems(index, everything, Tombstones.in_wiki(workspace.root))
    problems += _duplicate_ids(workspace.root, everything)
    problems += _conflict_copies(index, everything)
    problems += _leftover_originals(originals(index), everything)
    problems += _placeholders(workspace.root)
    named = {(problem.path, problem.line) for problem in problems}
    for task, message in Board.load(index).problems():
        line = _blocker_line(read_page(workspace.root, task.path), message)
        if (task.path, line) not in named:
            problems.append(Problem(task.path, line, "error", message))
    return sorted(set(problems))


def _broken_header(page: Page) -> Iterator[Problem]:
    """Report a header that is not YAML, unless it is a template's with unfilled slots."""
    is_template = "template" in page.path.lower() and _TEMPLATE_SLOT.search(page.text)
    if page.header.problem and not is_template:
        yield Problem(page.path, max(1, page.header.problem_line), "error", page.header.problem)


def _conflicts(page: Page) -> Iterator[Problem]:
    if unsettled := list_of(page.fields, CONFLICTS):
        choices = shortened("; ".join(unsettled), 200)
        message = f"a sync conflict is not settled ({choices}). Choose, then remove `conflicts`."
        yield Problem(page.path, header_line(page, CONFLICTS), "error", message)
    for marker in _CONFLICT_START.finditer(page.text):
        if not _is_quoted(page, marker.start()):
            message = (
                "conflict markers: keep the right text, and delete the <<<<<<<, ======= and >>>>>>> lines"
            )
            yield Problem(page.path, page.text.count("\n", 0, marker.start()) + 1, "error", message)


def _is_quoted(page: Page, place: int) -> bool:
    """Tell whether a conflict marker is in a code block, where people paste one to talk about it."""
    turn = next((turn for turn in page.turns if turn.start <= place < turn.end), None)
    if turn is None or (turn.speaker == PAGE and page.text.startswith(f"{OPENING}\n", place)):
        return False  # sync writes its markers wherever the edits collide
    return is_in_fence(page.text[turn.start : turn.end], place - turn.start)


def _feedback_without_why(page: Page) -> Iterator[Problem]:
    """Report feedback that gives no reason. An approved proposal may have only the turns that it cites."""
    has_why = text_of(page.fields, "why") or list_of(page.fields, "cites")
    if page.type == "feedback" and not (has_why or _WHY.search(page.body)):
        message = "feedback without its Why. Add a line that starts with **Why:** and gives the reason."
        yield Problem(page.path, header_line(page, "type"), "error", message)


def _doubtful_dates(page: Page) -> Iterator[Problem]:
    for key in page.fields if page.type != "template" else ():
        for value in list_of(page.fields, key):
            if key != "title" and is_ambiguous(value) and not value[10:].strip(" T:0123456789APMapm"):
                message = f"`{key}: {value}` is ambiguous: day or month first? Write it as YYYY-MM-DD."
            elif key in _DATE_KEYS and page.id and not parse_date(value):
                message = f"`{key}: {value[:60]}` is not a date. Write it as YYYY-MM-DD."
            else:
                continue
            yield Problem(page.path, header_line(page, key, value), "warning", message)


def _unread_links(page: Page) -> Iterator[Problem]:
    if len(page.text) > MAX_PARSED_CHARACTERS and not markup_of(page).complete:
        message = (
            f"links and tags after the first {MAX_PARSED_CHARACTERS:,} characters are not read. Split it."
        )
        yield Problem(page.path, 1, "warning", message)


def _secrets(page: Page, redactor: Redactor) -> Iterator[Problem]:
    for finding in redactor.findings(page.text):
        message = f"holds a secret ({finding.kind}). Remove it with `memkit scrub`, and rotate it."
        yield Problem(page.path, finding.line, "error", message)


def _blocker_line(page: Page, message: str) -> int:
    """Return the line of the link that a task's problem is about."""
    keys = [key for key in (*BLOCKER_KEYS, "parent") if key in page.fields]
    named = ((key, value) for key in keys for value in list_of(page.fields, key) if value in message)
    return header_line(page, *next(named, (keys[0] if keys else "type", "")))


@rebuild_on_damage
def _link_problems(index: Index, pages: list[Entry], forgotten: Tombstones) -> list[Problem]:
    links = Links(index, derived=True)

    @lru_cache(maxsize=512)
    def anchors(page: Entry) -> set[str]:
        return {anchor for part in links.parts(page) for anchor in _anchors(index.root, part.path)}

    with index.snapshot():
        edges = (edge for page in pages if page.type != "template" for edge in links.written_on(page))
        live = (edge for edge in edges if not _cites_forgotten(edge, forgotten))
        return [problem for edge in live for problem in _problems_of_link(links, edge, anchors)]


def _cites_forgotten(edge: Edge, forgotten: Tombstones) -> bool:
    """Tell whether a link names the id of a forgotten page or turn. That gives nothing away, so it stays."""
    return edge.written in forgotten.pages or edge.anchor.removeprefix("^") in forgotten.turns


def _problems_of_link(links: Links, edge: Edge, anchors: Callable[[Entry], set[str]]) -> Iterator[Problem]:
    def warning(message: str) -> Problem:
        return Problem(edge.source.path, edge.line, "warning", message)

    if edge.target is None:
        # The archive may be deleted to save space, and git still has it.
        # An overview comes with the next write.
        is_overview = edge.written.startswith(f"{OVERVIEWS_FOLDER}/")
        if not (is_archived(without_suffix(edge.written) + ".md") or is_overview or links.attachment(edge)):
            problem = warning(f"broken link: {_shown(edge)} leads to no page. Correct it, or write the page.")
            # In Obsidian one links to pages that are yet to be written; memkit's pages cite what exists.
            is_own = edge.source.id and edge.source.type in OWN_TYPES
            yield problem._replace(level="error") if is_own else problem
        return
    if edge.rivals:
        paths = listed([edge.target.path, *edge.rivals], 8)
        yield warning(f"ambiguous link: {_shown(edge)} could be {paths}. Add the folder.")
    elif not edge.by_name:
        better = f"[[{page_name(edge.target.path)}|{edge.written}]]"
        yield warning(f"Obsidian does not follow {_shown(edge)}, which is not a file's name. Write {better}.")
    # A retracted fact goes when its page is restored, and the correction still holds for its turn.
    is_fact = edge.source.type == "correction" and _FACT.fullmatch(edge.anchor)
    wanted = _anchor_key(edge.anchor.rpartition("#")[2])
    if edge.anchor and not is_fact and wanted not in anchors(edge.target):
        what = "turn or block" if edge.anchor[0] == "^" else "heading"
        yield warning(f"broken link: {edge.target.path} has no {what} `{edge.anchor}`. Correct the link.")


def _shown(edge: Edge) -> str:
    return {WIKILINK: "[[{}]]", REF: "`{}`"}.get(edge.kind, "({})").format(edge.written)


def _anchors(root: str, path: str) -> Iterator[str]:
    with suppress(OSError, MemkitError):
        body = read_page(root, path).body
        yield from (_anchor_key(f"^{block}") for block in _BLOCK_ID.findall(body))
        yield from (heading_key(heading.text) for heading in headings_in(body))


def _anchor_key(anchor: str) -> str:
    return name_key(anchor) if anchor.startswith("^") else heading_key(anchor)


def _duplicate_ids(root: Path, pages: list[Entry]) -> Iterator[Problem]:
    holders = defaultdict(list)
    for page in pages:
        if page.id:
            holders[page.id].append(page.path)
    for page_id, paths in holders.items():
        for path in paths if len(paths) > 1 else ():
            others = listed(sorted(set(paths) - {path}), 3)
            message = f"duplicate id `{page_id}`, also in {others}. Delete the copy, or its `id` line."
            yield Problem(path, header_line(read_page(root, path), "id"), "error", message)


def _conflict_copies(index: Index, pages: list[Entry]) -> Iterator[Problem]:
    by_stem = {without_suffix(page.path): page for page in pages}
    for stem, page in by_stem.items():
        suffix = _SURE_COPY.search(stem) or _LIKELY_COPY.search(stem)
        if suffix is None:
            continue
        first = stem[: suffix.start()]
        if suffix.re is _SURE_COPY or (
            first in by_stem and f"{first} 1" not in by_stem and _seems_copied(index, page, by_stem[first])
        ):
            message = f"looks like a conflict copy of {first}.md. Merge what differs, then delete it."
            yield Problem(page.path, 1, "warning", message)


def _seems_copied(index: Index, page: Entry, first: Entry) -> bool:
    """Tell a copy from a sequel such as `Alien 2`, which has its own id or title, or is linked to."""
    if page.id and first.id:
        return page.id == first.id
    text = read_page(index.root, page.path).text
    has_own_title = page.title == page_name(page.path) and f"# {page.title}" in text
    return not has_own_title and not links_of(index, page).incoming


def _placeholders(root: Path) -> Iterator[Problem]:
    for path in other_files(str(root)):
        folder, slash, name = path.rpartition("/")
        if name.startswith(".") and name.lower().endswith(".md.icloud"):
            page = f"{folder}{slash}{name[1:].removesuffix('.icloud')}"
            yield Problem(page, 1, "warning", "is only an iCloud placeholder here. Let iCloud download it.")


def _leftover_originals(originals: list[Entry], pages: list[Entry]) -> Iterator[Problem]:
    """Report each archived original whose page was deleted, since no search shows that its text is left."""
    ids = {page.id for page in pages}
    for original in originals:
        if original.id and original.id not in ids:
            message = (
                f"still holds the text of a deleted page. Run `memkit forget {original.id}`, "
                f"or `memkit restore-page {original.id}`."
            )
            yield Problem(original.path, 1, "warning", message)
