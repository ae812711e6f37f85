"""Checks a model's facts by their words. What is provably wrong is a fault; what is suspect, a doubt."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from indexer.syntax.compacted import ABANDONED, PROPOSED, split_kind
from indexer.syntax.turns import RECAP, TOOL
from indexer.text.changes import changes
from indexer.text.sentences import sentences
from memkit.compaction.material import Material
from memkit.llm.citations import Line, citation_fault, cite, holds_quotation
from memkit.llm.faithfulness import (
    has_names,
    is_translated,
    is_vague,
    listed,
    missing_names,
    shared_words,
    telling_words,
    why_turned_round,
)

VAGUE = "it could be said of any session"

# Shares of a fact's words that stand together in its turns. A paraphrase often keeps only half.
_UNRELATED, _LOOSE = 0.35, 0.45
_LATER_PIECES = 4
_SECOND_HAND = {"plan": "a plan", TOOL: "a tool's line", "brief": "a brief", RECAP: "the client's recap"}
_HEDGE = re.compile(
    r"(?i)\b(?:could|might|maybe|perhaps|likely|probably|possibly|presumably|seems?|i (?:think|guess|suspect)"
    r"|not sure|let me|i'll|we can|want me to|should (?:i|we)|consider|option \w+:|for example)\b"
)
_PROPOSAL = re.compile(
    r"(?i)\b(?:propos\w+|options?|would be|recommend\w*|suggest\w*)\b|(?:^|\n)#+ .*\b(?:plan|approach)\b"
)


class Finding(NamedTuple):
    line: Line
    reason: str


def fault_in(material: Material, fact: Line) -> str:
    """Return what proves the fact wrong or empty; nothing if the words cannot prove it."""
    if fault := citation_fault(fact, material.shown):
        return fault
    claim, evidence = split_kind(fact.text)[1], _evidence(material, fact)
    if is_vague(claim):
        return VAGUE
    uncited = missing_names(claim, evidence).exact
    if uncited and (invented := missing_names(claim, [material.all_text]).exact):
        return f"{listed(invented)} is nowhere in the session"
    # With no quotation, only its words tie a fact to its turns; in a translation, only its names.
    if not any(len(telling_words(quote.text)) > 1 for quote in fact.quotes):
        if is_translated(claim, evidence) and has_names(claim) and not uncited:
            return ""
        if (shared := shared_words(claim, evidence)).together < _UNRELATED * shared.words:
            return shared.reason
    return ""


def wording_doubts(material: Material, fact: Line) -> Iterator[str]:
    """Yield the ways in which the fact's words differ from those of its turns."""
    claim, evidence = split_kind(fact.text)[1], _evidence(material, fact)
    shared = shared_words(claim, evidence)
    if shared.are_few and is_translated(claim, evidence):
        if not fact.quotes:
            yield "it is in another language than its turns, and quotes none"
    elif shared.anywhere < _LOOSE * shared.words if fact.quotes else shared.are_few:
        yield shared.reason
    elif turned := why_turned_round(claim, evidence):
        yield turned
    if any(missing := missing_names(claim, evidence)):
        names = missing.exact or missing_names(claim, [material.all_text]).loose
        yield from [f"{listed(names)} is not in the turns that it cites"] if names else []


def source_doubts(material: Material, fact: Line) -> Iterator[str]:
    """Yield the signs that the fact's turns were not the last word. One that says so itself has none."""
    kind, claim = split_kind(fact.text)
    if kind in (PROPOSED, ABANDONED):
        return
    speakers = {material.turns[label].speaker for label in fact.labels}
    if speakers <= _SECOND_HAND.keys():
        yield f"its only source is {_SECOND_HAND[min(speakers)]}"
    elif not _HEDGE.search(claim) and all(_is_tentative(*source) for source in _sources(material, fact)):
        yield "its source only proposes or guesses it"
    if label := _changed_in(material, fact, claim):
        yield f"{cite([label])} may change it"


def _evidence(material: Material, fact: Line) -> list[str]:
    return [material.shown[label] for label in fact.labels]


def _sources(material: Material, fact: Line) -> Iterator[tuple[str, str, str]]:
    """Yield each sentence that the fact rests on, with the text of its turn before it and after it."""
    quoted = {label: quote.text for quote in fact.quotes for label in quote.labels}
    for label in fact.labels:
        words, text = quoted.get(label, fact.text), material.turns[label].text
        said, wanted = sentences(text) or [text], telling_words(words).keys()
        best = max(said, key=lambda s: (holds_quotation(s, words), len(wanted & telling_words(s).keys())))
        place = said.index(best)
        yield "\n".join(said[:place]), best, "\n".join(said[place + 1 :])


def _is_tentative(before: str, sentence: str, after: str) -> bool:
    """Return whether the sentence hedges or asks, or is part of a proposal that ends in a question."""
    awaits_answer = after.rstrip("*").endswith(("?", "？")) and _PROPOSAL.search(f"{before}\n{sentence}")
    return bool(awaits_answer or _HEDGE.search(sentence) or sentence.rstrip("*").endswith(("?", "？")))


def _changed_in(material: Material, fact: Line, claim: str) -> int:
    """Return the label of a later turn that says otherwise, or 0. Minds change when the user speaks."""
    last = max(fact.labels)
    prompts = (label for label, turn in material.turns.items() if label > last and turn.speaker == "user")
    if not (start := next(prompts, 0)):
        return 0
    later = [p for p in material.pieces.related(claim) if p.label >= start and p.speaker in ("user", "agent")]
    return next((piece.label for piece in later[:_LATER_PIECES] if changes(claim, piece.text)), 0)
