"""python -m evals.links [forms] [recall] [speed] [--notes N]"""

import sys
from typing import Annotated

import typer

from evals.harness import Parts, chosen, run, scratch_home
from evals.links.recall import measure_recall
from evals.links.speed import measure_speed
from tests.kit.link_forms import check_forms

PARTS = ("forms", "recall", "speed")


def main(
    parts: Parts = None,
    notes: Annotated[int, typer.Option(help="The size of the vault that is timed.")] = 10_000,
) -> None:
    parts, wrong = chosen(parts, PARTS), []
    with scratch_home() as home:
        if "forms" in parts:
            links, decoys, missed, invented = check_forms(home / "forms")
            print(f"Links found, in both directions: {links - len(missed)} of {links}")
            print(f"Links taken from code, comments and the like: {len(invented)} of {decoys}")
            for page in (wrong := missed + invented):
                print(f"  {page!r}")
        if "recall" in parts:
            for (kind, way), (at_1, at_5, _) in measure_recall(home / "recall").items():
                print(f"{kind:28} {way:16} hit@1 {at_1:5.1f}  hit@5 {at_5:5.1f}")
        if "speed" in parts:
            seconds = measure_speed(home / "speed", notes)
            base_clock, base_cpu = seconds["search"]
            for name, (clock, cpu) in seconds.items():
                by_cpu = f", CPU {cpu * 1000:.0f} ms ({cpu / base_cpu:.2f})" if base_cpu else ""
                print(f"{name:18} {clock * 1000:5.0f} ms ({clock / base_clock:.2f} times a search){by_cpu}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    run(main)
