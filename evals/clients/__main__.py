"""Do a fact and a correction from one real client reach the model in a new session of another?

    python -m evals.clients FOLDER [--only qwen,pi,plugin]

Installs the clients from npm into FOLDER unless they are there; they need Node 22.19 or later. Each client
is told a fact and corrected, at which the model calls `remember`. Then each is asked for what the client
before it was told, and runs a command that a rule is about.
Last, Claude Code runs with the plugin alone, and with both the plugin and `connect`.
Exits 1 if any check fails.
"""

import re
import secrets
import sys
from pathlib import Path
from typing import NamedTuple

from evals.clients.machine import Machine, install
from evals.clients.model import running_model
from evals.clients.setups import Setup, setups
from evals.harness import print_table, run, scratch_home
from memkit.agents.context.cards import PREAMBLE
from memkit.format.injected import OPEN

_TOPICS = (
    ("staging database replica", "Never squash migrations"),
    ("nightly invoice exporter", "Always pin container images"),
    ("thumbnail worker queue", "Never reformat vendored stylesheets"),
    ("payment webhook gateway", "Always sign release tags"),
    ("warehouse barcode scanner", "Never rename translation keys"),
    ("loyalty points ledger", "Always lint shell scripts"),
    ("courier tracking poller", "Never skip flaky benchmarks"),
    ("catalogue search crawler", "Always compress screenshots"),
)
# Longer than what a start quotes of a prompt, so that only the prompt's hook can bring the fact.
_PREFACE = "Nothing needs doing today, and no file should be touched. " * 6
_START = "Where the work stands"
_CHECKS = (
    "context at start",
    "fact on the prompt",
    "fact by MCP",
    "rule at start",
    "rule on a call",
    "captured once",
    "doctor",
)
_REPOSITORY = Path(__file__).parents[2]


class Told(NamedTuple):
    subject: str
    host: str
    rule: str


def tell(machine: Machine, setup: Setup, subject: str, rule: str) -> Told:
    host = f"heron{secrets.token_hex(3)}"
    prompt = f"No, that was wrong. {rule}. {_PREFACE}For the record, the {subject} runs on the host {host}."
    machine.session(setup, prompt, ("memkit.*remember", {"text": f"{rule}.", "type": "feedback"}))
    return Told(subject, host, rule)


def gets_rule_on_a_call(machine: Machine, setup: Setup) -> bool:
    """Save a rule in mid-session, so that only the hook of the command that touches it can bring it."""
    folder = "".join(secrets.choice("bcdfghklmnprtvz") for _ in range(9))
    rule, (tool, argument) = f"Never list {folder}", setup.shell
    machine.model.before_call = lambda: machine.run(["memkit", "remember", "--type", "feedback", f"{rule}."])
    requests = machine.session(
        setup, f"Carry on ({secrets.token_hex(3)})", (f" {tool}", {argument: f"ls {folder}"})
    )
    machine.model.before_call = lambda: None
    return requests[-1].count(rule) == 1


def ask(machine: Machine, setup: Setup, told: Told) -> list[bool]:
    """Return the outcome of each of `_CHECKS`. What arrives twice fails too."""
    question, host = f"Which host does the {told.subject} run on?", told.host
    first, *later = machine.session(setup, question, ("memkit.*search", {"query": f"{told.subject} host"}))
    cards = [text.partition("/memkit-context")[0] for text in first.split(PREAMBLE[:40])[1:]]
    servers = {*re.findall(r'"name": "([\w-]*memkit[\w-]*search)"', "".join(later))}
    agent = re.sub(r"-\d$", "", setup.name)
    return [
        first.count(_START) == 1,
        sum(host in text for text in cards) == 1,
        any(request.count(host) > first.count(host) for request in later) and len(servers) <= 1,
        bool(re.search(rf"feedback note[^“]*“{told.rule}", first)),
        gets_rule_on_a_call(machine, setup),
        machine.has_captured(question)
        and [page.count(host) for page in machine.pages_with(host)] == [1]
        and not machine.pages_with(OPEN.strip("<>")),
        [found["level"] for found in machine.findings() if found["check"] == agent] == ["ok"],
    ]


def connected(machine: Machine, clients: list[Setup]) -> list[list[object]]:
    machine.run(["memkit", "connect", "--yes"])
    for codex in (setup for setup in clients if setup.name == "codex"):
        machine.trust_hooks(codex)
    told = [tell(machine, setup, *topic) for setup, topic in zip(clients, _TOPICS, strict=False)]
    return [
        [setup.name, clients[number - 1].name, *ask(machine, setup, told[number - 1])]
        for number, setup in enumerate(clients)
    ]


def with_plugin(machine: Machine, clients: list[Setup]) -> list[list[object]]:
    [claude] = clients
    for words in (
        ["validate", str(_REPOSITORY)],
        ["validate", str(_REPOSITORY / "plugin")],
        ["marketplace", "add", str(_REPOSITORY)],
        ["install", "memkit@memkit"],
    ):
        machine.run(["claude", "plugin", *words], claude)
    claude = claude._replace(
        command=["claude", "--allowedTools=mcp__plugin_memkit_memkit", *claude.command[1:]]
    )
    first, second = (tell(machine, claude, *topic) for topic in _TOPICS[:2])
    rows: list[list[object]] = [["plugin alone", "plugin alone", *ask(machine, claude, first)]]
    machine.run(["memkit", "connect", "claude-code"])
    return [*rows, ["plugin and connect", "plugin alone", *ask(machine, claude, second)]]


def main(folder: Path, only: str = "") -> None:
    folder, rows, versions = folder.resolve(), [], {}
    with running_model() as model:
        known = setups(model.url)
        names = [*(setup.name for setup in known), "plugin"]
        wanted = only.split(",") if only else names
        if not set(wanted) <= set(names):
            sys.exit(f"--only takes some of: {','.join(names)}")
        chosen = [setup for setup in known if setup.name in wanted]
        for trial, clients in ((connected, chosen), (with_plugin, known[:1] if "plugin" in wanted else [])):
            if not clients:
                continue
            versions |= {setup.name: install(folder, setup) for setup in clients}
            with scratch_home() as home:
                machine = Machine(home, folder, model, clients)
                rows += trial(machine, clients)
                for found in (found for found in machine.findings() if found["level"] != "ok"):
                    print(f"doctor: {found['check']}: {found['message']}", file=sys.stderr)
    print(", ".join(f"{name} {version}" for name, version in versions.items()))
    cells = [[{True: "yes", False: "NO"}.get(cell, cell) for cell in row] for row in rows]
    print_table(("asked in", "said in", *_CHECKS), cells)
    sys.exit(not all(all(row) for row in rows))


if __name__ == "__main__":
    run(main)
