"""`sync`, `init --from`, and what is still waiting to be pushed."""

import os
from contextlib import suppress
from dataclasses import dataclass, field

from indexer.db.catalog import entries
from indexer.errors import MemkitError
from indexer.syntax.files import decode
from memkit.format.scaffold import starting_files
from memkit.git.history import history_lock
from memkit.git.objects import Objects, beyond, differing
from memkit.git.repository import Repository
from memkit.machine.deleting import delete
from memkit.merge.tree import case_twins
from memkit.removal.scrubbing import clean_unpushed
from memkit.store.admission import JOINED
from memkit.store.change import Change, writing
from memkit.store.secrets import PRIVATE, note_private_lines, secrets_in
from memkit.sync.incoming import unsafe_paths
from memkit.sync.publishing import push_attempts, remote_of
from memkit.sync.pulling import pull
from memkit.sync.remote import OfflineError, OtherHashError, RefusedError, Remote
from memkit.sync.scanning import SecretFoundError, scan
from memkit.sync.withholding import ignore_excluded, withhold
from memkit.workspace.projects import RECORD, rows_in
from memkit.workspace.workspace import Workspace


@dataclass
class SyncReport:
    remote: str = ""  # empty where pushing is left to the user
    pulled: int = 0  # files that changed here
    pushed: int = 0  # commits
    conflicts: list[str] = field(default_factory=list)  # paths
    replayed: bool = False  # onto a history that was rewritten


def sync(workspace: Workspace, *, clean: bool = False) -> SyncReport:
    """Commit hand edits, fetch, merge, scan and push. The wiki stays writable while the network is slow."""
    if not workspace.settings["git.commit"]:
        raise MemkitError("`git.commit` is off, so git is left to you. Turn it on to use `memkit sync`.")
    remote = remote_of(workspace)
    if remote is None:
        return _without_remote(workspace)
    with history_lock(remote.repository):
        report = SyncReport(remote.address)
        try:
            if clean:
                _clean(workspace, remote, report)
            return _exchange(workspace, remote, report)
        except (OfflineError, RefusedError):
            if workspace.initialised:
                with writing(workspace, "Save changes") as change:
                    change.commit_everything()
            raise


def _clean(workspace: Workspace, remote: Remote, report: SyncReport) -> None:
    """Pull, then take secrets out of the commits that the remote is now known to lack."""
    tip = remote.fetch()
    _take_in(workspace, remote, tip, report)
    with writing(workspace, "Scrub pages") as change:
        done = clean_unpushed(change, tip)
    for path in done.changed:
        workspace.notify(f"Took a secret out of {path}.")
    if done.commits:
        workspace.notify(f"Took secrets out of unpushed commits: {done.commits:,}.")


def _exchange(workspace: Workspace, remote: Remote, report: SyncReport) -> SyncReport:
    repository = remote.repository
    for _ in push_attempts(remote):
        tip = remote.fetch()
        _check_withheld(workspace, _take_in(workspace, remote, tip, report), repository, tip)
        head = repository.head()
        if head is None or head == tip:
            break
        objects = Objects(repository)
        scan(workspace, objects, head, tip)
        if remote.push(head, tip):
            report.pushed = _commits_beyond(repository, head, tip)
            _report_surprises(workspace, objects, head, tip)
            break
    remote.follow()
    return report


