"""The rules of a lease: what each step makes of it, or why the step is refused. Nothing is written here."""

from datetime import datetime, timedelta
from typing import NamedTuple

from indexer.errors import MemkitError
from indexer.text.dates import iso
from memkit.format.work_fields import Lease, state_named
from memkit.work.items import WorkItem

_LONGEST_MINUTES = 10 * 365 * 24 * 60


class TakenError(MemkitError):
    """The page's state forbids the step: someone else holds it, or it is blocked or finished."""


class Request(NamedTuple):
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


def claim(request: Request, lease: Lease) -> Lease:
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


def renew(request: Request, lease: Lease) -> Lease:
    """Extend the lease, even one that has run out, as long as nobody else has taken it."""
    _refuse_if_finished(request, lease)
    if state_named(lease.status) != "held":
        raise TakenError(f"{request.subject} is not claimed. Run {request.command('claim')}.")
    if lease.owner and not lease.belongs_to(request.name):
        raise TakenError(
            f"{request.subject} was claimed{_holder(lease)}, not by {request.name}. Stop work on it."
        )
    return lease._replace(expires=request.expires)


def release(request: Request, lease: Lease) -> Lease:
    _refuse_if_finished(request, lease)
    _refuse_if_anothers(request, lease)
    return Lease("open") if state_named(lease.status) == "held" else lease


def finish(request: Request, lease: Lease) -> Lease:
    """Return the finished lease. The owner stays, as the record of who did the work."""
    if state_named(lease.status) == "finished":
        return lease
    _refuse_if_anothers(request, lease)
    if lease.owner and not lease.belongs_to(request.name):
        return Lease(request.item.kind.finished, request.name)
    return Lease(request.item.kind.finished, lease.owner, lease.claimed)


def _holder(lease: Lease) -> str:
    return (f" by {lease.owner}" if lease.owner else "") + (
        f" until {lease.expires}" if lease.expires else ""
    )


def _refuse_if_finished(request: Request, lease: Lease) -> None:
    if state_named(lease.status) == "finished":
        kind = request.item.kind
        by = f" ({lease.owner} had it)" if lease.owner else ""
        raise TakenError(f"{request.subject} is already {kind.finished}{by}. See `memkit {kind.name} list`.")


def _refuse_if_anothers(request: Request, lease: Lease) -> None:
    is_held = lease.state(iso(request.moment)) == "held" and lease.owner
    if is_held and not lease.belongs_to(request.name) and not request.force:
        raise TakenError(f"{request.subject} is claimed{_holder(lease)}. Leave it to them, or add --force.")
