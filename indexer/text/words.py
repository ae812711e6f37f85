"""The words of a text in any language, for a query or for comparing two texts."""

import re
import unicodedata

from indexer.text.analysis import STOP_WORDS, identifier_parts, normalise
from indexer.text.folding import UNSPACED, snowball
from indexer.text.languages import FUNCTION_WORDS, IN_OTHER_SCRIPTS, languages_of
from indexer.text.stemming import stem

_ONLY_WORDS = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256))


def words_in(text: str) -> list[str]:
    """Return every word in lower case, an identifier followed by its parts.

    An unspaced script gives each pair of neighbouring characters, with a space between the two.
    """
    if text.isascii():
        plain = text.encode().translate(_ONLY_WORDS).decode().split()
        return [word for run in plain for word in ((run,) if run.islower() else _with_parts(run))]
    spaced = re.sub(r"[^\w ]|_", _mark_or_space, normalise(text))
    runs = re.findall(f"([{UNSPACED}]+)|([^ {UNSPACED}]+)", spaced)
    return [word for unspaced, run in runs for word in (_pairs(unspaced) if unspaced else _with_parts(run))]


def content_words(text: str) -> list[str]:
    """Return the words without the function words of English and of the text's own language."""
    words = words_in(text)
    languages = languages_of(words, at_least=2)  # one is as likely a name: MIT, LA, van
    own = frozenset().union(*(FUNCTION_WORDS[language] for language in languages))
    return [word for word in words if not (word in STOP_WORDS or word in IN_OTHER_SCRIPTS or word in own)]


def comparable_words(text: str, language: str = "") -> list[str]:
    """Return the stems of the content words, in order. A word has the same stem in every text.

    English and other scripts are always stemmed. For another language in Latin letters, give both texts
    the same `language`, from `language_of`.
    """
    words = content_words(text)
    return list(map(stem, snowball(language).stemWords(words) if language else words))


def language_of(text: str) -> str:
    """Return the language of a text in Latin letters, or nothing for English or if unsure."""
    return next(iter(languages_of(words_in(text), at_least=2)), "")


def _mark_or_space(found: re.Match[str]) -> str:
    return found[0] if unicodedata.category(found[0])[0] == "M" else " "


def _pairs(run: str) -> list[str]:
    return [" ".join(run[start : start + 2]) for start in range(max(1, len(run) - 1))]


def _with_parts(run: str) -> list[str]:
    if run[1:].islower() and run.isalpha():
        return [run.lower()]
    parts = identifier_parts(run)
    return [word.lower() for word in (parts if len(parts) == 1 else [run, *parts])]
