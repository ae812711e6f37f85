"""A page's versions in git, followed by its id through renames and deletions."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from indexer.db.catalog import resolve, with_id
from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.header import text_of
from indexer.syntax.names import is_archived, name_key, page_name, split_ref, without_suffix
from indexer.syntax.page import Page, parse_page
from indexer.text.dates import iso
from indexer.text.printable import printable
from memkit.git.log import GitLog
from memkit.git.repository import Repository
from memkit.workspace.workspace import Workspace

_BLOBS_AT_ONCE = 200


class Version(NamedTuple):
    order: int  # 0 is the newest commit
    commit: str
    time: str
    author: str
    message: str
    path: str
    blob: str  # empty where the commit deleted the file


class Known(NamedTuple):
    """A page that is in the wiki, or was."""

    id: str
    path: str  # where it is, or last was
    exists: bool


class History:
    """Finds pages' versions, reading git's log only once. Refresh the workspace first."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._repository = Repository.find(workspace.root)

    def find(self, ref: str) -> Known:
        try:
            entry, _ = resolve(self._workspace.index, ref)
        except NotFoundError:
            if deleted := self._deleted(split_ref(ref)[0]):
                return deleted
            if not (originals := with_id(self._workspace.index, split_ref(ref)[0], archived=True)):
                raise
            entry = originals[0]
        if not entry.archived:
            return Known(entry.id or self._former_id(entry.path), entry.path, True)
        for live in with_id(self._workspace.index, entry.id):
            return Known(live.id, live.path, True)
        return self._deleted(entry.id) or Known(entry.id, "", False)

    def versions(self, page: Known) -> list[tuple[Version, bytes | None]]:
        """List a page's versions, newest first, with their bytes; None where it was deleted."""
        former = (path for path, gone in self._gone.items() if page.id and gone.id == page.id)
        paths = {page.path, *(path for path in former if not self._was_beside(path, page.path))}
        found = [version for path in paths for version in self._by_path.get(path, ())]
        if not page.id:
            found += self._before_renames(page.path)
        contents = self._contents(found)
        rows: list[tuple[Version, bytes | None]] = []
        for version in sorted(found, key=lambda version: (-version.order, bool(version.blob))):
            data = contents.get(version.blob)
            if data is not None and page.id and parse_page(version.path, data).id not in ("", page.id):
                continue  # another page had this path then
            if rows and rows[-1][0].commit == version.commit:
                rows.pop()  # the deleted half of a rename
            if (rows or version.blob) and not (rows and rows[-1][0][-2:] == version[-2:]):
                rows.append((version, data))
        return rows[::-1]

    def commit_named(self, revision: str) -> str:
        wanted = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if commit := self._repository and self._repository.attempt(*wanted):
            return commit
        raise MemkitError(f"`{revision}` is not a commit of this wiki. Pick one from `memkit history REF`.")

    def content(self, commit: str, path: str) -> bytes | None:
        return self._repository.content(commit, path) if self._repository else None

    def at(self, page: Known, commit: str) -> bytes | None:
        """Return the page as it was in that commit, under whichever name it had."""
        for path in dict.fromkeys(version.path for version, _ in self.versions(page)):
            data = self.content(commit, path)
            if data is not None and (not page.id or parse_page(path, data).id in ("", page.id)):
                return data
        return None

    def _deleted(self, name: str) -> Known | None:
        key = name_key(without_suffix(name))
        found = {
            page.id or path: Known(page.id, path, False)
            for path, page in reversed(self._gone.items())
            if key
            and key
            in map(name_key, (page.id, page.session, page.title, without_suffix(path), page_name(path)))
        }
        if len(found) > 1:
            choices = ", ".join(sorted(page.path for page in found.values())[:8])
            raise MemkitError(
                f"`{name}` could be {len(found)} deleted pages: {choices}. Give one of these paths."
            )
        for page in found.values():
            live = with_id(self._workspace.index, page.id)
            is_renamed = live and not any(self._was_beside(page.path, each.path) for each in live)
            return Known(page.id, live[0].path, True) if is_renamed else page
        return None

    def _was_beside(self, gone: str, other: str) -> bool:
        """Return whether a deleted file existed together with another, as a copy and not an earlier name."""
        mine, others = self._by_path[gone], self._by_path.get(other)
        if gone == other or not others:
            return False
        if mine[0].blob:  # its deletion is not committed yet
            return bool(others[0].blob)
        before = next((version for version in others if version.order > mine[0].order), None)
        return bool(before and before.blob)

    def _former_id(self, path: str) -> str:
        """Return the id that this path had before a person overwrote its header."""
        contents = self._contents(self._by_path.get(path, [])[:_BLOBS_AT_ONCE])
        ids = (parse_page(path, data).id for data in contents.values())
        return next((found for found in ids if found and not with_id(self._workspace.index, found)), "")

    def _before_renames(self, path: str) -> Iterator[Version]:
        """Yield the versions of a page with no id from before a commit moved its bytes unchanged."""
        seen = {path}
        while path in self._by_path:
            born = self._by_path[path][-1]
            earlier = (
                other
                for other, versions in self._by_path.items()
                if len(versions) > 1 and versions[0].commit == born.commit and versions[1].blob == born.blob
            )
            path = next((other for other in earlier if other not in seen and other in self._gone), "")
            seen.add(path)
            yield from self._by_path.get(path, ())

    @cached_property
    def _by_path(self) -> dict[str, list[Version]]:
        by_path: dict[str, list[Version]] = defaultdict(list)
        repository = self._repository
        if repository is None or repository.head() is None:
            return {}
        every_change = ("--full-history", "--topo-order", "--diff-merges=first-parent")
        commits = GitLog(repository.checkout).read(*every_change, paths=[repository.prefix or "."])
        if commits is None:
            raise MemkitError(f"git cannot read the history of {repository.root}. Run `git fsck` there.")
        for order, commit in enumerate(commits):
            author, subject = printable(commit.author.rpartition(" <")[0]), printable(commit.subject)
            for file, blob in commit.files.items():
                path = file.removeprefix(repository.prefix)
                if path.lower().endswith(".md") and not is_archived(path):
                    version = Version(order, commit.hash, iso(commit.authored), author, subject, path, blob)
                    by_path[path].append(version)
        return dict(by_path)

    @cached_property
    def _gone(self) -> dict[str, "_Gone"]:
        """What each file that no longer exists last was; the most recently changed first."""
        last = [
            next((version for version in versions if version.blob), versions[0])
            for path, versions in self._by_path.items()
            if not versions[0].blob or not (self._workspace.root / path).exists()
        ]
        gone: dict[str, _Gone] = {}
        for start in range(0, len(last), _BLOBS_AT_ONCE):
            group = last[start : start + _BLOBS_AT_ONCE]
            contents = self._contents(group)
            gone |= {
                each.path: _Gone.of(parse_page(each.path, contents.get(each.blob, b""))) for each in group
            }
        return gone

    def _contents(self, versions: Collection[Version]) -> dict[str, bytes]:
        """Return the bytes of these versions by blob, through git's filter where a path has one."""
        wanted = {version.blob: version for version in versions if version.blob}
        if self._repository is None:
            return {}
        contents = dict(self._repository.read_objects(list(wanted), skip_missing=True))
        for blob, version in wanted.items():
            if version.path in self._filtered:
                contents[blob] = self.content(version.commit, version.path) or b""
        return contents

    @cached_property
    def _filtered(self) -> Collection[str]:
        return self._repository.attributes.filters(self._by_path) if self._repository else ()


class _Gone(NamedTuple):
    id: str
    session: str
    title: str

    @classmethod
    def of(cls, page: Page) -> "_Gone":
        return cls(page.id, text_of(page.fields, "session"), page.title)
