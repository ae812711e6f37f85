"""Maps a function over many items on all cores, in order and in bounded memory."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
FileJob = tuple[str, int | None]  # a path, and the checksum that the index has for it

_WORTH_A_POOL = 64
_MAX_WORKERS = 4
_BATCH_ITEMS = 48
_BATCH_BYTES = 4 << 20
_HUGE_BYTES = 1 << 20


def parallel_map(
    function: Callable[[list[Item]], list[Result]], items: Sequence[Item], size: Callable[[Item], int]
) -> Iterator[Result]:
    """Yield the results in order. `size` gives an item's bytes, which bounds how much is in flight.

    `function` takes a batch, so that it can work in stages, each of which then stays in the CPU's cache.
    """
    workers = min(os.cpu_count() or 1, _MAX_WORKERS)
    method = _start_method()
    if len(items) < _WORTH_A_POOL or workers < 2 or method is None or _are_huge(items, size):
        yield from chain.from_iterable(map(function, _batches(items, size)))
        return
    from concurrent.futures import BrokenExecutor

    done = 0
    # If a worker is killed, or none can start, this process does the rest. An item's own error comes again.
    with (
        suppress(BrokenExecutor, OSError),
        closing(_in_pool(function, items, size, workers, method)) as results,
    ):
        for result in results:
            done += 1
            yield result
    yield from chain.from_iterable(map(function, _batches(items[done:], size)))


def map_files(function: Callable[..., Result], root: str, jobs: Sequence[FileJob]) -> Iterator[Result]:
    """Yield `function(path, checksum)` for each of the files under `root`, in order."""

    def size(job: FileJob) -> int:
        try:
            return os.path.getsize(os.path.join(root, job[0]))
        except OSError:
            return 0

    return parallel_map(partial(_map_batch, function), jobs, size)


def _map_batch(function: Callable[..., Result], batch: list[FileJob]) -> list[Result]:
    return [function(*job) for job in batch]


def _in_pool(
    function: Callable[[list[Item]], list[Result]],
    items: Sequence[Item],
    size: Callable[[Item], int],
    workers: int,
    method: str,
) -> Generator[Result, None, None]:
    import multiprocessing
    from concurrent.futures import Future, ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, multiprocessing.get_context(method), _start_worker)
    running: deque[Future[list[Result]]] = deque()
    try:
        for batch in _batches(items, size):
            running.append(pool.submit(function, batch))
            if len(running) > workers + 1:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _are_huge(items: Sequence[Item], size: Callable[[Item], int]) -> bool:
    """Whether most items are so large that each worker would need as much memory as this process."""
    sample = items[:: len(items) // 16]
    return 2 * sum(size(item) > _HUGE_BYTES for item in sample) > len(sample)


def _start_method() -> str | None:
    if sys.platform == "linux" and threading.active_count() == 1:
        return "fork"
    # Spawning runs the main script again, which is only safe when that script is memkit's own.
    return "spawn" if "memkit.__main__" in sys.modules else None


def _batches(items: Sequence[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size(item)
        if len(batch) >= _BATCH_ITEMS or total >= _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _start_worker() -> None:
    import gc
    import multiprocessing
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The collector would walk, and so copy, all that a forked worker shares with its parent.
    gc.freeze()
    gc.set_threshold(50_000)

    def exit_with_parent() -> None:
        """End this worker when its parent dies, or it would hold the parent's locks for ever."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
