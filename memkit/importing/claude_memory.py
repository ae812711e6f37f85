"""Claude Code's own memory files as typed notes."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from indexer.db.catalog import COPIED, RULE_TYPES, TRUST, UNSAID, Scope, with_id
from indexer.errors import MemkitError
from indexer.syntax.files import Decoded
from indexer.syntax.header import read_header
from indexer.syntax.page import read_page
from indexer.syntax.reasons import statement_of
from indexer.text.dates import iso
from indexer.text.statements import Relation, compare, share
from memkit.format.headers import Value, set_fields
from memkit.format.ids import PAGE_ID_LENGTH, TURN_ID_LENGTH, derived_id
from memkit.format.typed import typed_paragraphs
from memkit.importing.report import ImportReport, ImportRequest
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.pauses import off_periods
from memkit.machine.places import private_folder
from memkit.notes.evidence import logged_turns, repeats_a_tool
from memkit.notes.pages import REVIEW_AFTER, as_markdown, create_note, note_title
from memkit.sources.claude_memory import AGENT, MemoryFile, logs_near, working_folder_of, writing_logs
from memkit.sources.registry import find_logs
from memkit.store.admission import Admission, Verdict
from memkit.store.change import Change
from memkit.store.inputs import clean
from memkit.store.records import Imported, text_check
from memkit.store.tombstones import Tombstones
from memkit.trust.standing import read_notes
from memkit.workspace.identity import project_name
from memkit.workspace.projects import RECORD, Projects
from memkit.workspace.workspace import Workspace

_LOGS_GUESSED = 3
_IN_THE_USERS_WORDS = 0.4  # Claude Code words its memories itself


def import_memory_files(
    workspace: Workspace,
    change: Change | None,
    files: Sequence[MemoryFile],
    request: ImportRequest,
    report: ImportReport,
) -> None:
    """Import the files as notes, and count them in `report`. Without a `change`, only count.

    The note of a file that Claude Code has since deleted is retired.
    """
    off = [] if request.takes_paused else list(off_periods())
    job = _Import(workspace, change, request.file_under, request.again)
    for file in (file for file in files if not file.path.is_relative_to(workspace.root)):
        if any(start <= file.modified <= end and at in ("", file.slug or at) for start, end, at in off):
            report.notes["written while memory was off"] += 1
            continue
        verdict = job.verdict(file)
        report.other_wikis |= {verdict.elsewhere} if verdict.elsewhere else set()
        if verdict.refusal or not request.takes_project(verdict.project):
            report.notes[verdict.refusal or "in another project"] += 1
        elif request.since and file.modified < request.since.timestamp():
            report.notes["older than --since"] += 1
        else:
            try:
                report.notes[job.take(file, verdict.project)] += 1
            except MemkitError as error:
                report.failures.append(f"{file.path}: {error}")
    report.notes += Counter({"retired, as their files are gone": job.retire_deleted()})
    job.finish()


class _Import:
    """One import of memory files. Each body's hash is recorded, to tell a hand edit from an old version."""

    def __init__(self, workspace: Workspace, change: Change | None, file_under: str, again: bool) -> None:
        self._workspace = workspace
        self._change = change
        self._again = again
        self._admission = Admission(workspace, file_under)
        self._imported = Imported(workspace.root)
        self._forgotten = Tombstones.in_wiki(workspace.root)
        self._known = _known_places(workspace)
        self._folders: dict[str, str] = {}
        self._taken: set[str] = set()
        self._projects: set[str] = set()  # that gained a note
        # By page id: its file, the folder that must still be there for a deletion, and whether it was one.
        self._files: dict[str, tuple[str, str, bool]] = {}
        with suppress(OSError, ValueError):
            self._files = json.loads((workspace.state / local_files.MEMORY_FILES).read_bytes())
        self._index = workspace.refresh(complete=True) if workspace.root.is_dir() else None

    def verdict(self, file: MemoryFile) -> Verdict:
        key = file.slug or str(file.path)
        if key not in self._folders:
            self._folders[key] = working_folder_of(file, *self._known)
        return self._admission.judge(self._folders[key], "")

    def take(self, file: MemoryFile, project: str) -> str:
        place = file.slug if file.slug and file.path.parent == file.folder else str(file.path.parent)
        page_id = derived_id(PAGE_ID_LENGTH, AGENT, "memory", place, file.path.name)
        if page_id in self._taken:
            return "a copy of another file"
        self._taken.add(page_id)
        pages = with_id(self._index, page_id) if self._index else []
        versions = self._imported.turns(page_id)
        if page_id in self._forgotten.pages or (versions and not pages and not self._again):
            return "deleted by hand or forgotten"
        fields, body = self._contents(file)
        version = derived_id(TURN_ID_LENGTH, body)
        if version not in versions or not pages:
            fields[TRUST] = _doubt_about(file)
        if not pages:
            outcome = "new"
            if self._change:
                create_note(self._change, fields | {"id": page_id, "project": project}, body)
                self._projects.add(project)
        else:
            outcome = self._update(pages[0].path, fields, body, versions, is_new=version not in versions)
            mended: dict[str, Value | None] = {}
            if file.slug and place != file.slug and not pages[0].project:  # as releases filed a subfolder's
                mended["project"] = project or None
            if page_id in self._files and self._files[page_id][2]:  # the file is back
                mended["status"] = None
            if mended and self._change:
                self._change.edit(pages[0].path, partial(set_fields, changes=mended))
        self._files[page_id] = (str(file.path), str(file.folder.parent), False)
        if version not in versions:
            self._imported.add(page_id, {version: text_check(body)})
        return outcome

    def retire_deleted(self) -> int:
        """Retire the notes whose files are gone, unless the user has edited or approved them. Count them."""
        count = 0
        for page_id, (file, home, is_retired) in self._files.items():
            if is_retired or os.path.exists(file) or not os.path.isdir(home) or not self._index:
                continue
            for note in read_notes(self._workspace, Scope(), only=with_id(self._index, page_id)):
                body = read_page(self._workspace.root, note.entry.path).body.strip()
                is_as_imported = derived_id(TURN_ID_LENGTH, body) in self._imported.turns(page_id)
                if is_as_imported and not (note.approved or note.state == "retired"):
                    count, self._files[page_id] = count + 1, (file, home, True)
                    if self._change:
                        self._change.edit(note.entry.path, partial(set_fields, changes={"status": "retired"}))
        return count

    def finish(self) -> None:
        if self._change:
            record = private_folder(self._workspace.state) / local_files.MEMORY_FILES
            write_atomically(record, json.dumps(self._files).encode(), durable=False)
            lines = self._admission.lines_to_record()
            self._change.append_lines(RECORD, [row for row in lines if row.split("\t")[0] in self._projects])
            self._imported.save(self._change)
            self._workspace.refresh(complete=True)

    def _contents(self, file: MemoryFile) -> tuple[dict[str, Value | None], str]:
        name, description, text = (
            clean(self._workspace, part) for part in (file.name, file.description, file.text)
        )
        written = datetime.fromtimestamp(file.modified, UTC)
        fields: dict[str, Value | None] = {
            "type": file.type,
            "title": note_title(name),
            "date": iso(written)[:10],
            "updated": iso(written),
            "agent": AGENT,
            "description": " ".join(description.split()),
            "review": str(written.date() + REVIEW_AFTER) if file.type == "project" else None,
        }
        return fields, as_markdown(text.strip())

    def _update(
        self, path: str, fields: dict[str, Value | None], body: str, versions: dict[str, str], *, is_new: bool
    ) -> str:
        page = read_page(self._workspace.root, path)
        # An old version that is no newer than the page is another machine's stale copy.
        if page.body.strip() == body or not (is_new or str(fields["updated"]) > page.ended):
            return "unchanged"
        if derived_id(TURN_ID_LENGTH, page.body.strip()) not in versions:
            return "edited by hand in the wiki" if is_new else "unchanged"
        if self._change:
            changes = {key: fields[key] or None for key in ("updated", TRUST) if key in fields}
            self._change.edit(path, lambda text: _with_body(text, page.body.strip(), body, changes))
        return "updated"


