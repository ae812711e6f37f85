"""Writes passed rewrites to the wiki, as one commit."""

import json
from collections import defaultdict
from collections.abc import Sequence

from indexer.syntax.names import ARCHIVE_SUFFIX
from memkit.compaction.gate import Verdict
from memkit.compaction.marks import mark_in, write_marks
from memkit.store.change import Change, EditedMeanwhileError, writing
from memkit.store.originals import full_text, is_compacted, original_path
from memkit.store.versions import History, Known
from memkit.workspace.workspace import Workspace

CHANGED = "the page changed after the plan was made"

_OBSIDIAN_SETTINGS = ".obsidian/app.json"
_OBSIDIAN_FILTER = r"/\.original\.md$/"
_IGNORE_RULE = f"# Keeps ripgrep out of the originals of compacted pages.\n*{ARCHIVE_SUFFIX}\n"


def apply_rewrites(workspace: Workspace, verdicts: Sequence[Verdict]) -> None:
    """Archive the originals and write the rewrites. A page that fails gets the reason in its verdict."""
    with writing(workspace, "Compact pages") as change:
        change.keep_hand_edits([verdict.draft.material.entry.path for verdict in verdicts])
        history = History(workspace)
        if workspace.settings["compact.archive"]:
            pages = (verdict.draft.material.entry for verdict in verdicts)
            change.keep_as_private({original_path(workspace, page.id): page.path for page in pages})
        # Every original is on the disk before any page is replaced, so a kill loses nothing.
        displaced = {verdict.ref: _archive_original(change, history, verdict) for verdict in verdicts}
        change.flush()
        done = []
        for verdict in (verdict for verdict in verdicts if not verdict.reasons):
            material = verdict.draft.material
            try:
                change.replace(material.entry.path, material.data, verdict.rewrite)
                done.append(material.entry)
            except EditedMeanwhileError:
                verdict.reasons.append(CHANGED)
                path = original_path(workspace, verdict.ref)
                change.replace(path, change.read(path), displaced[verdict.ref])
        _mark_earlier_facts(change, [verdict for verdict in verdicts if not verdict.reasons])
        if done and workspace.settings["compact.archive"]:
            _hide_originals(change, original_path(workspace, done[0].id).partition("/")[0])
        change.message = f"Compact {done[0].path}" if len(done) == 1 else f"Compact {len(done)} pages"


def _mark_earlier_facts(change: Change, applied: Sequence[Verdict]) -> None:
    by_project = defaultdict(list)
    for verdict in applied:
        for mark in filter(None, map(mark_in, verdict.draft.lines)):
            by_project[verdict.draft.material.entry.project].append(mark)
    if by_project:
        change.flush()
        change.workspace.refresh(complete=True)
    for project, marks in by_project.items():
        write_marks(change, project, marks)


def _archive_original(change: Change, history: History, verdict: Verdict) -> bytes | None:
    """Archive the page's full text, and return what the archive held before."""
    workspace, material = change.workspace, verdict.draft.material
    entry, path = material.entry, original_path(workspace, verdict.ref)
    before = change.read(path)
    if change.read(entry.path) != material.data:
        verdict.reasons.append(CHANGED)
    elif workspace.settings["compact.archive"] or before is not None:
        page = Known(entry.id, entry.path, True)
        merged = full_text(workspace, history, page, material.data) if is_compacted(material.data) else None
        change.replace(path, before, merged or material.data)
    elif history.content("HEAD", entry.path) != material.data:
        verdict.reasons.append("the archive is off and git does not hold this version; commit the page first")
    return before


def _hide_originals(change: Change, folder: str) -> None:
    """Hide originals from ripgrep and Obsidian's search. A file that the user already has is left alone."""
    for name in (".ignore", ".rgignore"):
        path = f"{folder}/{name}"
        if change.create_if_missing(path, _IGNORE_RULE) or ARCHIVE_SUFFIX.encode() in (
            change.read(path) or b""
        ):
            break
    settings = change.root / _OBSIDIAN_SETTINGS
    if not settings.exists() and not settings.parent.is_symlink():
        change.create(
            _OBSIDIAN_SETTINGS, json.dumps({"userIgnoreFilters": [_OBSIDIAN_FILTER]}, indent=2) + "\n"
        )
    elif not settings.is_file() or not any(
        word in settings.read_bytes() for word in (b"original", b'"archive')
    ):
        change.workspace.notify(
            f"To keep originals out of Obsidian's search, add {_OBSIDIAN_FILTER} "
            "under Settings > Files and links > Excluded files."
        )
