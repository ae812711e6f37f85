"""What can stop a command half way. Each function says what it did, then checks the outcome."""

import random
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tests.kit.faults.sites import BrokenError, Done, expect
from tests.kit.faults.trials import Trial

Tell = Callable[[str], None]

_NEXT_COMMANDS = ("search", "remember", "")
_LOCKS = ("index.lock", "HEAD.lock", "config.lock", "packed-refs.lock", "refs/heads/main.lock")
_LOCKS += ("refs/remotes/origin/main.lock", "packed-refs.new")
_TRIES = 30


def kill(trial: Trial, chance: random.Random, tell: Tell) -> None:
    """SIGKILL at a random write: a file's rename or removal, or within a git that writes."""
    for _ in range(_TRIES):
        whom = chance.choice(("process", "group"))
        kinds = sorted(trial.steps)
        kind = chance.choices(kinds, [1 if name.startswith("git") else 3 for name in kinds])[0]
        number = chance.randint(1, trial.steps[kind])
        delay = chance.uniform(0, 0.012) if kind.startswith("git") else chance.choice((0, 0, 0.001, 0.02))
        tell(f"{whom} killed {delay * 1000:.1f} ms into {kind} {number}")
        trial.reset()
        if trial.run_killing(whom, kind, number, delay).returncode == -signal.SIGKILL:
            trial.check_nothing_torn_or_lost()
            return trial.check_recovery(chance.choice(_NEXT_COMMANDS))
    raise BrokenError("it always ended before the kill")


def leave_locks(trial: Trial, chance: random.Random, tell: Tell) -> None:
    trial.reset()
    locks = chance.sample(_LOCKS, chance.randint(1, len(_LOCKS)))
    tell(", ".join(locks))
    for name in locks:
        lock = trial.site.wiki / ".git" / name
        lock.parent.mkdir(parents=True, exist_ok=True)
        lock.write_bytes(chance.randbytes(chance.choice((0, 41))))
    trial.site.memkit(*trial.arguments)
    trial.check_finished()


def fill_disk(trial: Trial, chance: random.Random, tell: Tell) -> None:
    """A real ENOSPC. It mounts a small tmpfs, so call it only in a private mount namespace."""
    site = trial.site
    places = {"wiki": site.wiki, "git": site.wiki / ".git", "index": site.cache, "home": site.cache.parent}
    for _ in range(_TRIES):
        name, free = chance.choice(sorted(places)), int(2 ** chance.uniform(0, 8)) - 1
        tell(f"{free * 4} KB free under {name}")
        trial.reset()
        with _small_disk(places[name], site.folder / "aside", free * 4096) as ballast:
            done = site.try_memkit(*trial.arguments)
            if _met_trouble(trial, done):
                expect("space" in done.stderr.lower(), f"the cause is not named: {done.stderr[-300:]}")
                site.try_memkit("search", "mark900x0")
                ballast.close()
                return trial.check_recovery(chance.choice(_NEXT_COMMANDS))
    raise BrokenError("there was always enough space")


def limit_file_size(trial: Trial, chance: random.Random, tell: Tell) -> None:
    """Stands in for a full disk where nothing can be mounted: writes past the limit fail half done."""
    import resource  # Windows has none, and must still collect the tests

    for _ in range(_TRIES):
        size = int(2 ** chance.uniform(9, 18))
        tell(f"no file over {size} bytes")
        trial.reset()
        done = trial.site.try_memkit(
            *trial.arguments,
            preexec_fn=lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )
        if _met_trouble(trial, done):
            return trial.check_recovery(chance.choice(_NEXT_COMMANDS))
    raise BrokenError("no file reached the limit")


def _met_trouble(trial: Trial, done: Done) -> bool:
    expect(done.returncode in (0, 1), f"exit status {done.returncode}: {done.stderr[-300:]}")
    trial.check_nothing_torn_or_lost()
    if done.returncode == 0:
        expect(trial.site.pages().keys() == trial.after.keys(), "it reported success and did not finish")
    return bool(done.returncode or "not committed" in done.stderr)


@contextmanager
def _small_disk(folder: Path, aside: Path, free_bytes: int) -> Iterator[IO[bytes]]:
    """Moves `folder` onto a disk with so much free. Closing the nameless file that it yields makes room."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.rename(aside)
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    try:
        shutil.copytree(aside, folder, dirs_exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as ballast:
            ballast.write(bytes(shutil.disk_usage(folder).free - free_bytes))
            yield ballast
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
