"""How much of a history the titles, summaries and overviews cover, and whether the wiki lints clean."""

import json
import subprocess
from collections import Counter

from evals.harness import RecallSet, memkit_command, print_table, run, scratch_home
from indexer.db.catalog import Scope, entries
from indexer.graph.links import Links
from memkit.workspace.workspace import Workspace


def main(recall_set: RecallSet) -> None:
    with scratch_home() as home:

        def memkit(*arguments: object) -> list[dict[str, str]]:
            done = subprocess.run(memkit_command(home / "wiki", *arguments, "--json"), capture_output=True)
            return json.loads(done.stdout)

        memkit("import", recall_set)
        rows, problems = memkit("log", "--all", "-n", 10**9), memkit("lint")
        index = Workspace(home / "wiki").refresh()
        links = Links(index, derived=True)
        sessions, overviews, hubs = (entries(index, Scope(types=[t])) for t in ("session", "overview", "hub"))
        neighbours = ({page.type for side in links.around(session) for page in side} for session in sessions)
        linked = sum(bool(types - {"home", "hub"}) for types in neighbours)
        most_links = max(len(links.outgoing(hub)) for hub in hubs)
    titles = Counter(row["title"] for row in rows)
    counts = {
        "title under three words, or on over two pages": sum(
            count for title, count in titles.items() if count > 2 or len(title.split()) < 3
        ),
        "with an outcome": sum(bool(row["outcome"]) for row in rows),
        "linked with a page other than the project's or Home": linked,
    }
    shares = [(name, f"{count} ({count / len(rows):.1%})") for name, count in counts.items()]
    others = [
        ("overviews of work and files", len(overviews)),
        ("most links on a project's page", most_links),
        ("lint's findings", len(problems)),
    ]
    print_table((f"{len(rows)} sessions", ""), [*shares, *others])


if __name__ == "__main__":
    run(main)
