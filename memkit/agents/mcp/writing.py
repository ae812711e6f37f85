"""The tools that can write: remember, learn, handoff and task."""

from collections.abc import Sequence

from indexer.db.catalog import COPIED, PROPOSAL, TRUST
from indexer.errors import MemkitError
from indexer.text.phrasing import counted
from memkit.agents.mcp.caller import Caller
from memkit.agents.mcp.reading import bare_ref
from memkit.format.quoting import inert, one_line
from memkit.format.work_fields import DEFAULT_PRIORITY, HANDOFF, TASK, Kind
from memkit.notes import remembering, retracting
from memkit.work import leases
from memkit.work.board import Board
from memkit.work.handoffs import NewHandoff, new_handoff
from memkit.work.items import WorkItem, list_handoffs
from memkit.work.tasks import NewTask, TaskEdit, add_task, update_task

_MOST_LISTED = 20
_WAITS = "Tell the user that it waits for their approval in `memkit review`."
_LEARN_ON = "Call learn again with your whole reply as `rules`."


def remember(
    caller: Caller,
    text: str,
    type: str = "",
    why: str = "",
    how: str = "",
    supersedes: str = "",
    cites: Sequence[str] = (),
    wrong: str = "",
) -> str:
    caller.require_recording(is_about_user=type == "user")
    supersedes, wrong, cites = bare_ref(supersedes), bare_ref(wrong), list(map(bare_ref, cites))
    writer = caller.writer(hearing=True)
    if wrong:
        caller.workspace.refresh()
        caller.page(wrong)  # refuses what is out of its reach
        done = retracting.retract(caller.workspace, wrong, f"{text}\n\n{why}", writer)
        return f"Reported [{done.retracted}] as wrong. {_WAITS}" if done.waits else f"Retracted [{wrong}]."
    project = "" if type == "user" and not caller.cwd else caller.named_project
    saved = remembering.remember(
        caller.workspace,
        text,
        note_type=type,
        why=why,
        how=how,
        project=project,
        supersedes=[supersedes] if supersedes else [],
        cites=cites,
        writer=writer,
        cwd=caller.cwd,
    )
    if saved.duplicate and saved.type != PROPOSAL:
        counted = f" It now counts as said {saved.times} times." if saved.times > 1 else ""
        return f"Not saved again: [{saved.ref}] says this already.{counted}"
    if saved.type == PROPOSAL:
        reason = "it is not in the user's exact words" if writer.heard else "no prompt of theirs can be seen"
        return f"Saved [{saved.ref}] only as a proposal, because {reason}. {_WAITS}"
    where = f"project {saved.project}" if saved.project else "all projects"
    lines = [f"Saved [{saved.ref}], a {saved.type} note for {where}."]
    lines += [f"Only the user's own words were kept: {one_line(saved.cut_to, 400)}"] if saved.cut_to else []
    lines += [f"It is held back. {_WAITS}"] if saved.state == "held" else []
    lines += [f"It does not replace [{page.ref}] yet. {_WAITS}" for page in saved.challenges]
    lines += [f"Similar: [{page.ref}] {one_line(page.title, 80)}" for page in saved.similar]
    return "\n".join(lines)


def handoff(
    caller: Caller, action: str, id: str = "", text: str = "", tried: Sequence[str] = (), next: str = ""
) -> str:
    if action == "list":
        found = list_handoffs(caller.workspace.refresh(), caller.own_scope)
        return _listing([_line(item) for item in found if item.state != "finished"], "No handoff is open.")
    caller.require_recording()
    if action == "new":
        new = NewHandoff(
            text, tried, next_step=next, project=caller.named_project, author=caller.agent, cwd=caller.cwd
        )
        return f"Saved {_line(new_handoff(caller.workspace, new, caller.own_scope, caller.writer()))}"
    onward = "\nCall read with its id for what was tried and the next step." if action == "claim" else ""
    return _line(_step(caller, HANDOFF, action, id, text)) + onward


