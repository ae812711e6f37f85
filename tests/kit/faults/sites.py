"""A throw-away home with a wiki, logs and a remote, and the commands that faults interrupt in it."""

import glob
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from tests.kit.scripted_models import as_reply, sentences, serving

MARK = re.compile(rb"mark\d+x\d+")  # each turn has its own, so a lost turn shows
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_TIMEOUT = 300

Done = subprocess.CompletedProcess[str]


class BrokenError(AssertionError):
    """memkit did not keep a promise."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise BrokenError(otherwise)


@contextmanager
def model() -> Iterator[str]:
    """The address of a model that keeps the first sentence of each turn."""

    def openings(turns: list[tuple[str, str]]) -> str:
        return as_reply([found[0] for turn in turns if (found := sentences([turn]))])

    with serving({"openings": openings}) as address:
        yield address


class Site:
    def __init__(self, folder: Path, model_address: str = "") -> None:
        self.folder = folder
        self.wiki, self.logs, self.remote = folder / "wiki", folder / "logs", folder / "remote.git"
        self.cache = folder / "home" / ".cache"
        for needed in (self.cache, folder / "tmp"):
            needed.mkdir(parents=True, exist_ok=True)
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        self.environment = kept | {
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "MEMKIT_WIKI": str(self.wiki),
            "MEMKIT_LLM_URL": model_address,
            "MEMKIT_LLM_MODEL": "openings",
        }

    def attempt(self, *command: object, **options: Any) -> Done:
        """Output goes to files: with a pipe, this would also wait for the children of a killed process."""
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            words = list(map(str, command))
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": errors}
            done = subprocess.run(
                words, env=self.environment, cwd=self.folder, timeout=_TIMEOUT, **streams, **options
            )
            out.seek(0), errors.seek(0)
            return Done(words, done.returncode, out.read(), errors.read())

    def try_memkit(self, *arguments: object, **options: Any) -> Done:
        done = self.attempt(sys.executable, "-m", "memkit", *arguments, **options)
        expect("Traceback" not in done.stderr, f"`{arguments[0]}` crashed: {done.stderr[-900:]}")
        return done

    def memkit(self, *arguments: object) -> str:
        done = self.try_memkit(*arguments)
        failed = done.returncode or "not committed" in done.stderr
        expect(not failed, f"`{arguments[0]}` ended with {done.returncode}: {done.stderr[-400:]}")
        return done.stdout

    def search(self, words: str) -> list[dict[str, Any]]:
        return json.loads(self.memkit("search", words, "--json", "--no-track"))

    def git(self, *arguments: object, folder: Path | None = None) -> str:
        done = self.attempt("git", "-C", folder or self.wiki, *arguments)
        expect(not done.returncode, f"git {arguments[0]}: {(done.stderr + done.stdout)[-400:]}")
        return done.stdout

    def pages(self) -> dict[str, bytes]:
        """Keeps out of `.git`, where a killed memkit's git may still be removing folders."""
        paths = glob.glob("**/*.md", root_dir=self.wiki, recursive=True)
        return {path: (self.wiki / path).read_bytes() for path in paths}

    def write_log(self, session: int, turns: int, *, fork_of: int | None = None) -> Path:
        """A Claude Code log. Written again with more turns, it has grown."""
        said = [(fork_of, 0), (fork_of, 1)] if fork_of is not None else []
        said += [(session, number) for number in range(len(said), turns)]
        log = self.logs / f"session-{session}.jsonl"
        log.parent.mkdir(exist_ok=True)
        log.write_text("".join(json.dumps(record(session, *turn)) + "\n" for turn in said))
        return log


def record(session: int, origin: int, number: int) -> dict[str, Any]:
    chance, role = random.Random(f"{origin}/{number}"), "assistant" if number % 2 else "user"
    words = ["".join(chance.choices(_SYLLABLES, k=3)) for _ in range(4)]
    text = f"The {' '.join(words)} setting is called mark{origin}x{number} now."
    text += " That is how it was, and so it will be for the time being." * 6
    when = datetime(2020, 3, 4) + timedelta(days=origin % 300, minutes=number)
    return {
        "type": role,
        "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
        "sessionId": f"session-{session}",
        "cwd": f"/projects/{('shop', 'blog')[session % 2]}",
        "timestamp": f"{when:%Y-%m-%dT%H:%M:%S}.000Z",
        "message": {"role": role, "content": text},
    }


class Job(NamedTuple):
    """A command, and how to make a site in which it has work to do."""

    prepare: Callable[[Site], None]
    arguments: tuple[str, ...]


def _logs_only(site: Site, sessions: int = 6) -> None:
    for session in range(sessions):
        site.write_log(session, 4)


def _many_logs(site: Site) -> None:
    """Enough for worker processes and for a repack."""
    _logs_only(site, 70)
    site.write_log(70, 6, fork_of=0)


def imported(site: Site) -> None:
    _logs_only(site)
    site.memkit("import", site.logs)
    site.memkit("remember", "The lighthouse is called mark900x0")


def _edit_by_hand(site: Site, session: int) -> None:
    page = site.wiki / site.search(f"mark{session}x0")[0]["path"]
    page.write_text(f"{page.read_text()}\nWritten by hand: mark901x{session}\n")


def _grown_logs(site: Site) -> None:
    imported(site)
    _edit_by_hand(site, 0)
    for session in range(12):
        site.write_log(session, 8)
    site.write_log(12, 10, fork_of=2)


def _compacted(site: Site) -> None:
    imported(site)
    site.memkit("compact", "--yes")


def add_remote(site: Site) -> None:
    site.git("init", "--quiet", "--bare", "--initial-branch=main", site.remote)
    site.git("remote", "add", "origin", site.remote)
    site.memkit("sync")


def _diverged(site: Site) -> None:
    imported(site)
    add_remote(site)
    other = ("--wiki", site.folder / "other")
    site.memkit("init", "--from", site.remote, *other)
    site.memkit("import", site.write_log(20, 4))
    site.memkit("import", *(site.write_log(session, 8) for session in range(9)), *other)
    site.memkit("sync", *other)
    _edit_by_hand(site, 20)


JOBS = {
    "first import": Job(_many_logs, ("import", "logs")),
    "import": Job(_grown_logs, ("import", "logs")),
    "compact": Job(imported, ("compact", "--yes")),
    "restore-page": Job(_compacted, ("restore-page", "--all")),
    "sync": Job(_diverged, ("sync",)),
    "forget": Job(_compacted, ("forget", "--project", "blog", "--yes")),
}


def copy_over(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
