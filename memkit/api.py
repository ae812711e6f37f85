"""The library's public face."""

import os
from pathlib import Path
from threading import RLock
from typing import Literal

from indexer.errors import MemkitError
from memkit.reading.reader import Reader
from memkit.reading.retrieval import Hit, SearchRequest
from memkit.reading.viewer import Viewer
from memkit.workspace.workspace import Workspace


class Wiki:
    """A wiki, or any folder of Markdown, for reading. Without a path, the one that `memkit` would use.

    Expected failures raise `MemkitError`. One object may be shared between threads.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._workspace = Workspace.locate(None if path is None else Path(path))
        self._workspace.require()
        self._lock = RLock()

    @property
    def path(self) -> Path:
        return self._workspace.root

    def search(
        self,
        query: str,
        limit: int = 5,
        *,
        project: str | None = None,
        track: bool = True,
        refresh: bool = True,
        mode: Literal["lexical", "hybrid"] | None = None,
        rerank: bool = False,
    ) -> list[Hit]:
        """The best pages, best first.

        `project=None` means all. `track=False` does not count the hits as used. `refresh=False` skips
        the look for changed files, unless there is no index yet.
        """
        if mode not in (None, "lexical", "hybrid"):
            raise MemkitError(f"There is no search mode `{mode}`. Use lexical or hybrid.")
        with self._lock:
            self._workspace.refresh() if refresh else self._workspace.ensure_index()
            name = project and self._workspace.project_called(project)
            reader = Reader(Viewer(self._workspace, project=name), track=track)
            return reader.search(SearchRequest(query, limit=max(0, limit), mode=mode, rerank=rerank)).hits

    def show(self, ref: str, *, around: int = 0, track: bool = True) -> str:
        """The text of a page, or of a turn with `around` messages on each side.

        If any of it was retracted or superseded, a first line in square brackets says so.
        """
        with self._lock:
            self._workspace.refresh()
            opened = Reader(Viewer(self._workspace), track=track).open(ref, around)
        return "".join(f"[{warning}]\n\n" for warning in opened.warnings) + opened.text

    def close(self) -> None:
        """Release the index file. A later call opens it again."""
        with self._lock:
            self._workspace.index.close()
