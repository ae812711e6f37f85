"""Putting a session's turns on its page, which a person may have edited, moved or deleted."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Literal, NamedTuple

from indexer.db.catalog import has_sessions, with_id
from indexer.db.document import content_checksum, describe
from indexer.db.refresh import Intake
from indexer.syntax.files import stamp
from indexer.syntax.header import is_true, read_header, text_of
from indexer.syntax.names import page_name, wikilink
from indexer.syntax.page import Page, read_page
from indexer.syntax.turns import CLIENT, RECAP, join_blocks, parse_turns
from indexer.text.dates import iso
from memkit.format.headers import Value, render_header, set_fields
from memkit.format.ids import session_page_id
from memkit.format.titles import MEMKIT, TITLED_BY, UNTITLED, may_retitle, retitled, session_title, title_mark
from memkit.importing.appending import files_fields, said_under_other_ids, with_turns
from memkit.importing.drafts import Draft, Wanted, drafts_of
from memkit.importing.reading import BATCH_CHARACTERS, Block
from memkit.importing.rereading import may_differ, reread
from memkit.sources.model import Session
from memkit.store.change import Change
from memkit.store.page_text import with_fields
from memkit.store.records import Imported, text_check
from memkit.store.retitling import rename_after_title
from memkit.store.tombstones import Tombstones
from memkit.workspace.workspace import Workspace

Outcome = Literal["new", "updated", "unchanged", "deleted"]

_EXPORT = "export"


class Arrival(NamedTuple):
    """Turns read from one log."""

    session: Session
    project: str
    blocks: list[Block]
    modified: float  # the log's time, for a session that tells none
    resumed: bool  # the read began where an earlier one stopped
    draft: Draft | None = None  # of a page with these turns, if a worker has made one


class SessionPages:
    """Creates and extends session pages. Without a `change` it is a dry run."""

    def __init__(self, workspace: Workspace, change: Change | None, *, again: bool = False) -> None:
        self._workspace = workspace
        self._change = change
        self._again = again
        self._paths: dict[str, str] = {}  # by id: pages of this run, which the index has not seen
        self._full_parts: dict[str, set[str]] = {}  # turn ids by path
        self._intact: dict[str, bool] = {}  # by session
        self._read_again: dict[str, Block] = {}  # for the log that is being read
        self.begun: set[str] = set()  # sessions that no finished import has recorded
        self.had_pages = workspace.root.is_dir() and has_sessions(workspace.index)
        self.intake = Intake(workspace.index)
        self.imported = Imported(workspace.root)
        self.forgotten = Tombstones.in_wiki(workspace.root)

    def path_of(self, page_id: str) -> str | None:
        if page_id in self._paths or not self.had_pages:
            return self._paths.get(page_id)
        return next((entry.path for entry in with_id(self._workspace.index, page_id)), None)

    def add(self, arrival: Arrival) -> Outcome:
        first_id = session_page_id(arrival.session.agent, arrival.session.id)
        recorded, paths = self.imported.turns(first_id), self._parts(arrival.session)
        if first_id in self.forgotten.pages or (recorded and not paths and not self._again):
            return "deleted"
        blocks = {block.id: block for block in self._allowed(arrival, paths, recorded)}
        for block in blocks.values():
            if block.id in recorded and may_differ(block, recorded[block.id]):
                self._read_again[block.id] = block
        arrival = arrival._replace(blocks=list(blocks.values()))
        unseen = [block for block in arrival.blocks if self._again or block.id not in recorded]
        unseen = [block for block in unseen if block.speaker != CLIENT]
        outcome: Outcome = "unchanged"
        if unseen and not recorded:
            self.begun.add(first_id)
        if unseen and not paths:
            self._create(arrival, unseen, 1)
            outcome = "new"
        elif unseen and (self._change or first_id not in self._paths):
            outcome = self._extend(arrival, paths, unseen, recorded)
        # Only now: a turn that is recorded and not on its page counts as deleted.
        self.imported.add(first_id, {block.id: block.check for block in unseen if block.id not in recorded})
        return outcome

    def reread(self, session: Session, rewound: frozenset[str]) -> bool:
        """Update the session's earlier turns once its log is read. Return whether any changed."""
        blocks, self._read_again = self._read_again, {}
        first_id = session_page_id(session.agent, session.id)
        marked = self._mark_unattended(session, first_id)
        if not (blocks or rewound) or (not self._change and first_id in self._paths):
            return marked
        checks, changed = self.imported.turns(first_id), marked
        update = partial(reread, blocks=blocks, checks=checks, rewound=rewound)
        for path in self._parts(session).values():
            before = read_page(self._workspace.root, path).text
            if (after := update(before)) != before:
                changed = True
                if self._change:
                    self._change.skip_backup([path])  # only what memkit wrote, and nobody edited, changes
                    self._change.edit(path, update)
                    if path == self.path_of(first_id):  # its title may be the client's text
                        self._retitle(self._change, read_page(self._workspace.root, path), session, [])
                old = {turn.id: turn.text for turn in parse_turns(before)}
                narrowed = (turn for turn in parse_turns(after) if turn.id and turn.text != old[turn.id])
                self.imported.add(first_id, {turn.id: text_check(turn.text) for turn in narrowed})
        return changed

    def _mark_unattended(self, session: Session, first_id: str) -> bool:
        """Bring the header's `unattended` up to date, unless a person has set it to false."""
        if session.unattended is None or not self._change or not (path := self.path_of(first_id)):
            return False
        header = read_page(self._workspace.root, path).header
        fields = header.fields
        is_stale = "unattended" not in fields if session.unattended else is_true(fields, "unattended")
        if not is_stale or header.problem:
            return False
        for part in self._parts(session).values():
            self._change.edit(part, partial(with_fields, changes={"unattended": session.unattended or None}))
        return True

    def _allowed(self, arrival: Arrival, paths: dict[int, str], recorded: dict[str, str]) -> Iterator[Block]:
        """Yield the blocks, less those that would repeat another page or bring back what was removed."""
        session = arrival.session
        original = session_page_id(*session.copied_from)
        has_original = session.copied_from[1] and self.imported.has(original)
        for block in arrival.blocks:
            if block.id in self.forgotten.turns:
                self._intact[session.id] = False
            elif block.speaker == RECAP and block.id not in recorded:
                if session.id not in self._intact:
                    self._intact[session.id] = self._is_intact(paths, recorded)
                if self._intact[session.id]:
                    yield block
            elif not (block.copied and has_original):
                yield block

    def _is_intact(self, paths: dict[int, str], recorded: dict[str, str]) -> bool:
        """Whether every imported turn is on the pages, unedited. Else a recap may retell what was removed."""
        turns = (turn for path in paths.values() for turn in read_page(self._workspace.root, path).turns)
        return recorded.keys() <= {
            turn.id for turn in turns if recorded.get(turn.id) == text_check(turn.text)
        }

    def _parts(self, session: Session) -> dict[int, str]:
        """Return the session's pages by their number: a very long one has several."""
        paths = {}
        for part in count(1):
            if path := self.path_of(session_page_id(session.agent, session.id, part)):
                paths[part] = path
            elif part > max(paths, default=0) + 1 or not self.had_pages:  # one may have been deleted
                break
        return paths

    def _extend(
        self, arrival: Arrival, paths: dict[int, str], unseen: list[Block], recorded: dict[str, str]
    ) -> Outcome:
        last = max(paths)
        page = read_page(self._workspace.root, paths[last])
        present = _turn_ids(page, recorded)
        arriving = {block.id for block in unseen}
        for part in paths.keys() - {last}:  # after a kill, the pages are ahead of the record
            present |= self._turn_ids_of_part(paths[part], recorded) & arriving
        if not arrival.resumed and (arrival.session.secondhand or text_of(page.fields, "source") == _EXPORT):
            present |= said_under_other_ids(page, arrival.blocks)
        unseen = [block for block in unseen if block.id not in present]
        if not unseen:
            return "unchanged"
        if len(page.text) >= BATCH_CHARACTERS:
            self._turn_ids_of_part(page.path, recorded, page)
            self._create(arrival._replace(project=page.project or arrival.project), unseen, last + 1)
        elif self._change:
            self._change.edit(
                paths[last], lambda text: with_turns(text, arrival.blocks, unseen, arrival.session.branches)
            )
            self._retitle(self._change, page, arrival.session, unseen)
        return "updated"

    def _turn_ids_of_part(self, path: str, recorded: dict[str, str], page: Page | None = None) -> set[str]:
        """Return the page's turns that may still arrive. Keeping all would take memory."""
        if path not in self._full_parts:
            held = _turn_ids(page or read_page(self._workspace.root, path), recorded)
            self._full_parts[path] = {turn for turn in held if self._again or turn not in recorded}
        return self._full_parts[path]

    def _create(self, arrival: Arrival, blocks: list[Block], part: int) -> None:
        session, project = arrival.session, arrival.project
        page_id = session_page_id(session.agent, session.id, part)
        if self._change is None:
            self._paths[page_id] = page_id
            return
        times = [block.time for block in blocks if block.time]
        fallback = iso(session.started or datetime.fromtimestamp(arrival.modified, UTC))
        started = min(times, default=fallback)
        previous = self.path_of(session_page_id(session.agent, session.id, part - 1)) if part > 1 else None
        draft = self._draft(arrival, blocks, part)
        fields: dict[str, Value | None] = {
            "type": "session",
            "id": page_id,
            "title": draft.title,
            TITLED_BY: title_mark(_title_author(session), draft.title),
            "date": started[:10],
            "started": started,
            "ended": max(times, default=started),
            "agent": session.agent,
            "model": session.model,
            "project": project,
            "branch": session.branch,
            "branches": session.branches if len(session.branches) > 1 else None,
            "commit": session.commit,
            "folder": self._workspace.redactor.redact(session.cwd),
            "session": session.id,
            "source": _EXPORT if session.secondhand else None,
            "unattended": session.unattended or None,
            "up": self._change.link_to_project(project) if project else None,
            "parent": _link_to(previous) if previous else None,
            **files_fields(draft.files),
        }
        folder = f"sessions/{project or 'general'}/{started[:7]}"
        path = self._change.names.free_path(folder, f"{started[:10]} {draft.title}", page_id)
        header = render_header(fields)
        data = header.encode() + draft.text
        if previous:
            self._change.keep_as_private({path: previous})
        self._change.create(path, data)
        self._paths[page_id] = path
        with suppress(FileNotFoundError):
            seen = stamp(os.stat(os.path.join(self._workspace.root, path)))
            page = Page(path, header, read_header(header), [])
            self.intake.add(describe(page, seen, content_checksum(data), "", draft.content))

    def _draft(self, arrival: Arrival, blocks: list[Block], part: int) -> Draft:
        """Return the worker's draft if it has just these turns. A later part takes the first one's title."""
        session, made = arrival.session, arrival.draft
        if made and part == 1 and made.turns == [block.id for block in blocks]:
            return made
        first = self.path_of(session_page_id(session.agent, session.id)) if part > 1 else None
        title = read_page(self._workspace.root, first).title if first else session.title or UNTITLED
        wanted = Wanted(session, blocks, f"{title} (part {part})" if part > 1 else "")
        return drafts_of([wanted], self._workspace.redactor.redact)[0]

    def _retitle(self, change: Change, page: Page, session: Session, unseen: list[Block]) -> None:
        """A session is first captured after its first prompt, which may be "hi"."""
        author = _title_author(session)
        if "compacted" in page.fields or not page.derived or not may_retitle(page, author):
            return
        turns = [*page.turns, *parse_turns(join_blocks([block.markdown for block in unseen]))]
        title = session.title or session_title(turns, text_of(page.fields, "branch"))
        if (title := self._workspace.redactor.redact(title)) != page.title:
            change.skip_backup([page.path])  # the title that goes is memkit's or the client's
            change.edit(page.path, lambda text: retitled(text, title, author))
            self._paths[page.id] = rename_after_title(change, page, title)

    def link(self, child_id: str, parent_id: str) -> None:
        """Point a new page at the session that it continues or was forked from."""
        if not self._change or child_id == parent_id:
            return
        child, parent = self.path_of(child_id), self.path_of(parent_id)
        if child and parent and (child_id in self._paths or self._lacks_link(child, parent)):
            self._change.edit(child, lambda text: set_fields(text, {"parent": _link_to(parent)}))

    def _lacks_link(self, child: str, parent: str) -> bool:
        """Whether neither page links to the other, as after a killed import."""
        own, other = (read_page(self._workspace.root, path).header for path in (child, parent))
        return not (
            own.problem or "parent" in own.fields or text_of(other.fields, "parent") == _link_to(child)
        )


def _title_author(session: Session) -> str:
    return CLIENT if session.title else MEMKIT


def _link_to(path: str) -> str:
    return wikilink(path, page_name(path))


def _turn_ids(page: Page, recorded: dict[str, str]) -> set[str]:
    """Return the page's turn ids. A compacted page counts as holding all that it was given."""
    return {turn.id for turn in page.turns} | (recorded.keys() if "compacted" in page.fields else set())
