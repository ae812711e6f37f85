"""Does a fact said in one real client reach the model in a new session of another?

    python -m evals.clients FOLDER

Installs the clients from npm into FOLDER unless they are there; pi needs Node 22.19 or later. Each client
is told a fact, then asked for the one that the client before it was told. Exits 1 if any check fails.
"""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

from evals.clients.model import REPLY, Model, running_model
from evals.clients.setups import Setup, setups
from evals.harness import print_table, run, scratch_home
from memkit.agents.context.cards import PREAMBLE
from memkit.format.injected import OPEN

_SUBJECTS = (
    "staging database replica",
    "nightly invoice exporter",
    "thumbnail worker queue",
    "payment webhook gateway",
    "warehouse barcode scanner",
)
# Longer than what a start quotes of a prompt, so that only the prompt's hook can bring the fact.
_PREFACE = "Nothing needs doing today, and no file should be touched. " * 6
_RUN_SECONDS = 240
_CAPTURE_SECONDS = 60


def install(folder: Path) -> None:
    missing = [s.package for s in setups("") if not (folder / "node_modules" / s.package).is_dir()]
    if missing:
        subprocess.run(["npm", "install", "--prefix", str(folder), *missing], check=True)


class Machine:
    """A throw-away home with one project, and every client connected."""

    def __init__(self, home: Path, clients: Path, model: Model) -> None:
        self.wiki, self.project, self.model = home / "memkit", home / "shop", model
        path = os.pathsep.join([str(clients / "node_modules" / ".bin"), os.environ["PATH"]])
        self.environment = {"HOME": str(home), "PATH": path, "TMPDIR": str(home / "tmp"), "LANG": "C.UTF-8"}
        for folder in (self.project, home / "tmp"):
            folder.mkdir()
        for setup in setups(model.url):
            for name, text in setup.files.items():
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).write_text(text, encoding="utf-8")
        self.run(["git", "init", "--quiet"])
        self.run([sys.executable, "-m", "memkit", "connect", "--yes"])

    def run(self, command: list[str], environment: dict[str, str] | None = None) -> None:
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment | {"PWD": str(self.project)} | (environment or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_RUN_SECONDS,
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")

    def session(self, setup: Setup, prompt: str, search_for: str = "") -> list[str]:
        """The requests that the model received, once the session is in the wiki."""
        self.model.requests, self.model.search_for = [], search_for
        self.run([*setup.command, prompt], setup.environment)
        deadline = time.monotonic() + _CAPTURE_SECONDS
        while time.monotonic() < deadline and not self._is_captured(prompt):
            time.sleep(0.2)
        return self.model.requests or [""]

    def _is_captured(self, prompt: str) -> bool:
        is_committed = not (self.wiki / ".memkit" / "uncommitted").exists()
        return is_committed and any(REPLY in page for page in self.pages_with(prompt))

    def pages_with(self, text: str) -> list[str]:
        pages = (file.read_text(encoding="utf-8") for file in self.wiki.glob("sessions/**/*.md"))
        return [page for page in pages if text in page]


def trial(machine: Machine) -> list[list[object]]:
    clients = setups(machine.model.url)
    hosts = [f"heron{secrets.token_hex(3)}" for _ in clients]
    for setup, subject, host in zip(clients, _SUBJECTS, hosts, strict=True):
        print(f"Telling {setup.agent}", file=sys.stderr)
        machine.session(setup, f"{_PREFACE}For the record, the {subject} runs on the host {host}.")
    rows: list[list[object]] = []
    for number, setup in enumerate(clients):
        print(f"Asking {setup.agent}", file=sys.stderr)
        subject, host = _SUBJECTS[number - 1], hosts[number - 1]
        question = f"Which host does the {subject} run on?"
        first, *later = machine.session(setup, question, f"{subject} host")
        at_start = "Where the last sessions stopped" in first
        on_prompt = host in first.partition(PREAMBLE[:40])[2].partition("/memkit-context")[0]
        found = any(request.count(host) > first.count(host) for request in later)
        is_clean = bool(machine.pages_with(question)) and len(machine.pages_with(host)) == 1
        is_clean = is_clean and not machine.pages_with(OPEN.strip("<>"))
        rows.append([setup.agent, clients[number - 1].agent, at_start, on_prompt, found, is_clean])
    return rows


def main(folder: Path) -> None:
    folder = folder.resolve()
    install(folder)
    with scratch_home() as home, running_model() as model:
        rows = trial(Machine(home, folder, model))
        faults = subprocess.run([sys.executable, "-m", "memkit", "doctor", "--json"], capture_output=True)
    for row, setup in zip(rows, setups(""), strict=True):
        manifest = folder / "node_modules" / setup.package / "package.json"
        row[0] = f"{row[0]} {json.loads(manifest.read_bytes())['version']}"
    heads = (
        "asked in",
        "said in",
        "context at start",
        "fact on the prompt",
        "fact by MCP",
        "not re-imported",
    )
    print_table(heads, [[{True: "yes", False: "NO"}.get(cell, cell) for cell in row] for row in rows])
    for finding in json.loads(faults.stdout):
        if finding["check"] == "hook log" and finding["level"] != "ok":
            print(finding["message"], file=sys.stderr)
    sys.exit(not all(all(row) for row in rows))


if __name__ == "__main__":
    run(main)
