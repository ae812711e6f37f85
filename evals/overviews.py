"""How many titles are cut off, under three words or shared, and whether the imported wiki lints clean."""

import json
import subprocess
from collections import Counter
from typing import Annotated

import typer

from evals.harness import RecallSet, memkit_command, print_table, run, scratch_home

Sample = Annotated[
    int, typer.Option(help="Also print this many titles and outcomes, evenly spaced, to read.")
]


def main(recall_set: RecallSet, sample: Sample = 0) -> None:
    with scratch_home() as home:

        def memkit(*arguments: object) -> list[dict[str, str]]:
            done = subprocess.run(memkit_command(home / "wiki", *arguments, "--json"), capture_output=True)
            return json.loads(done.stdout)

        memkit("import", recall_set)
        rows, problems = memkit("log", "--all", "-n", 10**9), memkit("lint")
    titles = Counter(row["title"] for row in rows)
    poor = (
        title for title in titles.elements() if "…" in title or len(title.split()) < 3 or titles[title] > 1
    )
    counts = {
        "title cut off, under three words or shared": len(list(poor)),
        "with an outcome": sum(bool(row["outcome"]) for row in rows),
    }
    shares = [(name, f"{count} ({count / len(rows):.1%})") for name, count in counts.items()]
    print_table((f"{len(rows)} sessions", ""), [*shares, ("lint's findings", len(problems))])
    for number in range(min(sample, len(rows))):
        row = rows[number * len(rows) // min(sample, len(rows))]
        print(f"\n{row['title']}\n    {row['outcome']}")


if __name__ == "__main__":
    run(main)
