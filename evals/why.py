"""Does `why` name a session that made a commit, and does it keep quiet once those sessions are taken out?

COMMITS has a line of JSON for each commit: `authored`, `subject`, `files`, and the right `sessions`. A
repository is built from them, so its hashes differ from the real ones, as after a rebase. Each commit adds a
line to each of its files, and `why` is asked about that line in its first file.
"""

import json
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from evals.harness import Labels, RecallSet, print_table, run, scratch_home
from evals.recall_sets import imported
from indexer.db.catalog import of_session
from memkit.reading.reader import Reader
from memkit.reading.viewer import Viewer
from memkit.reading.why import reasons_for
from memkit.workspace.workspace import Workspace


def build_repository(folder: Path, rows: list[dict[str, Any]]) -> list[str]:
    """Commit the rows in order, and return the place that each one added to its first file."""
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
        places.append(f"{row['files'][0]}:{len(lines[row['files'][0]])}")
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream).encode(), check=True)
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=folder, check=True)
    return places


class _Without(Viewer):
    """Sees every page but those of some sessions."""

    def __init__(self, workspace: Workspace, sessions: list[str]) -> None:
        super().__init__(workspace)
        paths = [page.path for session in sessions for page in of_session(workspace.index, session)]
        self.scope = self.scope._replace(without_paths=paths)


def main(recall_set: RecallSet, commits: Labels) -> None:
    rows = [json.loads(line) for line in commits.read_text(encoding="utf-8").splitlines()]
    rows = sorted(
        (row for row in rows if row["files"]), key=lambda row: datetime.fromisoformat(row["authored"])
    )
    with scratch_home() as home:
        workspace, code = Workspace(imported(recall_set, home / "wiki")), home / "code"
        workspace.refresh()

        def named(place: str, without: list[str]) -> list[str]:
            reader = Reader(_Without(workspace, without), track=False)
            return [reason.page.session for reason in reasons_for(reader, place, str(code), 3).found]

        def outcomes(place: str, right: list[str]) -> tuple[bool, ...]:
            first = named(place, [])[:1]
            is_right = bool(set(first) & set(right))
            return is_right, bool(first) and not is_right, not first, bool(named(place, right))

        places = build_repository(code, rows)
        found = [outcomes(place, row["sessions"]) for row, place in zip(rows, places, strict=True)]
        shares = [f"{sum(column) / len(found):.1%}" for column in zip(*found, strict=True)]
        heads = ["Commits", "Right first", "Wrong first", "None named", "Names another without the right"]
        print_table(heads, [[len(found), *shares]])


if __name__ == "__main__":
    run(main)
