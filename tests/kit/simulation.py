"""Three clones that work and sync in random order, and the checks that they lost nothing.

The clones import growing sessions, remember, edit, rename, compact, restore, read,
add and claim tasks, and sync. Afterwards they must have the same files, which must hold every note, turn,
edit and use, before and after every page is restored; an edit that a restore replaced must be in git.
Only the model is a stand-in.
"""

import json
import random
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

from indexer.db.catalog import Entry, Scope, entries, with_id
from indexer.syntax.page import read_page
from memkit.compaction.planning import carry_out, make_plan, saved_plan
from memkit.compaction.restoring import Restoration, restore_pages
from memkit.format.work_fields import TASK
from memkit.importing.report import ImportRequest
from memkit.importing.run import import_logs
from memkit.llm import Model
from memkit.notes.remembering import remember
from memkit.retention.tracking import record_use
from memkit.retention.uses import read_uses
from memkit.sync.run import init_from, sync
from memkit.work.items import find_item
from memkit.work.leases import Asker, claim
from memkit.work.steps import TakenError
from memkit.work.tasks import NewTask, add_task
from memkit.workspace.workspace import Workspace
from tests.kit.scripted_models import Quoting

_CLONES = 3
_SESSIONS = 3
_STEPS = {
    "import": 4,
    "remember": 2,
    "edit": 4,
    "rename": 1,
    "compact": 3,
    "restore": 2,
    "read": 2,
    "add_task": 1,
    "claim": 2,
    "sync": 5,
}


