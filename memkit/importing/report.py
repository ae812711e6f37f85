"""What an import is asked to do, and what it tells of its work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from indexer.text.phrasing import counted
from memkit.workspace.identity import project_name


@dataclass(frozen=True)
class ImportRequest:
    paths: Sequence[Path] = ()  # none means every agent found
    agent: str | None = None
    project: str = ""  # with paths, the project to file them under; without, the only one to import
    since: datetime | None = None
    dry_run: bool = False
    again: bool = False  # bring back what was deleted by hand
    key: str = ""  # of a store that holds many sessions, only this one
    defer: bool = False  # leave the commit to a later writer

    @property
    def names_its_files(self) -> bool:
        """Whether a person chose these very logs, as against a hook or a look through folders."""
        return bool(self.paths) and not self.defer and all(path.is_file() for path in self.paths)

    @property
    def takes_paused(self) -> bool:
        """Whether it also takes what was said while memory was off."""
        return self.again and bool(self.paths)

    @property
    def file_under(self) -> str:
        return self.project if self.paths else ""

    def takes_project(self, project: str) -> bool:
        return bool(self.paths) or not self.project or project == project_name(self.project)


@dataclass
class ImportReport:
    """What an import did, counted in sessions."""

    new: int = 0
    updated: int = 0
    unchanged: int = 0
    failures: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    skipped_records: Counter[str] = field(default_factory=Counter)  # by reason
    projects: Counter[str] = field(default_factory=Counter)  # new and updated, by project
    other_wikis: set[Path] = field(default_factory=set)  # that some of the sessions are bound for
    unknown_files: list[Path] = field(default_factory=list)  # JSONL files that no source recognised
    notes: Counter[str] = field(default_factory=Counter)  # from Claude Code's memory files, by outcome
    tasks: Counter[str] = field(default_factory=Counter)  # from beads files, by outcome

    def summary(self) -> str:
        """Say what changed, for a commit's subject."""
        changed = {"session": self.new + self.updated}
        for kind, outcomes in (("note", self.notes), ("task", self.tasks)):
            changed[kind] = outcomes["new"] + outcomes["updated"]
        return ", ".join(counted(count, kind) for kind, count in changed.items() if count) or "nothing yet"