def task(
    caller: Caller,
    action: str,
    id: str = "",
    text: str = "",
    priority: int | None = None,
    blocked_by: Sequence[str] = (),
) -> str:
    workspace, scope = caller.workspace, caller.own_scope
    if action in ("ready", "list"):
        board = Board.load(workspace.refresh(), scope)
        found = board.ready() if action == "ready" else board.listed()
        lines = [_line(item, board.waiting[item.id]) for item in found if item.state != "finished"]
        return _listing(
            lines, "No task is ready; list shows all." if action == "ready" else "No task is open."
        )
    caller.require_recording()
    if action == "add":
        priority = DEFAULT_PRIORITY if priority is None else priority
        new = NewTask(text, "", priority, "", blocked_by, caller.named_project, caller.agent, caller.cwd)
        return f"Added {_line(add_task(workspace, new, scope, caller.writer()))}"
    if action == "update":
        edit = TaskEdit(priority=priority, block=blocked_by, note=text)
        return _line(update_task(workspace, _required(id, TASK), edit, scope))
    return _line(_step(caller, TASK, action, id, text))


def _required(ref: str, kind: Kind) -> str:
    if not ref:
        raise MemkitError(f"`id` is missing. Call {kind.name} with action list to see the ids.")
    return ref.strip("[]")


def _step(caller: Caller, kind: Kind, action: str, ref: str, note: str) -> WorkItem:
    workspace, ref, asker = caller.workspace, _required(ref, kind), leases.Asker(caller.agent)
    workspace.refresh()
    if action in ("done", "close"):
        return leases.finish(workspace, kind, ref, asker, caller.own_scope, note=note)
    step = {"claim": leases.claim, "renew": leases.renew, "release": leases.release}[action]
    return step(workspace, kind, ref, asker, caller.own_scope)


def _line(item: WorkItem, waits_for: Sequence[str] = ()) -> str:
    facts = [item.status, f"P{item.priority}" if item.kind is TASK else item.created[:10]]
    facts += [f"for {item.addressee}"] if item.addressee else []
    if item.state == "held":
        facts.append(f"by {item.owner}" + (f" until {item.lease.expires}" if item.lease.expires else ""))
    facts += [f"waits for {' '.join(waits_for[:5])}"] if waits_for else []
    held = f" It repeats a tool's output. {_WAITS}" if item.fields.get(TRUST) == COPIED else ""
    return f"[{item.id}] {one_line(item.title, 140)} ({one_line(', '.join(facts), 200)}){held}"


def _listing(lines: list[str], none: str) -> str:
    more = [f"… and {len(lines) - _MOST_LISTED} more"] if len(lines) > _MOST_LISTED else []
    return "\n".join(lines[:_MOST_LISTED] + more) or none


def learn(caller: Caller, rules: str = "", only: str = "") -> str:
    """Have the calling agent do a model's part: take its reply to the last prompt, and give the next."""
    from memkit.learning.agent import learn_with_agent
    from memkit.learning.history import History

    caller.require_recording()
    caller.workspace.refresh(complete=True)
    history = History(caller.workspace, caller.project or "")
    runs, prompt, left = learn_with_agent(history, rules, caller.agent, only)
    lessons, lines = [lesson for run in runs for lesson in run.lessons], []
    if lessons or any(run.report.read for run in runs):
        facts = sum(len(lesson.facts) for lesson in lessons)
        proposed = sum(len(run.report.outcome.proposed) for run in runs)
        lines.append(f"Filed {counted(facts, 'fact')}. Proposed {counted(proposed, 'rule')}.")
    if unsupported := sum(run.report.unsupported for run in runs):
        lines.append(f"Dropped {unsupported} that quote no words of the user's.")
    lines += [f"Dropped “{one_line(text, 80)}”: {why}." for each in lessons for text, why in each.dropped[:5]]
    if prompt is None:
        return "\n".join([*lines, "All is read. The user approves proposed rules with `memkit review`."])
    return "\n".join([*lines, f"Sessions left: {left}. {_LEARN_ON}", "", *map(inert, prompt), "", _LEARN_ON])
