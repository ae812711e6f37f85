"""`forget`: takes a page, a turn or a project out of the wiki for good."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from indexer.db.catalog import Entry, Scope, entries, of_session, resolve, with_id
from indexer.db.facts import facts_on, facts_with_ids
from indexer.errors import MemkitError, NotFoundError
from indexer.graph.links import Links
from indexer.syntax.derived import without_block
from indexer.syntax.facts import TOPIC, fact_lines
from indexer.syntax.files import lines_of
from indexer.syntax.header import text_of
from indexer.syntax.names import is_archived, split_ref
from indexer.syntax.page import Page, parse_page, read_bytes, read_page
from memkit.format.folders import OVERVIEWS_FOLDER
from memkit.format.topics import without_facts
from memkit.git.objects import is_page
from memkit.removal import traces
from memkit.removal.cleaning import Cleaner, Content
from memkit.removal.edits import Edit, apply_edits, planned_edits, working_files
from memkit.store.backups import backups_of
from memkit.store.change import writing
from memkit.store.originals import full_text, is_compacted
from memkit.store.overviews import delete_overviews
from memkit.store.page_text import FORGOTTEN_MARK, squeezed
from memkit.store.tombstones import FORGOTTEN, Tombstones, page_line, project_line, turn_line, version_line
from memkit.store.versions import History, Known
from memkit.workspace.identity import project_name
from memkit.workspace.projects import RECORD as PROJECTS
from memkit.workspace.projects import Projects
from memkit.workspace.workspace import Workspace

# A text with fewer letters is repeated by chance.
_QUOTED_LETTERS = 24
_ID = re.compile(r"[\w-]+")


class Target(NamedTuple):
    ref: str = ""
    project: str = ""


@dataclass
class Forgetting:
    """The paths that a `forget` touches."""

    removed: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    cited_by: list[str] = field(default_factory=list)
    quoted_by: list[str] = field(default_factory=list)  # still hold the words, as text of their own
    logs: list[str] = field(default_factory=list)


def plan_forgetting(workspace: Workspace, target: Target) -> Forgetting:
    return _Plan(workspace, target).outcome


def forget(workspace: Workspace, target: Target) -> Forgetting:
    workspace.require()
    with writing(workspace, "Forget") as change:
        delete_overviews(change)
        plan = _Plan(workspace, target)
        change.message = f"Forget {plan.what}"
        change.append_lines(FORGOTTEN, sorted(plan.lines - Tombstones.in_wiki(workspace.root).lines))
        apply_edits(change, plan.edits)
        traces.erase(workspace)
    return plan.outcome


class _Plan:
    def __init__(self, workspace: Workspace, target: Target) -> None:
        self._workspace = workspace
        self._index = workspace.refresh(complete=True)
        self._history = History(workspace)
        self._pages: list[Entry] = []
        self._turn = ""
        self._texts: list[str] = []
        self._originals: list[Content] = []
        self._twins: set[str] = set()  # stay, though they share an id with a file that goes
        self._spared: set[str] = set()
        self.lines: set[str] = set()
        if target.project:
            self._add_project(project_name(target.project))
        else:
            self._add_ref(target.ref)
        self.what = "a project" if target.project else "a turn" if self._turn else "a page"
        cleaner = Cleaner(Tombstones(self.lines), spared=self._spared)
        self.edits = planned_edits(workspace.root, cleaner, self._originals)
        self.outcome = self._outcome(self.edits)

    def _add_ref(self, ref: str) -> None:
        try:
            entry, self._turn = resolve(self._index, ref)
        except NotFoundError:
            return self._add_deleted(ref)
        entry = next(iter(with_id(self._index, entry.id)), entry) if entry.archived else entry
        if self._turn:
            return self._add_turn(entry)
        parts = [part for part in of_session(self._index, entry.session) if part.agent == entry.agent]
        is_bare_copy = entry.type == "session" and not entry.id and any(part.id for part in parts)
        if is_bare_copy or len(with_id(self._index, entry.id)) > 1:
            return self._add_copy(entry.id, entry.path)
        pages = [entry, *(parts if entry.type == "session" else ())]
        for page in pages:
            self._add_page(page)
        inherited = {turn.id for parent in self._ancestors(pages) for turn in self._uncompacted(parent).turns}
        own = {turn.id for page in pages for turn in self._uncompacted(page).turns} - inherited - {""}
        self.lines |= {turn_line(turn) for turn in own if entry.type == "session"}
        return None

    def _add_deleted(self, ref: str) -> None:
        """Add a page that a person deleted, which git's history and other clones still hold."""
        page = self._history.find(ref)
        self._turn = split_ref(ref)[1]
        versions = [(version, data) for version, data in self._history.versions(page) if data]
        if self._turn:
            if not self._once_had_turn(page):
                raise NotFoundError(f"{page.path} never had a turn `{self._turn}`. Check the ref.")
            self.lines.add(turn_line(self._turn))
        elif not page.exists and with_id(self._index, page.id):
            self._add_copy(page.id, page.path)
        else:
            self._add_versions(page)
            last = parse_page(page.path, versions[0][1] if versions else b"")
            facts = {
                turn_line(fact.id) for fact in fact_lines(last) if not facts_with_ids(self._index, [fact.id])
            }
            self.lines |= facts if last.type == TOPIC else {page_line(page.id)} if page.id else set()
        self._originals += [Content(version.path, data) for version, data in versions[:1]]

    def _add_copy(self, page_id: str, path: str) -> None:
        """Add one file alone. Its id and its turns belong to another page too."""
        versions = self._history.versions(Known(page_id, path, True))
        self.lines |= {version_line(path, data) for each, data in versions if data and each.path == path}
        self._add_file(path)
        self._twins |= {other.path for other in with_id(self._index, page_id)} - {path}

    def _add_file(self, path: str) -> None:
        root = self._workspace.root
        for each in (path, *backups_of(root, path)):
            if (root / each).is_file():
                self.lines.add(version_line(each, read_bytes(root, each)))

    def _add_page(self, entry: Entry) -> None:
        self._pages.append(entry)
        if entry.type == TOPIC:  # a later topic of this name gets the same id
            self.lines |= {turn_line(fact.id) for fact in facts_on(self._index, [entry])}
            self._add_file(entry.path)
        elif entry.id:
            self.lines.add(page_line(entry.id))
        else:
            self._add_file(entry.path)
        if entry.type != "session":  # a page that a person wrote may have had no id at first
            self._add_versions(Known(entry.id, entry.path, True))

    def _add_versions(self, page: Known) -> None:
        """Add each of the page's versions in git that has no id, or is a topic's."""
        for version, data in self._history.versions(page):
            if data and (not (then := parse_page(version.path, data)).id or then.type == TOPIC):
                self.lines.add(version_line(version.path, data))

    def _add_turn(self, entry: Entry) -> None:
        self._pages.append(entry)
        pages = [self._uncompacted(entry), read_page(self._workspace.root, entry.path)]
        self._texts = [turn.text for page in pages for turn in page.turns if turn.id == self._turn]
        is_fact = bool(facts_with_ids(self._index, [self._turn]))
        if not self._texts and not is_fact and not self._once_had_turn(Known(entry.id, entry.path, True)):
            raise NotFoundError(
                f"{entry.path} has no turn `{self._turn}`. `memkit show {entry.ref}` gives each turn's id."
            )
        self.lines.add(turn_line(self._turn))

    def _once_had_turn(self, page: Known) -> bool:
        versions = (parse_page("", data or b"") for _, data in self._history.versions(page))
        return any(
            self._turn in [t.id for t in old.turns] + [f.id for f in fact_lines(old)] for old in versions
        )

    def _add_project(self, name: str) -> None:
        projects = Projects(self._workspace.root)
        current = projects.current_name(name)
        rows = [line.partition("\t")[::2] for line in lines_of(self._workspace.root / PROJECTS)]
        own = [(project_name(known), key) for known, key in rows if projects.current_name(known) == current]
        names = {name, current, *(known for known, _ in own)}
        everything = entries(self._index, Scope())
        pages = [entry for entry in everything if entry.project in names]
        # A killed run may have left only originals and caches, so a forgotten name is taken again.
        if not name or not (pages or own or Tombstones.in_wiki(self._workspace.root).has_project(name)):
            raise NotFoundError(f"No project is called `{name}`. `memkit status` lists them.")
        # Once its lines are gone, a later session would be filed under the name of its folder or remote.
        taken = projects.names | {entry.project for entry in everything}
        names |= {project_name(re.split("[/:]", key)[-1]) for _, key in own} - taken - {""}
        self.lines |= set(map(project_line, names))
        # The original of a page that was moved to another project still names this one.
        self._spared = {entry.id for entry in everything if entry.project not in names} - {""}
        for page in pages:
            if page.id in self._spared:
                self._add_copy(page.id, page.path)
            else:
                self._add_page(page)

    def _uncompacted(self, entry: Entry) -> Page:
        """Return the page with the turns that a compaction took off it."""
        data = read_bytes(self._workspace.root, entry.path)
        if entry.id and is_compacted(data):
            data = full_text(self._workspace, self._history, Known(entry.id, entry.path, True), data) or data
            self._originals.append(Content(entry.path, data))
        return parse_page(entry.path, data)

    def _ancestors(self, pages: list[Entry]) -> list[Entry]:
        """Return the sessions that these were forked from. What they said first stays theirs."""
        chain = list(pages)
        for entry in chain:
            link = text_of(read_page(self._workspace.root, entry.path).fields, "parent")
            with suppress(MemkitError):
                if link and (parent := resolve(self._index, link)[0]) not in chain:
                    chain += {parent, *of_session(self._index, parent.session)} - set(chain)
        return chain[len(pages) :]

    def _outcome(self, edits: list[Edit]) -> Forgetting:
        edits = [edit for edit in edits if not edit.path.startswith(f"{OVERVIEWS_FOLDER}/")]
        removed = [edit.path for edit in edits if edit.new is None]
        changed = [edit.path for edit in edits if edit.new is not None and is_page(edit.path)]
        ids = {page.id for page in self._pages}
        logs = [log for log, pages in traces.imported_logs(self._workspace).items() if pages & ids]
        citing = sorted(self._citing(edits) - set(removed))
        quoting = sorted({*self._quoting(edits), *self._twins})
        return Forgetting(removed, changed, citing, quoting, sorted(logs))

    def _citing(self, edits: list[Edit]) -> set[str]:
        """Return the pages that cite what goes, other than by a fact, which goes with it."""
        links = Links(self._index)  # without those of overviews, which are made again
        linking = {edge.source.path for page in self._pages for edge in links.incoming(links.live(page))}
        unlinked = {edit.path for edit in edits if FORGOTTEN_MARK.encode() in (edit.new or b"")}
        ids, found = {page.id for page in self._pages}, set()
        for path, data in working_files(self._workspace.root):
            page = parse_page(path, data if is_page(path) and not is_archived(path) else b"")
            text = without_block(without_facts(page.text, fact_lines(page)))
            if self._turn:
                cites = f"#^{self._turn}" in text or f"#{self._turn}" in text
            else:
                is_linking = path in linking and (page.type != TOPIC or path in unlinked)
                cites = is_linking or not ids.isdisjoint(_ID.findall(text))
            found |= {path} if cites else set()
        return found - {page.path for page in self._pages}

    def _quoting(self, edits: list[Edit]) -> list[str]:
        wanted = {letters for text in self._texts if len(letters := squeezed(text)[:200]) >= _QUOTED_LETTERS}
        after = {edit.path: edit.new or b"" for edit in edits}
        return [
            path
            for path, data in (working_files(self._workspace.root) if wanted else ())
            if any(letters in squeezed(parse_page(path, after.get(path, data)).text) for letters in wanted)
        ]
