"""An import from start to finish."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from indexer.db.index import Progress
from indexer.db.parallel import parallel_map
from indexer.db.refresh import bulk_change
from indexer.errors import MemkitError
from indexer.syntax.turns import CLIENT
from indexer.text.dates import iso
from memkit.format.ids import session_page_id
from memkit.git.files import find_checkout
from memkit.importing.other_files import OtherFiles
from memkit.importing.reading import Batch, Rules, read_batches, read_together, redactor_for
from memkit.importing.report import ImportReport, ImportRequest
from memkit.machine.pauses import off_session, periods
from memkit.sources.model import Log
from memkit.sources.registry import SOURCES, Listing, find_logs
from memkit.sources.seen import SeenLogs
from memkit.store.admission import ANY_PROJECT, Admission
from memkit.store.change import Change, writing
from memkit.store.records import Imported
from memkit.workspace.projects import RECORD, Projects
from memkit.workspace.workspace import Workspace, working_folder

if TYPE_CHECKING:  # an import with nothing new needs neither
    from memkit.importing.drafts import Draft
    from memkit.importing.pages import SessionPages

_STREAMED_BYTES = 16 << 20  # a larger log is read in this process, a batch at a time
_ALWAYS_LOOKED_OVER = 2000  # logs
_OPENERS = 200
_SEARCHABLE_AFTER = 300  # sessions of a long import, which are indexed before the rest is read


class NoLogsError(MemkitError):
    """The paths hold nothing in a known format."""


def import_logs(
    workspace: Workspace, request: ImportRequest, progress: Progress | None = None
) -> ImportReport:
    job = _Import(workspace, request, progress)
    listing = find_logs(
        request.paths, request.agent, known=job.seen.formats(), repositories=_repositories(workspace)
    )
    others = OtherFiles(listing.others, request, _repositories(workspace))
    if request.paths and not (listing.logs or listing.problems or others):
        formats = ", ".join(dict.fromkeys(source.label for source in SOURCES.values()))
        raise NoLogsError(
            f"No log found in {', '.join(map(str, request.paths))}. Expected one of: {formats}, beads."
        )
    if request.dry_run:
        job.run(listing, None)
        others.run(workspace, None, job.report, progress)
    else:
        with writing(workspace, "Import", defer=request.defer) as change:
            job.run(listing, change)
            others.run(workspace, change, job.report, progress)
            # Pages may have been edited by hand. A large wiki waits for news: the look would cost too much.
            if not (request.defer or change.needs_deriving) and len(listing.logs) < _ALWAYS_LOOKED_OVER:
                change.needs_deriving = True
            change.message = f"Import {job.report.summary()}"
    return job.report


def _repositories(workspace: Workspace) -> Iterator[Path]:
    """Yield the working folder, its repository, and the folders of the wiki's projects."""
    here = working_folder()
    checkout = find_checkout(here)
    known = Projects(workspace.root).keys_by_project("folder").values()
    folders = [here, *([checkout.top] if checkout else []), *chain.from_iterable(known)]
    yield from (Path(folder) for folder in dict.fromkeys(folders) if os.path.isabs(folder))


def import_everywhere(
    workspace: Workspace, request: ImportRequest, progress: Progress | None = None
) -> dict[Path, ImportReport]:
    """Import into this wiki and, unless it was named, those that the user's bindings choose."""
    reports = {workspace.root: import_logs(workspace, request, progress)}
    if not workspace.named:
        bound = {Path(binding["wiki"]).expanduser().resolve() for binding in workspace.settings.bindings}
        # A wiki that exists is always asked: this one does not read again the logs that it passed on.
        others = reports[workspace.root].other_wikis | {root for root in bound if root.is_dir()}
        for root in sorted(others - {workspace.root}):
            reports[root] = import_logs(Workspace(root, notify=workspace.notify), request, progress)
    return reports


class _Job(NamedTuple):
    log: Log
    bookmark: dict[str, Any]
    wants_draft: bool


def _read_small(rules: Rules, jobs: list[_Job]) -> "list[tuple[list[Batch], Draft | None]]":
    """Read each log and draft its page; do neither for a large one."""
    from memkit.importing.drafts import Wanted, drafts_of

    small = [job for job in jobs if job.log.size <= _STREAMED_BYTES]
    logs = [job.log for job in small]
    read = dict(zip(logs, read_together([(job.log, job.bookmark) for job in small], rules), strict=True))
    wanted = {}
    for job in small:
        first, *more = read[job.log]
        if job.wants_draft and not more and (blocks := [b for b in first.blocks if b.speaker != CLIENT]):
            wanted[job.log] = Wanted(first.session, blocks)
    drafts = dict(zip(wanted, drafts_of(list(wanted.values()), redactor_for(rules).redact), strict=True))
    return [(read.get(job.log, []), drafts.get(job.log)) for job in jobs]


