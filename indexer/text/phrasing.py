"""Fitting numbers and long texts into a line that a person reads."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 page` or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, size: int, mark: str = "…") -> str:
    """`text` if it has at most `size` characters, else the whole words that fit, and `mark`."""
    return text if len(text) <= size else text[:size].rsplit(" ", 1)[0] + mark


def clipped(text: str, size: int) -> str:
    """Cut at `size` characters even inside a word, as suits code and labels."""
    return text if len(text) <= size else text[:size] + "…"


def listed(names: Sequence[str], most: int) -> str:
    """`a, b, c`, or `a, b and 5 more` if there are over `most`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
