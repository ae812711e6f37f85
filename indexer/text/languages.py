"""Tells the languages in Latin letters apart, and stems their words.

A word alone does not say whether it is German or English. So the index keeps it as it keeps an English one,
and adds its Snowball stem where the page tells the language. A query tries each language that the wiki has.
"""

from collections.abc import Collection, Iterable

from indexer.text.analysis import STOP_WORDS
from indexer.text.folding import RESERVED, snowball, unaccented
from indexer.text.function_words import FUNCTION_WORDS

_MARKS = {language: chr(code) for language, code in zip(FUNCTION_WORDS, RESERVED[2:], strict=False)}
_CUES = frozenset(word for words in FUNCTION_WORDS.values() for word in words if len(word) > 1) - STOP_WORDS
_ONLY_ENGLISH = STOP_WORDS.difference(*FUNCTION_WORDS.values())
_OWN_LETTERS = {
    "german": "ßü",
    "french": "êœù",
    "spanish": "ñ¿¡",
    "portuguese": "ãõ",
    "polish": "ąćęłńśźż",
    "czech": "ěřů",
    "turkish": "ğış",
    "romanian": "ășț",
    "hungarian": "őű",
}
_MOST_TIED = 3
_ENOUGH_BESIDE_ENGLISH = 4

# Every word that names a language in the index starts with this.
LANGUAGE_PREFIX = chr(RESERVED[1])


def languages_of(words: Collection[str], at_least: int = 1) -> list[str]:
    """Return the language of these lower-case words, or those that tie. None for English, or if unsure."""
    distinct = set(words)
    cues = distinct & _CUES
    if len(distinct & _ONLY_ENGLISH) >= 2 * (len(cues) + 1):  # the usual case, in which no score could win
        return []
    letters = "".join(distinct)
    own = set() if letters.isascii() else set(letters)
    if not cues and not own:
        return []
    scores = {
        language: len(cues & known) + (not own.isdisjoint(_OWN_LETTERS.get(language, "")))
        for language, known in FUNCTION_WORDS.items()
    }
    best = max(scores.values())
    tied = [language for language, score in scores.items() if score == best][:_MOST_TIED]
    english = len((distinct & STOP_WORDS) - FUNCTION_WORDS[tied[0]])
    # People paste English errors and code into any language.
    is_told = best > english or (best >= _ENOUGH_BESIDE_ENGLISH and 2 * best > english)
    return tied if is_told and best >= at_least else []


def language_word(language: str) -> str:
    """Return the word by which the index knows that some page is in this language."""
    return LANGUAGE_PREFIX + _MARKS[language]


def languages_named(words: Collection[str]) -> list[str]:
    return [language for language in _MARKS if language_word(language) in words]


def marked_stems(words: Iterable[str], language: str) -> list[str]:
    """Return the stems as words of the index. The marks keep them from other words, and from Porter."""
    mark, skipped = _MARKS[language], FUNCTION_WORDS[language]
    latin = [word for word in words if word.isalpha() and max(word) < "\u0250" and word not in skipped]
    return [f"{mark}{unaccented(stem)}{mark}" for stem in snowball(language).stemWords(latin)]
