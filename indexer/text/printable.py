"""Removing what could steer a terminal, or hide text from the person who reads a prompt."""

import re

_TERMINAL_CODES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_HIDDEN = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e01ef]"
)
# Joiners spell Persian and Indic words and emoji, but between ASCII letters they only hide things.
_STRAY_JOINERS = r"[\u200c\u200d](?<![^\x00-\x7f\u200c\u200d].)"
_ASCII_CONTROLS = bytes([*range(9), *range(11, 32), 127])
_LAST_PLANES = b"\xf3"  # how UTF-8 starts the variation selectors that Python counts as printable


def printable(text: str) -> str:
    """`text` without colour codes, control characters or invisible ones. Tabs and newlines stay."""
    if text.isascii():
        if len(text.encode().translate(None, _ASCII_CONTROLS)) == len(text):
            return text
    elif text.replace("\n", " ").isprintable() and text.encode().find(_LAST_PLANES) < 0:
        return text
    return re.sub(f"{_TERMINAL_CODES}|{_HIDDEN}|{_STRAY_JOINERS}", "", text)
