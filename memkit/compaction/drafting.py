"""Gets a page's facts from the model."""

from collections.abc import Sequence
from typing import NamedTuple

from indexer.text.tokens import estimated_tokens
from memkit.compaction import protocol
from memkit.compaction.carried import carried_lines
from memkit.compaction.gate import Draft, sift
from memkit.compaction.material import Dropped, Material
from memkit.llm import Model, TooLongError
from memkit.llm.citations import Line, parse_reply

_MOST_HALVINGS = 5
_TOKENS_PER_CLAIM = 700


class Cost(NamedTuple):
    calls: int
    tokens: int


def cost_of(materials: Sequence[Material], model: Model) -> Cost:
    """Return what drafting would send, cached replies left out."""
    runs = (rows for material in materials for rows in protocol.batches(material.shown, model.prompt_tokens))
    prompts = [prompt for prompt in map(protocol.prompt_for, runs) if model.cached(prompt) is None]
    return Cost(len(prompts), sum(estimated_tokens("".join(prompt)) for prompt in prompts))


def draft_page(material: Material, model: Model, *, verify: bool) -> Draft:
    runs = protocol.batches(material.shown, model.prompt_tokens)
    facts, dropped = sift(material, [line for rows in runs for line in _facts_in(rows, model)])
    if verify:
        doubted = _doubted(facts, material, model)
        facts = [fact for fact in facts if fact not in {drop.line for drop in doubted}]
        dropped += doubted
    return Draft(material, [*facts, *carried_lines(material, facts)] if facts else [], dropped)


def _facts_in(rows: Sequence[protocol.Row], model: Model, halvings: int = 0) -> list[Line]:
    try:
        reply = model.ask(protocol.prompt_for(rows))
    except TooLongError:
        if halvings == _MOST_HALVINGS:
            raise
    else:
        facts = parse_reply(reply)
        # A reply that was cut off never reached the last turns. One that loops would not with more room.
        if not reply.cut_off or halvings or len(rows) == 1 or len(set(facts)) < len(facts):
            return facts
    return [line for half in protocol.halves(rows) for line in _facts_in(half, model, halvings + 1)]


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
