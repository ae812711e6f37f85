"""A wiki's vectors: making them, also in the background, comparing a text with them, and deleting them."""

import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from indexer.db.catalog import Scope
from indexer.db.index import Progress
from indexer.errors import MemkitError
from memkit.machine import local_files
from memkit.machine.detached import start_detached
from memkit.reading.viewer import Level, Viewer
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from subprocess import Popen

    from indexer.semantic.nearest import Comparison, Vectors
    from memkit.llm.embedders import Choice
_EXTRA = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub", "threadpoolctl")

# By vector file, with the model and scope that they are of. A server loads them once.
_loaded: dict[str, tuple[object, "Vectors"]] = {}
_loading = Lock()
_NICENESS = 10


class Embedded(NamedTuple):
    model: str
    new: int  # windows that got a vector now
    total: int
    withheld: int  # pages that may not be sent to the endpoint


def vector_file(workspace: Workspace) -> str:
    return os.path.join(os.path.dirname(workspace.index.file), local_files.VECTORS)


def has_extra() -> bool:
    return all(map(find_spec, _EXTRA))


def require_extra() -> None:
    if not has_extra():
        raise MemkitError(
            "Search by meaning needs the `semantic` extra of memkit-wiki. "
            'In your clone, run: pip install ".[semantic]" (or `uv tool install`, if you used that)'
        )


def compared(workspace: Workspace, text: str, *, asked: bool = False) -> "Comparison | None":
    """`text` against the wiki's vectors; None if it has none. Only what was `asked` for downloads."""
    from memkit.llm.embedders import choose_embedder

    file, choice = vector_file(workspace), choose_embedder(workspace)
    with _loading:
        vectors = _vectors(file, choice.identity, _visible_to(choice))
        if not os.path.exists(file) or not vectors.catch_up(workspace.index):
            if asked:
                workspace.notify(
                    f"Searched by words alone: {choice.name} has no vectors. Run `memkit embed`."
                )
            return None
        if asked and (waiting := len(vectors.unfinished)):
            pages = "1 page has" if waiting == 1 else f"{waiting:,} pages have"
            workspace.notify(f"{pages} new text that only words can find. Run `memkit embed`.")
        return vectors.compare(choice.load(download=asked).embed([text], query=True)[0])


def _visible_to(choice: "Choice") -> Scope:
    return Viewer(choice.workspace, Level.ASKING if choice.is_remote else Level.PERSON).scope


def _vectors(file: str, model: str, scope: Scope) -> "Vectors":
    from indexer.semantic.nearest import Vectors

    if file not in _loaded or _loaded[file][0] != (model, scope):
        _loaded[file] = (model, scope), Vectors(file, model, scope)
    return _loaded[file][1]


def embed(workspace: Workspace, progress: Progress | None = None) -> Embedded:
    """Give a vector to all text that has none, newest first. It takes no lock that an import needs."""
    require_extra()
    from filelock import FileLock, Timeout

    from indexer.semantic.store import DamagedVectorsError

    workspace.refresh(progress, complete=True)
    lock = FileLock(vector_file(workspace) + ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        workspace.notify("Waiting for another `memkit embed` to finish.")
        lock.acquire()
    try:
        return _embed(workspace, progress)
    except DamagedVectorsError:
        workspace.notify("The vectors were damaged and are made anew.")
        return _embed(workspace, progress)
    finally:
        lock.release()


def embed_unasked(workspace: Workspace) -> None:
    """Embed until nothing is new, unless another process is at it or the model has no vectors yet."""
    from filelock import FileLock, Timeout

    from indexer.semantic.store import open_store
    from memkit.llm.embedders import choose_embedder

    file, choice = vector_file(workspace), choose_embedder(workspace)

    def has_vectors() -> bool:
        if not os.path.exists(file):  # `embed --clear` stops it
            return False
        with open_store(file) as store:
            return store.stamp(choice.identity) is not None

    with suppress(Timeout), FileLock(file + ".lock").acquire(blocking=False):
        workspace.refresh(complete=True)
        while not choice.is_remote and has_vectors() and _embed(workspace, None, download=False).new:
            pass


def _embed(workspace: Workspace, progress: Progress | None, *, download: bool = True) -> Embedded:
    from indexer.semantic.backlog import backlog, laid_out
    from indexer.semantic.embedding import embed_backlog
    from memkit.llm.embedders import choose_embedder

    index, file, choice = workspace.index, vector_file(workspace), choose_embedder(workspace)
    embedder = choice.load(download=download)
    work = backlog(index, file, choice.identity, _visible_to(choice))
    new = embed_backlog(index, file, choice.identity, embedder, work, progress)
    drop_unused_vectors(workspace)  # also those of text that was forgotten meanwhile
    withheld = len(laid_out(index, file)) - len(laid_out(index, file, _visible_to(choice)))
    return Embedded(choice.name, new, work.total, withheld)


def drop_unused_vectors(workspace: Workspace) -> int:
    """Overwrite the vectors of text that the wiki no longer holds. Needs no extra; returns how many."""
    if not os.path.exists(vector_file(workspace)):
        return 0
    from indexer.semantic.backlog import drop_unused

    return drop_unused(workspace.refresh(complete=True), vector_file(workspace))


def clear_vectors(workspace: Workspace) -> None:
    """Of every model. Search is by words again."""
    from indexer.semantic.store import discard

    discard(vector_file(workspace))
    _loaded.pop(vector_file(workspace), None)


def embed_in_background(workspace: Workspace) -> "Popen[bytes] | None":
    """Embed what is new, if there are vectors already. Nothing is downloaded, or sent to an endpoint."""
    settings = workspace.settings
    is_wanted = settings["embed.auto"] and not settings["embed.url"].strip()
    if is_wanted and os.path.exists(vector_file(workspace)) and has_extra():
        return start_detached("memkit.reading.vectors", str(workspace.root))
    return None


def embed_if_behind(workspace: Workspace) -> None:
    """Call this after a search, which may have met text without a vector, such as a note typed by hand."""
    if (loaded := _loaded.get(vector_file(workspace))) and loaded[1].unfinished:
        embed_in_background(workspace)


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(_NICENESS)
    # A fault here goes unseen. The text still lacks its vectors, and `memkit embed` will name the cause.
    embed_unasked(Workspace(Path(sys.argv[1])))
