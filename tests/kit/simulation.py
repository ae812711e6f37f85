"""Three clones that work and sync in random order, and the checks that they lost and leaked nothing.

The clones import growing sessions, some ignored and some excluded. They remember, edit, rename, copy,
learn, reword, move and delete facts, compact, restore, forget, read, add and claim tasks, visit a side
branch, and sync; at times with commits off, and in every third run through an encrypting filter. Afterwards
they must have the same files, which must hold every word that was not forgotten, before and after every
page is restored and the history is scrubbed. Only the model is a stand-in.
"""

import json
import random
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from indexer.db.catalog import Entry, Scope, entries, of_session, with_id
from indexer.syntax.facts import FactLine, facts_in
from indexer.syntax.page import read_page
from memkit.compaction.planning import carry_out, make_plan, saved_plan
from memkit.compaction.restoring import Restoration, restore_pages
from memkit.format.topics import with_lines
from memkit.format.work_fields import TASK
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.learning.run import learn_sessions
from memkit.llm import Model, Prompt, Reply
from memkit.notes.remembering import remember
from memkit.removal.forgetting import Target, forget
from memkit.removal.scrubbing import scrub
from memkit.retention.tracking import record_use
from memkit.retention.uses import read_uses
from memkit.sync.remote import RefusedError
from memkit.sync.run import init_from, sync
from memkit.work.items import find_item
from memkit.work.leases import Asker, TakenError, claim
from memkit.work.tasks import NewTask, add_task
from memkit.workspace.workspace import Workspace
from tests.kit.ledger import Ledger, shared_files
from tests.kit.scripted_models import Quoting
from tests.kit.support import configure, git

_CLONES = 3
_SESSIONS = {"session-0": "shop", "session-1": "shop", "session-2": "shop", "session-3": "payroll"}
_SETTINGS = "[capture]\nexclude_projects = ['secret']\n"
_STEPS = {
    "import": 5,
    "import_excluded": 0.3,
    "remember": 2,
    "edit": 4,
    "rename": 1,
    "copy": 1,
    "learn": 4,
    "reword_fact": 2,
    "move_fact": 2,
    "delete_fact": 0.7,
    "compact": 3,
    "restore": 2,
    "forget": 1.5,
    "read": 1,
    "add_task": 1,
    "claim": 1.5,
    "side_branch": 0.5,
    "sync": 5,
}
_TOPICS = ("Queues", "Disk", "Service")
_NEED_COMMITS = ("claim", "side_branch", "sync")


