"""The `learn` tool, with which the calling agent does a model's part in finding facts and rules."""

from indexer.text.phrasing import counted
from memkit.agents.mcp.caller import Caller
from memkit.format.quoting import inert, one_line

_ONWARD = "Call learn again with your whole reply as `rules`."


def learn(caller: Caller, rules: str = "", only: str = "") -> str:
    """Take the reply to the last prompt, if one is given, and return the next prompt."""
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
    return "\n".join([*lines, f"Sessions left: {left}. {_ONWARD}", "", *map(inert, prompt), "", _ONWARD])
