"""Importing beads as tasks. A later import brings what changed in beads, unless the page changed too."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from indexer.db.catalog import with_id
from indexer.db.index import Progress
from indexer.errors import MemkitError
from indexer.syntax.files import Decoded, decode, unix_lines
from indexer.syntax.header import list_of, read_header, text_of
from memkit.format.headers import Value, render_header
from memkit.format.ids import derived_id
from memkit.format.work_fields import TASK, Lease, links_in, state_named
from memkit.importing.report import ImportReport, ImportRequest
from memkit.sources.beads_files import Bead, read_beads
from memkit.store.admission import Admission
from memkit.store.change import Change
from memkit.store.inputs import clean, one_line
from memkit.store.tombstones import Tombstones
from memkit.work import pages
from memkit.work.board import Board
from memkit.workspace.projects import RECORD as PROJECTS_RECORD
from memkit.workspace.workspace import Workspace

RECORD = "records/beads.txt"

_USABLE_ID = re.compile(r"\w[\w.-]{0,39}", re.ASCII)
_LINK_KEYS = ("parent", "blocked-by", "related")
_PARTS = ("title", "status", "priority", "category", "tags", *_LINK_KEYS, "body")


class _Imported(NamedTuple):
    """A line of the record: a bead as it was last imported, with a check for each of `_PARTS`."""

    origin: str
    page_id: str
    updated: str
    version: int
    checks: list[str]

    def line(self) -> str:
        return " ".join([self.origin, self.page_id, self.updated or "-", str(self.version), *self.checks])


def import_beads(
    workspace: Workspace,
    change: Change | None,
    files: Sequence[Path],
    request: ImportRequest,
    report: ImportReport,
    progress: Progress | None = None,
) -> None:
    """Import these beads files, and count their tasks in `report`. Without a `change`, only count."""
    report.tasks.update(new=0, updated=0, unchanged=0)  # the order in which they are told
    job = _Import(workspace, change, report, request.again)
    for file in files:
        job.run(file, request.project, progress)
    report.tasks = +report.tasks


def _origin(bead: Bead) -> str:
    """Identify a bead by its id and time of creation: two repositories can both have a `bd-1`."""
    return derived_id(10, "beads", bead.id, bead.created)


def _read_record(root: Path) -> dict[str, _Imported]:
    """Return each bead's newest line. Lines are only added, so two machines' files merge as a union."""
    text = decode((root / RECORD).read_bytes()).text if (root / RECORD).is_file() else ""
    rows = [line.split() for line in text.splitlines()]
    lines = [
        _Imported(row[0], row[1], row[2].strip("-"), int(row[3]), row[4:])
        for row in rows
        if len(row) == 4 + len(_PARTS) and row[3].isdecimal()
    ]
    return {line.origin: line for line in sorted(lines)}


class _Import:
    def __init__(
        self, workspace: Workspace, change: Change | None, report: ImportReport, again: bool
    ) -> None:
        self.workspace = workspace
        self.change = change
        self.report = report
        self.again = again
        self.record = _read_record(workspace.root)
        self.forgotten = Tombstones.in_wiki(workspace.root).pages
        self.done: set[str] = set()  # origins, since beads keeps copies of its file during a merge
        self.board = Board([])
        self.places: dict[str, tuple[str, str]] = {}  # page id and path, by the bead's id

    def run(self, file: Path, chosen_project: str, progress: Progress | None) -> None:
        found = sorted(read_beads(file, self.report.skipped_records), key=lambda bead: bead.updated)
        beads = [bead for bead in {bead.id: bead for bead in found}.values() if self._is_news(bead)]
        project = self._project(file, beads, chosen_project) if beads else None
        if project is None:
            return
        if self.workspace.root.is_dir():
            self.board = Board.load(self.workspace.refresh(complete=True))
        self.places = {bead.id: place for bead in beads if (place := self._place(bead))}
        lines = []
        for number, bead in enumerate(beads, 1):
            try:
                lines += self._import(bead, project) if bead.id in self.places else []
            except MemkitError as error:
                self.report.failures.append(str(error))
            if progress:
                progress("Importing tasks", number, len(beads))
        if self.change:
            self.change.flush()  # a record must never outlive the page that it tells of
            self.change.append_lines(RECORD, lines)

    def _is_news(self, bead: Bead) -> bool:
        origin = _origin(bead)
        return origin not in self.done or bead.updated > self.record[origin].updated

    def _project(self, file: Path, beads: list[Bead], chosen: str) -> str | None:
        """Return the project of the repository whose `.beads` holds the file, else the prefix of the ids."""
        folder = file.resolve().parent
        cwd = str(folder.parent) if folder.name == ".beads" else ""
        prefix = Counter(bead.id.rpartition("-")[0] for bead in beads).most_common(1)[0][0]
        admission = Admission(self.workspace, chosen or ("" if cwd else clean(self.workspace, prefix)))
        verdict = admission.judge(cwd, "")
        if verdict.refusal:
            self.report.tasks[verdict.refusal] += len(beads)
            return None
        if self.change:
            self.change.append_lines(PROJECTS_RECORD, admission.lines_to_record())
        return verdict.project

    def _place(self, bead: Bead) -> tuple[str, str] | None:
        last = self.record.get(_origin(bead))
        page_id = last.page_id if last else self._new_id(bead)
        existing = self._path_of(page_id)
        if page_id in self.forgotten or (last and not existing and not self.again):
            self.report.tasks["deleted"] += 1
            return None
        if existing or not self.change:
            return page_id, existing
        return page_id, pages.free_path(self.change, TASK, self._title(bead), page_id)

    def _path_of(self, page_id: str) -> str:
        found = with_id(self.workspace.index, page_id) if self.workspace.root.is_dir() else []
        return found[0].path if found else ""

    def _new_id(self, bead: Bead) -> str:
        """Choose a page id: the bead's own, which commits name, unless it is unusable or taken."""
        if not _USABLE_ID.fullmatch(bead.id) or clean(self.workspace, bead.id) != bead.id:
            return _origin(bead)
        same = self.board.tasks.get(bead.id)  # left by an import that was killed before its record
        is_taken = self._path_of(bead.id) and not (same and same.created == bead.created)
        return f"{bead.id}-{_origin(bead)[:4]}" if is_taken else bead.id

    def _title(self, bead: Bead) -> str:
        return one_line(self.workspace, bead.title) or "Untitled"

    def _links(self, bead_ids: list[str]) -> list[str]:
        """Link to tasks of this file or of an earlier import. Other beads are left out."""
        earlier = {name: (name, task.path) for name in bead_ids if (task := self.board.tasks.get(name))}
        places = (self.places.get(name) or earlier.get(name) for name in dict.fromkeys(bead_ids))
        return [pages.link_to(place[1], place[0]) for place in places if place]

    def _render(self, bead: Bead, project: str) -> str:
        workspace, title, state = self.workspace, self._title(bead), state_named(bead.status)
        tags = (re.sub(r"[^\w/-]+", "-", one_line(workspace, label)).strip("-") for label in bead.labels)
        fields: dict[str, Value | None] = {
            "type": TASK.name,
            "id": self.places[bead.id][0],
            "title": title,
            "project": project,
            "status": TASK.status(state, one_line(workspace, bead.status)),
            "owner": one_line(workspace, bead.owner) if state == "held" else None,
            "priority": bead.priority,
            "parent": "".join(self._links([bead.parent])),
            "blocked-by": self._links(bead.blockers),
            "related": self._links(bead.related),
            "category": one_line(workspace, bead.category),
            "tags": list(filter(None, tags)),
            "author": one_line(workspace, bead.author),
            "created": bead.created,
            "updated": bead.updated,
        }
        texts = ((heading, pages.inert(workspace, text)) for heading, text in bead.sections)
        blocks = (pages.section(heading, text) if heading else text for heading, text in texts)
        return render_header(fields) + pages.page_body(title, *blocks)

    def _import(self, bead: Bead, project: str) -> list[str]:
        """Create or update the bead's page, and return the lines to add to the record."""
        (page_id, path), origin = self.places[bead.id], _origin(bead)
        text, last = self._render(bead, project), self.record.get(origin)
        checks = self._checks(text)
        is_current = last is not None and (bead.updated < last.updated or checks == last.checks)
        if not self._path_of(page_id):
            if self.change:
                self.change.create(path, text)
            self.report.tasks["new"] += 1
        elif last and not is_current and self._update(path, text, last):
            self.report.tasks["updated"] += 1
        else:
            self.report.tasks["unchanged"] += 1
        self.done.add(origin)
        if is_current:
            return []
        version = last.version + 1 if last else 1
        self.record[origin] = _Imported(origin, page_id, bead.updated, version, checks)
        return [self.record[origin].line()]

    def _checks(self, text: str) -> list[str]:
        """Hash each part of a page. Links count by the ids of their tasks, so a rename is no edit."""
        header = read_header(text)
        parts = {key: list_of(header.fields, key) for key in _PARTS}
        parts["status"] = list(Lease.of(header.fields))
        parts["body"] = [unix_lines(text[header.body :]).strip()]
        for key in _LINK_KEYS:
            parts[key] = sorted(map(self.board.linked_id, links_in(header.fields, key)))
        return [derived_id(5, *parts[key]) for key in _PARTS]

    def _update(self, path: str, wanted: str, last: _Imported) -> bool:
        old = decode((self.workspace.root / path).read_bytes()).text
        if self._merged(path, old, wanted, last) == old:
            return False
        if self.change:
            self.change.edit(path, lambda text: self._merged(path, text, wanted, last))
        return True

    def _merged(self, path: str, text: str, wanted: str, last: _Imported) -> str:
        """`text` with each part that changed in beads and not on the page."""
        versions = zip(_PARTS, last.checks, self._checks(text), self._checks(wanted), strict=True)
        taken = [part for part, base, ours, theirs in versions if ours == base != theirs]
        if problem := read_header(text).problem:
            raise MemkitError(f"{path}: {problem}. Fix it, then import again.")
        if not taken:
            return text
        header = read_header(wanted)
        keys = [part for part in taken if part != "body"] + (["owner"] if "status" in taken else [])
        changes: dict[str, Value | None] = {key: header.fields.get(key) for key in keys}
        if "priority" in changes:
            changes["priority"] = int(text_of(header.fields, "priority"))
        if (updated := text_of(header.fields, "updated")) > text_of(read_header(text).fields, "updated"):
            changes["updated"] = updated
        text = pages.with_fields(path, text, changes)
        if "body" not in taken:
            return text
        return text[: read_header(text).body] + wanted[header.body :].replace("\n", Decoded(text).newline)
