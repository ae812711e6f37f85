"""Gets a page's facts from the model."""

from collections.abc import Sequence
from typing import NamedTuple

from indexer.text.tokens import estimated_tokens
from memkit.compaction import protocol
from memkit.compaction.carried import carried_lines
from memkit.compaction.gate import Draft, sift
from memkit.compaction.material import Dropped, Material
from memkit.llm import Model
from memkit.llm.citations import Line
from memkit.llm.turns import batches, lines_about, prompt_for

_TOKENS_PER_CLAIM = 700


class Cost(NamedTuple):
    calls: int
    tokens: int


def cost_of(materials: Sequence[Material], model: Model) -> Cost:
    """Return what drafting would send, cached replies left out."""
    runs = (
        rows for material in materials for rows in batches(protocol.TASK, material.shown, model.prompt_tokens)
    )
    prompts = [prompt for rows in runs if model.cached(prompt := prompt_for(protocol.TASK, rows)) is None]
    return Cost(len(prompts), sum(estimated_tokens("".join(prompt)) for prompt in prompts))


def draft_page(material: Material, model: Model, *, verify: bool) -> Draft:
    facts, dropped = sift(material, lines_about(model, protocol.TASK, material.shown))
    if verify:
        doubted = _doubted(facts, material, model)
        facts = [fact for fact in facts if fact not in {drop.line for drop in doubted}]
        dropped += doubted
    return Draft(material, [*facts, *carried_lines(material, facts)] if facts else [], dropped)


def _doubted(facts: Sequence[Line], material: Material, model: Model) -> list[Dropped]:
    """The facts that a second call does not confirm. No answer counts as no."""
    doubted = []
    per_call = max(1, model.prompt_tokens // _TOKENS_PER_CLAIM)
    for start in range(0, len(facts), per_call):
        group = facts[start : start + per_call]
        verdicts = protocol.parse_verdicts(model.ask(protocol.checking_prompt(group, material.shown)))
        doubted += [
            Dropped(fact, "a second model call did not confirm its meaning")
            for number, fact in enumerate(group, 1)
            if not verdicts.get(number)
        ]
    return doubted
