"""Does `why` name a session that made a commit, and how long does it take beside a search?

COMMITS has a line of JSON for each commit: `authored`, `subject`, `files`, and the right `sessions`. A
repository is built from them, so its hashes differ from the real ones, as after a rebase. Each commit adds a
line to each of its files, and `why` is asked about every such line, up to three files a commit.
"""

import json
import os
import statistics
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from evals.harness import Labels, RecallSet, memkit_command, print_table, run, scratch_home
from evals.recall_sets import imported
from memkit.reading.reader import Reader
from memkit.reading.viewer import Viewer
from memkit.reading.why import reasons_for
from memkit.workspace.workspace import Workspace

_FILES_ASKED = 3
_TIMED = 15


def build_repository(folder: Path, rows: list[dict[str, Any]]) -> list[list[str]]:
    """Commit the rows in order, and return the places that each one added."""
    lines: dict[str, list[str]] = {}
    stream, places = [], []

    def data(text: str) -> str:
        return f"data {len(text.encode())}\n{text}\n"

    for number, row in enumerate(rows):
        when = int(datetime.fromisoformat(row["authored"]).timestamp())
        stream.append(f"commit refs/heads/main\nauthor A <a@example.com> {when} +0000\n")
        stream.append(f"committer A <a@example.com> {int(time.time())} +0000\n")
        stream.append(data(row["subject"]))
        for path in row["files"]:
            lines.setdefault(path, []).append(f"line {number}\n")
            stream.append(f"M 100644 inline {path}\n{data(''.join(lines[path]))}")
        places.append([f"{path}:{len(lines[path])}" for path in row["files"][:_FILES_ASKED]])
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream).encode(), check=True)
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=folder, check=True)
    return places


def _seconds(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main(recall_set: RecallSet, commits: Labels) -> None:
    rows = [json.loads(line) for line in commits.read_text(encoding="utf-8").splitlines()]
    rows = sorted(
        (row for row in rows if row["files"]), key=lambda row: datetime.fromisoformat(row["authored"])
    )
    with scratch_home() as home:
        wiki, code = imported(recall_set, home / "wiki"), home / "code"
        places, reader = build_repository(code, rows), Reader(Viewer(Workspace(wiki)))
        reader.workspace.refresh()

        def ranks(row: dict[str, Any], place: str) -> list[bool]:
            return [r.page.session in row["sessions"] for r in reasons_for(reader, place, str(code), 3).found]

        found = [[ranks(row, place) for place in own] for row, own in zip(rows, places, strict=True)]
        table = []
        for name, asked in (("a commit's first file", [f[0] for f in found]), ("all", sum(found, []))):  # noqa: RUF017
            tests = (lambda hits: hits[:1] == [True], any, lambda hits: not hits)
            table.append([name, len(asked), *(f"{sum(map(test, asked)) / len(asked):.1%}" for test in tests)])
        print_table(["Lines of", "Asked", "Right first", "Right among three", "No session named"], table)
        os.chdir(code)
        ratios = [
            _seconds(memkit_command(wiki, "why", own[0]))
            / _seconds(memkit_command(wiki, "search", row["subject"]))
            for row, own in list(zip(rows, places, strict=True))[:: max(1, len(rows) // _TIMED)]
        ]
        os.chdir(home.parent)
        print(f"\n`why` takes a median {statistics.median(ratios):.2f} times as long as `search`.")


if __name__ == "__main__":
    run(main)
