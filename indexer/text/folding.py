"""Brings the spellings and forms of a word together, in any script. SQLite does the same for English."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

# Scripts without spaces are indexed a character at a time, and searched in pairs.
UNSPACED = (
    "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
)
# Private-use characters that the index makes its own words of. No text may bring them in.
RESERVED = range(0xE000, 0xE040)

# One stemmer serves a whole script, so that a word has one stem wherever it stands.
_SCRIPTS = {
    "russian": "\u0430-\u052f",
    "greek": "\u03b1-\u03c9",
    "arabic": "\u0621-\u064a\u0671-\u06d3",
    "hindi": "\u0900-\u0963",
    "tamil": "\u0b82-\u0bcd",
    "armenian": "\u0561-\u0586",
}
_WORD_BY_SCRIPT = "|".join(f"(?P<{language}>[{letters}]+)" for language, letters in _SCRIPTS.items())
# Letters that people type for one another, though Unicode does not take them apart.
_PLAIN = dict(zip("ıłøđðħŧٱیک", "iloddhtايك", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th", "ـ": ""}
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")  # the engine skips ahead to a class, not to a repeat
_LONGEST_CACHED = 40


def fold(text: str) -> str:
    """Return `text` without accents, with other scripts' words stemmed and unspaced ones spaced out.

    Latin capitals stay, since they part an identifier. Fold a text once: a stem is not always its own stem.
    """
    return text if text.isascii() else _NOT_ASCII.sub(_folded_match, text)


def unaccented(text: str) -> str:
    """Like `fold`, but with no word stemmed."""
    return unicodedata.normalize("NFKC", text).translate(_CHARACTERS)


@cache
def snowball(language: str) -> Any:
    import Stemmer

    return Stemmer.Stemmer(language, 0)  # without its cache, which threads could not share


def _folded_match(run: re.Match[str]) -> str:
    return _folded(run[0]) if len(run[0]) <= _LONGEST_CACHED else _folded.__wrapped__(run[0])


@lru_cache(maxsize=1 << 15)
def _folded(run: str) -> str:
    plain = unaccented(run)
    return re.sub(_WORD_BY_SCRIPT, _stemmed, plain) if any(map(str.isalpha, plain)) else plain


def _stemmed(word: re.Match[str]) -> str:
    return snowball(word.lastgroup).stemWord(word[0]) or word[0]


def _is_accent(character: str) -> bool:
    """Whether a mark may be left out. Indic and Thai vowels, viramas and kana voicing may not."""
    kind = unicodedata.combining(character)
    return kind in (1, 7) or 10 <= kind <= 36 or kind >= 200


class _Characters(dict[int, str]):
    """A table for `str.translate` that works out each character when it first comes."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if code in RESERVED or 0xFE00 <= code <= 0xFE0F:  # a variation selector would join an emoji to a word
            plain = " "
        elif character.isascii():
            plain = character
        elif unicodedata.category(character)[0] not in "LM":
            plain = str(unicodedata.decimal(character, character))
        elif re.match(f"[{UNSPACED}]", character):
            plain = f" {character} "
        elif character in "йЙ":  # a letter of its own, which Russian endings are told by
            plain = "й"
        else:
            parts = unicodedata.normalize("NFD", character.casefold())
            plain = "".join(_PLAIN.get(part, part) for part in parts if not _is_accent(part))
            plain = unicodedata.normalize("NFC", plain)
            plain = plain.upper() if plain.isascii() and character.isupper() else plain
        self[code] = plain
        return plain


_CHARACTERS = _Characters()
