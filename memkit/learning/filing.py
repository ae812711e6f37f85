"""Writes lessons into the wiki: facts onto topic pages, titles and outcomes, proposals, and the record."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from indexer.db.catalog import Entry, Scope, at_path, entries, with_id
from indexer.db.facts import facts_with_ids
from indexer.db.injection import retracted_turns
from indexer.syntax.escaping import escape_prose
from indexer.syntax.facts import SECTIONS, TOPIC, FactLine, block_link, facts_in, relative_target, render_fact
from indexer.syntax.files import Decoded, decode
from indexer.syntax.names import page_name
from indexer.syntax.page import read_bytes
from memkit.format.filenames import Names, safe_name
from memkit.format.headers import render_header
from memkit.format.scaffold import project_link, related_embed
from memkit.format.topics import with_lines, wording_hash
from memkit.knowledge.summaries import with_account
from memkit.learning.history import MODEL, RECORD, record_as_read
from memkit.learning.known import topic_id, topic_key, topic_name
from memkit.learning.lessons import Lesson, NewFact
from memkit.learning.material import withheld
from memkit.learning.proposing import Outcome, Rulebook, merged
from memkit.learning.record import FACTS, FILED, TRIED, Record
from memkit.store.change import Change
from memkit.store.tombstones import Tombstones
from memkit.store.topics import successor_link, with_replaced
from memkit.workspace.workspace import Workspace

FOLDER = "topics"


class Filing:
    """Works out where the facts of some lessons go, on the wiki as it is now. Only `write` changes it."""

    def __init__(self, workspace: Workspace, lessons: Sequence[Lesson]) -> None:
        self._workspace, self._index = workspace, workspace.index
        self._record, self._names = Record(workspace), Names(workspace.root)
        self._topics = {
            (page.project, key): page
            for page in entries(self._index, Scope(types=[TOPIC]))
            for key in (page.id, topic_key(page_name(page.path)), topic_key(topic_name(page)))
        }
        self._new_pages: dict[str, Entry] = {}
        self._lines = defaultdict[str, list[FactLine]](list)  # by the page that they go on
        self._successors = defaultdict[str, dict[str, str]](dict)  # by page and replaced fact, a link
        self.lessons = self._still_valid(lessons)
        for lesson in self.lessons:
            lesson.facts = [self._placed(lesson.page, fact) for fact in lesson.facts]
        self._plan_edits()

    def _still_valid(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        """Leave out what was moved out of reach, removed or learned while the model was reading."""
        index, redact = self._index, self._workspace.redactor.redact
        gone = retracted_turns(index) | Tombstones.in_wiki(self._workspace.root).turns
        moved = ((each, with_id(index, each.page.id)) for each in lessons)
        found = ((each, pages[0] if pages else at_path(index, each.page.path)) for each, pages in moved)
        live = [replace(lesson, page=page) for lesson, page in found if page]
        barred = withheld(self._workspace, [lesson.page for lesson in live])
        valid = []
        for lesson in live:
            if lesson.page in barred or lesson.stamp in self._record.stamps:
                continue
            is_whole = gone.isdisjoint(lesson.turns)
            lesson.title, lesson.outcome = (
                redact(text) * is_whole for text in (lesson.title, lesson.outcome)
            )
            lesson.rules = [rule for rule in lesson.rules if gone.isdisjoint(rule.turns)]
            lesson.facts = [
                fact._replace(line=fact.line._replace(text=redact(fact.line.text)))
                for fact in lesson.facts
                if fact.line.id not in self._record.facts and gone.isdisjoint(t for _, t in fact.line.cites)
            ]
            valid.append(lesson)
        return valid

    def _placed(self, session: Entry, fact: NewFact) -> NewFact:
        home = self._home(session.project, fact.topic)
        cites = tuple((relative_target(home.path, session.path), turn) for _, turn in fact.line.cites)
        return NewFact(fact.line._replace(cites=cites), home.title, f"{home.ref}#{fact.line.id}", home.path)

    def _home(self, project: str, name: str) -> Entry:
        """Return the topic's page, following a person's rename or merge. A new one is only planned."""
        key, page_id = topic_key(name), topic_id(project, name)
        if (project, key) not in self._topics:
            moved = facts_with_ids(self._index, self._record.by_topic.get(page_id, []))
            homes = Counter(fact.page for fact in moved if fact.topic and fact.project == project)
            page = self._topics.get((project, page_id)) or next(
                (page for page, _ in homes.most_common()), None
            )
            if page is None:
                path = self._names.free_path(
                    f"{FOLDER}/{safe_name(project)}" if project else FOLDER, name, page_id
                )
                page = self._new_pages[path] = Entry(
                    0, path, page_id, name, TOPIC, project, "", "", "", "", "", 0
                )
            self._topics[project, key] = page
        return self._topics[project, key]

    def _plan_edits(self) -> None:
        new = {fact.line.id: fact for lesson in self.lessons for fact in lesson.facts}
        pairs = {old: f.line.id for f in new.values() if not f.line.doubt for old in f.line.replaces}
        pairs |= {fact.line.id: fact.line.successor for fact in new.values() if fact.line.successor}
        stored = facts_with_ids(self._index, {*pairs, *pairs.values()} - new.keys())
        places = {fact.id: (fact.page.path, fact.time[:10]) for fact in stored}
        places |= {name: (fact.path, fact.line.day) for name, fact in new.items()}
        for fact in new.values():
            waiting = fact.line.replaces * bool(fact.line.doubt)
            self._lines[fact.path].append(fact.line._replace(is_replaced=False, replaces=waiting))
        for old, later in pairs.items():
            if old in places and later in places:
                (path, _), (home, day) = places[old], places[later]
                self._successors[path][old] = successor_link(path, home, later, day)
        self._not_topics = {fact.page.path for fact in stored if not fact.topic}
        self._paths = sorted({*self._lines, *self._successors})

    def _rewritten(self, path: str, text: str) -> str:
        text = _with_facts(text, self._lines[path])
        return with_replaced(text, self._successors[path], is_topic=path not in self._not_topics)

    def _new_page(self, path: str, up: str) -> str:
        page = self._new_pages[path]
        related = f"\n{related_embed(page.id)}\n" if page.project else ""
        header = render_header({"type": TOPIC, "id": page.id, "project": page.project, "up": up})
        return self._rewritten(path, f"{header}\n# {escape_prose(page.title)}\n{related}")

    def preview(self) -> dict[str, tuple[str, str]]:
        """Return by path the text that each page of facts has now, and the text that it would have."""
        pages = {}
        for path in self._paths:
            if page := self._new_pages.get(path):
                pages[path] = "", self._new_page(path, page.project and project_link(page.project))
            else:
                text = decode(read_bytes(self._workspace.root, path)).text
                pages[path] = text, self._rewritten(path, text)
        return pages

    def rules(self) -> Outcome:
        return Rulebook(self._workspace).sort_out(
            merged(r for each in self.lessons for r in each.rules), MODEL
        )

    def write(self, change: Change, agent: str = "") -> Outcome:
        """Write it all, and return what became of the rules. The record is last, so a kill loses nothing."""
        change.keep_hand_edits([*self._paths, *(lesson.page.path for lesson in self.lessons)])
        outcome = Rulebook(self._workspace).write(change, self.rules(), MODEL, agent)
        for path in self._paths:
            if page := self._new_pages.get(path):
                change.create(
                    path, self._new_page(path, page.project and change.link_to_project(page.project))
                )
            else:
                change.edit(path, partial(self._rewritten, path))
        learned = [lesson for lesson in self.lessons if not lesson.refusal]
        for lesson in self.lessons:
            change.edit(lesson.page.path, partial(_with_lesson, lesson=lesson))
        change.flush()
        record_as_read(change, MODEL, [turn for lesson in learned for turn in lesson.prompts])
        lines = [" ".join([FACTS, lesson.stamp, *lesson.turns]) for lesson in learned]
        # If no reply at all was of use, the fault is the model's, and the next run tries again.
        if any(lesson.is_usable for lesson in self.lessons):
            lines += [
                f"{TRIED} {self._record.tried_stamp(each.page)}" for each in self.lessons if each.refusal
            ]
        change.append_lines(
            RECORD, lines + [line for lesson in self.lessons for line in _filed_lines(lesson)]
        )
        return outcome


def _with_facts(text: str, facts: list[FactLine]) -> str:
    present = {fact.id for fact in facts_in(text)}  # after a kill
    for section in SECTIONS:
        lines = [render_fact(fact) for fact in facts if fact.section == section and fact.id not in present]
        text = with_lines(text, section, lines)
    return text


def _with_lesson(text: str, lesson: Lesson) -> str:
    """Give a session's page its title and outcome. Facts that stood on it become links to their homes."""
    homes = {fact.line.id: fact for fact in lesson.facts}
    for line in reversed([line for line in facts_in(text) if line.id in homes]):
        fact = homes[line.id]
        link = block_link(escape_prose(fact.topic), relative_target(lesson.page.path, fact.path), line.id)
        text = f"{text[: line.start]}- Now under {link}{Decoded(text).newline}{text[line.end :]}"
    if lesson.refusal or not (lesson.turns and (lesson.title or lesson.outcome)):
        return text
    return with_account(lesson.page.path, text, lesson.title, lesson.outcome, lesson.turns[-1])


def _filed_lines(lesson: Lesson) -> list[str]:
    by_topic = defaultdict[str, list[str]](list)
    for fact in lesson.facts:
        wording = wording_hash(lesson.page.project, fact.line.text)
        by_topic[topic_id(lesson.page.project, fact.topic)].append(f"{fact.line.id}:{wording}")
    return [" ".join([FILED, lesson.page.id or "-", topic, *facts]) for topic, facts in by_topic.items()]
