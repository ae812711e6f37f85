"""Do three clones that work and sync in random order lose or leak anything? `python -m evals.simulation`

Each seed is one run of `tests/kit/simulation.py`.
"""

import sys
from collections import Counter
from typing import Annotated

import typer

from evals.harness import run, scratch_home
from indexer.errors import MemkitError
from tests.kit.simulation import Simulation


def main(
    seeds: int = 10, first: Annotated[int, typer.Option(help="The first seed.")] = 0, steps: int = 40
) -> None:
    done: Counter[str] = Counter()
    failed = 0
    for seed in range(first, first + seeds):
        with scratch_home() as folder:
            simulation = Simulation(folder, seed)
            try:
                faults = simulation.run(steps)
            except MemkitError as error:
                faults = [f"refused: {error}"]
        done += simulation.done
        failed += bool(faults)
        print(f"seed {seed}: {'; '.join(faults) or 'the same files, nothing lost or leaked'}", flush=True)
    print(f"{seeds - failed} of {seeds} runs passed. Steps that did something: {dict(done)}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    run(main)
