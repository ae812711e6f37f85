"""Files what was learned, archives the originals and writes the short pages, as one commit."""

import json
from collections.abc import Sequence
from dataclasses import replace

from indexer.db.catalog import with_id
from indexer.db.index import Progress
from indexer.syntax.names import ARCHIVE_SUFFIX
from memkit.compaction.gate import Verdict, archived_text
from memkit.compaction.rendering import short_page
from memkit.compaction.selection import Selector
from memkit.learning.filing import Filing
from memkit.store.change import Change
from memkit.store.originals import original_path
from memkit.store.versions import History
from memkit.store.writes import EditedMeanwhileError

CHANGED = "the page changed after the plan was made"

_OBSIDIAN_SETTINGS = ".obsidian/app.json"
_OBSIDIAN_FILTER = r"/\.original\.md$/"
_IGNORE_RULE = f"# Keeps ripgrep out of the originals of compacted pages.\n*{ARCHIVE_SUFFIX}\n"


def apply_plan(change: Change, verdicts: Sequence[Verdict], progress: Progress) -> None:
    """Compact these pages. One that fails gets the reason in its verdict."""
    workspace = change.workspace
    change.keep_hand_edits([verdict.full.entry.path for verdict in verdicts])
    for verdict in verdicts:
        verdict.reasons += [CHANGED] * (change.read(verdict.full.entry.path) != verdict.full.data)
    _file_lessons(change, [verdict for verdict in verdicts if verdict.lesson and not verdict.reasons])
    history, is_archived = History(workspace), workspace.settings["compact.archive"]
    if is_archived:
        change.keep_as_private({original_path(workspace, v.ref): v.full.entry.path for v in verdicts})
    # Every original is on the disk before any page is replaced, so a kill loses nothing.
    displaced = {v.ref: _archive_original(change, history, v) for v in verdicts if not v.reasons}
    change.flush()
    done: list[str] = []
    for verdict in (verdict for verdict in verdicts if not verdict.reasons):
        progress("Compacting", len(done), len(verdicts))
        try:
            change.replace(verdict.full.entry.path, verdict.full.data, verdict.short)
            done.append(verdict.full.entry.path)
        except EditedMeanwhileError:
            verdict.reasons.append(CHANGED)
            path = original_path(workspace, verdict.ref)
            change.replace(path, change.read(path), displaced[verdict.ref])
    if done and is_archived:
        _hide_originals(change, original_path(workspace, verdicts[0].ref).partition("/")[0])
    change.message = f"Compact {done[0]}" if len(done) == 1 else f"Compact {len(done)} pages"


def _file_lessons(change: Change, verdicts: Sequence[Verdict]) -> None:
    """Put the new facts on their topic pages, and link the short pages to where they came to stand.

    The model's title and outcome go on the short page alone, so that the original keeps its bytes.
    """
    if not verdicts:
        return
    workspace = change.workspace
    workspace.refresh(complete=True)
    lessons = [verdict.lesson for verdict in verdicts if verdict.lesson]
    Filing(workspace, [replace(lesson, title="", outcome="") for lesson in lessons]).write(change)
    workspace.refresh(complete=True)
    selector = Selector(workspace)
    for verdict, lesson in zip(verdicts, lessons, strict=True):
        verdict.full = selector.load(with_id(workspace.index, verdict.ref)[0])
        verdict.short = short_page(workspace, verdict.full, replace(lesson, facts=[]))


def _archive_original(change: Change, history: History, verdict: Verdict) -> bytes | None:
    """Archive the page's full text, and return what the archive held before."""
    full, path = verdict.full, original_path(change.workspace, verdict.ref)
    before = change.read(path)
    if text := archived_text(change.workspace, history, full):
        change.replace(path, before, text)
    elif history.content("HEAD", full.entry.path) != full.data:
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
