"""The vector step of a running server, against a bare NumPy product over the same random vectors.

python -m evals.vectors [--vectors 300000]
"""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import psutil
import typer

from evals.harness import print_table, run, scratch_home
from indexer.db.catalog import Scope
from indexer.search.pages import rank
from indexer.semantic.backlog import laid_out
from indexer.semantic.embedding import quantised
from indexer.semantic.fusion import fused
from indexer.semantic.nearest import Vectors
from indexer.semantic.store import layout_of, open_store
from indexer.semantic.windows import Window
from memkit.reading.vectors import vector_file
from memkit.workspace.workspace import Workspace

SIZE, PER_PAGE, ROUNDS = 384, 30, 31


def build(wiki: Path, count: int) -> None:
    """Real pages in a real index, each given thirty windows with random vectors."""
    wiki.mkdir()
    for page in range(count // PER_PAGE):
        header = f"---\nproject: p{page % 4}\n---\n"
        (wiki / f"{page}.md").write_text(f"{header}Page {page} is about topic{page % 100}.\n")
    workspace, random = Workspace(wiki), np.random.default_rng(0)
    pages = laid_out(workspace.refresh(), vector_file(workspace))
    with open_store(vector_file(workspace)) as store, store.db:
        for page in pages:
            windows = [Window(0, 0, 0, f"{page.entry.path} {number}") for number in range(PER_PAGE)]
            vectors = random.standard_normal((PER_PAGE, SIZE), np.float32)
            store.add("random", quantised([window.key for window in windows], vectors))
            store.add_layouts({page.checksum: layout_of(windows)})


def timed(step: Callable[[], object]) -> tuple[float, float]:
    began, began_cpu = time.perf_counter(), time.process_time()
    step()
    return 1000 * (time.perf_counter() - began), 1000 * (time.process_time() - began_cpu)


def measure(wiki: Path, count: int) -> None:
    workspace, random = Workspace(wiki), np.random.default_rng(1)
    index, vectors = workspace.refresh(), Vectors(vector_file(workspace), "random", Scope())
    query = random.standard_normal(SIZE, np.float32)

    def vector_step(scope: Scope) -> Callable[[], object]:
        ranking = rank(index, "topic7", scope)

        def step() -> object:
            vectors.catch_up(index)
            return fused(index, ranking, vectors.compare(query), scope, wanted=5, floor=0.12)

        return step

    steps = {"all pages": vector_step(Scope()), "one project": vector_step(Scope(project="p3"))}
    _, loading = timed(steps["all pages"])
    megabytes = psutil.Process().memory_info().rss / 1e6
    print(f"{count:,} vectors: loaded in {loading:,.0f} ms of CPU; the process holds {megabytes:.0f} MB")
    matrix = random.standard_normal((count, SIZE), np.float32)
    steps = {"bare float32 product": lambda: matrix @ query, **steps}
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in steps}
    for _ in range(ROUNDS):  # by turns, so that a busy machine slows all alike
        for name, step in steps.items():
            time.sleep(0.15)  # the threads of the product spin for a while after it
            times[name].append(timed(step))
    medians = {name: [median(column) for column in zip(*rows, strict=True)] for name, rows in times.items()}
    bare = medians["bare float32 product"][0]
    rows = [
        (name, f"{wall:.1f}", f"{cpu:.1f}", f"{wall / bare:.2f}") for name, (wall, cpu) in medians.items()
    ]
    print_table(["step", "median ms", "CPU ms", "times the product"], rows)


def main(wanted: Annotated[int, typer.Option("--vectors")] = 300_000) -> None:
    count = wanted // PER_PAGE * PER_PAGE
    with scratch_home() as home:
        # Built elsewhere, so that this process holds only what a server would.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as builder:
            builder.submit(build, home / "wiki", count).result()
        measure(home / "wiki", count)


if __name__ == "__main__":
    run(main)
