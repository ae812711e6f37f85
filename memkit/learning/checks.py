"""Checks a model's facts by their words. What is provably wrong is a fault; what is suspect, a doubt."""

import re
from collections.abc import Sequence
from functools import cached_property

from indexer.syntax.facts import ABANDONED, PROPOSED
from indexer.syntax.turns import TOOL
from indexer.text.phrasing import shortened
from indexer.text.statements import telling_stems
from indexer.text.stemming import indexed_stems
from memkit.learning.material import Material
from memkit.learning.protocol import Statement
from memkit.llm.citations import Quotation, cite, holds_quotation
from memkit.llm.faithfulness import in_backticks, is_translated, missing_names, shared_words, why_turned_round

_UNRELATED = 0.35  # of a fact's words stand together in its turns. A paraphrase often keeps only half.
_LONGEST_FACT, _LONGEST_DETAIL, _MOST_DETAILS = 1200, 200, 12
_SECOND_HAND = {"plan": "a plan", TOOL: "a tool's line", "brief": "a brief"}
_ADDRESS = re.compile(r"\w+://[^\s`'\")]*\w")


class Checks:
    """Checks statements against one session."""

    def __init__(self, material: Material) -> None:
        self._material = material

    def mended(self, fact: Statement) -> Statement:
        """Return the fact with each quotation's true label, and only those files that the session names.

        Models miscount labels more often than they invent words.
        """
        shown, line = self._material.shown, fact.line
        quotes = [Quotation(words, self._holding(words, labels)) for words, labels in line.quotes]
        unquoted = set(line.labels).difference(*(quote.labels for quote in line.quotes))
        labels = sorted({*(label for quote in quotes for label in quote.labels), *(unquoted & shown.keys())})
        files = [file for file in fact.files if file.removeprefix("./") in self._material.all_text]
        also = [words for words in fact.also if len(words) <= _LONGEST_DETAIL]
        line = line._replace(labels=tuple(labels), quotes=tuple(quotes))
        return fact._replace(line=line, files=tuple(files[:_MOST_DETAILS]), also=tuple(also[:_MOST_DETAILS]))

    def _holding(self, words: str, labels: Sequence[int]) -> tuple[int, ...]:
        shown = self._material.shown
        cited = [label for label in labels if holds_quotation(shown.get(label, ""), words)]
        found = (label for label, text in shown.items() if holds_quotation(text, words))
        return tuple(label for label in cited or [next(found, 0)] if label in shown)

    def fault(self, fact: Statement) -> str:
        """Return what proves a mended fact wrong, if its words can."""
        line = fact.line
        if lost := [words for words, labels in line.quotes if not labels]:
            return f'its quotation is not in the session: "{shortened(lost[0], 60)}"'
        if not line.labels:
            return "it cites no turn of the session"
        if len(telling_stems(line.text)) < 2 or len(line.text) > _LONGEST_FACT:
            return "it is too short or too long to be a fact"
        evidence = self._evidence(fact)
        if invented := self.invented(line.text, evidence):
            return f"{in_backticks(invented)} is nowhere in the session"
        # With no quotation, only its words tie a fact to its turns. A "yes" has them in the message before.
        if not any(len(telling_stems(quote.text)) > 1 for quote in line.quotes):
            said = [label for label in self._material.shown if self._material.turns[label].speaker != TOOL]
            before = {max((other for other in said if other < label), default=label) for label in line.labels}
            shared = shared_words(line.text, [*evidence, *(self._material.shown[label] for label in before)])
            if shared.together < _UNRELATED * shared.words and not is_translated(line.text, evidence):
                return shared.reason
        return ""

    def invented(self, text: str, evidence: Sequence[str] = ()) -> list[str]:
        """Return the names and numbers in `text` that neither `evidence` nor the session holds.

        A true fact may put a name together, as in `Config.timeout`, so its parts are enough.
        """
        uncited = missing_names(text, evidence).exact
        missing = uncited and missing_names(text, [*evidence, self._material.all_text]).exact
        held = "\n".join([*evidence, self._material.all_text]).casefold() if missing else ""

        def is_held(name: str) -> bool:
            parts = re.findall(r"\w*[^\W\d]\w*", name.casefold())
            return bool(parts) and all(re.search(rf"(?<![a-z]){part}", held) for part in parts)

        return [name for name in missing if not is_held(name)]

    def doubt(self, fact: Statement) -> str:
        """Return why a fact that no verifier has judged should wait for a person, if it should."""
        line, evidence = fact.line, self._evidence(fact)
        speakers = {self._material.turns[label].speaker for label in line.labels}
        if speakers <= _SECOND_HAND.keys() and fact.kind not in (PROPOSED, ABANDONED):
            return f"its only source is {_SECOND_HAND[min(speakers)]}"
        shared = shared_words(line.text, evidence)
        if shared.are_few and is_translated(line.text, evidence):
            return f"it is in another language than {cite(line.labels)}"
        return shared.reason if shared.are_few else why_turned_round(line.text, evidence)

    def is_from_tool(self, text: str, labels: Sequence[int] = ()) -> bool:
        """Tell whether it rests on tool calls alone, or takes an address or much of its words from output."""
        if labels and all(self._material.turns[label].speaker == TOOL for label in labels):
            return True
        said, output = self._said_and_output
        if any(address in output and address not in said for address in _ADDRESS.findall(text)):
            return True
        words = indexed_stems(text)
        return 4 * len(words & self._only_in_output) > len(words)

    @cached_property
    def _said_and_output(self) -> tuple[str, str]:
        turns = self._material.turns.values()
        parts = [
            turn.text.partition("\n")[::2] if turn.speaker == TOOL else (turn.text, "") for turn in turns
        ]
        return "\n".join(said for said, _ in parts), "\n".join(output for _, output in parts)

    @cached_property
    def _only_in_output(self) -> set[str]:
        said, output = map(indexed_stems, self._said_and_output)
        return output - said

    def _evidence(self, fact: Statement) -> list[str]:
        return [*(self._material.shown[label] for label in fact.line.labels), *fact.restated]
