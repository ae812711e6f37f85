"""Stand-ins for a model, good and bad, behind a real OpenAI-compatible server on this machine."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from indexer.text.analysis import STOP_WORDS
from memkit.llm.exchange import Prompt, Reply
from tests.kit.loopback import Response, json_api

Turns = list[tuple[str, str]]
Script = Callable[[Turns], str]


def turns_in(message: str) -> Turns:
    return re.findall(r"(?m)^\[(t\d+)\] (.*)$", message)


@contextmanager
def serving(scripts: dict[str, Script]) -> Iterator[str]:
    """The server's base address. The model's name in a request picks the script."""

    def respond(_path: str, _headers: object, request: Any) -> Response:
        text = scripts[request["model"]](turns_in(request["messages"][-1]["content"]))
        return 200, {}, {"choices": [{"message": {"content": text}}]}

    with json_api(respond) as address:
        yield address


def sentences(turns: Turns) -> Turns:
    """Of the dialogue, with each one's label."""
    spoken = ((label, text.partition(": ")) for label, text in turns)
    return [
        (label, sentence)
        for label, (speaker, _, text) in spoken
        if speaker in ("User", "Agent", "Plan", "Sub-agent", "Brief", "Note")
        for sentence in re.split(r"(?<=[.!?:]) +(?=[A-Z*#`-])| - ", text)
        if 30 <= len(sentence) <= 260
    ]


def as_reply(facts: Turns) -> str:
    return "\n".join(f"- {text} [{label}]" for label, text in facts)


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]{3,}", text.lower())) - STOP_WORDS


def _how_many(turns: Turns) -> int:
    """As the prompt asks: a fact for every 300 words."""
    return max(2, sum(len(text.split()) for _, text in turns) // 300)


def central(turns: Turns) -> Turns:
    """The sentences that hold the words which the session keeps coming back to."""
    pool = [(label, text, _words(text)) for label, text in sentences(turns)]
    weight = {word: count**0.5 for word, count in Counter(w for *_, words in pool for w in words).items()}
    chosen = []
    for _ in range(min(len(pool), _how_many(turns))):
        best = max(
            pool, key=lambda row: sum(sorted(map(weight.__getitem__, row[2]))) / (len(row[1]) + 60) ** 0.5
        )
        pool.remove(best)
        chosen.append(best[:2])
        weight |= {word: weight[word] / 4 for word in best[2]}
    return chosen


def filler(turns: Turns) -> str:
    lines = (
        "The user and the assistant discussed several aspects of the project.",
        "Some changes were made to the code and the tests were run.",
        "Various issues came up and were resolved successfully.",
        "The team agreed on a sensible way to structure things going forward.",
    )
    return as_reply([(label, line) for (label, _), line in zip(turns * 4, lines, strict=False)])


def invented(turns: Turns) -> str:
    """Real sentences and real labels, each with a path or a number that the session never had."""
    chance = random.Random(len(turns))
    endings = ("in lib/{}/handler.py", "with a limit of {}", "as set in settings_{}.yaml")
    return as_reply(
        [
            (label, f"{text.rstrip('.')} {chance.choice(endings).format(chance.randrange(300, 9999))}.")
            for label, text in central(turns)
        ]
    )


def borrowed(pages: list[Turns]) -> Script:
    """The facts of another page of the same project, under this page's labels."""

    def script(turns: Turns) -> str:
        chance, own = random.Random(len(turns)), " ".join(text for _, text in turns)
        others = [facts for facts in pages if facts and not any(text in own for _, text in facts)]
        labels = [label for label, _ in sentences(turns) or turns]
        return as_reply([(chance.choice(labels), text) for _, text in chance.choice(others)])

    return script


class Quoting:
    """A model that answers with the session's most central sentences."""

    destination = "nowhere"

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        return Reply(as_reply(central(turns_in(prompt.message))), False)


class Saying:
    """A model with one reply, which confirms every claim. `{words}` becomes their line's label."""

    destination = "nowhere"

    def __init__(self, reply: str) -> None:
        self._reply, self.calls = reply, 0

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        self.calls += 1
        if claims := re.findall(r"(?m)^Claim (\d+):", prompt.message):
            return Reply("\n".join(f"{number}: yes" for number in claims))
        labelled = re.findall(r"(?m)^(\[[tf]\d+\]) (.*)$", prompt.message)
        label = lambda found: next((name for name, line in labelled if found[1] in line), "")  # noqa: E731
        return Reply(re.sub(r"\{(.*?)\}", label, self._reply))
