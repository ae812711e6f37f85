"""Puts labelled turns to a model, in as many parts as its context needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from indexer.text.tokens import estimated_tokens
from memkit.llm import Prompt, Reply, TooLongError
from memkit.llm.citations import Line, parse_reply

Row = tuple[int, str]  # a turn's label, and its text or a piece of it

LABEL_TOKENS = 5
_MOST_HALVINGS = 5


class Asker(Protocol):
    """A `Model`, or something that wraps one to count or limit its calls."""

    prompt_tokens: int

    def ask(self, prompt: Prompt) -> Reply: ...


def lines_about(model: Asker, task: Prompt, turns: Mapping[int, str]) -> list[Line]:
    """Return the lines that the model writes about `turns`. `task.message` leads each part."""
    runs = batches(task, turns, model.prompt_tokens)
    return [
        line for rows in runs for reply in replies_about(model, task, rows) for line in parse_reply(reply)
    ]


def replies_about(model: Asker, task: Prompt, rows: Sequence[Row], halvings: int = 0) -> list[Reply]:
    """Return the reply, or one for each half of the rows if they or the reply turn out too long."""
    try:
        reply = model.ask(prompt_for(task, rows))
    except TooLongError:
        if halvings == _MOST_HALVINGS or not rows:
            raise
    else:
        lines = parse_reply(reply)
        # A reply that was cut off never reached the last turns. One that loops would not with more room.
        if not reply.cut_off or halvings or len(rows) <= 1 or len(set(lines)) < len(lines):
            return [reply]
    return [reply for half in _halves(rows) for reply in replies_about(model, task, half, halvings + 1)]


def prompt_for(task: Prompt, rows: Iterable[Row]) -> Prompt:
    """Return the prompt, with each turn on one line so that no text can pass for another label."""
    lines = (f"[t{label}] {' '.join(text.split())}" for label, text in rows)
    return task._replace(message="\n".join([task.message, "", *lines]))


def batches(task: Prompt, turns: Mapping[int, str], prompt_tokens: int) -> list[list[Row]]:
    """Split the turns into runs that fit the model. A turn too long for one goes on under its label."""
    room = max(prompt_tokens - estimated_tokens("".join(task)), 10 * LABEL_TOKENS)
    runs: list[list[Row]] = []
    left = 0
    for label, text in turns.items():
        for piece in _pieces(" ".join(text.split()), room):
            cost = estimated_tokens(piece) + LABEL_TOKENS
            if cost > left:
                runs.append([])
                left = room
            runs[-1].append((label, piece))
            left -= cost
    return runs


def _pieces(text: str, room: int) -> Iterator[str]:
    if estimated_tokens(text) + LABEL_TOKENS <= room:
        yield text
    else:
        for half in _cut_in_two(text):
            yield from _pieces(half, room)


def _cut_in_two(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    cuts = (text.rfind(mark, middle // 2, middle) for mark in (". ", " "))
    cut = next((place + 1 for place in cuts if place > 0), middle)
    return text[:cut].strip(), text[cut:].strip()


def _halves(rows: Sequence[Row]) -> list[list[Row]]:
    if len(rows) == 1:
        return [[(rows[0][0], half)] for half in _cut_in_two(rows[0][1])]
    return [list(rows[: len(rows) // 2]), list(rows[len(rows) // 2 :])]
