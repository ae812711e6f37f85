"""Gets a page's facts from the model, and has code and then the model check them."""

from collections.abc import Sequence
from typing import NamedTuple

from indexer.text.tokens import estimated_tokens
from memkit.compaction.carried import carried_lines
from memkit.compaction.checks import Finding, source_doubts, wording_doubts
from memkit.compaction.gate import NOT_VERIFIED, Draft, sift
from memkit.compaction.material import Material
from memkit.compaction.protocol import task_for, with_plain_kind
from memkit.compaction.verifying import Answer, verify
from memkit.llm import Model
from memkit.llm.citations import Line
from memkit.llm.turns import batches, lines_about, prompt_for


class Cost(NamedTuple):
    calls: int
    tokens: int


def cost_of(materials: Sequence[Material], model: Model) -> Cost:
    """Return what drafting would send, cached replies left out."""
    prompts = [
        prompt_for(task_for(material), rows)
        for material in materials
        for rows in batches(task_for(material), material.shown, model.prompt_tokens)
    ]
    unsent = [prompt for prompt in prompts if model.cached(prompt) is None]
    return Cost(len(unsent), sum(estimated_tokens("".join(prompt)) for prompt in unsent))


def draft_page(material: Material, model: Model, *, verified: bool) -> Draft:
    written = lines_about(model, task_for(material), material.shown)
    return checked(material, written, model if verified else None)


def checked(material: Material, written: Sequence[Line], verifier: Model | None) -> Draft:
    """Return a draft of the facts that code, and then the verifier, do not drop."""
    candidates, dropped = sift(material, [with_plain_kind(line) for line in written])
    answers = verify(material, candidates, verifier) if verifier else {}
    facts, flagged = [], []
    for fact in candidates:
        answer = answers.get(fact)
        if answer and answer.word == "no":
            dropped.append(Finding(fact, _in_its_words("the verifier rejects it", answer)))
            continue
        facts.append(fact)
        if doubts := _doubts(material, fact, answer) + [NOT_VERIFIED] * bool(verifier and not answer):
            flagged.append(Finding(fact, "; ".join(doubts)))
    return Draft(material, [*facts, *carried_lines(material, facts)] if facts else [], dropped, flagged)


def _doubts(material: Material, fact: Line, answer: Answer | None) -> list[str]:
    """Return why to look at the fact. A yes settles how the session went on; a small model misses a swap."""
    doubts = list(wording_doubts(material, fact))
    if answer and answer.word == "yes":
        return doubts
    unsure = [_in_its_words("the verifier is unsure", answer)] if answer else []
    return [*unsure, *doubts, *source_doubts(material, fact)]


def _in_its_words(verdict: str, answer: Answer) -> str:
    return f"{verdict}: {answer.reason}" if answer.reason else verdict
