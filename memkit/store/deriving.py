"""Finds the pages whose summary or overview is out of date, and their new bytes. `Change` writes them."""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from indexer.db.catalog import Scope, at_path, entries, resolve
from indexer.db.index import Index, rebuild_on_damage
from indexer.db.outcomes import Stale, newest, refs_under, retractions, stale_keys
from indexer.errors import MemkitError
from indexer.graph.links import Links
from indexer.syntax.derived import OVERVIEW, SUMMARY, derived_in, with_derived
from indexer.syntax.files import decode
from indexer.syntax.header import read_header
from indexer.syntax.page import parse_page, read_bytes
from memkit.format.filenames import Names
from memkit.format.scaffold import is_only_generated, project_path
from memkit.git.repository import Repository
from memkit.knowledge.accounts import Accounts
from memkit.knowledge.updates import Update, updates_for
from memkit.workspace.identity import project_name
from memkit.workspace.settings import flatten
from memkit.workspace.workspace import Workspace

_OVERVIEW_PLACES = ("Home.md", project_path("any"), "projects/any/work/any.md", "projects/any/files/any.md")


class Rewrite(NamedTuple):
    path: str
    kind: str
    old: bytes | None
    new: bytes | None
    is_personal: bool  # the page may hold a person's text


class Derivation(NamedTuple):
    rewrites: list[Rewrite]
    stale: Stale  # for `mark_fresh` once they are written; until then they stay due, also after a kill


@rebuild_on_damage
def derivation(
    index: Index, workspace: Workspace, repository: Repository | None, gaining: Collection[str] = ()
) -> Derivation:
    """Return the rewrites that are due on the index as it is. Pages in `gaining` count as having a block."""
    hidden = hidden_refs(workspace, repository)
    # Either of these can change any page, and no tie says so.
    stale = stale_keys(index, "" if gaining else json.dumps([hidden, retractions(index)]))
    hubs: dict[str, list[str]] = {}
    for hub in newest(index, "hub", None, hidden, -1):
        is_due = hub.project and hub.project in stale.keys
        if is_due and (hub.path in gaining or derived_in(decode(_read(workspace, hub.path) or b"").text)):
            hubs.setdefault(hub.project, []).append(hub.path)
    with index.snapshot():
        updates = updates_for(Accounts(index, hidden), Names(workspace.root), stale.keys, hubs)
        return Derivation([found for update in updates if (found := _rewrite(workspace, update))], stale)


def hidden_refs(workspace: Workspace, repository: Repository | None) -> list[str]:
    """Return the pages that no overview may quote: retracted, private to git, or excluded by the wiki.

    A user's own exclusions do not count, or two clones would undo each other's overviews at every sync.
    """
    index = workspace.index
    places = repository.attributes.private_places(_OVERVIEW_PLACES) if repository else []
    refs = set(refs_under(index, places))
    for target in (target for target, turn in retractions(index) if not turn):
        with suppress(MemkitError):
            refs.add(resolve(index, target)[0].ref)
    excluded = dict(flatten(workspace.settings.wiki_table)).get("capture.exclude_projects")
    for name in excluded if isinstance(excluded, list) else ():
        refs |= {page.ref for page in entries(index, Scope(project=project_name(str(name)))) if page.project}
    return sorted(refs)


def _rewrite(workspace: Workspace, update: Update) -> Rewrite | None:
    """Return None if the page is to stay as it is."""
    old = _read(workspace, update.path)
    decoded = decode(workspace.redactor.redact(update.new_page).encode() if old is None else old)
    block = derived_in(decoded.text, read_header(decoded.text).body)
    if block is None or (block.edited and block.kind == SUMMARY):
        return None
    is_generated = block.kind == OVERVIEW and (old is None or is_only_generated(parse_page(update.path, old)))
    if update.obsolete and is_generated and not _is_linked(workspace.index, update.path):
        return Rewrite(update.path, block.kind, old, None, False)
    if block.text == update.text and not block.edited:
        return None
    # Joining lines can put a value beside the name that marks it as a secret.
    new = decoded.encode(with_derived(decoded.text, block, workspace.redactor.redact(update.text)))
    return None if new == old else Rewrite(update.path, block.kind, old, new, not is_generated)


def _read(workspace: Workspace, path: str) -> bytes | None:
    with suppress(FileNotFoundError, MemkitError):  # also one that is too large, or only a placeholder
        return read_bytes(workspace.root, path)
    return None


def _is_linked(index: Index, path: str) -> bool:
    """Whether a person has linked to the page."""
    page = at_path(index, path)
    return bool(page and Links(index).incoming(page))
