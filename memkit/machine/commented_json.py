"""JSON with comments and trailing commas, in which editors and agents keep their settings."""

import re

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = rf"(?s){_STRING}|(//[^\r\n]*|/\*.*?\*/)"
_TRAILING_COMMA = rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])"


def _blanked(pattern: str, text: str) -> str:
    """Blank out with spaces, so that every value stays in its place."""
    return re.sub(pattern, lambda found: re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0], text)


def without_comments(text: str) -> str:
    return _blanked(_COMMENT, text)


def strict_json(text: str) -> str:
    return _blanked(_TRAILING_COMMA, without_comments(text))
