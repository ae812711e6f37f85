"""Lets the agent at the other end of an MCP call be the model.

Each call runs `learn` anew. Earlier replies come from the cache, and the run stops at the first prompt that
has none. That prompt goes to the agent, whose next call brings the reply.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from indexer.errors import MemkitError
from indexer.text.dates import iso, now
from memkit.learning.history import History
from memkit.learning.protocol import is_none, parse_answer
from memkit.learning.record import Record
from memkit.learning.run import Run, learn_rules, learn_sessions
from memkit.learning.verifying import parse_verdicts
from memkit.llm import Model, ModelError, Prompt, Reply
from memkit.machine import local_files
from memkit.machine.atomic import write_atomically
from memkit.machine.places import private_folder

_PROMPT_TOKENS = 6500  # clients cut a longer result


@dataclass
class _Progress:
    began: str  # a session that ended later is still going on, and may be the agent's own
    only: str
    asked: str = ""  # the hash of the prompt that waits for its reply
    refused: list[str] = field(default_factory=list)


class _Agent:
    """A back end that knows one reply, and keeps the first other prompt that it is sent."""

    destination = "the agent"

    def __init__(self, asked: str, reply: str) -> None:
        self._asked, self._reply = asked, reply
        self.prompt: Prompt | None = None

    def send(self, prompt: Prompt, reply_tokens: int) -> Reply:
        if self._reply and _hash_of(prompt) == self._asked:
            return Reply(self._reply)
        self.prompt = prompt
        raise ModelError("The agent has not replied yet.")


def learn_with_agent(
    history: History, reply: str, agent: str, only: str
) -> tuple[list[Run], Prompt | None, int]:
    """Take the reply to the last prompt, if one is given. Return what it led to, the next prompt, and the
    number of sessions left."""
    workspace = history.workspace
    file, key = workspace.state / local_files.LEARNING, f"{agent} {history.scope.project}"
    states, state = {}, _Progress(iso(now()), only)
    with suppress(OSError, ValueError, TypeError, KeyError):
        states = dict(json.loads(file.read_bytes()))
        state = _Progress(**states[key]) if reply else state
    if reply and not state.asked:
        raise MemkitError("No prompt waits for this reply. Call learn with no arguments to get one.")
    if reply and not (any(parse_answer(Reply(reply))) or is_none(reply) or parse_verdicts(reply)):
        raise MemkitError("The reply cannot be read. Give it in the form that the prompt shows, or `none`.")
    backend, runs = _Agent(state.asked, reply), list[Run]()
    model = Model(workspace, backend)
    model.prompt_tokens = _PROMPT_TOKENS
    # After a write it runs once more, so that the next call makes the same prompt from the same wiki.
    while not runs or runs[-1].report.read or runs[-1].lessons:
        backend.prompt, record = None, Record(workspace)
        left = [page for page in history.sessions if record.stamp(page) not in record.stamps]
        left = [page for page in left if page.ended <= state.began and page.ref not in state.refused]
        if state.only == "rules":
            runs.append(learn_rules(history, model, agent=agent))
        else:
            runs.append(learn_sessions(workspace, left, model, rules=not state.only, agent=agent))
        state.refused += [lesson.page.ref for lesson in runs[-1].lessons if lesson.refusal]
        workspace.refresh(complete=True)
    state.asked = _hash_of(backend.prompt) if backend.prompt else ""
    private_folder(file.parent)
    write_atomically(file, json.dumps(states | {key: asdict(state)}).encode(), durable=False, new_mode=0o600)
    return runs, backend.prompt, len(left)


def _hash_of(prompt: Prompt) -> str:
    return hashlib.sha256("".join(prompt).encode(errors="replace")).hexdigest()
