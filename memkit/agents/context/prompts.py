"""Composes what a prompt or a tool call gets: rules, cards, and the line to save one."""

import re
from collections.abc import Collection, Iterator

from indexer.text.subjects import subject_words
from indexer.text.tokens import tokens_in
from memkit.agents.context.blocks import Block, Item, Section, build, joined
from memkit.agents.context.rules import touched_rules
from memkit.format.injected import CLOSE, OPEN
from memkit.format.typed import lasting_part, typed_sentences
from memkit.reading.viewer import Viewer

SAVE_LINE = (
    "If the user has just stated a rule for later tasks too, save it with memkit's remember tool: type "
    "feedback, close to their words, with its Why, and in How the tasks, commands and files that it is for."
)
RULES_HEADING = "The user's standing rules that bear on this:"
_RULES_SHARE = 0.7  # of the budget, where there are cards as well
_MOST_FOR_A_CALL = 3
_COMMAND_WORDS = 12
_LANGUAGES = {"py": "python", "rs": "rust", "rb": "ruby", "sh": "shell", "md": "markdown", "kt": "kotlin"}
_LANGUAGES |= dict.fromkeys(("ts", "tsx"), "typescript") | dict.fromkeys(("js", "jsx"), "javascript")


def for_request(
    viewer: Viewer,
    prompt: str,
    tokens: int,
    given: Collection[str] = (),
    topics: Collection[Collection[int]] = (),
) -> tuple[Block, frozenset[int]]:
    """Return the block for a prompt, and the topic of its cards. `given` and `topics` are as for cards."""
    from memkit.agents.context.cards import for_prompt

    line = Block(f"{OPEN}\n{SAVE_LINE}\n{CLOSE}")
    if tokens_in(line.text) > tokens or not states_a_rule(prompt):
        line = Block()
    tokens -= tokens_in(line.text)
    items = touched_rules(viewer, subject_words(prompt), given, "prompt")
    first = _fitted(RULES_HEADING, items, int(tokens * _RULES_SHARE))
    cards = for_prompt(viewer, prompt, tokens - tokens_in(first.text), {*given, *first.reasons}, topics)
    if not cards.block.text:
        first = _fitted(RULES_HEADING, items, tokens)
    return joined(first, cards.block, line), cards.topic


def states_a_rule(prompt: str) -> bool:
    return any(subject_words(lasting_part(sentence)) for sentence in typed_sentences(prompt))


def for_call(
    viewer: Viewer, command: str, files: Collection[str], tokens: int, given: Collection[str]
) -> Block:
    """Return the rules that a shell command, or an edit of these files, touches."""
    words = subject_words(" ".join(_names(command, [file.removeprefix(viewer.cwd) for file in files])))
    rules = touched_rules(viewer, words, given, "file" if files else "command")
    return _fitted(RULES_HEADING, rules[:_MOST_FOR_A_CALL], tokens)


def _names(command: str, files: list[str]) -> Iterator[str]:
    """Yield what a call acts with and on. Quoted text is a message or a pattern, and is left out."""
    for step in re.split(r"[&|;\n]", re.sub(r""""[^"]*"|'[^']*'|<<[\s\S]*""", " ", command[:4000])):
        words = step.split()[:_COMMAND_WORDS]
        yield from (word.rpartition("/")[2] for word in words if words[0] != "cd")
    for file in files:
        yield from re.split(r"[/\\]", file)[-3:]
        yield _LANGUAGES.get(file.rpartition(".")[2], "")


def _fitted(heading: str, items: list[Item], tokens: int) -> Block:
    block = build(heading, [Section("", items)], tokens)
    return block._replace(left_out=tuple(item.ref for item in items if item.ref not in block.reasons))
