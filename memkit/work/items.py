"""Loads handoffs and tasks from the index. Refresh the index first; no file is read here."""

from collections import Counter
from typing import Any, NamedTuple

from indexer.db.catalog import Scope, pages_of_type, resolve
from indexer.db.index import Index
from indexer.errors import MemkitError, NotFoundError
from indexer.syntax.header import Fields, text_of
from indexer.syntax.names import name_key
from indexer.text.dates import iso, now
from memkit.format.work_fields import HANDOFF, Kind, Lease, State, priority_of

EVERYWHERE = Scope()
_STATE_ORDER = {"held": 0, "open": 1, "paused": 2, "finished": 3}


class WorkItem(NamedTuple):
    kind: Kind
    id: str  # the page's path if it has no id, or shares it with a copy
    path: str
    name: str
    title: str
    project: str
    created: str
    state: State
    lease: Lease
    priority: int
    in_scope: bool
    fields: Fields

    @property
    def status(self) -> str:
        return self.kind.status(self.state, self.lease.status)

    @property
    def owner(self) -> str:
        """Who holds it now, or held it when it was finished."""
        return "" if self.state == "open" else self.lease.owner

    @property
    def addressee(self) -> str:
        return text_of(self.fields, "to")

    def row(self) -> dict[str, Any]:
        """Return the item's row for `--json`."""
        row: dict[str, Any] = {
            "id": self.id,
            "path": self.path,
            "title": self.title,
            "project": self.project,
            "status": self.status,
            "owner": self.owner,
            "expires": self.lease.expires if self.state == "held" else "",
            "created": self.created,
        }
        if self.kind is HANDOFF:
            row.update(author=text_of(self.fields, "author"), to=self.addressee)
        else:
            row["priority"] = self.priority
        return row


def load_items(index: Index, kind: Kind, scope: Scope = EVERYWHERE) -> list[WorkItem]:
    """Return every page of that kind, in no order. Those outside `scope` are marked."""
    pages, moment = pages_of_type(index, kind.name, scope), iso(now())
    uses = Counter([page.id for page in pages])
    items = []
    for path, page_id, name, title, project, time, in_scope, fields in pages:
        ref = page_id if page_id and uses[page_id] == 1 else path
        lease = Lease.of(fields)
        state, priority = lease.state(moment), priority_of(fields)
        items.append(
            WorkItem(
                kind, ref, path, name, title, project, time, state, lease, priority, bool(in_scope), fields
            )
        )
    return items


def by_urgency(item: WorkItem) -> tuple[int, int, str, str]:
    """A sort key: what is under way, then what is open; by priority, then the oldest."""
    return _STATE_ORDER[item.state], item.priority, item.created, item.path


def list_handoffs(index: Index, scope: Scope = EVERYWHERE) -> list[WorkItem]:
    """Return the handoffs, newest first, finished ones included."""
    handoffs = [item for item in load_items(index, HANDOFF, scope) if item.in_scope]
    return sorted(handoffs, key=lambda item: (item.created, item.path), reverse=True)


def find_item(index: Index, kind: Kind, ref: str, scope: Scope = EVERYWHERE) -> WorkItem:
    return pick(index, kind, load_items(index, kind, scope), ref)


def pick(index: Index, kind: Kind, items: list[WorkItem], ref: str) -> WorkItem:
    """Return the item in scope that an id, a path, a title, a page's name or the start of an id means."""
    visible, key = [item for item in items if item.in_scope], name_key(ref.strip())
    found = (
        [item for item in visible if ref in (item.id, item.path)]
        or [item for item in visible if key in (name_key(text_of(item.fields, "id")), item.name) and key]
        or [item for item in visible if key == name_key(item.title)]
        or [item for item in visible if len(key) > 3 and item.id != item.path and item.id.startswith(key)]
        or _by_any_name(index, visible, ref)
    )
    if len(found) > 1:
        choices = ", ".join(sorted(item.id for item in found)[:8])
        raise MemkitError(f"`{ref}` could be {len(found)} {kind.name}s: {choices}. Give one of these.")
    if not found:
        raise NotFoundError(
            f"No {kind.name} is called `{ref}`. See `memkit {kind.name} list`; "
            "one from another machine needs `memkit sync` first."
        )
    return found[0]


def _by_any_name(index: Index, items: list[WorkItem], ref: str) -> list[WorkItem]:
    try:
        path = resolve(index, ref)[0].path
    except MemkitError:  # its message could name pages that are out of scope
        return []
    return [item for item in items if item.path == path]
