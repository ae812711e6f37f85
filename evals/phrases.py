"""Judging a text by labelled phrases."""

import re
from collections.abc import Sequence

Alternatives = Sequence[Sequence[str]]


def plain(text: str) -> str:
    return " ".join(re.sub(r"[\\`*_\"“”'’|]", "", text).casefold().split())


def holds(text: str, alternatives: Alternatives) -> bool:
    """Tell whether `text` holds every phrase of one alternative, whatever its case, spacing and marks."""
    text = plain(text)
    return any(all(plain(phrase) in text for phrase in phrases) for phrases in alternatives)
