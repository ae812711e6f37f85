"""Fitting numbers and long texts into a line that a person reads."""


def counted(count: int, noun: str) -> str:
    """`1 page` or `1,200 pages`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, size: int, mark: str = "…") -> str:
    """`text` if it has at most `size` characters, else the whole words that fit, and `mark`."""
    return text if len(text) <= size else text[:size].rsplit(" ", 1)[0] + mark


def clipped(text: str, size: int) -> str:
    """Cut at `size` characters even inside a word, as suits code and labels."""
    return text if len(text) <= size else text[:size] + "…"
