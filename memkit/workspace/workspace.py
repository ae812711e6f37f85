"""One wiki as the rest of memkit sees it: its folder, its settings and its index."""

import os
import unicodedata
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from indexer.db.catalog import has_project
from indexer.db.index import Index, Progress
from indexer.db.refresh import PageIndex, refresh, was_built
from indexer.errors import MemkitError
from indexer.syntax.files import lines_of
from memkit.machine import local_files, places
from memkit.machine.paths import is_same
from memkit.workspace.identity import project_name
from memkit.workspace.projects import Projects, bound_wiki, is_excluded_folder, is_excluded_project
from memkit.workspace.settings import WIKI_FILE, Settings

if TYPE_CHECKING:
    from memkit.redaction import Redactor

FORMAT = 2
SCRUBBED = "records/scrubbed.txt"

Notify = Callable[[str], None]


def format_in(settings: Mapping[str, object], wiki: str) -> int:
    """Return the format that a wiki's settings name, and refuse one that this memkit does not know."""
    found = str(settings.get("format", 1)).removesuffix(".0")
    if found not in map(str, range(1, FORMAT + 1)):
        raise MemkitError(
            f"{wiki} is in wiki format {found}; this memkit knows format {FORMAT}. Upgrade memkit."
        )
    return int(found)


def _stay_quiet(message: str) -> None:
    pass


class Workspace:
    """`notify` receives what the user should know although the work succeeded."""

    def __init__(self, root: Path, *, notify: Notify = _stay_quiet, patient: bool = True) -> None:
        self.root = root.expanduser().resolve()
        self.notify = notify
        self.notify_of_wait = notify  # for a person who is watching; a wait is no fault
        self.named = True  # by the user, as against found through the settings
        self.index = PageIndex(
            str(self.root), str(places.cache_folder(self.root) / local_files.INDEX), patient=patient
        )
        self.index.void_overrides = self._void_overrides
        self.reload()

    @classmethod
    def locate(
        cls, named: Path | None = None, *, cwd: str = "", notify: Notify = _stay_quiet, patient: bool = True
    ) -> "Workspace":
        """`named`, else `MEMKIT_WIKI`, else the wiki bound to `cwd`, else the user's default."""
        root = named or os.environ.get("MEMKIT_WIKI")
        is_named = bool(root)
        if not root:
            settings = Settings()
            root = bound_wiki(settings, cwd or working_folder()) or settings["wiki"]
        workspace = cls(Path(root), notify=notify, patient=patient)
        workspace.named = is_named
        return workspace

    def at(self, root: Path) -> "Workspace":
        """Return another wiki whose notices go where this one's do."""
        other = Workspace(root, notify=self.notify)
        other.notify_of_wait = self.notify_of_wait
        return other

    def reload(self) -> None:
        """Read the settings again, as after a sync."""
        self.settings = Settings(self.root)
        self.__dict__.pop("redactor", None)  # a sync or a scrub may have added rules
        self.format = format_in(self.settings.wiki_table, str(self.root))

    @property
    def initialised(self) -> bool:
        return (self.root / WIKI_FILE).is_file()

    @property
    def state(self) -> Path:
        """What this machine alone knows about the wiki. The folder may not exist yet."""
        return places.state_folder(self.root)

    @property
    def holds_agent_notes(self) -> bool:
        return bool(self.settings["trust.hold_agent_notes"])

    def _void_overrides(self) -> Container[tuple[int, str, str]]:
        from memkit.trust.overruling import void_claims

        return void_claims(self)

    def require(self) -> None:
        if not self.root.is_dir():
            raise MemkitError(
                f"There is no wiki at {self.root}. Run `memkit import`, or name one with --wiki."
            )

    def refresh(
        self,
        progress: Progress | None = None,
        *,
        complete: bool = False,
        written: Collection[str] = (),
        growing: Collection[str] = (),
    ) -> Index:
        """The index, up to date with the files. A writer asks for it `complete`."""
        self.require()
        if not refresh(self.index, progress, complete=complete, written=written, growing=growing):
            self.notify_of_wait("An import is still running; only the newest sessions are searched.")
        return self.index

    def ensure_index(self) -> Index:
        """The index as it is, built first only if it never was."""
        return self.index if was_built(self.index) else self.refresh()

    def project_at(self, cwd: str = "") -> str | None:
        """The project that the wiki knows `cwd` to be in."""
        return Projects(self.root).known_name(cwd or working_folder())

    def project_called(self, typed: str) -> str:
        """Return the project that a typed name means, such as `my-shop` for `My Shop`, or a merged one's."""
        name = unicodedata.normalize("NFC", typed).lower()
        if has_project(self.index, name):  # a person may write any name into a header
            return name
        return Projects(self.root).current_name(project_name(typed)) or typed

    def agent_project(self, cwd: str) -> str:
        """Return the project of an agent's folder, or the name that its first capture will give it."""
        projects = Projects(self.root)
        if cwd in ("", os.path.dirname(cwd)) or is_same(cwd, "~"):
            return projects.known_name(cwd) or ""
        return projects.assign(cwd)

    def is_excluded(self, cwd: str, project: str | None) -> bool:
        """Whether nothing may be captured or injected there."""
        return is_excluded_folder(self.settings, cwd) or is_excluded_project(
            self.settings, project or "", cwd
        )

    def excludes_any(self, folders: Iterable[str]) -> bool:
        """Whether one of the folders that an editor has open is excluded."""
        return any(self.is_excluded(folder, self.agent_project(folder)) for folder in folders)

    @property
    def redaction_rules(self) -> tuple[tuple[str, ...], ...]:
        """The arguments of a `Redactor`, in a form that can be sent to a worker process."""
        rules = (
            self.settings["redact.patterns"],
            self.settings["redact.allow"],
            lines_of(self.root / SCRUBBED),
        )
        return tuple(map(tuple, rules))

    @cached_property
    def redactor(self) -> "Redactor":
        from memkit.redaction import Redactor

        return Redactor(*self.redaction_rules)

    @cached_property
    def user(self) -> str:
        """The name on this person's notes and claims."""
        if name := self.settings["user"]:
            return str(name)
        import getpass

        from memkit.git.files import configured_name

        try:
            return configured_name(self.root) or getpass.getuser()
        except (KeyError, OSError):
            return "me"


def working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # it was deleted
        return ""
