"""Brings a page back, from the archive or from git, as a new commit."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from indexer.db.catalog import Entry, entries, fields_of, with_id
from indexer.db.facts import facts_on, project_facts
from indexer.errors import MemkitError
from indexer.syntax.compacted import COMPACTED, without_successors
from indexer.syntax.files import decode
from indexer.syntax.names import page_name
from indexer.syntax.page import parse_page, read_bytes
from memkit.compaction.selection import first_page_id
from memkit.retention.tracking import record_use
from memkit.store.backups import drops_text
from memkit.store.change import Change, commit_leftovers, writing
from memkit.store.originals import full_text, is_compacted, original_path
from memkit.store.page_text import in_project, without_turns
from memkit.store.tombstones import Tombstones
from memkit.store.versions import History, Known
from memkit.workspace.projects import Projects
from memkit.workspace.workspace import Workspace


class Restoration(NamedTuple):
    restored: list[str]  # paths
    failures: list[str]  # a line for each page that could not be


class _Step(NamedTuple):
    page: Known
    current: bytes | None
    data: bytes
    original: bytes | None  # what the archive must hold for a version that is itself compacted


def restore_pages(workspace: Workspace, refs: Sequence[str] | None, revision: str = "") -> Restoration:
    """Restore the named pages, all or none; with `refs` None, every compacted page that can be."""
    workspace.refresh(complete=True)
    history = History(workspace)
    commit = history.commit_named(revision) if revision else ""
    pages = _compacted(workspace) if refs is None else list(dict.fromkeys(map(history.find, refs)))
    if not pages:
        commit_leftovers(workspace)
        return Restoration([], [])
    steps, failures = [], []
    with writing(workspace, "Restore pages") as change:
        for page in pages:
            try:
                steps.append(_prepare(change, history, page, commit))
            except MemkitError as error:
                if refs is not None:
                    raise
                failures.append(str(error))
        _commit_edits(change, steps)
        _unmark_earlier_facts(change, steps)
        paths = [_write(change, step) for step in steps]
        exact = (_is_exact(workspace, history, step) for step in steps)
        change.verbatim.update(compress(paths, exact))
        change.flush()
        for step in steps:
            _settle_original(change, step)
        workspace.refresh(complete=True)
        # As a use, which keeps the pages from going cold again at once.
        record_use(
            workspace, "restore", [page for step in steps for page in with_id(workspace.index, step.page.id)]
        )
        change.message = f"Restore {paths[0]}" if len(paths) == 1 else f"Restore {len(paths)} pages"
    return Restoration(paths, failures)


def _is_exact(workspace: Workspace, history: History, step: _Step) -> bool:
    """Return whether the page once read just so. One that gained turns since needs a new summary."""
    known = [data for _, data in history.versions(step.page) if data]
    if all(map(is_compacted, known)):  # git never saw the whole page
        originals = with_id(workspace.index, step.page.id, archived=True)
        known += [read_bytes(workspace.root, original.path) for original in originals]
    return step.data in known


def _unmark_earlier_facts(change: Change, steps: Sequence[_Step]) -> None:
    """Take off other pages the links to facts that go with their page, where an earlier release kept them."""
    index, restored = change.workspace.index, {step.page.path for step in steps}
    pages = [page for step in steps if not is_compacted(step.data) for page in with_id(index, step.page.id)]
    going = {fact.id: fact.project for fact in facts_on(index, pages)}
    earlier = (fact for project in set(going.values()) for fact in project_facts(index, project))
    for path in {fact.page.path for fact in earlier if fact.successor in going} - restored:
        change.edit(path, lambda text: without_successors(text, lambda link: link.anchor[1:] in going))


def _compacted(workspace: Workspace) -> list[Known]:
    pages = entries(workspace.index)
    fields = fields_of(workspace.index, pages)
    return [
        Known(page.id, page.path, True)
        for page in pages
        if page.id and (COMPACTED in fields[page.path] or _is_half_restored(workspace, page))
    ]


def _is_half_restored(workspace: Workspace, page: Entry) -> bool:
    """Return whether the page equals its archived original, as a kill can leave it."""
    originals = with_id(workspace.index, page.id, archived=True)
    return any(
        read_bytes(workspace.root, each.path) == read_bytes(workspace.root, page.path) for each in originals
    )


def _prepare(change: Change, history: History, page: Known, commit: str) -> _Step:
    workspace, name = change.workspace, page.path or page.id
    current = change.read(page.path) if page.exists else None
    original = None
    if commit:
        data = history.at(page, commit)
        if data is None:
            raise MemkitError(f"{name} is not in commit {commit[:10]}. Pick one from `memkit history`.")
        if is_compacted(data) and workspace.settings["compact.archive"]:
            is_full = current is not None and not is_compacted(current)
            original = current if is_full else full_text(workspace, history, page, current)
    elif current is None or _was_compacted(workspace, page, current):
        data = full_text(workspace, history, page, current, edits=False)
        if data and current and _may_be_edited(history, page, current, data):
            where = (
                "stay in git; see `memkit history`" if workspace.settings["git.commit"] else "are replaced"
            )
            workspace.notify(f"Any edits of yours to the compacted {name} {where}.")
        if data is None:
            raise MemkitError(
                f"The original of {name} is neither in archive/ nor in git. "
                "If its log still exists, `memkit import --again` brings its turns back."
            )
    else:
        raise MemkitError(
            f"{name} is not compacted. For an earlier version, add --to REV; see `memkit history`."
        )
    cleaned = _refiled(workspace, _without_removed(workspace, page, data))
    original = original and _refiled(workspace, _without_removed(workspace, page, original))
    return _Step(page, current, cleaned, original)


def _may_be_edited(history: History, page: Known, current: bytes, restored: bytes) -> bool:
    """Return whether the page has a line that is neither restored nor known to be the compaction's."""
    written = (
        data for version, data in history.versions(page) if data and version.message.startswith("Compact ")
    )
    known = "\n".join(decode(data).text for data in (restored, *written))
    now, before = (without_successors(text, lambda _: True) for text in (decode(current).text, known))
    return drops_text(now.encode(), before.encode())