def _doubt_about(file: MemoryFile) -> str:
    """Return why the memory waits for review, as far as the logs tell. Claude Code itself loads it anyway."""
    written_in = writing_logs(file)
    near = written_in or logs_near(file)[:_LOGS_GUESSED]
    turns = list(logged_turns(find_logs(near).logs if near else [], apart_from=file.path.name))
    if repeats_a_tool(f"{file.name}\n{file.description}\n{file.text}", turns):
        return COPIED
    if not (written_in and file.type in RULE_TYPES):
        return ""
    typed = "\n".join(part for speaker, text in turns if speaker == "user" for part in typed_paragraphs(text))
    rule = statement_of(file.text)
    is_said = share(rule, typed) >= _IN_THE_USERS_WORDS and compare(rule, typed) != Relation.OPPOSITE
    return "" if is_said else UNSAID


def _with_body(text: str, old: str, new: str, changes: dict[str, Value | None]) -> str:
    """Replace the body if it is still `old`: a person may be saving the page just now."""
    start, newline = read_header(text).body, Decoded(text).newline
    if text[start:].replace(newline, "\n").strip() != old:
        return text
    return set_fields(text[:start] + f"\n{new}\n".replace("\n", newline), changes)


def _known_places(workspace: Workspace) -> tuple[list[str], list[str]]:
    """Folders and project names that the wiki or the settings know."""
    settings, keys = workspace.settings, Projects(workspace.root).keys_by_project("folder")
    folders = [folder for found in keys.values() for folder in found]
    folders += [pattern.partition("*")[0] for pattern in settings["capture.exclude_paths"]]
    names = [*keys, *settings["capture.exclude_projects"]]
    for binding in settings.bindings:
        for key, known in (("folders", folders), ("projects", names)):
            value = binding.get(key, [])
            known.extend(map(str, value if isinstance(value, list) else [value]))
    folders = [os.path.expanduser(folder).rstrip("/\\") for folder in folders if folder]
    return folders, list(map(project_name, names))
