"""Cutting a passage down to the part that matched, and finding the words to mark in it."""

import re
from collections.abc import Collection

from indexer.text.analysis import identifier_parts
from indexer.text.folding import UNSPACED
from indexer.text.stemming import stems

EXCERPT_CHARACTERS = 280
_PUNCTUATION_RUN = r"([-=_*#─━])\1{3,}"


def matched_spans(text: str, wanted: Collection[str]) -> list[tuple[int, int, str]]:
    """Return the start, end and stem of each word in `text` that has one of the `wanted` stems."""
    data = text.encode()
    spans = []
    for start, end, stem in stems(text):
        if stem not in wanted:
            if data[start + 1 : end].islower():
                continue
            parts = identifier_parts(data[start:end].decode())
            inner = stems(" ".join(parts)) if len(parts) > 1 else []
            stem = next((part for _, _, part in inner if part in wanted), "")
        if stem:
            spans.append((start, end, stem))
    if text.isascii():
        return spans
    spans = [(len(data[:start].decode()), len(data[:end].decode()), stem) for start, end, stem in spans]
    for stem in wanted:
        if not stem.isascii() and re.match(f"[{UNSPACED}]", stem):
            spans += [(*found.span(), stem) for found in re.finditer(re.escape(stem.replace(" ", "")), text)]
    return sorted(spans)


def excerpt(text: str, worth: dict[str, float], size: int) -> str:
    """Return one line of about `size` bytes at most, from where the stems in `worth` are densest."""
    size = size * len(text) // max(1, len(text.encode()))  # bytes cost about the same tokens in any script
    text = re.sub(_PUNCTUATION_RUN, r"\1\1\1", " ".join(text.split()))
    if len(text) <= size:
        return text
    spans = matched_spans(text, worth) or [(0, 0, "")]

    def within(first: tuple[int, int, str]) -> list[tuple[int, int, str]]:
        return [span for span in spans if first[0] <= span[0] and span[1] <= first[0] + size] or [first]

    best = max(map(within, spans), key=lambda run: sum(worth.get(s, 0) for s in sorted({s[2] for s in run})))
    earliest = max(0, min(best[-1][1] - size, best[0][0]))
    # Begin with the sentence if it fits; what follows the words matters more than what leads up to them.
    sentence = text.rfind(". ", earliest, best[0][0])
    start = sentence + 2 if sentence >= 0 else earliest if earliest == 0 else max(earliest, best[0][0] - 40)
    start = max(0, min(start, len(text) - size))
    if start and (space := text.find(" ", start - 1, best[0][0])) >= 0:
        start = space + 1
    end = start + size
    if end < len(text) and (space := text.rfind(" ", best[-1][1], end)) >= 0:
        end = space
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
