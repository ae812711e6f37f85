"""The labelled parts that follow a note's statement."""

WHY, HOW = "**Why:**", "**How to apply:**"
SAID = "**Said:**"  # in a proposed rule: the user's words that it rests on


def statement_of(text: str) -> str:
    """Return a note's text up to its first labelled part."""
    return text.partition(WHY)[0].partition(HOW)[0].partition(SAID)[0].strip()


def how_of(text: str) -> str:
    return statement_of(text.partition(HOW)[2])
