"""Finds the summaries and overviews that are out of date, and their new text. `Change` writes them."""

import json
from collections.abc import Collection
from contextlib import suppress

from indexer.db.index import Index, rebuild_on_damage
from indexer.db.outcomes import Stale, changed_sessions, generated_pages, refs_under, retractions, stale_keys
from indexer.errors import MemkitError
from indexer.syntax.derived import SUMMARY, checksum_of, derived_in, with_derived
from indexer.syntax.files import decode
from indexer.syntax.page import read_bytes
from memkit.format.folders import OVERVIEWS_FOLDER
from memkit.format.scaffold import overview_path
from memkit.git.repository import Repository
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.summaries import summary_of
from memkit.overviews.updates import Update, updates_for, withdrawn_refs
from memkit.workspace.workspace import Workspace


@rebuild_on_damage
def outdated_summaries(
    index: Index, workspace: Workspace, written: Collection[str]
) -> list[tuple[str, bytes, bytes]]:
    """Return the path, the old and the new bytes of each changed session page that needs a new summary."""
    rewrites = []
    for session in Accounts(index).of(changed_sessions(index, written)):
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


@rebuild_on_damage
def outdated_overviews(
    index: Index, workspace: Workspace, repository: Repository | None
) -> tuple[list[Update], Stale]:
    """Return the overviews that are due, and what to give `mark_fresh` once they are written."""
    hidden = hidden_refs(workspace, repository)
    # Either of these can change any overview, and no tie says so.
    stale = stale_keys(index, json.dumps([hidden, retractions(index)]))
    with index.snapshot():
        existing = generated_pages(index, inside=True)
        updates = list(updates_for(workspace, Accounts(index, hidden), stale, existing))
    kept = {update.path for update in updates if update.text is not None}  # a topic may change its project
    return [update for update in updates if update.text is not None or update.path not in kept], stale


def hidden_refs(workspace: Workspace, repository: Repository | None) -> list[str]:
    """Return the pages that no overview may quote: retracted, private to git, or excluded by the wiki."""
    index = workspace.index
    places = repository.attributes.private_places([overview_path("any")]) if repository else []
    refs = set(refs_under(index, [p for p in places if not p.lower().startswith(f"{OVERVIEWS_FOLDER}/")]))
    return sorted(refs | withdrawn_refs(workspace))
