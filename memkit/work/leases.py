"""Claims, renews, releases and finishes a handoff or a task. Refresh the workspace first."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from indexer.db.catalog import Scope
from indexer.errors import MemkitError
from indexer.syntax.files import unix_lines
from indexer.syntax.header import read_header
from indexer.text.dates import iso, now
from memkit.format.work_fields import TASK, Kind, Lease, state_named
from memkit.git.files import find_checkout
from memkit.machine.paths import is_same
from memkit.store.change import writing
from memkit.store.inputs import one_line
from memkit.work import pages
from memkit.work.board import Board
from memkit.work.items import EVERYWHERE, WorkItem, find_item
from memkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from memkit.sync.remote import Remote


_LONGEST_MINUTES = 10 * 365 * 24 * 60


class TakenError(MemkitError):
    """The page's state forbids the step: someone else holds it, or it is blocked or finished."""


class _Request(NamedTuple):
    item: WorkItem
    name: str  # who asks
    moment: datetime
    minutes: float = 0  # of a claim or renewal; 0 never runs out
    force: bool = False

    @property
    def subject(self) -> str:
        return f"{self.item.kind.name.capitalize()} {self.item.id}"

    @property
    def expires(self) -> str:
        seconds = max(1, 60 * min(self.minutes, _LONGEST_MINUTES))
        return iso(self.moment + timedelta(seconds=seconds)) if self.minutes else ""

    def command(self, verb: str) -> str:
        return f"`memkit {self.item.kind.name} {verb} {self.item.id}`"


class Asker(NamedTuple):
    name: str = ""  # empty: the user for a claim, else the holder that this machine knows of
    minutes: float | None = None  # None: the setting
    local: bool = False  # leave the remote out
    force: bool = False


def claim(workspace: Workspace, kind: Kind, ref: str, asker: Asker, scope: Scope = EVERYWHERE) -> WorkItem:
    """Claim an item. All but one of those who ask get a `TakenError` that names the holder."""
    item = _claim(workspace, find_item(workspace.index, kind, ref, scope), asker, scope)
    if item.addressee and not item.lease.belongs_to(item.addressee):
        workspace.notify(f"This {kind.name} was meant for {item.addressee}.")
    return item


def claim_next(workspace: Workspace, asker: Asker, scope: Scope = EVERYWHERE) -> WorkItem:
    """Claim the most urgent ready task that nobody else takes first."""
    tried: set[str] = set()
    while ready := [task for task in Board.load(workspace.index, scope).ready() if task.id not in tried]:
        tried.add(ready[0].id)
        with suppress(TakenError):
            return _claim(workspace, ready[0], asker._replace(force=False), scope)
    raise MemkitError("No task is ready to claim. `memkit task list` shows what each waits for.")


def renew(workspace: Workspace, kind: Kind, ref: str, asker: Asker, scope: Scope = EVERYWHERE) -> WorkItem:
    item = find_item(workspace.index, kind, ref, scope)
    return _LeaseChange(workspace, item, asker, "Renew", _renewed).run()


def release(workspace: Workspace, kind: Kind, ref: str, asker: Asker, scope: Scope = EVERYWHERE) -> WorkItem:
    item = find_item(workspace.index, kind, ref, scope)
    return _LeaseChange(workspace, item, asker, "Release", _released).run()


def finish(
    workspace: Workspace, kind: Kind, ref: str, asker: Asker, scope: Scope = EVERYWHERE, *, note: str = ""
) -> WorkItem:
    """Close a task, or mark a handoff as done. This needs no connection: the work is done either way."""
    item = find_item(workspace.index, kind, ref, scope)
    paragraph = pages.note_by(workspace, kind.finished.capitalize(), note)
    change = _LeaseChange(workspace, item, asker, "Finish", _finished, paragraph)
    # The others must hear of it before the claim runs out, or they would take the work up again.
    if state_named(item.lease.status) == "held" and (remote := change.remote()):
        try:
            return change.on_remote(remote)
        except TakenError:
            raise
        except MemkitError as error:
            workspace.notify(f"{error} It is {kind.finished} on this machine only, until `memkit sync`.")
    return change.locally()


def _claim(workspace: Workspace, item: WorkItem, asker: Asker, scope: Scope) -> WorkItem:
    def step(request: _Request, lease: Lease) -> Lease:
        claimed = _claimed(request, lease)
        if item.kind is TASK and not asker.force:
            _refuse_if_blocked(workspace, item, scope)
        return claimed

    named = asker._replace(name=one_line(workspace, asker.name) or workspace.user)
    claimed = _LeaseChange(workspace, item, named, "Claim", step).run()
    checkout = find_checkout(workspace.root)
    if checkout and not is_same(checkout.top, workspace.root):
        workspace.notify(
            f"The claim is local: the wiki is a part of {checkout.top}, which memkit never pushes."
        )
    elif checkout and checkout.remote and (asker.local or not workspace.settings["git.commit"]):
        workspace.notify(
            "The claim is local. If another machine claims this before it is pushed, theirs wins."
        )
    return claimed


def _refuse_if_blocked(workspace: Workspace, task: WorkItem, scope: Scope) -> None:
    """Refuse a blocked task. Checked last, because a pull may have closed a blocker or added one."""
    board = Board.load(workspace.refresh(complete=True), scope)
    if blockers := board.open_blockers(task.id):
        named = ", ".join(board.describe([other]) for other in blockers[:5])
        raise TakenError(f"Task {task.id} is blocked by {named}. Close what blocks it, or add --force.")


