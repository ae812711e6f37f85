"""A session cut into pieces of a few sentences, to find a fact's source and what else is said about it."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from indexer.syntax.turns import TOOL, Turn
from indexer.text.analysis import split_passages
from memkit.llm.citations import Line, holds_quotation
from memkit.llm.faithfulness import telling_words

# Of the weight of a text's words, what a piece must hold to be about the same subject.
_RELATED_SHARE = 0.15


class Piece(NamedTuple):
    place: int  # in the session
    label: int
    speaker: str
    opens: bool  # it is the first of its turn
    text: str


class Pieces:
    def __init__(self, shown: Mapping[int, str], turns: Mapping[int, Turn]) -> None:
        texts = ((label, *row) for label, text in shown.items() for row in enumerate(split_passages(text)))
        self.all = [
            Piece(place, label, turns[label].speaker, not part, text)
            for place, (label, part, text) in enumerate(texts)
        ]
        self._words = [telling_words(piece.text).keys() for piece in self.all]
        holding = Counter(word for words in self._words for word in words)
        self._weight = {word: math.log(1 + len(self.all) / count) for word, count in holding.items()}

    def sources(self, fact: Line) -> list[Piece]:
        """Return, for each of the fact's quotations or else its turns, the piece that it rests on."""
        quoted = {label for quote in fact.quotes for label in quote.labels}
        wanted = [*fact.quotes, *((fact.text, (label,)) for label in fact.labels if label not in quoted)]
        found = []
        for text, labels in wanted:
            ranked = [piece for _, piece in self._ranked(text) if piece.label in labels]
            found.append(next((piece for piece in ranked if holds_quotation(piece.text, text)), ranked[0]))
        return list(dict.fromkeys(found))

    def related(self, text: str, *, after: Piece | None = None, within: Collection[int] = ()) -> list[Piece]:
        """Return the pieces on the subject of `text`, closest first."""
        return [
            piece
            for share, piece in self._ranked(text)
            if share >= _RELATED_SHARE
            and (not after or piece > after)
            and (not within or piece.label in within)
        ]

    def _ranked(self, text: str) -> list[tuple[float, Piece]]:
        """Return each piece with its share of the weight of `text`. A tool's line counts half."""
        weight = {word: self._weight[word] for word in telling_words(text) if word in self._weight}
        total = sum(weight.values()) or 1.0
        shares = (
            (
                sum(weight[word] for word in weight if word in words) / total / (1 + (piece.speaker == TOOL)),
                piece,
            )
            for piece, words in zip(self.all, self._words, strict=True)
        )
        return sorted(shares, key=lambda row: -row[0])