class Simulation:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder = folder
        self._chance = random.Random(seed)
        self._sessions: dict[str, list[str]] = {f"session-{n}": [] for n in range(_SESSIONS)}
        self._turns: set[str] = set()
        self._written: list[str] = []  # a word of each note, task and edit
        self._replaced: set[str] = set()
        self._reads: Counter[str] = Counter()
        self._owners: dict[str, list[str]] = {}
        self.done: Counter[str] = Counter()
        remote = folder / "remote.git"
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
        self.clones = [Workspace(folder / f"clone-{number}") for number in range(_CLONES)]
        for clone in self.clones:  # from an empty remote, so their histories start unrelated
            init_from(clone, str(remote))

    def run(self, steps: int) -> list[str]:
        """What was lost or went wrong."""
        faults = []
        for number, step in enumerate(self._chance.choices(list(_STEPS), list(_STEPS.values()), k=steps)):
            clone = self.clones[self._chance.randrange(_CLONES)]
            had = self._held_by(clone)
            clone.refresh()
            self.done[step] += bool(getattr(self, f"_{step}")(clone))
            gone = had - self._held_by(clone) - self._replaced
            faults += [f"step {number} ({step}) lost: {lost[:40]}" for lost in gone]
        faults += self._faults()
        faults += self._restored(self.clones[0], None).failures
        return faults + [f"after restoring: {fault}" for fault in self._faults(archive=False)]

    def _held_by(self, clone: Workspace) -> set[str]:
        text = "\n".join(_files(clone).values())
        return {wanted for wanted in (*self._turns, *self._written) if wanted in text}

    def _word(self) -> str:
        return "".join(self._chance.choice("bdfgklmnprstvz") + self._chance.choice("aeiou") for _ in range(5))

    def _new_word(self) -> str:
        self._written.append(self._word())
        return self._written[-1]

    def _pick(self, clone: Workspace, *types: str) -> Entry | None:
        pages = sorted(entries(clone.index, Scope(types=types)), key=lambda page: page.title)
        return self._chance.choice(pages) if pages else None

    def _import(self, clone: Workspace) -> bool:
        """Every machine can see every log, so one session is imported by several at different lengths."""
        session, texts = self._chance.choice(list(self._sessions.items()))
        for _ in range(self._chance.choice((0, 2, 4)) if texts else 4):
            sentences = (
                f"The {self._word()} service keeps its {self._word()} queue on disk." for _ in range(8)
            )
            texts.append(" ".join(sentences))
        log = self._folder / f"{session}.jsonl"
        log.write_text("".join(_record(session, number, text) for number, text in enumerate(texts)))
        self._turns.update(texts)
        return not import_logs(clone, ImportRequest([log])).failures

    def _remember(self, clone: Workspace) -> bool:
        """Titles repeat, so that two machines put different notes at one path."""
        text = f"Rule {self._chance.randrange(3)} applies. It concerns {self._new_word()} and {self._word()}."
        return bool(remember(clone, text, note_type="decision", project="", force=True))

    def _edit(self, clone: Workspace) -> bool:
        if page := self._pick(clone, "session", "decision", "task"):
            lines = (clone.root / page.path).read_text("utf-8").split("\n")
            said = [n for n, line in enumerate(lines) if line.startswith(("The ", "Rule "))]
            if said and self._chance.random() < 0.7:
                lines[self._chance.choice(said)] += f" {self._new_word()}"
            else:
                lines += [f"A remark on {self._new_word()}", ""]
            (clone.root / page.path).write_text("\n".join(lines), "utf-8")
        return bool(page)

    def _rename(self, clone: Workspace) -> bool:
        if page := self._pick(clone, "session", "decision", "task"):
            file = clone.root / page.path
            file.rename(file.with_name(f"{self._word()}.md"))
        return bool(page)

    def _compact(self, clone: Workspace) -> bool:
        if page := self._pick(clone, "session"):
            make_plan(clone, Model(clone, Quoting()), [page.id])
        return bool(page and carry_out(clone, saved_plan(clone, [page.id])).passing)

    def _restore(self, clone: Workspace) -> bool:
        compacted = [page.id for page in entries(clone.index) if with_id(clone.index, page.id, archived=True)]
        return bool(compacted and self._restored(clone, [self._chance.choice(sorted(compacted))]).restored)

    def _restored(self, clone: Workspace, refs: list[str] | None) -> Restoration:
        """A restore replaces edits to a compacted page. From then on they must be in git's history."""
        had = self._held_by(clone)
        restoration = restore_pages(clone, refs)
        replaced = (had - self._held_by(clone)).intersection(self._written)
        self._written = [word for word in self._written if word not in replaced]
        self._replaced |= replaced
        return restoration

    def _read(self, clone: Workspace) -> bool:
        if page := self._pick(clone, "session", "decision"):
            record_use(clone, "open", [page])
            self._reads[page.id] += 1
        return bool(page)

    def _add_task(self, clone: Workspace) -> bool:
        return bool(
            add_task(clone, NewTask(f"Task {self._chance.randrange(2)}", self._new_word(), project=""))
        )

    def _claim(self, clone: Workspace) -> bool:
        if task := self._pick(clone, "task"):
            with suppress(TakenError):
                claim(clone, TASK, task.id, Asker(clone.root.name))
                self._owners.setdefault(task.id, []).append(clone.root.name)
        return bool(task)

    def _sync(self, clone: Workspace) -> bool:
        self.done["conflicts"] += len(sync(clone).conflicts)
        return True

    def _faults(self, *, archive: bool = True) -> list[str]:
        for clone in (*self.clones, *self.clones[:-1]):
            sync(clone)
        files, *others = map(_files, self.clones)
        faults = ["the clones differ"] if any(other != files for other in others) else []
        text = "\n".join(text for path, text in files.items() if archive or not path.startswith("archive/"))
        faults += [f"lost: {wanted[:40]}" for wanted in (*self._turns, *self._written) if wanted not in text]
        first = self.clones[0]
        log = subprocess.run(
            ["git", "-C", first.root, "log", "-p", "-m"], check=True, capture_output=True
        ).stdout
        faults += [f"not in history: {word}" for word in self._replaced if word.encode() not in log]
        pages = entries(first.refresh())
        faults += [
            f"two pages have id {n}" for n, count in Counter(p.id for p in pages).items() if n and count > 1
        ]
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


def _record(session: str, number: int, text: str) -> str:
    role = "assistant" if number % 2 else "user"
    record = {
        "type": role,
        "uuid": f"{session}-{number:020}",
        "sessionId": session,
        "cwd": "/projects/shop",
        "timestamp": f"2026-03-04T{10 + number // 60}:{number % 60:02}:00.000Z",
        "message": {"role": role, "content": [{"type": "text", "text": text}]},
    }
    return json.dumps(record) + "\n"


def _files(clone: Workspace) -> dict[str, str]:
    paths = (file.relative_to(clone.root) for file in clone.root.rglob("*") if file.is_file())
    shared = (path for path in paths if path.parts[0] not in (".git", ".memkit"))
    return {path.as_posix(): (clone.root / path).read_bytes().decode() for path in shared}
