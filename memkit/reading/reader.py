"""Searches and opens pages for one viewer. The library, the commands, the hooks and MCP all read here."""

from typing import TYPE_CHECKING, Literal

from indexer.db.catalog import Entry, Scope, at_path, resolve
from indexer.errors import MemkitError, NotFoundError
from indexer.search.pages import Ranking, rank
from memkit.reading.viewer import Level, Viewer

if TYPE_CHECKING:  # a hook only ranks, and cannot afford the rest
    from memkit.reading.retrieval import Results, SearchRequest
    from memkit.reading.showing import Opened


class Reader:
    """Reads the index as it is; refresh the workspace first. With `track`, what is read counts as used."""

    def __init__(self, viewer: Viewer, *, track: bool = False) -> None:
        self.viewer = viewer
        self.workspace = viewer.workspace
        self.track = track

    def rank(self, text: str) -> Ranking:
        """Rank pages by the words of a text that was not typed as a query, such as a prompt or an error."""
        return rank(self.viewer.index, text, self.viewer.scope, operators=False)

    def search(self, request: "SearchRequest") -> "Results":
        """Search the pages that both the request and the viewer allow."""
        from memkit.reading.retrieval import search

        limits = {
            key: value for key, value in self.viewer.scope._asdict().items() if value != getattr(Scope(), key)
        }
        results = search(
            self.workspace, request._replace(scope=request.scope._replace(**limits)), self.viewer
        )
        self.record_search(request.query, [found.entry for found in results.found])
        return results

    def page(self, ref: str) -> Entry:
        """Return the page that `ref` names. One that is out of reach is refused like one that is missing."""
        unknown = NotFoundError(
            f"No page of this project is called `{ref[:200]}`. Call search to find a ref."
        )
        try:
            page = resolve(self.viewer.index, ref)[0]
        except MemkitError as error:
            if self.viewer.level == Level.PERSON:
                raise
            # Its message lists paths, perhaps of other projects.
            several = MemkitError(f"`{ref[:200]}` names several pages. Call search, and use a ref from it.")
            raise (unknown if isinstance(error, NotFoundError) else several) from None
        if not at_path(self.viewer.index, page.path, self.viewer.scope):
            raise unknown
        return page

    def open(self, ref: str, around: int = 0) -> "Opened":
        """Return a page, or a turn with `around` messages on each side."""
        from memkit.reading.showing import open_ref

        page = self.page(ref)
        opened = open_ref(self.workspace, ref, around)
        self.record_use("open", page)
        return opened

    def record_search(self, query: str, pages: list[Entry]) -> None:
        if self.track:
            from memkit.retention.tracking import record_search

            record_search(self.workspace, query, pages)

    def record_use(self, kind: Literal["open", "link"], page: Entry) -> None:
        if self.track:
            from memkit.retention.tracking import record_use

            record_use(self.workspace, kind, [page])
