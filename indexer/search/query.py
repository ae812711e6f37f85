"""From what a person typed to search terms, and from terms to FTS5's syntax."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from indexer.text.analysis import STOP_WORDS, UNSPACED, identifier_parts, normalise, searchable
from indexer.text.printable import printable

MAX_TERMS = 48
_MAX_CHARACTERS = 4000
_PHRASE = re.compile(r'(?<![^\s(])(-?)["“]([^"“”]+)["”](?!\w)')
# `-word` leaves pages out; `--force`, `-n` and `-rf` are far more likely a command's flags.
_EXCLUDED = re.compile(r"(?<!\S)-([^\W\d_][\w./-]{2,}|[^\W\x00-\xff]{2})(?!\S)")
_FILLER = re.compile(r"(?i)\b(?:make sure|kind of|sort of|a lot|a bit)\b")  # their words matter elsewhere
_EDGE_PUNCTUATION = "\"'`“”‘’()[]{}<>,;:!?."


class Query(NamedTuple):
    terms: list[str]  # words, or pairs of characters from an unspaced script, in the order typed
    spellings: list[str]  # identifiers, paths and the like, exactly as typed
    phrases: list[str]  # each must occur
    excluded: list[str]  # none may occur


def parse_query(text: str, *, operators: bool = True) -> Query:
    """Split text into terms. With `operators` off, as for a prompt, quotes and `-` are punctuation."""
    text = normalise(printable(text[:_MAX_CHARACTERS]))
    phrases: list[str] = []
    excluded: list[str] = []
    if operators:
        for minus, phrase in _PHRASE.findall(text):
            if _words(phrase):
                (excluded if minus else phrases).append(phrase)
        text = _PHRASE.sub(lambda found: "" if found[1] else found[2], text)
        if _words(rest := _EXCLUDED.sub("", text)):
            excluded += _EXCLUDED.findall(text)
            text = rest
    words = _words(_FILLER.sub(" ", text)) or _words(text)
    terms = [word for word in words if word not in STOP_WORDS] or words
    typed = (word.strip(_EDGE_PUNCTUATION) for word in text.split())
    spellings = [word for word in typed if _is_spelled_specially(word)]
    return Query(terms[: 4 * MAX_TERMS], list(dict.fromkeys(spellings))[:MAX_TERMS], phrases, excluded)


def _words(text: str) -> list[str]:
    if not text.isascii():
        import unicodedata

        spaced = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text)
        runs = re.findall(f"[{UNSPACED}]+|[^ {UNSPACED}]+", spaced)
        return [word for run in runs for word in _run_words(run, bool(re.match(f"[{UNSPACED}]", run)))]
    return [word for run in re.findall("[A-Za-z0-9]+", text) for word in _run_words(run, False)]


def _run_words(run: str, unspaced: bool) -> list[str]:
    if unspaced:
        return [" ".join(run[start : start + 2]) for start in range(max(1, len(run) - 1))]
    parts = identifier_parts(run)
    return [word.lower() for word in (parts if len(parts) == 1 else [run, *parts])]


def _is_spelled_specially(word: str) -> bool:
    if not word.isascii() or not any(map(str.isalnum, word)):
        return False
    return not word.replace("'", "").isalnum() or len(identifier_parts(word)) > 1


def match_expression(*any_of: Iterable[str], query: Query | None = None) -> str:
    """Write an FTS5 query. Everything is quoted, so no input can be an operator.

    A page must hold a word of each group in `any_of`, and obey the `query`'s phrases.
    """
    groups = [" OR ".join(map(_quoted, terms)) for terms in any_of]
    required = [_quoted(searchable(phrase)) for phrase in query.phrases] if query else []
    expression = " AND ".join(f"({group})" for group in (*groups, *required) if group)
    if query and query.excluded:
        expression = (
            f"({expression}) NOT ({' OR '.join(_quoted(searchable(word)) for word in query.excluded)})"
        )
    return expression


def _quoted(text: str) -> str:
    return '"' + text.replace('"', " ") + '"'
