"""Words as the index stores them, from the tokenizer that builds it."""

from functools import cache, lru_cache
from typing import Any

import apsw

from indexer.text.analysis import TOKENIZER, searchable
from indexer.text.folding import fold


@cache
def _tokenizer() -> Any:
    return apsw.Connection(":memory:").fts5_tokenizer(TOKENIZER[0], list(TOKENIZER[1:]))


def _tokens(data: bytes) -> list[tuple[int, int, str]]:
    return _tokenizer()(data, apsw.FTS5_TOKENIZE_DOCUMENT, None, include_colocated=False)  # type: ignore[no-any-return]


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    return " ".join(token for _, _, token in _tokens(fold(word).encode(errors="replace")))


def stems(text: str) -> list[tuple[int, int, str]]:
    """Return each word's span in the UTF-8 bytes of `text`, and its stem."""
    data = text.encode(errors="replace")
    if text.isascii():
        return _tokens(data)
    return [(a, b, token if token.isascii() else stem(data[a:b].decode())) for a, b, token in _tokens(data)]


def indexed_stems(text: str) -> set[str]:
    """Return all that the index would hold for `text`, the parts of identifiers included."""
    return {token for _, _, token in _tokens(searchable(text).encode(errors="replace"))}
