"""Keeps out of a push what was withdrawn, excluded or ignored after it was committed.

The commits that the remote lacks are cleaned as `scrub --history` would clean them. An excluded or ignored
page counts as forgotten for all that git tracks, and itself stays on this machine.
"""

from functools import cache

from indexer.db.catalog import entries, fields_of, with_id
from indexer.syntax.page import parse_page
from memkit.git.history import purge
from memkit.git.objects import Objects, beyond, differing, is_page
from memkit.merge.tree import changed_pages, page_id
from memkit.removal.cleaning import Cleaner
from memkit.removal.edits import apply_edits, planned_edits
from memkit.removal.scrubbing import redactor_of_history, rewrite_of
from memkit.store.backups import Backups
from memkit.store.change import Change
from memkit.store.secrets import PRIVATE_LINES
from memkit.store.tombstones import Tombstones, page_line, project_line, turn_line, version_line
from memkit.workspace.projects import RECORD, rows_in


def ignore_excluded(change: Change) -> set[str]:
    """Have git ignore the pages that the settings exclude, for as long as they do. Return their paths."""
    workspace, paths = change.workspace, set()
    if workspace.settings["capture.exclude_projects"] or workspace.settings["capture.exclude_paths"]:
        index = workspace.refresh(complete=True)
        pages = entries(index)
        pages += [original for page in pages for original in with_id(index, page.id, archived=True)]
        folders = {path: str(header.get("folder") or "") for path, header in fields_of(index, pages).items()}
        is_out = cache(workspace.is_excluded)
        sessions = [page for page in pages if folders[page.path]]
        paths = {page.path for page in sessions if is_out(folders[page.path], page.project)}
        # A project's other pages go with its name, or with the last of its sessions.
        emptied = {page.project for page in sessions} - {p.project for p in sessions if p.path not in paths}
        paths |= {p.path for p in pages if p.project and (p.project in emptied or is_out("", p.project))}
    change.repository.attributes.exclude_for_now(paths)
    return paths


def withhold(change: Change, tip: str | None) -> None:
    """Clean the commits that `tip` lacks. Call it under both locks, with `tip` merged."""
    workspace, repository = change.workspace, change.repository
    if repository.head() in (None, tip):
        return
    revisions = beyond("HEAD", tip)
    if local := _local_text(change, revisions, tip):
        _keep_local(change, Tombstones(local))
    redactor = redactor_of_history(workspace) if (workspace.root / PRIVATE_LINES).exists() else None
    forgotten = Tombstones.in_wiki(workspace.root).lines
    if local or redactor or forgotten:
        rewrite = rewrite_of(change, revisions, redactor, local)
        if rewrite.affected:
            rewrite.apply_after(tip)
            if forgotten:  # no other clone's `scrub --history` could reach the old commits any more
                purge(repository)
    if not change.commits.withheld:
        (workspace.root / PRIVATE_LINES).unlink(missing_ok=True)


def _local_text(change: Change, revisions: list[str], tip: str | None) -> set[str]:
    """Untrack the ignored pages that the remote lacks. Return tombstones for all that must stay here."""
    repository, objects = change.repository, Objects(change.repository)
    excluded = ignore_excluded(change)
    ours, theirs = objects.tree(repository.head()), objects.tree(tip)
    files = [item for commit in objects.commits(*revisions) for item in commit.files.items()]
    present = {path for path, _ in files if is_page(path) and (change.root / path).is_file()}
    ignored = repository.attributes.matching_ignore_rules(present, "--no-index")
    if not ignored:
        return set()
    published = changed_pages(objects, theirs, differing(ours, theirs) | ignored)
    index, lines, new = change.workspace.refresh(complete=True), set(), set()
    for path, file in ((path, file) for path, file in files if file and path in ignored):
        known = page_id(objects, path, file)
        there = published.get((known, False))
        if there and path in excluded:  # the session went on after its last push
            now, then = (parse_page(path, objects.read(each)).turns for each in (file, there.file))
            lines |= {turn_line(turn) for turn in {t.id for t in now} - {t.id for t in then} - {""}}
        elif not there and path not in theirs:
            is_whole = known and ignored.issuperset(page.path for page in with_id(index, known))  # no copy
            lines.add(page_line(known) if is_whole else version_line(path, objects.read(file)))
            new.add(path)
    if new & ours.keys():
        repository.commit(new, "Leave out pages", removed=new)
        change.workspace.notify(f"Not pushed, as excluded or ignored: {min(new)}, of {len(new):,} in all.")
    shared = {name for name, _ in rows_in(objects.text(theirs.get(RECORD)).splitlines())}
    shared |= {page.project for page in entries(index) if page.path not in excluded or page.path in theirs}
    unshared = {page.project for page in entries(index) if page.path in new} - shared - {""}
    return lines | set(map(project_line, unshared))


def _keep_local(change: Change, tombstones: Tombstones) -> None:
    """Take what is derived from that text, such as links and facts, out of the files that git tracks."""
    edits = planned_edits(change.root, Cleaner(tombstones))
    tracked = change.repository.committed_blobs().keys() - change.commits.withheld
    edits, backups = [edit for edit in edits if edit.path in tracked], Backups(change.workspace)
    for edit in edits:
        if is_page(edit.path):
            backups.save(edit.path, edit.old)
    apply_edits(change, edits)
    change.commit("Leave out what stays on this machine")
