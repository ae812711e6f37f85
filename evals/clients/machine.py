"""A throw-away home in which the real clients run."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from evals.clients.model import REPLY, Json, Model
from evals.clients.setups import CHOICE, Setup
from evals.clients.terminal import Terminal, wait_for

_RUN_SECONDS = 300
_CAPTURE_SECONDS = 60


def install(folder: Path, setup: Setup) -> str:
    """Install the client unless it is there, and return its version. Each gets a folder: names clash."""
    manifest = folder / setup.name / "node_modules" / setup.package / "package.json"
    if not manifest.exists():
        subprocess.run(["npm", "install", "--prefix", str(folder / setup.name), setup.package], check=True)
    return str(json.loads(manifest.read_bytes())["version"])


class Machine:
    """A home with one project, and the clients' settings for the stand-in model."""

    def __init__(self, home: Path, folder: Path, model: Model, clients: list[Setup]) -> None:
        self.wiki, self.project, self.model, self._folder = home / "memkit", home / "shop", model, folder
        self._environment = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "LANG": "C.UTF-8"}
        for made in (self.project, home / "tmp"):
            made.mkdir()
        for name, text in (file for setup in clients for file in setup.files.items()):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text.replace("PROJECT", str(self.project)), encoding="utf-8")
        self.run(["git", "init", "--quiet"])

    def _environment_of(self, setup: Setup | None) -> dict[str, str]:
        programs = [str(self._folder / setup.name / "node_modules/.bin")] if setup else []
        path = os.pathsep.join([*programs, os.path.dirname(sys.executable), os.environ["PATH"]])
        return (
            self._environment
            | {"PATH": path, "PWD": str(self.project)}
            | (setup.environment if setup else {})
        )

    def connect(self, clients: list[Setup]) -> None:
        self.run(["memkit", "connect", "--yes"])
        for codex in (setup for setup in clients if setup.name == "codex"):
            self._trust_hooks(codex)

    def _trust_hooks(self, codex: Setup) -> None:
        """Save what Codex saves when a person trusts its hooks."""
        messages = (
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "eval", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        )
        command, pipe = ["codex", "app-server"], subprocess.PIPE
        with subprocess.Popen(
            command, env=self._environment_of(codex), stdin=pipe, stdout=pipe, text=True
        ) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            listed = next(reply for reply in map(json.loads, server.stdout or ()) if reply.get("id") == 2)
        with (self.project.parent / ".codex/config.toml").open("a", encoding="utf-8") as settings:
            for hook in listed["result"]["data"][0]["hooks"]:
                settings.write(f"\n[hooks.state.'{hook['key']}']\ntrusted_hash = '{hook['currentHash']}'\n")

    def run(self, command: list[str], setup: Setup | None = None) -> str:
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self._environment_of(setup),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_RUN_SECONDS,
        )
        if done.returncode and "doctor" not in command:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def session(
        self, setup: Setup, prompt: str, *calls: tuple[str, Json], words: Sequence[str] = ()
    ) -> list[str]:
        """Type a prompt in a terminal, and quit. Return the requests that the model received."""
        self._script(setup, prompt, calls)
        terminal = Terminal([*setup.command, *words], self.project, self._environment_of(setup))
        terminal.expect(setup.ready)
        time.sleep(2)
        if "What's new" in terminal.screen():  # OpenCode 2, at its second start
            terminal.press("Escape")
        terminal.enter(prompt)
        if setup.dialog and setup.dialog.calls == list(calls):
            terminal.expect(CHOICE)
            terminal.press(setup.dialog.key)
            terminal.enter()
        terminal.expect("the model's reply", lambda: self.model.has_replied)
        wait_for(lambda: self.has_captured(prompt), _CAPTURE_SECONDS)
        terminal.quit()
        return self.model.requests

    def headless(self, setup: Setup, prompt: str, *calls: tuple[str, Json]) -> list[str]:
        self._script(setup, prompt, calls)
        program, *flags = setup.command
        words = [*flags, setup.headless] if setup.headless.startswith("-") else [setup.headless, *flags]
        self.run([program, *words, prompt], setup)
        wait_for(lambda: self.has_captured(prompt), _CAPTURE_SECONDS)
        return self.model.requests

    def _script(self, setup: Setup, prompt: str, calls: Sequence[tuple[str, Json]]) -> None:
        print(f"{setup.name}: {prompt[-60:]}", file=sys.stderr)
        self.model.requests, self.model.to_call, self.model.has_replied = [], list(calls), False

    def has_captured(self, prompt: str) -> bool:
        return [REPLY in page.rpartition(prompt)[2] for page in self.pages_with(prompt)] == [True]

    def pages_with(self, text: str, folder: str = "sessions") -> list[str]:
        pages = (file.read_text(encoding="utf-8") for file in self.wiki.glob(f"{folder}/**/*.md"))
        return [page for page in pages if text in page]

    def settle(self) -> None:
        """Wait for memkit's background processes, which would write to a home that is being removed."""
        wait_for(lambda: all(str(self.wiki) not in str(p.info) for p in psutil.process_iter(["cmdline"])))

    def findings(self) -> list[Json]:
        return list(json.loads(self.run(["memkit", "doctor", "--json"])))
