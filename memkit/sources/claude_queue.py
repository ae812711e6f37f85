"""Prompts typed while Claude Code was working. Older versions log them nowhere but in their queue."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from memkit.sources import claude_prompts
from memkit.sources.keys import fingerprint
from memkit.sources.model import Said
from memkit.sources.shapes import Record, decoded
from memkit.sources.times import parse_time

_MOST_ENTRIES = 100


@dataclass(slots=True, eq=False)
class _Entry:
    said: Said
    # "dequeued": about to be logged as an ordinary prompt. "delivered": handed to the model in mid-turn.
    state: Literal["waiting", "dequeued", "delivered", "yielded"] = "waiting"
    logged: bool = False  # it has had a record of its own


class PromptQueue:
    """Follows the queue's operations, which seldom say which entry they mean.

    The client's own entries are not followed: some never leave the queue, and prompts overtake them.
    """

    def __init__(self) -> None:
        self._entries: list[_Entry] = []

    def __bool__(self) -> bool:
        return bool(self._entries)

    def apply(self, record: Record) -> Iterator[Said]:
        operation, moment, content = record.get("operation"), record.get("timestamp"), record.get("content")
        text = claude_prompts.typed(content)
        waiting = [entry for entry in self._entries if entry.state == "waiting"]
        if operation == "enqueue" and text:
            said = Said("user", text, f"queued:{moment}:{fingerprint(text)}", parse_time(moment))
            if "task_id" in decoded(text):
                yield Said("client", text, said.key, said.time)
            else:
                self._entries = [*self._entries[-_MOST_ENTRIES:], _Entry(said)]
        elif operation in ("remove", "dequeue"):
            named = [entry for entry in waiting if entry.said.text == text]
            if chosen := named if content else waiting:
                chosen[0].state = "delivered" if operation == "remove" else "dequeued"
        elif operation != "enqueue":  # they go back to the editor
            self._entries = [entry for entry in self._entries if entry.state != "waiting"]

    def note_attachment(self, text: str) -> bool:
        """Note a prompt's own record in mid-turn. Return whether the prompt has yet to be yielded."""
        entry = self._find(text)
        if entry and entry.state == "waiting":  # it stays for the `remove` that is yet to come
            entry.logged = True
        elif entry:
            self._entries.remove(entry)
        return not entry or entry.state != "yielded"

    def note_prompt(self, text: str) -> Iterator[Said]:
        """Note an ordinary prompt, and yield those that were delivered before it."""
        if entry := self._find(text):
            self._entries.remove(entry)
        yield from self.delivered()
        self._entries = [entry for entry in self._entries if entry.state == "waiting"]

    def note_notification(self) -> None:
        """Undo the last `dequeue`, which was of a notification after all."""
        for entry in self._entries:
            if entry.state == "dequeued":
                entry.state = "waiting"

    def delivered(self) -> Iterator[Said]:
        for entry in list(self._entries):
            if entry.state == "delivered":
                entry.state = "yielded"
                if entry.logged:
                    self._entries.remove(entry)
                elif not claude_prompts.is_command(entry.said.text):
                    yield entry.said

    def _find(self, text: str) -> _Entry | None:
        return next((entry for entry in self._entries if entry.said.text == text and not entry.logged), None)
