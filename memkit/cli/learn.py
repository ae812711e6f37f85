"""`learn`, and learning in the background: `connect`'s one offer of it, and what `status` says of it."""

import shutil
import time
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from indexer.errors import MemkitError
from indexer.text.phrasing import counted, shortened
from memkit.cli.commands import Json, command, fail_if, tell
from memkit.cli.common import YesOption, ask_to_send, progress, refreshed_wiki, say, styled, warn
from memkit.cli.guide import print_next_step

if TYPE_CHECKING:
    from memkit.learning.history import History
    from memkit.learning.lessons import Lesson, NewFact
    from memkit.learning.proposing import Proposed
    from memkit.learning.run import Run
    from memkit.workspace.workspace import Workspace

app = typer.Typer()

_LISTED = 10
_MODEL_COMMANDS = ("claude -p", "codex exec")
_SESSIONS_SAMPLED = 20
_USUAL_TOKENS = 10_000  # for a session, where there is none to go by


@command(app)
def learn(
    project: Annotated[str | None, typer.Option(help="Default: the one you are in, else every one.")] = None,
    since: Annotated[str, typer.Option(help="Only since a date or a span, such as 7d.")] = "",
    only: Annotated[
        Literal["rules", "facts"] | None,
        typer.Option(help="`rules` reads just your prompts, and costs little."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change. The real run reuses the replies.")
    ] = False,
    yes: YesOption = False,
) -> Json:
    """Have your model file the facts of new sessions on topic pages, and propose rules.

    With no model set, it only proposes rules that you stated as lasting or asked for repeatedly.

    Example: memkit learn && memkit review
    """
    from indexer.text.dates import iso
    from indexer.text.periods import parse_moment
    from memkit.cli.results import chosen_project, wrapped
    from memkit.learning.history import History

    start, workspace = iso(parse_moment(since)) if since else "", refreshed_wiki()
    history = History(workspace, chosen_project(workspace, project, False), start)
    if history.by_others:
        warn(f"Left out {counted(history.by_others, 'session')} that someone else imported or changed.")
    run = _run(history, only, dry_run=dry_run, yes=yes)
    _print_facts(run)
    for row in run.report.outcome.proposed:
        _print_proposed(row)
    for lesson in [lesson for lesson in run.lessons if lesson.refusal][:_LISTED]:
        warn(f"{lesson.page.path} is not learned: {lesson.refusal.rstrip('.')}.")
    if run.report.read or run.lessons or not run.report.failure:
        tell(wrapped(_summary(run, dry_run=dry_run)))
    if run.report.failure:
        warn(f"{run.report.failure} Run `memkit learn` again for the rest.")
    elif not dry_run and any(lesson.facts for lesson in run.lessons):
        print_next_step(workspace, after="learn")
    fail_if(run.report.failure)
    facts = [_fact_row(lesson, fact) for lesson in run.lessons for fact in lesson.facts]
    return [*map(_rule_row, run.report.outcome.proposed), *sorted(facts, key=lambda row: row["state"])]


def _run(history: "History", only: str | None, *, dry_run: bool, yes: bool) -> "Run":
    from memkit.learning.ranking import learn_by_ranking
    from memkit.learning.record import Record
    from memkit.learning.run import Run, learn_rules, learn_sessions
    from memkit.llm import HOW_TO_SET_UP, configured_model

    workspace = history.workspace
    model = configured_model(workspace)
    if model is None and only == "facts":
        raise MemkitError(HOW_TO_SET_UP)
    if model is None:
        warn(
            "With no model, only rules that you stated to last or asked for in several sessions are found. "
            "For facts and the other rules, set `llm.command` or `llm.url`, or ask your agent to call "
            "memkit's learn tool."
        )
        return Run(learn_by_ranking(history, dry_run=dry_run))

    announce = partial(ask_to_send, model, yes=yes)
    with progress() as step:
        if only == "rules":
            return learn_rules(history, model, dry_run=dry_run, announce=announce, progress=step)
        sessions = Record(workspace).changed(history.sessions)
        return learn_sessions(
            workspace, sessions, model, rules=not only, dry_run=dry_run, announce=announce, progress=step
        )


def _rule_row(row: "Proposed") -> Json:
    finding = row.finding
    return {
        "ref": row.ref,
        "path": row.path or finding.said[0].page.path,
        "project": finding.project,
        "text": finding.text,
        "said": [said.ref for said in finding.said],
        "times": finding.times,
        "contradicts": [page.ref for page in row.contradicts],
    }


def _fact_row(lesson: "Lesson", fact: "NewFact") -> Json:
    line = fact.line
    return {
        "ref": fact.ref,
        "path": fact.path,
        "project": lesson.page.project,
        "text": line.text,
        "said": [f"{lesson.page.ref}#{turn}" for _, turn in line.cites],
        "times": 1,
        "topic": fact.topic,
        "kind": line.kind,
        "state": "unconfirmed" if line.doubt else "filed",
    }


def _print_facts(run: "Run") -> None:
    """Print how many facts each page got or, after a dry run, the lines that would change on it."""
    from difflib import unified_diff

    from memkit.cli.results import wrapped

    for path, (old, new) in (run.pages or {}).items():
        print(styled(path, bold=True))
        for line in list(unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))[2:]:
            colour = {"+": "green", "-": "red"}.get(line[0])
            print(styled("…" if line.startswith("@@") else line, fg=colour))
        print()
    if run.pages is None:
        for path, count in sorted(Counter(fact.path for each in run.lessons for fact in each.facts).items()):
            print(f"{styled(f'{count:+5}', fg='green')}  {styled(path)}")
    dropped = [row for lesson in run.lessons for row in lesson.dropped]
    for text, reason in dropped if run.pages is not None else dropped[:_LISTED]:
        print(styled(wrapped(f"Dropped “{shortened(text, 90)}”: {reason}."), dim=True))
    if dropped or any(lesson.facts for lesson in run.lessons):
        print()


