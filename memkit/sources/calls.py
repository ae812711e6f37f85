"""Pairing tool calls with their results, which a log gives later and under the call's id."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from memkit.sources.dialogs import DIALOG_TOOL, choices_in, turns_of
from memkit.sources.keys import fingerprint
from memkit.sources.model import STOPPED, UNIQUE_KEY_CHARACTERS, Said, Session
from memkit.sources.shapes import Record, decoded, first_string, mappings, string
from memkit.sources.tools import failed, refused, succeeded, tool_call

_MOST_WAITING = 256
_LONGEST_CHECKLIST = 1500
_CHECKLISTS = ("todo", "todo_write", "todowrite", "write_todos", "update_plan")


class Calls:
    """A session's tool calls, each held back until its outcome is known.

    A call's `key` names its turn. `call_id` is what its result goes by, where that differs: some providers
    number the calls of each reply anew.
    """

    def __init__(self, session: Session, memo: Record | None = None) -> None:
        self.waiting: dict[str, Said] = {}  # by call id
        self._dialogs: dict[str, Record] = {}  # their arguments, by key
        self._session = session
        self._memo = {} if memo is None else memo

    def start(
        self, key: str, name: str, arguments: Record, time: datetime | None, call_id: str = ""
    ) -> Iterator[Said]:
        """Note a call. A plan comes out at once, as it has no outcome to wait for."""
        if plan := string(arguments.get("plan")) if "plan" in name.lower() else "":
            yield Said("plan", plan, key, time)
        elif name.lower() in _CHECKLISTS:
            yield from self._checklist(key, arguments, time)
        else:
            if DIALOG_TOOL.fullmatch(name):
                self._dialogs[key] = arguments
            yield from self.hold(tool_call(name, arguments, self._session.cwd, key, time), call_id)

    def hold(self, call: Said, call_id: str = "") -> Iterator[Said]:
        if not (call_id := call_id or call.key):  # no result can ever name it
            yield call
            return
        if call_id in self.waiting and self.waiting[call_id].key != call.key:
            yield replace(self.waiting.pop(call_id), changed=())
        self.waiting[call_id] = call
        if len(self.waiting) > _MOST_WAITING:
            yield self.waiting.pop(next(iter(self.waiting)))

    def finish(
        self,
        call_id: str,
        error: str | None = None,
        output: str = "",
        details: Record | None = None,
        *,
        time: datetime | None = None,
    ) -> Iterator[Said]:
        """Yield the call with its outcome. The answers of a dialog are in `details`, or else in `output`."""
        if not (call := self.waiting.pop(call_id, None)):
            return
        asked = self._dialogs.pop(call.key, None)
        if error is not None:
            yield failed(call, error)
        elif asked is None:
            yield from succeeded(call, output)
        else:
            yield call
            for number, choice in enumerate(choices_in(asked, details or decoded(output), output)):
                yield from turns_of(choice, self.unique(call.key), number, call.time, time)

    def refuse(self, call_id: str, reason: str = "", *, time: datetime | None = None) -> Iterator[Said]:
        """Yield a call that the user did not allow, and then the user's words on it."""
        call = self.waiting.pop(call_id, None)
        yield from (refused(call), STOPPED) if call else (STOPPED,)
        if call and reason:
            yield Said("user", reason, f"{self.unique(call.key)}:why", time or call.time)

    def stop(self) -> Iterator[Said]:
        """Yield the waiting calls of an agent that the user has interrupted."""
        yield from map(refused, self.abandon())
        yield STOPPED

    def abandon(self) -> Iterator[Said]:
        """Yield the waiting calls without a result, once the conversation has moved on."""
        while self.waiting:
            yield replace(self.waiting.pop(next(iter(self.waiting))), changed=())

    def unique(self, key: str) -> str:
        """Return a key that stays apart from other sessions' when it is made longer."""
        return key if len(key) >= UNIQUE_KEY_CHARACTERS else f"{self._session.id}:{key}"

    def _checklist(self, key: str, arguments: Record, time: datetime | None) -> Iterator[Said]:
        """Yield a checklist if its steps are new. Agents send it all again to tick one step off."""
        items = mappings(arguments.get("todos") or arguments.get("plan"))
        steps = "\n".join(f"- {first_string(item, ('content', 'step', 'description'))}" for item in items)
        is_new = fingerprint(steps) != self._memo.get("checklist")
        self._memo["checklist"] = fingerprint(steps)
        wanted = is_new and ("plan" in arguments or len(steps) <= _LONGEST_CHECKLIST)
        if text := f"{string(arguments.get('explanation'))}\n\n{steps if wanted else ''}".strip():
            yield Said("plan", text, key, time)