class _LeaseChange(NamedTuple):
    """One step of one lease, to be taken on this machine or on the remote."""

    workspace: Workspace
    item: WorkItem
    asker: Asker
    verb: str
    step: Callable[[_Request, Lease], Lease]  # returns the new lease, or raises why it is refused
    note: str = ""

    @property
    def name(self) -> str:
        return one_line(self.workspace, self.asker.name or self.item.lease.owner or self.workspace.user)

    @property
    def message(self) -> str:
        return f"{self.verb} {self.item.kind.name} {self.item.id} as {self.name}"

    def remote(self) -> "Remote | None":
        checkout = find_checkout(self.workspace.root)
        if self.asker.local or checkout is None or not checkout.remote:
            return None
        from memkit.sync.publishing import remote_of

        remote = remote_of(self.workspace)
        # No other clone has a page that git ignores.
        return None if remote and remote.repository.attributes.ignored([self.item.path]) else remote

    def run(self) -> WorkItem:
        remote = self.remote()
        if remote is None:
            return self.locally()
        from memkit.sync.remote import OfflineError, RefusedError

        try:
            return self.on_remote(remote)
        except (OfflineError, RefusedError) as error:
            advice = f"Or add --local to {self.verb.lower()} it on this machine only."
            raise type(error)(f"{error} {advice}") from None

    def locally(self) -> WorkItem:
        with writing(self.workspace, self.message) as change:
            change.edit(self.item.path, self._rewrite)
        return self._reloaded()

    def on_remote(self, remote: "Remote") -> WorkItem:
        from memkit.sync.publishing import publish

        publish(self.workspace, remote, self.item.path, self._rewrite, self.message)
        return self._reloaded()

    def _reloaded(self) -> WorkItem:
        return find_item(self.workspace.refresh(complete=True), self.item.kind, self.item.id)

    def _rewrite(self, text: str) -> str:
        minutes = self.asker.minutes
        if minutes is None:
            minutes = self.workspace.settings["claims.lease_minutes"]
        request = _Request(self.item, self.name, now(), minutes, self.asker.force)
        old = Lease.of(read_header(text).fields)
        new = self.step(request, old)
        changes = {key: value or None for key, value in new._asdict().items() if value != getattr(old, key)}
        if changes:
            text = pages.with_fields(self.item.path, text, changes | {"updated": iso(request.moment)})
        return text if self.note in unix_lines(text) else pages.with_note(text, self.note)


def _claimed(request: _Request, lease: Lease) -> Lease:
    """Return the claimed lease. Not even the holder can claim twice: two agents may go by one name."""
    state = lease.state(iso(request.moment))
    _refuse_if_finished(request, lease)
    if state == "held" and not request.force:
        advice = "Pick other work, or wait until it is released."
        if lease.belongs_to(request.name):
            advice = f"If that is you, go on; {request.command('renew')} extends it."
        raise TakenError(f"{request.subject} is already claimed{_holder(lease)}. {advice}")
    if state == "paused" and not request.force:
        raise TakenError(
            f"{request.subject} has the status `{lease.status}`. Set it to open, or add --force."
        )
    return Lease(request.item.kind.held, request.name, iso(request.moment), request.expires)


def _renewed(request: _Request, lease: Lease) -> Lease:
    """Extend the lease, even one that has run out, as long as nobody else has taken it."""
    _refuse_if_finished(request, lease)
    if state_named(lease.status) != "held":
        raise TakenError(f"{request.subject} is not claimed. Run {request.command('claim')}.")
    if lease.owner and not lease.belongs_to(request.name):
        raise TakenError(
            f"{request.subject} was claimed{_holder(lease)}, not by {request.name}. Stop work on it."
        )
    return lease._replace(expires=request.expires)


def _released(request: _Request, lease: Lease) -> Lease:
    _refuse_if_finished(request, lease)
    _refuse_if_anothers(request, lease)
    return Lease("open") if state_named(lease.status) == "held" else lease


def _finished(request: _Request, lease: Lease) -> Lease:
    """Return the finished lease. The owner stays, as the record of who did the work."""
    if state_named(lease.status) == "finished":
        return lease
    _refuse_if_anothers(request, lease)
    if lease.owner and not lease.belongs_to(request.name):
        return Lease(request.item.kind.finished, request.name)
    return Lease(request.item.kind.finished, lease.owner, lease.claimed)


def _holder(lease: Lease) -> str:
    by = f" by {lease.owner}" if lease.owner else ""
    return f"{by} until {lease.expires}" if lease.expires else by


def _refuse_if_finished(request: _Request, lease: Lease) -> None:
    if state_named(lease.status) == "finished":
        kind = request.item.kind
        by = f" ({lease.owner} had it)" if lease.owner else ""
        raise TakenError(f"{request.subject} is already {kind.finished}{by}. See `memkit {kind.name} list`.")


def _refuse_if_anothers(request: _Request, lease: Lease) -> None:
    is_held = lease.state(iso(request.moment)) == "held" and lease.owner
    if is_held and not lease.belongs_to(request.name) and not request.force:
        raise TakenError(f"{request.subject} is claimed{_holder(lease)}. Leave it to them, or add --force.")
