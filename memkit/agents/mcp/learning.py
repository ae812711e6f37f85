"""The `learn` tool, with which the calling agent does a model's part in finding rules."""

from indexer.text.phrasing import counted
from memkit.agents.mcp.caller import Caller

_ONWARD = "Call learn again with your reply as `rules`."


def learn(caller: Caller, rules: str = "") -> str:
    """Take the rules of the last batch, if any are given, and return the next batch."""
    from memkit.learning.history import History
    from memkit.learning.run import learn_from_agent, next_batch_for_agent

    caller.require_recording()
    caller.workspace.refresh(complete=True)
    history, lines = History(caller.workspace, caller.project or ""), []
    if rules:
        report = learn_from_agent(history, rules, caller.agent)
        lines.append(f"Proposed {counted(len(report.outcome.proposed), 'rule')}.")
        if report.unsupported:
            lines.append(f"Dropped {report.unsupported} that quote no words of the user's.")
    if batch := next_batch_for_agent(history):
        prompt, left = batch
        return "\n".join([*lines, f"Batches left: {left}. {_ONWARD}", "", *prompt, "", _ONWARD])
    return " ".join(
        [*lines, "All prompts are read. The user approves proposals with `memkit review --edit`."]
    )