def _report_surprises(workspace: Workspace, objects: Objects, head: str, tip: str | None) -> None:
    """Name the pushed files that git's own rules let through, and that a person may not expect."""
    tree = objects.tree(head)
    pushed = differing(objects.tree(tip), tree)
    for twins in case_twins(tree):
        if not pushed.isdisjoint(twins):
            workspace.notify(f"{' and '.join(twins)} are one file on macOS and Windows. Rename one.")
    tracked = objects.repository.run("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    if ignored := sorted(pushed.intersection(tracked.split("\0"))):
        workspace.notify(
            f"{ignored[0]} was pushed although it is ignored, since git already tracks it. "
            "`git rm --cached` stops that."
        )


def _take_in(workspace: Workspace, remote: Remote, tip: str | None, report: SyncReport) -> list[str]:
    """Save, then pull. Returns the files that stay uncommitted because they hold a secret."""
    pulls = []
    if tip and not remote.repository.head() and not workspace.initialised:
        # Before `writing` starts a wiki of its own, whose starting files the remote's user may have deleted.
        remote.repository.run("symbolic-ref", "HEAD", f"refs/heads/{remote.branch}")
        pulls.append(pull(workspace, remote, tip, None))
    with writing(workspace, "Save changes") as change:
        ignore_excluded(change)
        withheld = change.commit_everything()
        _keep_unsafe_paths_local(change, tip)
        pulls.append(pull(workspace, remote, tip, change))
        withhold(change, tip)
        change.message, change.needs_deriving = "Update the summaries", True
    for pulled in pulls:
        report.pulled += len(pulled.changed)
        report.conflicts += [path for path in pulled.conflicts if path not in report.conflicts]
        report.replayed |= pulled.replayed
    if tip:
        remote.follow()
    return withheld


def _keep_unsafe_paths_local(change: Change, tip: str | None) -> None:
    """Untrack unsafe paths. Other clones would drop them, which here would read as a deletion."""
    head = change.repository.head()
    if head is None or head == tip:
        return
    objects = Objects(change.repository)
    tree = objects.tree(head)
    if unsafe := unsafe_paths(tree):
        change.repository.attributes.exclude(sorted(unsafe))
        safe = {path: file for path, file in tree.items() if path not in unsafe}
        change.repository.run("update-index", "-z", "--index-info", stdin=objects.index_rows(safe, unsafe))
        change.repository.run(
            "update-ref", "HEAD", objects.commit(safe, [head], "Leave out unsafe paths"), head
        )
        for path in sorted(unsafe):
            change.workspace.notify(f"{path!r} is a link or an unsafe path, so it stays on this machine.")


def _check_withheld(workspace: Workspace, paths: list[str], repository: Repository, tip: str | None) -> None:
    """Refuse to push past a secret, or past a private block whose text is committed and not yet pushed."""
    places, redactor = [], workspace.redactor
    for path in paths:
        data = (workspace.root / path).read_bytes() if (workspace.root / path).is_file() else b""
        ours, theirs = (decode((at and repository.content(at, path)) or b"").text for at in ("HEAD", tip))
        private = note_private_lines(workspace.root, redactor, data)
        would_leave = any(line in ours and line not in theirs for line in private)
        found = [each for each in secrets_in(redactor, path, data) if would_leave or each.kind != PRIVATE]
        places += [f"{redactor.redact(path)}:{each.line} ({each.kind})" for each in found[:1]]
    if places:
        raise SecretFoundError(places)


def _without_remote(workspace: Workspace) -> SyncReport:
    with writing(workspace, "Save changes") as change:
        withheld = change.commit_everything()
        change.message, change.needs_deriving = "Update the summaries", True
    _check_withheld(workspace, withheld, change.repository, "HEAD")
    if change.repository.is_own:
        raise MemkitError(
            "Hand edits are committed, but this wiki has no remote. Add one, then sync again: "
            f'git -C "{workspace.root}" remote add origin URL'
        )
    return SyncReport()


def _commits_beyond(repository: Repository, commit: str, tip: str | None) -> int:
    return int(repository.run("rev-list", "--count", *beyond(commit, tip), "--"))


def unpushed(workspace: Workspace) -> int | None:
    """Count the commits that the remote lacked when last asked; None without a remote. No network."""
    remote = remote_of(workspace)
    if remote is None:
        return None
    head = remote.repository.head()
    return _commits_beyond(remote.repository, head, remote.last_seen()) if head else 0


def init_from(workspace: Workspace, address: str) -> SyncReport:
    """Make `address` this wiki's remote and take in what it holds. Local pages stay; none is pushed."""
    if not address.strip() or address.startswith("-"):
        raise MemkitError(f"`{address}` is not a git address. Give the remote's URL or path.")
    address = os.path.abspath(address) if os.path.exists(address) else address
    is_new, had_git = not workspace.root.exists(), os.path.lexists(workspace.root / ".git")
    repository = _own_repository(workspace)
    present = (known := Remote.of(repository)) and repository.attempt("config", f"remote.{known.name}.url")
    if present not in (None, address):
        raise MemkitError(f"{workspace.root} already has another remote. Name a new folder with --wiki.")
    if present is None:
        repository.run("remote", "add", "origin", address)
    remote = Remote(repository, address)
    report = SyncReport(remote.address)
    if present is None:
        (repository.git_dir / JOINED).touch()
    try:
        with history_lock(repository):
            tip = remote.fetch()
            if tip and present is None:
                _check_nothing_of_its_own(workspace, Objects(repository), tip)
            _take_in(workspace, remote, tip, report)
    except MemkitError as error:
        if isinstance(error, OtherHashError) and not had_git:
            delete(repository.git_dir)
            Repository.start(workspace.root, f"--object-format={error.algorithm}")
            return init_from(workspace, address)
        if is_new and not repository.head():
            with suppress(OSError):
                delete(workspace.root)
        elif present is None:
            repository.attempt("remote", "remove", "origin")
            (repository.git_dir / JOINED).unlink()
        raise
    return report


def _check_nothing_of_its_own(workspace: Workspace, objects: Objects, tip: str) -> None:
    """Refuse to join a wiki with pages that the next sync would hand to its readers."""
    tree = objects.tree(tip)
    shared = {name for name, _ in rows_in(objects.text(tree.get(RECORD)).splitlines())}
    pages = {page.path for page in entries(workspace.refresh(complete=True)) if page.project not in shared}
    pages -= tree.keys() | starting_files().keys()
    if own := pages - objects.repository.attributes.ignored(pages):
        raise MemkitError(
            f"{workspace.root} has pages outside that wiki's projects, such as {min(own)}. Join it in a new "
            "folder with --wiki; or, to publish them all, run `git remote add origin URL` here and sync."
        )


def _own_repository(workspace: Workspace) -> Repository:
    """Return the wiki's own repository, started if need be. One around it must not get the remote."""
    found = Repository.find(workspace.root)
    if found and found.is_own:
        return found
    if found and workspace.initialised:
        raise MemkitError(f"This wiki is part of {found.checkout.top}. Name a folder of its own with --wiki.")
    workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Repository.start(workspace.root)
