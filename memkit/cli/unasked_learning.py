"""Learning in the background: `connect`'s one offer of it, and what `status` says of it."""

import shutil
import time
from typing import TYPE_CHECKING, Any

import typer

from indexer.text.phrasing import counted
from memkit.cli.common import say

if TYPE_CHECKING:
    from memkit.workspace.workspace import Workspace

_COMMANDS = ("claude -p", "codex exec")
_SESSIONS_SAMPLED = 20
_USUAL_TOKENS = 10_000  # for a session, where there is none to go by


def offer_learning(workspace: "Workspace") -> None:
    """Ask whether to turn `learn.auto` on, if there is a model for it. Either answer is saved, and final."""
    from indexer.errors import MemkitError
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
    command = "" if backend else next((each for each in _COMMANDS if shutil.which(each.split()[0])), "")
    if not (backend or command):
        return
    model = Model(workspace, backend or CommandBackend(command, 0))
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
        if is_wanted and command:
            settings.set("llm.command", command)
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