def _refiled(workspace: Workspace, data: bytes) -> bytes:
    """Give a page the name that its project has now, if that was merged into another."""
    old, decoded = parse_page("", data).project, decode(data)
    new = Projects(workspace.root).current_name(old)
    return data if new == old else decoded.encode(in_project(decoded.text, old, new))


def _was_compacted(workspace: Workspace, page: Known, current: bytes) -> bool:
    """Return whether the page is compacted, even if a person has overwritten the header that says so."""
    has_original = bool(with_id(workspace.index, page.id, archived=True))
    return has_original or is_compacted(current) or parse_page(page.path, current).id != page.id


def _without_removed(workspace: Workspace, known: Known, data: bytes) -> bytes:
    """Remove forgotten turns and secrets, which git may still hold."""
    forgotten, page, decoded = Tombstones.in_wiki(workspace.root), parse_page(known.path, data), decode(data)
    is_forgotten_file = not known.exists and forgotten.has_version(known.path, data)
    if (
        is_forgotten_file
        or {known.id, first_page_id(page)} & forgotten.pages
        or forgotten.has_project(page.project)
    ):
        raise MemkitError(f"{known.id or known.path} was forgotten, so it cannot be restored.")
    text = without_turns(decoded.text, forgotten.turns.__contains__)
    text = workspace.redactor.redact(text) if workspace.redactor.findings(text) else text
    if text == decoded.text:
        return data
    workspace.notify(f"{known.path} comes back without what was forgotten and without secrets.")
    return decoded.encode(text)


def _commit_edits(change: Change, steps: Sequence[_Step]) -> None:
    replaced = [step.page.path for step in steps if step.current not in (None, step.data)]
    if not replaced:
        return
    if withheld := set(change.keep_hand_edits(replaced)) & set(replaced):
        raise MemkitError(f"{min(withheld)} has an edit that cannot be committed first. Run `memkit scrub`.")
    if change.workspace.settings["git.commit"] and (left := change.repository.uncommitted(replaced)):
        raise MemkitError(f"{left[0]} has changes that git does not hold yet. Commit them, then try again.")


def _write(change: Change, step: _Step) -> str:
    path = step.page.path
    if not path or (step.current is None and change.read(path) is not None):
        folder = path.rpartition("/")[0] or "sessions"
        path = change.names.free_path(
            folder, page_name(path) or parse_page("", step.data).title, step.page.id
        )
    if step.original:
        archived = original_path(change.workspace, step.page.id)
        change.keep_as_private({archived: path})
        change.replace(archived, change.read(archived), step.original)
    change.replace(path, step.current, step.data)
    return path


def _settle_original(change: Change, step: _Step) -> None:
    """Delete the archived original once the page has all of its turns again."""
    holders = with_id(change.workspace.index, step.page.id)
    if any(is_compacted(change.read(holder.path) or b"") for holder in holders):
        return  # a copy of the page still needs it
    present = {turn.id for turn in parse_page("", step.data).turns}
    forgotten = Tombstones.in_wiki(change.root).turns
    for original in with_id(change.workspace.index, step.page.id, archived=True):
        data = change.read(original.path)
        wanted = {turn.id for turn in parse_page("", data or b"").turns} - forgotten
        if not is_compacted(step.data) and wanted <= present:
            change.replace(original.path, data, None)
