"""`links` and `related` against `search`, as whole commands, in a large vault."""

import os
import random
import statistics
import subprocess
import time
from collections import defaultdict
from itertools import accumulate
from pathlib import Path

from evals.harness import memkit_command
from tests.kit.vaults import Vault

_ROUNDS = 9


def linked_notes(count: int) -> dict[str, str]:
    """Each note has 120 words, a tag, a file's name, a hub and eight links, which favour early notes."""
    chance = random.Random(1)
    words = ["".join(chance.choices("bcdfghklmnprstvaeiou", k=7)) for _ in range(5000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    pages = {f"Hub {number}.md": f"# Hub {number}\n" for number in range(10)}
    for number in range(count):
        text = " ".join(chance.choices(words, cum_weights=zipf, k=120))
        links = "".join(f"- [[Note {int(count * chance.random() ** 2)}]]\n" for _ in range(8))
        header = f'---\ntags: [topic{number % 500}]\nup: "[[Hub {number % 10}]]"\n---\n'
        pages[f"area {number % 40}/Note {number}.md"] = (
            f"{header}{text} in src/m{number % 2000}.py\n\n{links}"
        )
    return pages


def measure_speed(folder: Path, count: int) -> dict[str, tuple[float, float]]:
    """Each command's median seconds by the clock and of CPU. They take turns, on a new note each round."""
    pages = linked_notes(count)
    Vault(folder, pages)
    subprocess.run(memkit_command(folder, "reindex"), check=True, stdout=subprocess.DEVNULL)
    seconds = defaultdict(list)
    for path in random.Random(2).sample(list(pages)[10:], _ROUNDS):
        commands = {
            "search": ("search", " ".join(pages[path].split("---\n")[2].split()[:4])),
            "links": ("links", path),
            "related": ("related", path),
            "links, on a hub": ("links", "Hub 3"),
            "related, on a hub": ("related", "Hub 3"),
        }
        for name, arguments in commands.items():
            began, used = time.perf_counter(), _child_cpu()
            subprocess.run(
                memkit_command(folder, *arguments, "--json"), check=True, stdout=subprocess.DEVNULL
            )
            seconds[name].append((time.perf_counter() - began, _child_cpu() - used))
    return {
        name: (statistics.median(clock for clock, _ in runs), statistics.median(cpu for _, cpu in runs))
        for name, runs in seconds.items()
    }


def _child_cpu() -> float:
    """Always 0 on Windows."""
    times = os.times()
    return times.children_user + times.children_system
