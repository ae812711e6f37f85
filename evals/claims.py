"""Do racing claims have exactly one winner? `python -m evals.claims`

Each round releases processes from a barrier, each to run `memkit … claim` on one page: all in one wiki,
then spread over clones of one bare remote.
A round passes if one exits with 0, every other exits with 1 and names the winner, and
the page (on the remote, if there is one) has that owner.
"""

import sys
from typing import Annotated

import typer

from evals.harness import chosen, print_table, run, scratch_home
from tests.kit.races import race


def main(
    rounds: int = 50,
    processes: int = 16,
    counts: Annotated[
        list[int] | None, typer.Option("--clones", help="0 is one wiki with no remote. Default: 0 and 4.")
    ] = None,
    kinds: Annotated[list[str] | None, typer.Option(help="handoff or task. Default: both.")] = None,
) -> None:
    rows, faults = [], []
    for clones in counts or (0, 4):
        for kind in chosen(kinds, ("handoff", "task")):
            with scratch_home() as home:
                found = race(home, kind, rounds, processes, clones)
            where = f"{clones} clones of a bare remote" if clones else "one wiki"
            rows.append((where, kind, processes, f"{rounds - len(found)} of {rounds}"))
            faults += found
            print(f"{where}, {kind}: {rows[-1][-1]}", file=sys.stderr)
    print_table(("where", "page", "processes", "rounds with exactly one winner"), rows)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    run(main)
