"""Brings the summaries and the overviews up to date before a commit."""

from collections.abc import Collection
from contextlib import suppress

from indexer.db.index import Index, rebuild_on_damage
from indexer.db.outcomes import (
    changed_sessions,
    generated_pages,
    mark_summarised,
)
from indexer.errors import MemkitError
from indexer.syntax.derived import SUMMARY, checksum_of, derived_in, with_derived
from indexer.syntax.files import decode
from indexer.syntax.page import read_bytes
from memkit.git.runner import GitError
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.summaries import summary_of
from memkit.migrations import LEAVING_GIT
from memkit.store.migrating import migrate
from memkit.store.overviews import write_overviews
from memkit.store.writes import Writes
from memkit.workspace.workspace import Workspace


def derive(writes: Writes) -> None:
    """Rewrite what is outdated. A failure is only reported: the command's own work must be committed."""
    try:
        index = writes.workspace.index if writes.is_indexed else writes.workspace.refresh(complete=True)
        if generated_pages(index, inside=False):
            migrate(writes, LEAVING_GIT)
            writes.workspace.refresh(complete=True)
        _write_summaries(writes, index)
        write_overviews(writes, index)
    except MemkitError as error:
        if not (writes.commits.uses_git and isinstance(error, GitError)):  # else the commit names it
            writes.workspace.notify(f"The overviews stay as they are until the next change: {error}")
    writes.needs_deriving = False


def _write_summaries(writes: Writes, index: Index) -> None:
    summaries = _outdated_summaries(index, writes.workspace, writes.journal.checksums.keys() - writes.created)
    summaries = [rewrite for rewrite in summaries if rewrite[0] not in writes.verbatim]
    writes.skip_backup([path for path, _, _ in summaries])
    writes.keep_hand_edits([path for path, _, _ in summaries])
    for rewrite in summaries:
        writes.replace(*rewrite)
    mark_summarised(index)


@rebuild_on_damage
def _outdated_summaries(
    index: Index, workspace: Workspace, written: Collection[str]
) -> list[tuple[str, bytes, bytes]]:
    """Return the path, the old and the new bytes of each changed session page that needs a new summary."""
    rewrites = []
    for session in Accounts(index, for_git=True).of(changed_sessions(index, written)):
        # Joining lines can put a value beside the name that marks it as a secret.
        text = workspace.redactor.redact(
            summary_of(session.outcome, session.page.agent, session.page.session)
        )
        if session.summary not in (None, checksum_of(text)):
            with suppress(FileNotFoundError, MemkitError):  # also one that is too large, or a placeholder
                old = read_bytes(workspace.root, session.page.path)
                file = decode(old)
                if (block := derived_in(file.text)) and block.kind == SUMMARY and not block.edited:
                    rewrites.append(
                        (session.page.path, old, file.encode(with_derived(file.text, block, text)))
                    )
    return rewrites
