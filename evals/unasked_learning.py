"""Is every session learned exactly once, within the budget, despite kills and a day of model failures?"""

import sys
from typing import Annotated

import typer

from evals.harness import Seed, print_table, run, scratch_home
from tests.kit.unasked import Simulation


def main(
    sessions: Annotated[int, typer.Option(help="How many sessions end.")] = 200,
    agents: Annotated[int, typer.Option(help="How many end at once.")] = 8,
    daily_tokens: Annotated[int, typer.Option(help="The budget.")] = 50_000,
    seed: Seed = 1,
) -> None:
    with scratch_home() as home:
        trial = Simulation(home, sessions=sessions, agents=agents, daily_tokens=daily_tokens, seed=seed)
        faults = trial.run()
    heads = [
        "Sessions",
        "Days",
        "Rounds with a kill",
        "Calls while down",
        "Most in a day",
        "Budget",
        "Faults",
    ]
    figures = [len(trial.served), trial.kills, trial.failed_calls, max(trial.served.values()), daily_tokens]
    print_table(heads, [[sessions, *figures, len(faults)]])
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    run(main)