def _print_proposed(row: "Proposed") -> None:
    from memkit.cli.results import wrapped

    finding = row.finding
    when = f"said in {finding.times} sessions" if finding.times > 1 else f"said {finding.said[0].time[:10]}"
    facts = " · ".join(filter(None, (finding.project, when)))
    print(f"{styled(row.ref, fg='cyan')}  {styled(facts, dim=True)}")
    say(wrapped(finding.text, "  "))
    days = {
        shortened(" ".join(s.text.split()), 92): s.time[:10] for s in finding.said if s.text != finding.text
    }
    for words, day in list(days.items())[:3]:
        print(styled(wrapped(f"{day} “{words}”", "    "), dim=True))
    for page in row.contradicts:
        print(styled(f"  Contradicts the standing rule {page.ref}: {page.title}", fg="yellow"))
    print()


def _summary(run: "Run", *, dry_run: bool) -> str:
    if not (run.report.read or run.lessons):
        return (
            "Nothing new to learn from. `memkit import` brings in sessions; `memkit review` lists proposals."
        )
    outcome, facts = run.report.outcome, [fact.line for lesson in run.lessons for fact in lesson.facts]
    parts = [f"{'Would propose' if dry_run else 'Proposed'} {counted(len(outcome.proposed), 'rule')}"]
    if run.lessons:
        sessions = counted(len(run.lessons), "session")
        parts[0] += f" and {'file' if dry_run else 'filed'} {counted(len(facts), 'fact')} from {sessions}"
    counts = {
        "unconfirmed": sum(bool(fact.doubt) for fact in facts),
        "replaced": sum(len(fact.replaces) for fact in facts if not fact.doubt),
        "known and said again": len(outcome.repeated) + sum(lesson.repeats for lesson in run.lessons),
        "dismissed before": outcome.dismissed,
        "dropped by the checks": run.report.unsupported + sum(len(each.dropped) for each in run.lessons),
        "not learned": sum(bool(lesson.refusal) for lesson in run.lessons),
    }
    parts += [f"{count:,} {what}" for what, count in counts.items() if count]
    cost = f" It took about {run.tokens:,} tokens." * bool(run.tokens)
    waits = (outcome.proposed or counts["unconfirmed"]) and not dry_run
    return f"{'; '.join(parts)}.{cost}" + " To decide on what waits for you: memkit review" * bool(waits)


def offer_learning(workspace: "Workspace") -> None:
    """Ask whether to turn `learn.auto` on, if there is a model for it. Either answer is saved, and final."""
    from memkit.learning.history import History
    from memkit.learning.lessons import Study
    from memkit.learning.starting import learn_in_background
    from memkit.llm.command import CommandBackend
    from memkit.llm.model import Model, configured_backend
    from memkit.store.settings_edit import SettingsDocument, editing_own

    workspace.reload()
    if "learn.auto" in SettingsDocument().values() or workspace.settings["learn.auto"]:
        return
    try:
        backend = configured_backend(workspace)
    except MemkitError:  # half set up; `memkit learn` says how
        return
    found = "" if backend else next((each for each in _MODEL_COMMANDS if shutil.which(each.split()[0])), "")
    if not (backend or found):
        return
    model = Model(workspace, backend or CommandBackend(found, 0))
    workspace.refresh(complete=True)
    study = Study(workspace, model)
    waiting = study.record.changed(History(workspace, None).sessions)
    sample = waiting[-_SESSIONS_SAMPLED:]
    each = (study.cost(sample)[1] // len(sample) if sample else 0) or _USUAL_TOKENS
    past = f" The {counted(len(waiting), 'session')} that you have would take about {each * len(waiting):,}."
    say(
        "\nmemkit can learn each session's decisions and causes in the background, once it has ended.\n"
        f"Its redacted text then goes to {model.destination}: about {each:,} tokens a session, and at most "
        f"{workspace.settings['learn.daily_tokens']:,} a day.{past * bool(waiting)}"
    )
    is_wanted = typer.confirm("Learn in the background?", default=False, err=True)
    with editing_own() as settings:
        settings.set("learn.auto", is_wanted)
        if is_wanted and found:
            settings.set("llm.command", found)
    workspace.reload()
    learn_in_background(workspace)
    say(f"To change that: memkit config set learn.auto {str(not is_wanted).lower()}")


def learning_status(workspace: "Workspace") -> dict[str, Any]:
    """Print what learning in the background has spent, and whether it fails. Return the same as data."""
    from memkit.learning.budget import Attempts, spent_by_day, today

    is_on, budget = (workspace.settings[f"learn.{name}"] for name in ("auto", "daily_tokens"))
    spent, attempts = spent_by_day(), Attempts.of(workspace)
    day, error = spent.get(today(), 0), attempts.error if is_on else ""
    if is_on or spent:
        total = f"{sum(spent.values()):,} since {min(spent, default=today())}"
        say(f"Learning  {'on' if is_on else 'off'}; {day:,} of {budget:,} tokens spent today, {total}")
    if error:
        again = time.strftime("%Y-%m-%d %H:%M", time.localtime(attempts.retry_at))
        say(f"          It failed {counted(attempts.failures, 'time')}, and pauses until {again}: {error}")
    if is_on and attempts.too_long:
        sessions = counted(attempts.too_long, "session")
        say(f"          Too long for a day's budget: {sessions}. Run `memkit learn`.")
    return {"auto": is_on, "spent_today": day, "daily_tokens": budget, "spent": spent, "error": error}
