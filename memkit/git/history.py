"""Rewrites a repository's history: locks it, copies commits, and deletes what no ref holds any more."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from indexer.errors import MemkitError
from memkit.git.objects import Commit, Objects
from memkit.git.repository import Repository
from memkit.machine.deleting import delete

_LOCK_SECONDS = 600
_LEFTOVERS = ("ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG", "MERGE_MSG", "SQUASH_MSG", "AUTO_MERGE")
_BRANCH = b"refs/memkit/rewrite"  # fast-import needs one; it is reset to nothing before it is written
_KEPT_HEADERS = re.compile(rb"(?m)^(?:author|committer) .*\n")
_ENCODING = re.compile(rb"(?m)^encoding .*\n")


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


def rewrite_commits(
    objects: Objects, revisions: list[str], edit: Callable[[Commit], Commit]
) -> dict[str, str]:
    """Return the new id of each commit that `edit` changes, and of its descendants. No ref is moved."""
    commits = {commit.id: commit for commit in objects.commits(*revisions)}
    marks: dict[str, bytes] = {}
    stream = []
    for commit_id, raw in objects.repository.read_objects(list(commits)):
        old = commits[commit_id]
        new = edit(old)
        if new == old and marks.keys().isdisjoint(old.parents):
            continue
        marks[commit_id] = b":%d" % (len(marks) + 1)
        head, _, message = raw.partition(b"\n\n")
        headers = _KEPT_HEADERS.findall(head + b"\n")
        if new.message == old.message:
            headers += _ENCODING.findall(head + b"\n")
        else:
            message = new.message.encode(errors="replace") + b"\n"
        stream += [b"reset %b\ncommit %b\nmark %b\n" % (_BRANCH, _BRANCH, marks[commit_id]), *headers]
        stream.append(b"data %d\n%b\n" % (len(message), message))
        for place, parent in enumerate(old.parents):
            stream.append(b"%b %b\n" % (b"merge" if place else b"from", marks.get(parent, parent.encode())))
        for path, file in sorted(new.files.items(), key=lambda item: item[1] is not None):
            action = f"M {file.mode} {file.blob}" if file else "D"
            stream.append(b'%b "%b"\n' % (action.encode(), _quoted(path)))
        stream.append(b"\nget-mark %b\n" % marks[commit_id])
    stream.append(b"reset %b\n" % _BRANCH)
    command = ("-c", "core.ignoreCase=false", "fast-import", "--quiet", "--date-format=raw-permissive")
    return dict(zip(marks, objects.repository.run(*command, stdin=b"".join(stream)).split(), strict=True))


def rewrite_tip(objects: Objects, tip: str, commits: dict[str, str], edit: Callable[[str], str]) -> str:
    """Return what a ref at `tip` must point to. An annotated tag is copied, with its message edited."""
    ((_, raw),) = objects.repository.read_objects([tip])
    if tip in commits or not (tag := re.fullmatch(rb"(?s)object (\w+)(\ntype .*?\n)(?:\n(.*))?", raw)):
        return commits.get(tip, tip)
    target, text = tag[1].decode(), (tag[3] or b"").decode(errors="replace").rstrip()
    moved, message = rewrite_tip(objects, target, commits, edit), edit(text)
    if (moved, message) == (target, text):
        return tip
    copy = b"object %b%b\n%b\n" % (moved.encode(), tag[2], message.encode(errors="replace"))
    return objects.repository.run("hash-object", "-t", "tag", "-w", "--stdin", stdin=copy)


def _quoted(path: str) -> bytes:
    return re.sub(rb'[\x00-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], os.fsencode(path))