class Simulation:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder = folder
        self._chance = random.Random(seed)
        self._encrypted = seed % 3 == 2
        self._sessions: dict[str, list[str]] = {session: [] for session in _SESSIONS}
        self._ledger = Ledger()
        self._copied: set[str] = set()  # ids
        self._facts: dict[str, set[str]] = {}  # each learned one, with the ids of what it rests on
        self._deleted: set[str] = set()
        self._reworded: Counter[str] = Counter()
        self._reads: Counter[str] = Counter()
        self._owners: dict[str, list[str]] = {}
        self.done: Counter[str] = Counter()
        self._remote = folder / "remote.git"
        git(folder, "init", "--quiet", "--bare", self._remote)
        git(folder, "config", "--global", "filter.cipher.clean", "base64")
        git(folder, "config", "--global", "filter.cipher.smudge", "base64 --decode")
        self.clones = [Workspace(folder / f"clone-{number}") for number in range(_CLONES)]
        for clone in self.clones:  # from an empty remote, so their histories start unrelated
            init_from(clone, str(self._remote))
            (clone.root / ".gitignore").write_text("sessions/payroll/\n")
            if self._encrypted:
                rules = (f"{name}/** filter=cipher\n" for name in ("sessions", "notes", "tasks", "topics"))
                (clone.root / ".gitattributes").write_text("".join(rules))

    def run(self, steps: int) -> list[str]:
        """What was lost or went wrong."""
        faults, ledger = [], self._ledger
        for number, step in enumerate(self._chance.choices(list(_STEPS), list(_STEPS.values()), k=steps)):
            clone = self.clones[self._chance.randrange(_CLONES)]
            commits_off = step not in _NEED_COMMITS and self._chance.random() < 0.2
            configure(_SETTINGS + "[git]\ncommit = false\n" * commits_off)
            clone.reload()
            had = ledger.held_by(clone)
            clone.refresh()
            did = bool(getattr(self, f"_{step}")(clone))
            self.done += Counter({step: did, "with commits off": did and commits_off})
            gone = (had & ledger.wanted) - ledger.held_by(clone)
            faults += [f"step {number} ({step}) lost: {lost[:40]}" for lost in gone]
        configure(_SETTINGS)
        faults += self._faults()
        self.clones[0].refresh()
        self._learn(self.clones[0])
        faults += self._faults()
        faults += (
            ["a session was paid for twice"]
            if self.clones[1].refresh() and self._learn(self.clones[1])
            else []
        )
        faults += self._restored(self.clones[0], None).failures
        self._scrub_history()
        return faults + [f"after restoring and scrubbing: {fault}" for fault in self._faults(final=True)]

    def _word(self) -> str:
        return "".join(self._chance.choice("bdfgklmnprstvz") + self._chance.choice("aeiou") for _ in range(5))

    def _typed(self, clone: Workspace, word: str, path: str) -> None:
        """Note a word that is now in that page. It may go when that page or its turn is forgotten."""
        page = read_page(clone.root, path)
        turns = {turn.id for turn in page.turns if turn.id and word in turn.text}
        self._ledger.typed[word] = {_copy_mark(page.text) or page.id, *turns}
        if page.project == "payroll":
            self._ledger.local[word] = clone.root
            self._ledger.unshared.add(word)

    def _pick(self, clone: Workspace, *types: str) -> Entry | None:
        pages = sorted(entries(clone.index, Scope(types=types)), key=lambda page: (page.title, page.path))
        return self._chance.choice(pages) if pages else None

    def _import(self, clone: Workspace) -> bool:
        """Every machine can see every log, so one session is imported by several at different lengths."""
        session, texts = self._chance.choice(list(self._sessions.items()))
        if _SESSIONS[session] == "payroll" and clone is not self.clones[0]:
            return False
        for _ in range(self._chance.choice((0, 2, 4)) if texts else 4):
            sentences = (
                f"The {self._word()} service keeps its {self._word()} queue on disk." for _ in range(8)
            )
            texts.append(" ".join(sentences))
        failed = self._import_log(clone, session, texts, _SESSIONS[session])
        for page in of_session(clone.refresh(), session):
            for turn in read_page(clone.root, page.path).turns:
                for text in (text for text in texts if text in turn.text and text not in self._ledger.typed):
                    self._typed(clone, text, page.path)
                    self._ledger.typed[text] = {page.id, turn.id}
                    self._ledger.unshared |= _words(text) if page.project == "payroll" else set()
        for text in texts:  # one that no page took is lost
            self._ledger.typed.setdefault(text, set())
        return not failed

    def _import_log(self, clone: Workspace, session: str, texts: list[str], project: str) -> bool:
        log = self._folder / f"{session}.jsonl"
        log.write_text("".join(_record(session, number, text, project) for number, text in enumerate(texts)))
        return bool(import_logs(clone, ImportRequest([log])).failures)

    def _import_excluded(self, clone: Workspace) -> bool:
        self._ledger.excluded.add(word := self._word())
        return not self._import_log(
            clone, f"secret-{self._word()}", [f"Is {word} ready?", f"{word} is."], "secret"
        )

    def _remember(self, clone: Workspace) -> bool:
        """Titles repeat, so that two machines put different notes at one path."""
        word = self._word()
        text = f"Rule {self._chance.randrange(3)} applies. It concerns {word} and {self._word()}."
        self._typed(clone, word, remember(clone, text, note_type="decision", project="", force=True).path)
        return True

    def _edit(self, clone: Workspace) -> bool:
        if page := self._pick(clone, "session", "decision", "task"):
            word, lines = self._word(), (clone.root / page.path).read_text("utf-8").split("\n")
            said = [n for n, line in enumerate(lines) if line.startswith(("The ", "Rule "))]
            if said and self._chance.random() < 0.7:
                lines[self._chance.choice(said)] += f" {word}"
            else:
                lines += [f"A remark on {word}", ""]
            (clone.root / page.path).write_text("\n".join(lines), "utf-8")
            self._typed(clone, word, page.path)
        return bool(page)

    def _rename(self, clone: Workspace) -> bool:
        if page := self._pick(clone, "session", "decision", "task", "topic"):
            file = clone.root / page.path
            file.rename(file.with_name(f"{self._word()}.md"))
        return bool(page)

    def _copy(self, clone: Workspace) -> bool:
        page = self._pick(clone, "session", "decision")
        if page is None or _copy_mark(text := (clone.root / page.path).read_text("utf-8")):
            return False
        mark, file = self._word(), (clone.root / page.path).with_name(f"{self._word()}.md")
        file.write_text(text.replace("\nid: ", f"\ncopy: {mark}\nid: ", 1), "utf-8")
        self._typed(clone, mark, file.relative_to(clone.root).as_posix())
        self._copied.add(page.id)
        self._ledger.copied |= _words(text) if page.type == "decision" else set()
        return True

    def _learn(self, clone: Workspace) -> int:
        """Return the number of calls to the model."""
        model = _Teacher(self._chance)
        if not self._facts:  # so that a short run has facts to work on
            self._import(clone)
        sessions = sorted(entries(clone.refresh(), Scope(types=["session"])), key=lambda page: page.title)
        for lesson in learn_sessions(clone, sessions, Model(clone, model)).lessons:
            for fact in (fact.line for fact in lesson.facts):
                self._facts[fact.id] = {fact.session, *(turn for _, turn in fact.cites)}
        return model.calls

    def _pick_fact(self, clone: Workspace) -> tuple[Path, str, FactLine] | None:
        if not self._pick(clone, "topic"):
            self._learn(clone)
            clone.refresh()
        page = self._pick(clone, "topic")
        text = (clone.root / page.path).read_text("utf-8") if page else ""
        facts = facts_in(text)
        return (clone.root / page.path, text, self._chance.choice(facts)) if page and facts else None

    def _reword_fact(self, clone: Workspace) -> bool:
        if picked := self._pick_fact(clone):
            file, text, fact = picked
            start, word = fact.start + len("- "), self._word()
            file.write_text(f"{text[:start]}{word} {text[start:]}", "utf-8")
            self._ledger.typed[word] = {fact.id, *self._facts.get(fact.id, ())}
            self._reworded[fact.id] += 1
        return bool(picked)

    def _move_fact(self, clone: Workspace) -> bool:
        picked, other = self._pick_fact(clone), self._pick(clone, "topic")
        if picked and other:
            file, text, fact = picked
            file.write_text(text[: fact.start] + text[fact.end :], "utf-8")
            target, line = clone.root / other.path, text[fact.start : fact.end].strip()
            target.write_text(with_lines(target.read_text("utf-8"), fact.section, [line]), "utf-8")
        return bool(picked)

    def _delete_fact(self, clone: Workspace) -> bool:
        if picked := self._pick_fact(clone):
            file, text, fact = picked
            file.write_text(text[: fact.start] + text[fact.end :], "utf-8")
            self._deleted.add(fact.id)
            self._ledger.forgotten_ids.add(fact.id)  # with the words that were typed into it
        return bool(picked)

    def _fact_faults(self) -> list[str]:
        """Only two rewordings of one fact may leave it twice, and only a rewording undoes a deletion."""
        topics = (text for path, text in shared_files(self.clones[0]).items() if path.startswith("topics/"))
        held = Counter(fact.id for text in topics for fact in facts_in(text))
        wanted = {
            f for f, sources in self._facts.items() if self._ledger.forgotten_ids.isdisjoint({f, *sources})
        }
        return [
            *(f"fact {name} was lost" for name in wanted - held.keys()),
            *(f"fact {name} stands twice" for name, n in held.items() if n > 1 and self._reworded[name] < 2),
            *(f"fact {name} came back" for name in self._deleted & held.keys() - self._reworded.keys()),
        ]

    def _compact(self, clone: Workspace) -> bool:
        page = self._pick(clone, "session")
        if page is None or len(with_id(clone.index, page.id)) > 1:
            return False
        make_plan(clone, Model(clone, Quoting()), [page.id])
        return bool(carry_out(clone, saved_plan(clone, [page.id])).passing)

    def _restore(self, clone: Workspace) -> bool:
        pages = (page.path for page in entries(clone.index))
        compacted = sorted(path for path in pages if "compacted" in read_page(clone.root, path).fields)
        return bool(compacted and self._restored(clone, [self._chance.choice(compacted)]).restored)

    def _restored(self, clone: Workspace, refs: list[str] | None) -> Restoration:
        """A restore replaces edits to a compacted page. From then on they must be in git or a backup."""
        had = self._ledger.held_by(clone)
        restoration = restore_pages(clone, refs)
        self._ledger.replaced |= {text for text in had - self._ledger.held_by(clone) if " " not in text}
        return restoration

    def _forget(self, clone: Workspace) -> bool:
        """A copy, a turn of a session, or a note."""
        if (entry := self._pick(clone, "session", "decision")) is None:
            return False
        page, ref = read_page(clone.root, entry.path), entry.path
        turns = [turn for turn in page.turns if turn.id]
        if mark := _copy_mark(page.text):
            if len(with_id(clone.index, page.id)) == 1:
                return False
            gone, words = mark, {mark}
        elif turns:
            turn = self._chance.choice(turns)
            gone, words, ref = turn.id, _words(turn.text.split("\n")[0]), f"{ref}#{turn.id}"
        elif entry.type == "decision":
            gone, words = page.id, _words(page.text) & self._ledger.typed.keys()
        else:
            return False
        forget(clone, Target(ref))
        self._ledger.forgotten_ids.add(gone)
        self._ledger.forgotten |= words
        return True

    def _read(self, clone: Workspace) -> bool:
        if page := self._pick(clone, "session", "decision"):
            record_use(clone, "open", [page])
            self._reads[page.id] += 1
        return bool(page)

    def _add_task(self, clone: Workspace) -> bool:
        word = self._word()
        self._typed(
            clone, word, add_task(clone, NewTask(f"Task {self._chance.randrange(2)}", word, project="")).path
        )
        return True

    def _claim(self, clone: Workspace) -> bool:
        if task := self._pick(clone, "task"):
            with suppress(TakenError):
                claim(clone, TASK, task.id, Asker(clone.root.name))
                self._owners.setdefault(task.id, []).append(clone.root.name)
        return bool(task)

    def _side_branch(self, clone: Workspace) -> bool:
        sync(clone)
        self._ledger.unshared.add(word := self._word())
        git(clone.root, "switch", "--quiet", "--force-create", "draft")
        (clone.root / "Draft.md").write_text(f"A draft on {word}\n")
        with suppress(RefusedError):
            sync(clone)
        git(clone.root, "switch", "--quiet", "main")
        return word in git(clone.root, "show", "draft:Draft.md")

    def _sync(self, clone: Workspace) -> bool:
        self.done["conflicts"] += len(sync(clone).conflicts)
        return True

    def _scrub_history(self) -> None:
        """Do as `scrub --history` advises, and as a host does that is asked to drop the old commits."""
        for clone in self.clones:
            git(clone.root, "update-ref", "-d", "refs/heads/draft")
        if scrub(self.clones[0], history=True).epoch:
            git(self.clones[0].root, "push", "--quiet", "--force", "origin", "HEAD")
            git(self._remote, "gc", "--quiet", "--prune=now")

    def _faults(self, *, final: bool = False) -> list[str]:
        for clone in (*self.clones, *self.clones[:-1]):
            clone.reload()
            sync(clone)
        files, *others = map(shared_files, self.clones)
        faults = ["the clones differ"] if any(other != files for other in others) else []
        faults += self._ledger.losses(self.clones, archive=not final)
        faults += self._ledger.leaks(self.clones, self._remote, encrypted=self._encrypted, scrubbed=final)
        faults += self._fact_faults()
        first = self.clones[0]
        pages = entries(first.refresh())
        ids = Counter(page.id for page in pages if page.id and page.id not in self._copied)
        faults += [f"two pages have id {page_id}" for page_id, count in ids.items() if count > 1]
        for page in pages:
            turns = [turn.id for turn in read_page(first.root, page.path).turns if turn.id]
            faults += [f"a turn stands twice in {page.path}"] if len(turns) > len(set(turns)) else []
        uses = {
            page: tallies["open"].times
            for page, tallies in read_uses(first.root).items()
            if "open" in tallies
        }
        faults += ["uses were lost"] if uses != self._reads else []
        owners = {task: [find_item(first.index, TASK, task).owner] for task in self._owners}
        return faults + (["a task was not claimed exactly once"] if owners != self._owners else [])


