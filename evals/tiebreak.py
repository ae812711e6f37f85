"""What decay's tie-break adds to a search, in a wiki where every page has been used.

Run: python -m evals.tiebreak [--pages N]
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from evals.harness import run
from indexer.search.pages import rank
from memkit.format.folders import USES_FOLDER
from memkit.format.headers import render_header
from memkit.format.ids import derived_id
from memkit.retention.scores import break_ties
from memkit.retention.tracking import record_search
from memkit.workspace.workspace import Workspace

QUERY = "pool timeout"


def build(root: Path, pages: int) -> Workspace:
    (root / USES_FOLDER).mkdir(parents=True)
    (root / "memkit.toml").write_text("format = 1\n")
    ids = sorted(derived_id(10, str(number)) for number in range(pages))
    for number, page_id in enumerate(ids):
        files = [f"src/part{part}/file{number}.py" for part in range(8)]
        header = render_header({"type": "session", "id": page_id, "date": "2026-01-01", "files": files})
        (root / f"{page_id}.md").write_text(f"{header}{QUERY if number % 100 == 0 else 'other'} {number}\n")
    workspace = Workspace(root)
    workspace.state.mkdir(parents=True)
    (workspace.state / "clone").write_text("0" * 12)
    lines = (f"{page_id} hit:3:2026-02-01 open:1:2026-02-01\n" for page_id in ids)
    (root / USES_FOLDER / f"{'0' * 12}.txt").write_text("".join(lines))
    workspace.refresh()
    return workspace


def milliseconds(work: Callable[[], object]) -> float:
    """The median CPU time."""
    times = []
    for _ in range(100):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def main(pages: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEMKIT_HOME"] = os.path.join(folder, "home")
        wiki = build(Path(folder, "wiki"), pages)
        matches = rank(wiki.index, QUERY).matches[:50]
        hits = [match.entry for match in matches[:5]]
        search = milliseconds(lambda: (wiki.refresh(), rank(wiki.index, QUERY)))
        print(f"{pages:,} pages; refresh and ranking: {search:.1f} ms")
        for name, work in (
            (f"tie-break of {len(matches)} matches", lambda: break_ties(wiki, matches)),
            ("recording 5 hits", lambda: record_search(wiki, QUERY, hits)),
        ):
            cost = milliseconds(work)
            print(f"{name}: {cost:.2f} ms, {cost / search:.1%} of that")


if __name__ == "__main__":
    run(main)
