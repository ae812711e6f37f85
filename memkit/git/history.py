"""Locks a repository's history, and deletes what no ref holds any more."""

from collections.abc import Iterator
from contextlib import contextmanager

from indexer.errors import MemkitError
from memkit.git.repository import Repository
from memkit.machine.deleting import delete

_LOCK_SECONDS = 600
_LEFTOVERS = ("ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "MERGE_MSG", "SQUASH_MSG", "AUTO_MERGE")


@contextmanager
def history_lock(repository: Repository) -> Iterator[None]:
    """Allow one sync or rewrite at a time. Take it before the wiki's lock, never after."""
    from filelock import FileLock, Timeout

    lock = FileLock(repository.git_dir / "memkit-history")
    try:
        lock.acquire(timeout=_LOCK_SECONDS, poll_interval=0.02)
    except Timeout:
        raise MemkitError(f"Another memkit is still syncing {repository.root}. Try again later.") from None
    try:
        yield
    finally:
        lock.release()


def refs_of(repository: Repository, *prefixes: str) -> dict[str, str]:
    """Return what each ref points to, symbolic refs left out."""
    listing = repository.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *prefixes)
    return {row[0]: row[1] for row in map(str.split, listing.splitlines()) if len(row) == 2}


def drop_remote_refs(repository: Repository, keep: str = "") -> None:
    listing = repository.run("for-each-ref", "--format=%(refname)", "refs/remotes").split()
    commands = "".join(f"delete {name}\n" for name in listing if name != keep)
    repository.run("update-ref", "--no-deref", "--stdin", stdin=commands.encode(errors="surrogateescape"))


def purge(repository: Repository) -> None:
    """Delete every object that no ref holds, and the reflogs. Call it under the wiki's lock."""
    for name in _LEFTOVERS:
        (repository.git_dir / name).unlink(missing_ok=True)
    logs = repository.git_dir / "logs"
    for log in logs.rglob("*"):
        if log.is_file() and log != logs / "refs" / "stash":  # that log is the list of stashes
            log.unlink()
    if (repository.git_dir / "reftable").is_dir():  # which holds the same things in its tables
        for name in ("ORIG_HEAD", "AUTO_MERGE"):
            repository.attempt("update-ref", "--no-deref", "-d", name)
        if logged := set(repository.run("reflog", "list").split()) - {"refs/stash"}:
            repository.run("reflog", "expire", "--expire=all", *sorted(logged))
        repository.run("pack-refs", "--all")
    repository.run("repack", "-a", "-d", "-q")
    repository.run("prune", "--expire=now")
    graphs = repository.git_dir / "objects" / "info"  # caches that would name the deleted commits
    for graph in graphs.glob("commit-graph*"):
        delete(graph)
