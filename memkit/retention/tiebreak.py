"""Puts the warmer of two about equally good hits first. Decay has no other part in ranking."""

from indexer.db.catalog import fields_of
from indexer.search.pages import Match, in_order
from indexer.text.dates import now
from memkit.format.ids import page_key
from memkit.retention.decay import score_page
from memkit.retention.uses import read_uses
from memkit.workspace.workspace import Workspace

MOST_GAIN = 0.05


def break_ties(workspace: Workspace, matches: list[Match], wanted: int | None = None) -> list[Match]:
    """Give each match a `decay` signal of up to `MOST_GAIN` of its score, and order them again.

    Those that could not reach the first `wanted` places are left as they are.
    """
    if not matches:
        return matches
    least = matches[:wanted][-1].score / (1 + MOST_GAIN)
    rest = [match for match in matches if match.score < least]
    matches = [match for match in matches if match.score >= least]
    keys = [page_key(match.entry.id, match.entry.path) for match in matches]
    uses = read_uses(workspace.root, set(keys))
    for tallies in uses.values():
        tallies.pop("hit", None)  # or a search would promote its own results, and never give the same twice
        tallies.pop("restore", None)  # undoing a compaction leaves every rank as it was
    fields = fields_of(workspace.index, [match.entry for match in matches])
    day = now().date()
    for key, match in zip(keys, matches, strict=True):
        header = fields.get(match.entry.path, {})
        warmth = score_page(match.entry, header, uses.get(key, {}), day, workspace.settings).score
        match.signals["decay"] = MOST_GAIN * warmth * abs(match.score)
    return in_order(matches) + rest
