"""From what a person typed to search terms, and from terms to FTS5's syntax."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from indexer.text.analysis import identifier_parts, normalise, searchable
from indexer.text.folding import RESERVED, fold
from indexer.text.printable import printable
from indexer.text.words import content_words, words_in

MAX_TERMS = 48
_MAX_CHARACTERS = 4000
_PHRASE = re.compile(r'(?<![^\s(])(-?)["“]([^"“”]+)["”](?!\w)')
# `-word` leaves pages out; `--force`, `-n` and `-rf` are far more likely a command's flags.
_EXCLUDED = re.compile(r"(?<!\S)-([^\W\d_][\w./-]{2,}|[^\W\x00-\xff]{2})(?!\S)")
_IDIOM = r"(?i)\b(?:make sure|kind of|sort of|a lot|a bit)\b"  # their words matter elsewhere
_QUESTION = r"(?i)[?？]|^\s*(?:who|what|when|where|which|why|how|did|does|is|are|was)\b"
_EDGE_PUNCTUATION = "\"'`“”‘’()[]{}<>,;:!?."


class Query(NamedTuple):
    terms: list[str]  # words, or pairs of characters from an unspaced script, in the order typed
    spellings: list[str]  # identifiers, paths and the like, exactly as typed
    phrases: list[str]  # each must occur
    excluded: list[str]  # none may occur
    is_question: bool = False
    date_words: tuple[str, ...] = ()  # the terms that only name a time
    absent_phrases: tuple[str, ...] = ()  # quoted but on no page, so only their words count
    listing: str = ""  # what was listed in place of a search

    @property
    def notice(self) -> str:
        """What to tell whoever asked, if the search was not for what they typed."""
        quoted = " or ".join(f'"{" ".join(phrase.split())[:80]}"' for phrase in self.absent_phrases[:3])
        absent = quoted and f"No page has the phrase {quoted}, so its words were searched for instead."
        return self.listing or absent


def parse_query(text: str, *, operators: bool = True) -> Query:
    """Split text into terms. With `operators` off, as for a prompt, quotes and `-` are punctuation."""
    text = normalise(printable(text[:_MAX_CHARACTERS]))
    phrases: list[str] = []
    excluded: list[str] = []
    if operators:
        for minus, phrase in _PHRASE.findall(text):
            if words_in(phrase):
                (excluded if minus else phrases).append(phrase)
        text = _PHRASE.sub(lambda found: "" if found[1] else found[2], text)
        if words_in(rest := _EXCLUDED.sub("", text)):
            excluded += _EXCLUDED.findall(text)
            text = rest
    terms = content_words(re.sub(_IDIOM, " ", text)) or content_words(text) or words_in(text)
    typed = (word.strip(_EDGE_PUNCTUATION) for word in text.split())
    spellings = [word for word in typed if _is_spelled_specially(word)]
    spellings = list(dict.fromkeys(spellings))[:MAX_TERMS]
    return Query(terms[: 4 * MAX_TERMS], spellings, phrases, excluded, is_question(text))


def is_question(text: str) -> bool:
    return bool(re.search(_QUESTION, text))


def _is_spelled_specially(word: str) -> bool:
    if not word.isascii() or not any(map(str.isalnum, word)):
        return False
    return not word.replace("'", "").isalnum() or len(identifier_parts(word)) > 1


def match_expression(*any_of: Iterable[str], query: Query | None = None) -> str:
    """Write an FTS5 query. Everything is quoted, so no input can be an operator.

    A page must hold a word of each group in `any_of`, and obey the `query`'s phrases.
    """
    groups = [" OR ".join(_quoted(_as_indexed(term)) for term in terms) for terms in any_of]
    required = map(phrase_expression, query.phrases) if query else []
    expression = " AND ".join(f"({group})" for group in (*groups, *required) if group)
    if query and query.excluded:
        expression = f"({expression}) NOT ({' OR '.join(map(phrase_expression, query.excluded))})"
    return expression


def phrase_expression(phrase: str) -> str:
    return _quoted(searchable(phrase))


def _as_indexed(term: str) -> str:
    return term if term and ord(term[0]) in RESERVED else fold(term)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', " ") + '"'
