"""Words as the index stores them, and the English forms that its stemmer does not bring together."""

from functools import cache, lru_cache
from typing import Any

import apsw

from indexer.text.analysis import TOKENIZER, searchable
from indexer.text.folding import fold

IRREGULAR = tuple(
    forms.split()
    for forms in """add added, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drive drove driven,
    eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten,
    freeze froze frozen, get got gotten, give gave given, go went gone, grow grew grown, hang hung,
    hear heard, hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, leave left,
    lose lost, make made, mean meant, meet met, override overrode overridden, pay paid, person people,
    rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, sell sold,
    send sent, show shown, sing sang sung, speak spoke spoken, spend spent, stick stuck, take took taken,
    teach taught, tell told, think thought, throw threw thrown, understand understood, wear wore worn,
    win won, write wrote written""".split(",")  # noqa: SIM905
)

_BY_FORM = {form: forms for forms in IRREGULAR for form in forms}


def other_forms(word: str, stem: str) -> list[str]:
    """Return a word's irregular forms: `buy` for `bought`, and `bought` for `buying`."""
    guesses = (word, stem, stem + "e", stem[:-1] + "y" if stem.endswith("i") else stem)
    return next((_BY_FORM[guess] for guess in guesses if guess in _BY_FORM), [])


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
