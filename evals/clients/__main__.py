"""Does what is said in one real client reach the model in a new session of another?

    python -m evals.clients FOLDER [--only qwen,pi,plugin,learning]

Installs the clients from npm into FOLDER unless they are there; they need Node 22.19 or later, and tmux. In
a terminal, each client is told a fact and corrected, and the model saves the rule and hands work off. That
session is resumed, for a dialog. Then the next client is asked for what it was told, and runs headless.
`plugin` is Claude Code with the plugin alone, and with `connect` too. `learning` turns on `learn.auto`.
Exits 1 if any check fails.
"""

import json
import re
import secrets
import sys
from pathlib import Path
from typing import NamedTuple

from evals.clients import learning
from evals.clients.machine import Machine, install
from evals.clients.model import running_model
from evals.clients.setups import CHOICE, MEANING, Dialog, Setup, setups
from evals.harness import print_table, run, scratch_home
from indexer.syntax.header import is_true, read_header, text_of
from indexer.syntax.turns import parse_turns
from memkit.format.injected import OPEN
from memkit.format.resuming import resume_line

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
_CHECKS = (
    "resumed",
    "dialog",
    "rule at start",
    "handoff",
    "fact by MCP",
    "rule on a call",
    "captured once",
    "headless",
    "doctor",
)
_REPOSITORY = Path(__file__).parents[2]


class Told(NamedTuple):
    subject: str
    host: str
    rule: str
    goal: str


def tell(machine: Machine, setup: Setup, subject: str, rule: str) -> Told:
    host, goal = f"heron{secrets.token_hex(3)}", f"Finish moving the {subject}"
    prompt = f"No, that was wrong. {rule}. For the record, the {subject} runs on the host {host}."
    remember = "memkit.*remember", {"text": f"{rule}.", "type": "feedback"}
    machine.session(setup, prompt, remember, ("memkit.*handoff", {"action": "new", "text": goal}))
    return Told(subject, host, rule, goal)


def resume(machine: Machine, setup: Setup, told: Told) -> list[bool | str]:
    """Go on by the session's resume line, and answer a dialog. Return whether each shows on the same page."""
    fields = read_header(machine.pages_with(told.host)[0]).fields
    _, *words = resume_line(text_of(fields, "agent"), text_of(fields, "session")).split()
    prompt = f"Pick a queue ({secrets.token_hex(3)})"
    calls, flags, _ = setup.dialog or Dialog([])
    machine.session(setup, prompt, *calls, words=[*words, *flags])
    page = machine.pages_with(told.host)[0]
    answers = [turn.text for turn in parse_turns(page) if (turn.speaker, turn.mark) == ("user", "answer")]
    kept = [answer.startswith(CHOICE) for answer in answers] == [True] and MEANING in page
    return [prompt in page and not is_true(fields, "unattended"), kept if setup.dialog else "has none"]


def runs_headless(machine: Machine, setup: Setup, told: Told) -> bool | str:
    """Tell whether a headless run may use the tools, and its page says that nobody was there."""
    prompt = f"Run the nightly job ({secrets.token_hex(3)})"
    requests = machine.headless(setup, prompt, ("memkit.*search", {"query": f"{told.subject} host"}))
    marked = [is_true(read_header(page).fields, "unattended") for page in machine.pages_with(prompt)]
    if requests[-1].count(told.host) <= requests[0].count(told.host):
        return False
    return "unmarked" if marked == [False] and setup.name == "opencode-2" else marked == [True]


def ask(machine: Machine, setup: Setup, told: Told) -> list[bool | str]:
    """Return the outcome of `_CHECKS` from the third on. What arrives twice fails too."""
    question, host = f"Which host does the {told.subject} run on", told.host  # some clients take "?" for help
    # A rule that is saved in mid-session can only come with the command that touches it.
    folder = "".join(secrets.choice("bcdfghklmnprtvz") for _ in range(9))
    rule, (tool, argument) = f"Never list {folder}", setup.shell
    save = ["memkit", "remember", "--type", "feedback", f"{rule}."]
    machine.model.before_call = lambda name: name == tool and machine.run(save)
    calls = ("memkit.*search", {"query": f"{told.subject} host"}), (f" {tool}", {argument: f"ls {folder}"})
    first, *later = machine.session(setup, question, *calls)
    machine.model.before_call = lambda name: None
    servers = {*re.findall(r'"name": "([\w-]*memkit[\w-]*search)"', "".join(later))}
    agent = re.sub(r"-\d$", "", setup.name)
    return [
        len(re.findall(rf"feedback[^“]*“{told.rule}", first)) == 1,
        first.count(told.goal) == 1,
        any(request.count(host) > first.count(host) for request in later) and len(servers) <= 1,
        later[-1].count(rule) == 1,
        machine.has_captured(question)
        and _times_typed(machine, host) == 1
        and not machine.pages_with(OPEN.strip("<>")),
        runs_headless(machine, setup, told),
        [found["level"] for found in machine.findings() if found["check"] == agent] == ["ok"],
    ]


def _times_typed(machine: Machine, word: str) -> int:
    return sum(
        turn.text.count(word) for page in machine.pages_with(word) for turn in parse_turns(page) if turn.id
    )


def relay(machine: Machine, teller: Setup, asker: Setup, topic: tuple[str, str]) -> list[object]:
    told = tell(machine, teller, *topic)
    row = [*resume(machine, teller, told), *ask(machine, asker, told)]
    for handoff in json.loads(machine.run(["memkit", "handoff", "list", "--json"])):
        machine.run(["memkit", "handoff", "done", handoff["id"]])
    return list(row)


def connected(machine: Machine, clients: list[Setup]) -> list[list[object]]:
    machine.connect(clients)
    return [
        [teller.name, asker.name, *relay(machine, teller, asker, topic)]
        for teller, asker, topic in zip(clients, [*clients[1:], clients[0]], _TOPICS, strict=False)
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
    rows: list[list[object]] = [["plugin alone", "", *relay(machine, claude, claude, _TOPICS[0])]]
    machine.connect(clients)
    return [*rows, ["plugin and connect", "", *relay(machine, claude, claude, _TOPICS[1])]]


def main(folder: Path, only: str = "") -> None:
    folder, rows, versions = folder.resolve(), [], {}
    with running_model() as model:
        known = setups(model.url)
        names = [*(setup.name for setup in known), "plugin", "learning"]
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
                machine.settle()
                for found in (found for found in machine.findings() if found["level"] != "ok"):
                    print(f"doctor: {found['check']}: {found['message']}", file=sys.stderr)
        learned = {}
        if "learning" in wanted:
            versions |= {setup.name: install(folder, setup) for setup in known[:2]}
            with scratch_home() as home:
                learned = learning.check(Machine(home, folder, model, known[:2]), *known[:2])
    print(", ".join(f"{name} {version}" for name, version in versions.items()))
    cells = [[{True: "yes", False: "NO"}.get(cell, cell) for cell in row] for row in rows]
    print_table(("said in", "asked in", *_CHECKS), cells)
    for name, passed in learned.items():
        print(f"{name}: {'yes' if passed else 'NO'}")
    sys.exit(any(False in row for row in rows) or not all(learned.values()))


if __name__ == "__main__":
    run(main)
