"""Works out which summaries and overviews a change has outdated, and what each should say now."""

import zlib
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from indexer.db.outcomes import commonest, keys_of, newest, overview_paths, session_months, ties_with
from indexer.syntax.derived import checksum_of
from indexer.syntax.outcome import PLAN
from indexer.syntax.ties import FILE, WORK_KINDS, kind_of
from memkit.format.filenames import Names
from memkit.format.scaffold import overview_page
from memkit.knowledge.accounts import Account, Accounts
from memkit.knowledge.home import home_overview
from memkit.knowledge.lines import Linker
from memkit.knowledge.listings import latest_sessions
from memkit.knowledge.pieces import Piece, pieces_around
from memkit.knowledge.project import Project, project_overview
from memkit.knowledge.stories import file_overview, work_overview
from memkit.knowledge.summaries import summary_of

_RECENT_SESSIONS = 100  # whose pieces of work a project's page lists
_FEWEST_CHANGES = 3
_MOST_FILES = 200
_LONGEST_NAME = 70


class Update(NamedTuple):
    path: str
    text: str  # for the page's block
    new_page: str = ""  # the page to put it in, if there is none yet
    obsolete: bool = False  # the page can go, if it holds nothing of a person's


def updates_for(
    accounts: Accounts, names: Names, stale: Mapping[str, Collection[str]], hubs: Mapping[str, list[str]]
) -> Iterator[Update]:
    """`stale` has the keys that changed, and `hubs` the pages that show an overview; both by project."""
    for project, keys in sorted(stale.items()):
        accounts.drop_read()
        pieces = pieces_around(accounts, project, keys)
        yield from _summaries(accounts, project, pieces)
        if hubs.get(project):
            yield from _ProjectPages(accounts, names, project).updates(keys, pieces, hubs[project])
        elif not session_months(accounts.index, project, accounts.hidden):
            left = overview_paths(accounts.index, project).values()
            yield from (Update(path, "", obsolete=True) for paths in left for path in paths)
    for home in newest(accounts.index, "home", None, (), -1) if stale else ():
        yield Update(home.path, home_overview(Linker(home.path), accounts))


def _summaries(accounts: Accounts, project: str, pieces: list[Piece]) -> Iterator[Update]:
    for piece in pieces:
        for session in (session for session in piece.sessions if session.summary is not None):
            planners = _planners(accounts, project, piece, session) if len(piece.sessions) > 1 else []
            text = summary_of(session.outcome, session.page.path, [planner.page for planner in planners])
            if checksum_of(text) != session.summary:
                yield Update(session.page.path, text)


def _planners(accounts: Accounts, project: str, piece: Piece, session: Account) -> list[Account]:
    """Return the session, if it is another, in which a plan of this one first stood."""
    if not any(kind_of(key) == PLAN for key in piece.keys):
        return []
    plans = [key for _, key in keys_of(accounts.index, [session.page]) if kind_of(key) == PLAN]
    ties = sorted(
        ties_with(accounts.index, project, plans), key=lambda tie: (tie.quotes[0].time, tie.session)
    )
    return [first for first in accounts.of(tie.session for tie in ties)[:1] if first != session]


class _ProjectPages:
    """A project's page, and those of its pieces of work and its most-changed files."""

    def __init__(self, accounts: Accounts, names: Names, project: str) -> None:
        self._accounts = accounts
        self._names = names
        self._project = project
        self._existing = overview_paths(accounts.index, project)
        self._paths: dict[str, str] = {}  # of the pages that stay or are new, by key
        self._new: dict[str, str] = {}  # by path: the page around the block

    def updates(self, stale: Collection[str], pieces: list[Piece], hubs: list[str]) -> Iterator[Update]:
        accounts, index = self._accounts, self._accounts.index
        latest = (session.page for session in latest_sessions(accounts, self._project, _RECENT_SESSIONS))
        recent = pieces_around(accounts, self._project, (key for _, key in keys_of(index, latest)))
        recent = [piece for piece in recent if len(piece.sessions) > 1]
        unwritten = [piece for piece in recent if piece.keys[0] not in self._existing and piece not in pieces]
        yield from self._work(stale, pieces + unwritten)
        # Pieces are at most half as many as the sessions, so all overviews together are fewer.
        room = min(_MOST_FILES, sum(session_months(index, self._project, accounts.hidden).values()) // 3)
        files = commonest(index, self._project, FILE, accounts.hidden, _FEWEST_CHANGES, room)
        yield from self._files(stale, files)
        paths = {key: found[0] for key, found in self._existing.items()} | self._paths
        for hub in hubs:
            project = Project(self._project, Linker(hub), accounts, recent, files, paths)
            yield Update(hub, project_overview(project))

    def _work(self, stale: Collection[str], pieces: list[Piece]) -> Iterator[Update]:
        successors: dict[str, tuple[str, str]] = {}
        for piece in sorted((piece for piece in pieces if len(piece.sessions) > 1), key=lambda p: p.keys[0]):
            path = self._place(piece.keys[0], "work", piece.title, piece.title)
            successors |= dict.fromkeys(piece.keys, (piece.title, path))
            yield Update(path, work_overview(Linker(path), piece), self._new.get(path, ""))
        touched = {*stale, *(key for piece in pieces for key in piece.keys)}
        for key in sorted(key for key in touched & self._existing.keys() if kind_of(key) in WORK_KINDS):
            for path in self._spare_pages(key):
                text = f"Now part of {Linker(path).link(*successors[key])}." if key in successors else ""
                yield Update(path, text, obsolete=True)

    def _files(self, stale: Collection[str], files: Mapping[str, int]) -> Iterator[Update]:
        due = {key for key in files if key in stale or key not in self._existing}
        ties = ties_with(self._accounts.index, self._project, due)
        sessions = {session.page.ref: session for session in self._accounts.of(tie.session for tie in ties)}
        for key in sorted(files):
            file = key.partition(":")[2]
            path = self._place(key, "files", _page_name_for(file), file)
            changes = {
                tie.session: (sessions[tie.session], next(iter(self._accounts.standing(tie.quotes)), None))
                for tie in (ties if key in due else ())
                if tie.key == key and tie.session in sessions
            }
            if changes:
                yield Update(
                    path, file_overview(Linker(path), list(changes.values())), self._new.get(path, "")
                )
        for key in sorted(key for key in self._existing if kind_of(key) == FILE):
            yield from (Update(path, "", obsolete=True) for path in self._spare_pages(key))

    def _place(self, key: str, folder: str, name: str, title: str) -> str:
        """Return the path of the page about `key`, wherever a person has moved it."""
        if key in self._existing:
            self._paths[key] = self._existing[key][0]
        else:
            path = self._names.free_path(f"projects/{self._project}/{folder}", name, _tag(key))
            self._paths[key], self._new[path] = path, overview_page(self._project, key, title)
        return self._paths[key]

    def _spare_pages(self, key: str) -> list[str]:
        return [path for path in self._existing[key] if path != self._paths.get(key)]


def _page_name_for(file: str) -> str:
    """Return a name that starts with the file's own, and that no other file is likely to get."""
    folder, _, name = file.rpartition("/")
    if len(file) > _LONGEST_NAME:
        return f"{name[: _LONGEST_NAME - 5]} ({_tag(file)})"
    return f"{name} ({folder or 'top'})"


def _tag(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"
