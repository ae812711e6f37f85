"""A client in a terminal of its own, driven through tmux as a person would."""

import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

_PATIENCE_SECONDS = 120


def wait_for(condition: Callable[[], object], seconds: float = _PATIENCE_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.3)
    return True


class Terminal:
    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        self._folder, self._environment = folder, environment | {"TERM": "xterm-256color"}
        self._tmux("new-session", "-d", "-x", "200", "-y", "50", shlex.join(command))

    def _tmux(self, *words: str) -> subprocess.CompletedProcess[str]:
        command = ["tmux", "-S", f"{self._environment['TMPDIR']}/tmux", *words]
        return subprocess.run(
            command, cwd=self._folder, env=self._environment, capture_output=True, text=True
        )

    def screen(self) -> str:
        return self._tmux("capture-pane", "-p").stdout

    def expect(self, what: str, condition: Callable[[], object] | None = None) -> None:
        """Wait until the condition holds, or else until the pattern `what` is on the screen."""
        if not wait_for(condition or (lambda: re.search(what, self.screen()))):
            screen = self.screen().rstrip()
            self._tmux("kill-server")
            sys.exit(f"Waited in vain for {what}:\n{screen}")

    def press(self, key: str) -> None:
        time.sleep(1.5)  # a key that follows too soon passes for part of a paste
        self._tmux("send-keys", key)

    def enter(self, text: str = "") -> None:
        def is_typed() -> bool:  # a client that is still starting drops keys
            self._tmux("send-keys", "-l", text)
            return wait_for(lambda: text[:12] in self.screen(), 15)

        self.expect(f"its echo of {text}", is_typed)
        self.press("Enter")

    def quit(self) -> None:
        self.enter("/quit")
        wait_for(lambda: self._tmux("has-session").returncode, 20)
        self._tmux("kill-server")
