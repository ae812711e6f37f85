"""Comparing a query with every vector, which a running server keeps in memory."""

from typing import NamedTuple

import numpy as np

from indexer.db.catalog import Scope
from indexer.db.facts import PLACE_BITS
from indexer.db.index import Index
from indexer.search.query import Query, match_expression
from indexer.semantic.backlog import laid_out
from indexer.semantic.bert import Floats
from indexer.semantic.embedding import unit_vectors
from indexer.semantic.store import LAYOUT_FIELDS, check_size, open_store
from indexer.text.analysis import PASSAGE_END

_WINDOW = np.dtype([(field, np.int64) for field in LAYOUT_FIELDS])
# So many numbers at a time are turned into floats, which then stay in the processor's cache.
_BLOCK_NUMBERS = 1 << 17
# In a wiki of a few windows the average would be the answer's own similarity, so it is drawn to zero.
_IMAGINED_UNRELATED = 8


class Near(NamedTuple):
    """A window, and how close it is: 0 like the average window, 1 like the query itself."""

    closeness: float
    first: int
    longest: int
    last: int


class Vectors:
    """One model's vectors, tied to the pages in `scope`. Either side may change between queries."""

    def __init__(self, file: str, model: str, scope: Scope) -> None:
        self._file, self._model, self._scope = file, model, scope
        self._stamp: int | None = None
        self._index_state: object = None
        self.unfinished: set[int] = set()

    def catch_up(self, index: Index) -> bool:
        """Reload what has changed. Return False if the model has no vectors."""
        with open_store(self._file) as store, store.db:
            stamp = store.stamp(self._model)
            if stamp is None:
                return False
            if stamp != self._stamp:
                self._stamp = self._index_state = None
                self._codes = np.empty((0, 0), np.int8)  # never two copies in memory
                keys, scales, codes = store.vectors(self._model)
                self._keys, self._scales = np.frombuffer(keys, np.int64), np.frombuffer(scales, np.float32)
                self._codes = np.frombuffer(codes, np.int8).reshape(len(self._keys), -1)
                self._stamp = stamp
        state = (index.db, index.db.pragma("data_version"), index.db.total_changes())
        if state != self._index_state:
            self._tie_to_pages(index)
            self._index_state = state
        return True

    def _tie_to_pages(self, index: Index) -> None:
        pages = sorted(laid_out(index, self._file, self._scope), key=lambda page: page.entry.number)
        windows = np.frombuffer(b"".join(page.layout for page in pages), _WINDOW)
        counts = [len(page.layout) // _WINDOW.itemsize for page in pages]
        owners = np.repeat(np.array([page.entry.number for page in pages], np.int64), counts)
        rows = np.searchsorted(self._keys, windows["key"]).clip(max=len(self._keys) - 1)
        embedded = self._keys[rows] == windows["key"]
        self.unfinished = set(np.unique(owners[~embedded]).tolist())
        facts, text = embedded & (windows["first"] < 0), embedded & (windows["first"] >= 0)
        self._facts, self._fact_rows = owners[facts] << PLACE_BITS | ~windows["first"][facts], rows[facts]
        self._windows, self._rows = windows[text], rows[text]
        self._pages, starts = np.unique(owners[text], return_index=True)
        self._bounds = np.append(starts, len(self._rows))

    def compare(self, query: Floats) -> "Comparison":
        check_size(len(query), self._codes.shape[1])
        cosines = self._cosines(unit_vectors(query))
        text, facts = _closeness(cosines[self._rows]), _closeness(cosines[self._fact_rows])
        by_key = dict(zip(self._facts.tolist(), facts.tolist(), strict=True))
        return Comparison(self._pages, self._bounds, self._windows, text, self.unfinished, by_key)

    def _cosines(self, query: Floats) -> Floats:
        count, size = self._codes.shape
        step = max(1, _BLOCK_NUMBERS // size)
        products, floats = np.empty(count, np.float32), np.empty((step, size), np.float32)
        for start in range(0, count, step):
            codes = self._codes[start : start + step]
            block = floats[: len(codes)]
            block[:] = codes
            np.dot(block, query, out=products[start : start + step])
        products *= self._scales
        return products


def _closeness(cosines: Floats) -> Floats:
    # Models differ in what unrelated texts score: about 0.1 with MiniLM, 0.75 with E5.
    average = float(cosines.sum()) / (len(cosines) + _IMAGINED_UNRELATED)
    return (cosines - average) / (1 - average)


class Comparison(NamedTuple):
    """One query against every window that has a vector."""

    pages: np.ndarray  # their numbers, ascending
    bounds: np.ndarray  # where each page's windows start, and where the last one's end
    windows: np.ndarray
    closeness: Floats
    unfinished: set[int]  # pages with text that has no vector yet
    facts: dict[int, float]  # each fact's closeness, by its key

    def nearest_pages(self, index: Index, query: Query, scope: Scope, wanted: int) -> list[int]:
        """Return the closest of the pages in `scope` that obey the query's phrases and -words."""
        if not len(self.pages):
            return []
        best = np.maximum.reduceat(self.closeness, self.bounds[:-1])
        order = np.argsort(-best, kind="stable")
        if scope != Scope() or query.phrases or query.excluded:
            order = order[np.isin(self.pages, _allowed(index, query, scope))[order]]
        return list(self.pages[order[:wanted]].tolist())

    def best_window(self, page: int) -> Near | None:
        rows = self._rows_of(page)
        if rows.start == rows.stop:
            return None
        best = rows.start + int(self.closeness[rows].argmax())
        return Near(float(self.closeness[best]), *self.windows[best].item()[1:])

    def lacks_vector(self, page: int, passage: int) -> bool:
        """Tell whether this passage is in the part of a page that has no vectors yet."""
        if page not in self.unfinished:
            return False
        windows = self.windows[self._rows_of(page)]
        return not ((windows["first"] <= passage) & (passage <= windows["last"])).any()

    def _rows_of(self, page: int) -> slice:
        start, stop = self.bounds[self.pages.searchsorted([page, page + 1])].tolist()
        return slice(start, stop)


def _allowed(index: Index, query: Query, scope: Scope) -> list[int]:
    condition, values = scope.where()
    if query.phrases or query.excluded:
        condition += " AND number IN (SELECT rowid FROM words WHERE words MATCH ?)"
        values.append(match_expression([PASSAGE_END], query=query))  # which every page with text holds
    return [number for (number,) in index.rows(f"SELECT number FROM pages WHERE {condition}", *values)]
