"""Lists every page's score, and the pages that have gone cold. Nothing is written."""

from collections.abc import Sequence
from datetime import date

from indexer.db.catalog import Scope, entries, fields_of
from indexer.text.dates import now
from memkit.format.ids import page_key
from memkit.retention.decay import Score, score_page
from memkit.retention.edits import unrecorded_edits
from memkit.retention.obsidian import RecentFiles
from memkit.retention.uses import add_to, read_uses
from memkit.workspace.workspace import Workspace


def page_scores(workspace: Workspace, day: date | None = None, types: Sequence[str] = ()) -> list[Score]:
    """Score every page but the archived originals, coldest first. Refresh the workspace first."""
    pages = entries(workspace.index, Scope(types=types))
    fields = fields_of(workspace.index, pages)
    uses = read_uses(workspace.root)
    for use in (*unrecorded_edits(workspace), *RecentFiles(workspace).unrecorded()):
        add_to(uses.setdefault(use.key, {}), use.kind, 1, use.day)
    day = day or now().date()
    scores = []
    for page in pages:
        tallies = uses.get(page_key(page.id, page.path), {})
        scores.append(score_page(page, fields.get(page.path, {}), tallies, day, workspace.settings))
    return sorted(scores, key=lambda score: (score.score, score.entry.ended, score.entry.path))


def cold_pages(workspace: Workspace, day: date | None = None, types: Sequence[str] = ()) -> list[Score]:
    return [score for score in page_scores(workspace, day, types) if score.cold]
