"""Short ways to learn rules and to see which of them stand."""

import re

from memkit.learning.history import History
from memkit.learning.ranking import learn_by_ranking
from memkit.learning.run import learn_rules
from memkit.llm import configured_model
from memkit.notes.reviewing import Decisions, decide
from memkit.reading.viewer import Level, Viewer


def learned(workspace, project=None, *, dry_run=False):
    """The report of a run, for rules only, with the model if one is set."""
    workspace.refresh(complete=True)
    history, model = History(workspace, project), configured_model(workspace)
    if model:
        return learn_rules(history, model, dry_run=dry_run).report
    return learn_by_ranking(history, dry_run=dry_run)


def proposed(workspace, **options):
    return [row.finding.text for row in learned(workspace, **options).outcome.proposed]


def standing(workspace, project="shop"):
    workspace.refresh(complete=True)
    return [note for note in Viewer(workspace, Level.UNASKED, project).notes_in_force if note.is_rule]


def finding(rule, words):
    """A model that gives `rule` for every prompt that holds `words`."""

    def answer(message):
        labels = re.findall(rf"(?m)^(\[t\d+\]) .*{re.escape(words)}", message)
        return f"- {rule}" + "".join(f' > "{words}" {label}' for label in labels) if labels else "none"

    return answer


def confirm(workspace, refs):
    return decide(workspace, Decisions(list(refs), []))


def retire(workspace, refs):
    return decide(workspace, Decisions([], list(refs)))
