"""Which turns the user took back."""

from collections import OrderedDict, deque

from memkit.sources.model import Said, Session
from memkit.sources.shapes import Record

_EXCHANGES_KEPT = 1000
_RECORDS_KEPT = 20_000


class Exchanges:
    """The prompts that stand, each with the keys of its turns. A rewind moves those to `session.rewound`.

    Where records name their parents, a prompt takes back every prompt that is not among its ancestors.
    """

    def __init__(self, session: Session, memo: Record) -> None:
        self._session = session
        self._memo = memo
        self._resumed = False
        self._keys: deque[list[str]] = deque(maxlen=_EXCHANGES_KEPT)
        self._count = 0
        self._prompts_before: OrderedDict[str, int] = OrderedDict()  # by record, itself included

    def __contains__(self, record: str) -> bool:
        return record in self._prompts_before

    def resume(self) -> None:
        """Go on from a bookmark, which knows only the latest record."""
        self._resumed = True
        self._prompts_before[self._memo.get("tip", "-")] = 0

    def add(self, said: Said) -> None:
        if self._keys and said.speaker != "tool":
            self._keys[-1].append(said.key)

    def begin(self, record: str = "", parent: str | None = None) -> None:
        """Start the exchange of a prompt. `parent` is empty at the root, and None if the log names none."""
        if record in self:  # some clients log their history again
            return
        if parent is not None and parent in self:
            self.take_back(self._count - self._prompts_before[parent])
        elif parent is not None and self._resumed:
            self._session.rewinds_unread = True
        self._keys.append([])
        self._count += 1
        self._note(record, self._count)

    def take_back(self, prompts: int) -> None:
        self._session.rewinds_unread |= self._resumed and prompts > len(self._keys)
        for _ in range(min(prompts, len(self._keys))):
            self._session.rewound.update(self._keys.pop())
            self._count -= 1

    def reply(self, record: str, parent: str | None) -> None:
        """Note a record of the agent, which is always on the branch that stands."""
        if parent and not self._resumed:  # only now is it known that an empty parent means the root
            self._prompts_before.setdefault("", 0)
        self._note(record, self._count)

    def other(self, record: str, parent: str | None) -> None:
        """Note any other record, which is on its parent's branch."""
        if parent and parent in self:
            self._note(record, self._prompts_before[parent])
        elif not (parent and self._resumed):
            self._note(record, self._count)

    def _note(self, record: str, prompts: int) -> None:
        if record and record not in self:
            self._prompts_before[record] = prompts
            if len(self._prompts_before) > _RECORDS_KEPT:
                self._prompts_before.popitem(last=False)
            if prompts == self._count:
                self._memo["tip"] = record


def parent_in(record: Record, field: str) -> str | None:
    """Return the id of a record's parent: empty at the root, None if the log names none."""
    parent = record.get(field, False)
    return "" if parent is None else parent if isinstance(parent, str) else None