class _Import:
    def __init__(self, workspace: Workspace, request: ImportRequest, progress: Progress | None) -> None:
        self.workspace = workspace
        self.request = request
        self.progress = progress
        self.report = ImportReport()
        self.admission = self._admission()
        self.seen = SeenLogs(workspace.root, self.admission.rules, Imported(workspace.root).size())
        self._outcomes: dict[str, str] = {}  # by page id, since two logs can hold one session
        self._parents: dict[str, str] = {}
        self._starts: dict[str, tuple[str, str]] = {}  # of new pages: first turn and last time

    def _admission(self) -> Admission:
        named = ANY_PROJECT if self.request.names_its_files else self.request.project
        return Admission(self.workspace, self.request.file_under, named)

    def run(self, listing: Listing, change: Change | None) -> None:
        self.report.failures += listing.problems
        logs = self._changed([log for log in listing.logs if self.request.key in ("", log.key)])
        if logs:
            self.admission = self._admission()  # another import may have run while this one waited
            with ExitStack() as stack:
                if change and len(logs) > _SEARCHABLE_AFTER:
                    stack.enter_context(bulk_change(self.workspace.index))
                self._import(logs, change)
            self.admission.tell_of_outsiders()
        counts = Counter(self._outcomes.values())
        self.report.new, self.report.updated = counts["new"], counts["updated"]
        self.report.unchanged = counts["unchanged"] + counts["deleted"]
        self.report.left_out += Counter({"deleted by hand or forgotten": counts["deleted"]})

    def _changed(self, logs: list[Log]) -> list[Log]:
        """Return the logs that need reading, newest first."""
        changed = []
        since = self.request.since.timestamp() if self.request.since else float("-inf")
        for log in logs:
            seen = self.seen.get(log)
            if log.modified < since:
                self.report.left_out["older than --since"] += 1
            elif seen is None or seen.stamp != log.stamp or self.request.again:
                changed.append(log)
            elif seen.page:
                self._outcomes[seen.page] = "unchanged"
        changed.sort(key=lambda log: (-log.modified, log.path, log.key))
        # Agents name a log's folder after the working folder. With one log of each first, shortest name
        # first, a project is known before its subfolders and removed worktrees ask for it.
        newest = {os.path.dirname(log.path): log for log in reversed(changed)}
        openers = dict.fromkeys(newest[folder] for folder in sorted(newest, key=len)[:_OPENERS])
        return [*openers, *(log for log in changed if log not in openers)]

    def _import(self, logs: list[Log], change: Change | None) -> None:
        from memkit.importing.pages import SessionPages

        if self.workspace.root.is_dir():
            self.workspace.refresh(self.progress, complete=True, growing=self._growing(change))
        pages = SessionPages(self.workspace, change, again=self.request.again)
        results = enumerate(self._read(logs), 1)
        # git stores the first pages while the rest are read. Packs of like size would be packed again.
        for count in (len(logs) * 4 // 5, None):
            # Only a first import edits no page that git holds, and so leaves git's index free.
            with change.commits.staging() if change and not pages.had_pages else nullcontext():
                for done, (log, batches, draft) in islice(results, count):
                    try:
                        self._take(log, batches, draft, pages)
                    except MemkitError as error:
                        self.report.failures.append(f"{log.path}: {error}")
                    if self.progress:
                        self.progress("Reading log", done, len(logs))
                    if change and done == _SEARCHABLE_AFTER:
                        pages.intake.flush()
                        self.workspace.refresh(complete=True)
        if change:
            self._finish(pages, change)

    def _growing(self, change: Change | None) -> list[str]:
        """Return the pages that a capture leaves for the next reader, or its commit, to index."""
        return change.long_uncommitted_pages() if change and self.request.defer else []

    def _read(self, logs: list[Log]) -> Iterator[tuple[Log, Iterable[Batch], "Draft | None"]]:
        again = self.request.again
        rules = Rules(self.workspace.redaction_rules, None if self.request.takes_paused else periods())
        redactor_for(rules)  # names a bad pattern before any worker starts
        jobs = [
            _Job(
                log,
                {} if again else self.seen.bookmark(log),
                not (self.request.dry_run or self.seen.get(log)),
            )
            for log in logs
        ]
        results = parallel_map(partial(_read_small, rules), jobs, lambda job: job.log.size)
        for job, (batches, draft) in zip(jobs, results, strict=True):
            yield job.log, batches or read_batches(job.log, job.bookmark, rules), draft

    def _take(self, log: Log, batches: Iterable[Batch], draft: "Draft | None", pages: "SessionPages") -> None:
        page_id = first_turn = ""
        for batch in batches:
            session_id = session_page_id(batch.session.agent, batch.session.id)
            # The client's own text makes no page, and only relabels turns on one.
            if any(block.speaker != CLIENT or pages.imported.has(session_id) for block in batch.blocks):
                if not page_id and (refusal := self._refusal(log, batch)):
                    self.report.left_out[refusal] += 1
                    return
                first_turn = first_turn or batch.blocks[0].id
                page_id = self._write(log, batch, draft, pages)
        if pages.reread(batch.session, batch.rewound):
            project = self.admission.judge(batch.session.cwd, batch.session.remote).project
            self._count(session_id, project, "updated")
        self.report.skipped_records += batch.session.skipped
        if batch.failure:
            raise MemkitError(batch.failure)
        earlier = self.seen.get(log)
        if earlier and earlier.page:
            self._outcomes.setdefault(earlier.page, "unchanged")
        elif not page_id and batch.session.skipped:
            raise MemkitError("none of it could be read. Check that it is a whole, unedited log.")
        elif not page_id:
            was_off = off_session(batch.session.id)
            self.report.left_out["run with memory off" if was_off else "nothing was said in them"] += 1
        # A bookmark holds the log's own words. Without this note the log is simply read again.
        if not self.workspace.redactor.findings(f"{log.path}\n{batch.session.bookmark}"):
            self.seen.note(log, page_id, first_turn, batch.session.bookmark)

    def _refusal(self, log: Log, batch: Batch) -> str:
        verdict = self.admission.judge(batch.session.cwd, batch.session.remote)
        if verdict.refusal:
            self.report.other_wikis |= {verdict.elsewhere} if verdict.elsewhere else set()
            self.seen.note(log, "", "", {})
            return verdict.refusal
        if not self.request.takes_project(verdict.project):
            return "in another project"
        last = max(block.time for block in batch.blocks)
        if self.request.since and batch.done and last and last < iso(self.request.since):
            return "older than --since"
        return ""

    def _write(self, log: Log, batch: Batch, draft: "Draft | None", pages: "SessionPages") -> str:
        from memkit.importing.pages import Arrival

        session = batch.session
        project = self.admission.judge(session.cwd, session.remote).project
        page_id = session_page_id(session.agent, session.id)
        resumed = not self.request.again and bool(self.seen.bookmark(log))
        outcome = pages.add(Arrival(session, project, batch.blocks, log.modified, resumed, draft))
        self._count(page_id, project, outcome)
        if page_id not in self._starts and (outcome == "new" or page_id in pages.begun):
            self._starts[page_id] = (batch.blocks[0].id, max(block.time for block in batch.blocks))
            if session.parent:
                self._parents[page_id] = session_page_id(session.agent, session.parent)
        return page_id

    def _count(self, page_id: str, project: str, outcome: str) -> None:
        """Note what became of a session. Its first change is the one that counts."""
        if self._outcomes.get(page_id) not in ("new", "updated"):
            self._outcomes[page_id] = outcome
            self.report.projects[project] += outcome in ("new", "updated")

    def _link_sessions(self, pages: "SessionPages") -> None:
        """Link each new page to its parent. An unnamed one starts with the same turn, and ends earlier."""
        origins = {
            seen.first_turn: seen.page for seen in self.seen.logs.values() if seen.page not in self._starts
        }
        for page_id, (first_turn, _) in sorted(self._starts.items(), key=lambda item: (item[1][1], item[0])):
            pages.link(page_id, self._parents.get(page_id) or origins.setdefault(first_turn, page_id))

    def _finish(self, pages: "SessionPages", change: Change) -> None:
        self._link_sessions(pages)
        change.append_lines(RECORD, self.admission.lines_to_record())
        pages.imported.save(change)
        self.seen.save(pages.imported.size())
        with change.commits.staging():
            pages.intake.flush()
            change.index_writes(self.progress, self._growing(change))
