"""With `learn.auto` on and no command typed, what one agent's session found reaches another's."""

import re

from evals.clients.machine import Machine
from evals.clients.setups import Setup
from evals.clients.terminal import wait_for

_DECISION = "Refund batches are capped at 250 rows, because the bank rejects larger files."
_GOTCHA = "The ledger writer rounds half to even, so totals can differ from the invoice by a cent."
_FILE = "billing/ledger.py"


def _reply(message: str) -> str:
    """Answer as memkit's model: the two facts where the turns say them, and yes to every claim."""
    if claims := re.findall(r"(?m)^Claim (\d+):", message):
        return "\n".join(f"{number}: yes" for number in claims)
    lines = ["Title: Cap the refund batches", "Outcome: The cap is agreed.", "## Refunds"]
    for kind, fact, more in (("Decided", _DECISION, ""), ("Gotcha", _GOTCHA, f"\n  files: {_FILE}")):
        if turn := re.search(rf"(?m)^\[(t\d+)\].*{re.escape(fact)}", message):
            lines.append(f'- {kind}: {fact} > "{fact}" [{turn[1]}]{more}')
    return "\n".join(lines)


def check(machine: Machine, claude: Setup, codex: Setup) -> dict[str, bool]:
    file = machine.project / _FILE
    file.parent.mkdir()
    file.write_text("ROWS = 500\n", encoding="utf-8")
    machine.connect([claude, codex])
    machine.model.as_memkits_model = _reply
    for setting in (("llm.url", f"{machine.model.url}/memkit"), ("llm.model", "m"), ("learn.auto", "true")):
        machine.run(["memkit", "config", "set", *setting])
    machine.run(["memkit", "config", "set", "learn.idle_minutes", "1"])  # so that no learner outlasts this
    prompt = f"We have decided. {_DECISION} Mind {_FILE}. {_GOTCHA}"
    machine.session(claude, prompt, (" Read", {"file_path": str(file)}))
    on_page = wait_for(lambda: machine.pages_with(_DECISION, "topics"))
    [asked, *_] = machine.session(codex, "How many rows may a refund batch have for the bank?")
    patch = f"*** Begin Patch\n*** Update File: {_FILE}\n@@\n-ROWS = 500\n+ROWS = 250\n*** End Patch"
    before, *_, after = machine.session(codex, "Go ahead (1)", (" apply_patch", {"input": patch}))
    machine.settle()
    return {
        "a decision in Claude Code is on a topic page": on_page,
        "it reaches the next session, in Codex": _DECISION in asked,
        "a gotcha reaches Codex as it edits that file": _GOTCHA not in before and after.count(_GOTCHA) == 1,
    }
