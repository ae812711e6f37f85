"""python -m evals.faults [kills] [disk] [index] [locks] [crowd] [--times N] [--seed N]. Linux and macOS."""

import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated

import typer

from evals.faults.crowd import Crowd
from evals.faults.damage import HARMS, IndexTrial
from evals.harness import Parts, Seed, chosen, run
from tests.kit.faults.interruptions import Tell, fill_disk, kill, leave_locks, limit_file_size
from tests.kit.faults.sites import JOBS, BrokenError, model
from tests.kit.faults.trials import Trial

_TIMES = {"kills": 200, "disk": 48, "index": 45, "locks": 12, "crowd": 60}  # for the crowd, seconds
_AT_ONCE = 4
_PRIVATE_MOUNTS = ("unshare", "--map-root-user", "--mount")

Fault = Callable[[Trial, random.Random, Tell], None]


def _interrupt(fault: Fault, folder: Path, times: int, seed: int, address: str) -> int:
    def failures_of(place: int, name: str) -> int:
        trial, numbers = Trial(name, folder / name, address), range(place, times, len(JOBS))
        broken = sum(_fails(partial(fault, trial), f"{name} {seed}/{number}") for number in numbers)
        print(f"{fault.__name__:16}{name:22}{len(numbers) - broken:4} of {len(numbers)} held", flush=True)
        return broken

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return sum(pool.map(failures_of, range(times), JOBS))


def _fails(run: Callable[[random.Random, Tell], None], seed: str) -> bool:
    told = [""]
    try:
        run(random.Random(seed), told.append)
    except BrokenError as error:
        print(f"  FAILED {seed}, {told[-1]}: {error}", flush=True)
        return True
    return False


def _harm_index(folder: Path, times: int, seed: int) -> int:
    trial = IndexTrial(folder)
    broken = sum(
        _fails(lambda chance, _, name=name: trial.harm(name, chance), f"{name} {seed}/{number}")
        for number, name in enumerate(islice(cycle(HARMS), times))
    )
    print(f"{'index':38}{times - broken:4} of {times} held", flush=True)
    return broken


def _crowd(folder: Path, seconds: int, address: str) -> int:
    crowd = Crowd(folder, address)
    crowd.run(seconds)
    for failure in crowd.failures:
        print(f"  FAILED {failure}")
    print(f"crowd: {crowd.rounds.total()} rounds held, {len(crowd.failures)} failed; {dict(crowd.rounds)}")
    return len(crowd.failures)


def _can_mount(folder: Path) -> bool:
    probe = [*_PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", str(folder)]
    return bool(shutil.which("unshare")) and not subprocess.run(probe, capture_output=True).returncode


def _run(part: str, folder: Path, times: int, seed: int, unshared: bool, address: str) -> int:
    if part == "index":
        return _harm_index(folder, times, seed)
    if part == "crowd":
        return _crowd(folder, times, address)
    if part == "disk" and not unshared and _can_mount(folder):
        again = [sys.executable, "-m", "evals.faults", "disk", f"--times={times}", f"--seed={seed}"]
        return subprocess.run([*_PRIVATE_MOUNTS, *again, "--unshared"]).returncode
    faults = {"kills": kill, "locks": leave_locks, "disk": fill_disk if unshared else limit_file_size}
    return _interrupt(faults[part], folder, times, seed, address)


def main(
    parts: Parts = None,
    times: int = 0,
    seed: Seed = 1,
    unshared: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    failures = 0
    with model() as address:
        for part in chosen(parts, _TIMES):
            with tempfile.TemporaryDirectory(prefix="memkit-faults-") as folder:
                failures += _run(part, Path(folder).resolve(), times or _TIMES[part], seed, unshared, address)
    sys.exit(bool(failures))


if __name__ == "__main__":
    run(main)
