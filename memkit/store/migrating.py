"""Writes what the steps of a migration yield."""

from collections.abc import Iterable

from indexer.syntax.derived import derived_in
from indexer.syntax.files import decode
from memkit.migrations import STEPS, Step
from memkit.store.writes import Writes


def migrate(writes: Writes, steps: Iterable[Step] = STEPS) -> None:
    """Run the steps. Committing a hand edit first would give git the text that is to leave it."""
    for step in steps:
        writes.workspace.refresh(complete=True)
        for path, old, new in [rewrite for rewrite in step(writes.workspace) if rewrite[1] != rewrite[2]]:
            block = derived_in(decode(old or b"").text)
            writes.commits.skip_hand_edits([path])
            writes.skip_backup([] if block and block.edited else [path])
            writes.replace(path, old, new)
