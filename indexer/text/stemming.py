"""Words as the index would store them, for comparing two texts without an index."""

from functools import cache, lru_cache
from typing import Any

import apsw

from indexer.text.analysis import TOKENIZER


@cache
def _tokenizer() -> Any:
    return apsw.Connection(":memory:").fts5_tokenizer(TOKENIZER[0], list(TOKENIZER[1:]))


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    found = _tokenizer()(
        word.encode(errors="replace"),
        apsw.FTS5_TOKENIZE_DOCUMENT,
        None,
        include_offsets=False,
        include_colocated=False,
    )
    return " ".join(found)
