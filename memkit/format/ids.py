"""Ids of pages and turns. They are part of the wiki format: the same input must give the same id for ever."""

import hashlib
import os
import zlib
from functools import lru_cache

_LETTERS = "abcdefghjkmnpqrstvwxyz"
_ALPHABET = "0123456789" + _LETTERS
_PAIRS = [low + high for high in _ALPHABET for low in _ALPHABET]
PAGE_ID_LENGTH = 10
TURN_ID_LENGTH = 8


def derived_id(length: int, *parts: str) -> str:
    """Hash `parts` into an id. It starts with a letter, so that YAML never reads it as a number."""
    digest = hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).digest()
    number, first = divmod(int.from_bytes(digest[:16], "big"), len(_LETTERS))
    characters = _LETTERS[first]
    while len(characters) < length:
        characters += _PAIRS[number & 1023]
        number >>= 10
    return characters[:length]


@lru_cache(maxsize=16)  # an import asks several times for each session
def session_page_id(agent: str, session: str, part: int = 1) -> str:
    return derived_id(PAGE_ID_LENGTH, agent, session, *([str(part)] if part > 1 else []))


def random_id(length: int = PAGE_ID_LENGTH) -> str:
    return derived_id(length, os.urandom(16).hex())


def page_key(page_id: str, path: str) -> str:
    """Return the page's id, else a checksum of its path: a file's name may have to be forgotten."""
    spelled = os.fsencode(path)
    return page_id or f"~{zlib.crc32(spelled):08x}{zlib.adler32(spelled):08x}"