class _Teacher:
    """A model that files each turn's first sentence under one of three topics, at times as a successor."""

    destination = "nowhere"

    def __init__(self, chance: random.Random) -> None:
        self._chance, self.calls = chance, 0

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        self.calls += 1
        known, lines = re.findall(r"(?m)^\[f\d+\]", prompt.message), ["Title: Keep the queues on disk"]
        for label, sentence in re.findall(r"(?m)^(\[t\d+\]) .*?(The \w+ service .*?\.)", prompt.message):
            kind, topic = self._chance.choice(("Decided", "Gotcha")), self._chance.choice(_TOPICS)
            lines += [f"## {topic}", f"- {kind}: {sentence} {label}"]
            if known and self._chance.random() < 0.3:
                lines.append(f"  replaces: {self._chance.choice(known)}")
        return Reply("\n".join(lines))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\b(?:[bdfgklmnprstvz][aeiou]){5}\b", text))


def _copy_mark(text: str) -> str:
    return "".join(re.findall(r"(?m)^copy: (\w+)$", text)[:1])


def _record(session: str, number: int, text: str, project: str) -> str:
    role = "assistant" if number % 2 else "user"
    record = {
        "type": role,
        "uuid": f"{session}-{number:020}",
        "sessionId": session,
        "cwd": f"/projects/{project}",
        "timestamp": f"2026-03-04T{10 + number // 60}:{number % 60:02}:00.000Z",
        "message": {"role": role, "content": [{"type": "text", "text": text}]},
    }
    return json.dumps(record) + "\n"
